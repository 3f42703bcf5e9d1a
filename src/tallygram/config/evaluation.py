"""Settings of the evaluation commands."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.config import values
from tallygram.config.options import Settings, choice, flag, option
from tallygram.config.shared import Reading, Resources
from tallygram.config.values import Input

TEXT_METRICS = ("rouge",)

# A system's name, if it was given one, and its predictions.
Predictions = tuple[str | None, Input]


def _predictions(value: Any) -> Predictions:
    if isinstance(value, tuple) and len(value) == 2:
        return values.text(value[0]), values.source(value[1])
    named = isinstance(value, str) and re.fullmatch(r"([^=/]+)=(.+)", value)
    if named and not os.path.lexists(value):
        return named[1], values.source(named[2])
    return None, values.source(value)


def _label(value: Any) -> str:
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return values.text(value)


def _rouge_type(value: Any) -> str:
    name = "rouge" + str(value).removeprefix("rouge")
    if not re.fullmatch("rouge([1-9]|L|Lsum)", name):
        raise ValueError(f"must list some of 1 to 9, L and Lsum, not {value!r}")
    return name


def _column(help: str) -> Any:
    return option(help, values.text, None, metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class Resampling(Settings):
    resamples: int = option(
        "bootstrap resamples; 0 turns intervals and tests off",
        values.whole_number(0, 100_000),
        1000,
    )
    confidence: float = option(
        "the intervals' coverage", values.number("between 0 and 1", lambda c: 0 < c < 1), 0.95
    )
    seed: int = option("the seed of the resampling", values.whole_number(0, 2**32 - 1), 0)


@dataclass(frozen=True, kw_only=True)
class EvalSettings(Resources, Reading, Resampling):
    gold: tuple[Input, ...] = option(
        "the gold data; for text, repeat it for more references",
        values.source,
        repeated=True,
        metavar="FILE",
    )
    pred: tuple[Predictions, ...] = option(
        "the predictions; repeat it as NAME=FILE for more systems (default: the gold file)",
        _predictions,
        (),
        repeated=True,
        metavar="FILE",
    )
    output: Path | None = option(
        "the report folder to add this run to", values.path, None, short="-o", metavar="REPORT"
    )
    id: tuple[str, ...] = option(
        "the column that pairs rows; repeat it for an id of several columns",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    pair_by_row: bool = flag("pair the rows of tables by position, not by id")
    gold_column: str | None = _column("the column of gold values")
    pred_column: str | None = _column("the column of predictions")
    missing: str = choice(
        "what an absent or null prediction means", ("error", "wrong", "drop", "majority"), "error"
    )
    by: tuple[str, ...] = option(
        "also report each value of this column apart; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.id and self.pair_by_row:
            yield f"{spell('id')} and {spell('pair_by_row')} exclude each other"
        if len(self.gold) > 1 and not isinstance(self, TextSettings):
            yield f"{spell('gold')} is given twice, and only text can have several references"
        if self.missing == "majority" and not isinstance(self, LabelSettings):
            yield f"{spell('missing')} majority is for labels; choose error, wrong or drop"
        names = [name for name, _ in self.pred if name]
        if len(set(names)) < len(names):
            yield f"{spell('pred')} gives two systems the same name"


@dataclass(frozen=True, kw_only=True)
class LabelSettings(EvalSettings):
    labels: tuple[str, ...] | None = option(
        "the classes, in order, that the means cover (default: all that occur)",
        values.comma_list(_label),
        None,
        metavar="A,B,...",
    )
    positive: str | None = option(
        "also report this class against the rest", _label, None, metavar="LABEL"
    )
    beta: float | None = option(
        "also report F-beta, in which recall weighs this many times precision",
        values.number("from 1e-6 to 1e6", lambda beta: 1e-6 <= beta <= 1e6),
        None,
    )
    weight_column: str | None = _column("the column of row weights")


@dataclass(frozen=True, kw_only=True)
class TextSettings(EvalSettings):
    metrics: tuple[str, ...] = option(
        f"some of {', '.join(TEXT_METRICS)}",
        values.comma_list(values.one_of(*TEXT_METRICS)),
        ("rouge",),
        metavar="NAME,...",
    )
    rouge_types: tuple[str, ...] = option(
        "some of 1 to 9, L and Lsum",
        values.comma_list(_rouge_type),
        ("rouge1", "rouge2", "rougeL", "rougeLsum"),
        metavar="TYPE,...",
    )
    tokenizer: str = choice("ROUGE's tokenizer", ("unicode", "rouge-score"), "unicode")
    stem: bool = flag("stem words for ROUGE")
