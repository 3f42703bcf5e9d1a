"""A probability's derivation, as data and as text."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

from tallygram.command import notebook
from tallygram.command.numbers import figure
from tallygram.lm.explaining.formulas import TERMS


@dataclass(frozen=True, repr=False)
class Explanation:
    word: str
    context: list[str]
    prob: float  # as `score` gives it
    log10_prob: float
    models: list[dict[str, Any]]  # one, or the parts of a mixture

    def summary(self) -> dict[str, Any]:
        """What `explain --json` prints."""
        return asdict(self)

    def lines(self) -> Iterator[str]:
        for model in self.models:
            yield f"{model['name']}: {model['smoothing']}, order {model['order']}"
            yield from (f"  Note: {note}" for note in model["notes"])
            for step in model["steps"]:
                yield from ("", *_order_lines(step))
            yield ""
        if len(self.models) > 1:
            yield from (*self._mixture_lines(), "")
        used = {name for each in self.models for step in each["steps"] for name in step["numbers"]}
        yield from (f"{name}: {meaning}" for name, meaning in TERMS.items() if name in used)
        yield ""
        asked = _conditional([*self.context, self.word])
        yield f"{asked} = {_number(self.prob)}, and its log10 is {_number(self.log10_prob)}"

    def _mixture_lines(self) -> Iterator[str]:
        shared = any(model["share"] != 1 for model in self.models)
        names = ["weight", "share", "prob"] if shared else ["weight", "prob"]
        terms = (" × ".join(_number(model[name]) for name in names) for model in self.models)
        yield f"Mixture: the sum of each model's {' × '.join(names)}"
        if shared:
            yield "  Note: a model shares its <unk> evenly with the others' words that it lacks"
        yield f"  prob = {' + '.join(terms)} = {_number(self.prob)}"

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        return notebook.preformatted(repr(self))


def _order_lines(step: dict[str, Any]) -> Iterator[str]:
    numbers, formulas = step["numbers"], step["formulas"]
    title = _conditional(step["ngram"]) if step["order"] else "every word alike"
    yield f"Order {step['order']}: {title}"
    if step["note"]:
        yield f"  Note: {step['note']}"
    given = (f"{name}={_number(value)}" for name, value in numbers.items() if name not in formulas)
    yield from textwrap.wrap(", ".join(given), 100, initial_indent="  ", subsequent_indent="  ")
    for name, formula in formulas.items():
        filled = re.sub(r"[a-z]\w*", lambda term: _number(numbers[term[0]]), formula)
        result = " = ".join(dict.fromkeys([filled, _number(numbers[name])]))
        if " " in formula:
            yield from (f"  {name} = {formula}", f"  {' ' * len(name)} = {result}")
        else:
            yield f"  {name} = {result}"


def _conditional(ngram: list[str]) -> str:
    *context, word = ngram
    return f"P({word} | {' '.join(context)})" if context else f"P({word})"


def _number(value: float) -> str:
    """Six significant digits, so that a reader can repeat the arithmetic."""
    exponent = Decimal(f"{value:.6g}").as_tuple().exponent  # a letter, if it is infinite
    return figure(value, decimals=max(-exponent, 0) if isinstance(exponent, int) else 0)
