"""Deriving one probability from a model's counts, checking it, and showing the derivation."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from tallygram.command import notebook
from tallygram.command.errors import TallygramError
from tallygram.command.numbers import figure
from tallygram.lm.explaining.formulas import TERMS, Calculation, ContextCounts, calculate
from tallygram.lm.scoring.ensemble import Component, Ensemble
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import ids_of
from tallygram.text.tokenizers import BOS, UNK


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


_WITHOUT_COUNTS = {
    "imported": "it was imported from an ARPA file",
    "pruned": "it was made by `prune`, which keeps some n-grams and fits the backoffs again",
}


def derive(ensemble: Ensemble, context: Sequence[str], word: str) -> Explanation:
    """Explain P(word | context). Both are tokens, and the context begins with any <s>."""
    shares = zip(ensemble.components, ensemble.unknown_shares, strict=True)
    parts = [_part(component, context, word, float(share)) for component, share in shares]
    *history, last = ids_of(pl.Series([*context, word]), ensemble.vocabulary.lazy()).tolist()
    prob = float(ensemble.distribution(history)[last])
    derived = sum(part["weight"] * part["share"] * part["prob"] for part in parts)
    # Each stored number has 7 digits.
    if not math.isclose(derived, prob, rel_tol=1e-5):
        raise TallygramError(
            f"the model gives {prob:.7g} but its counts give {derived:.7g}, so there is no "
            "derivation to show; run `tallygram check` on it"
        )
    log10_prob = math.log10(prob) if prob else -math.inf
    return Explanation(word, list(context), prob, log10_prob, parts)


def _part(component: Component, context: Sequence[str], word: str, share: float) -> dict[str, Any]:
    model = component.model
    tokens = [*context, word][-model.order :]
    ids = ids_of(pl.Series(tokens), model.vocabulary.lazy()).tolist()
    known = model.vocabulary["word"].gather(ids).to_list()
    unknown = dict.fromkeys(t for t, read in zip(tokens, known, strict=True) if t != read)
    notes = [f"{token!r} is not in the vocabulary, and is read as {UNK}" for token in unknown]
    ignored = " ".join([*context, word][: -model.order])
    if ignored not in ("", BOS):
        notes.append(f"a model of order {model.order} does not see as far back as {ignored!r}")
    steps = [
        {"order": order, "ngram": known[len(known) - order :], **vars(calculation)}
        for order, calculation in _calculations(model, ids)
    ]
    return {
        "name": component.name,
        "smoothing": model.settings["smoothing"],
        "order": model.order,
        "notes": [*notes, *_caveats(model)],
        "steps": steps,
        "prob": steps[-1]["numbers"]["prob"],
        "weight": component.weight,
        "share": share if known[-1] == UNK else 1.0,
    }


def _calculations(model: StoredModel, ids: list[int]) -> Iterator[tuple[int, Calculation]]:
    """Each order's calculation, lowest first. Order 0 is the uniform distribution, if used."""
    lower = 1 / model.method.outcomes
    for order in range(1 if model.method.backs_off else len(ids), len(ids) + 1):
        calculation = calculate(ContextCounts(model, tuple(ids[-order:-1])), ids[-1], lower)
        if order == 1 and "lower" in calculation.numbers:
            numbers = {"outcomes": model.method.outcomes, "prob": lower}
            yield 0, Calculation(numbers, {"prob": "1 / outcomes"})
        yield order, calculation
        lower = calculation.numbers["prob"]


def _caveats(model: StoredModel) -> Iterator[str]:
    if not model.has_counts:
        origin = _WITHOUT_COUNTS.get(model.settings["smoothing"], "it was not trained on text")
        yield f"the model has stored probabilities and backoffs, but no counts: {origin}"
    if model.manifest["counts"] == "partial":
        yield "the counts came from a frequency list, so totals are sums over the listed n-grams"
    if not model.method.normalized:
        yield "these are scores, which do not sum to 1 as probabilities do"
