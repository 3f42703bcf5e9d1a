"""What a gate judges: the whole set, a slice, a class or a span type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.runs.gates.not_worse import Figure
from tallygram.runs.kinds import Scan
from tallygram.runs.new_run import NewRun
from tallygram.runs.settings.gates import Gate
from tallygram.runs.statistics.measure import Measured
from tallygram.runs.statistics.units import slice_name
from tallygram.text.spellings import spelling_key

_SCORES = ("precision", "recall", "f1")
# For each metric that a class has: how its spans are matched, and its column.
_CLASS_SCORES: dict[str, tuple[str | None, str]] = {
    **{score: (None, score) for score in (*_SCORES, "fbeta", "specificity")},
    **{f"span_{score}": ("conlleval", score) for score in _SCORES},
    **{f"strict_span_{score}": ("strict", score) for score in _SCORES},
}


@dataclass(frozen=True)
class Part:
    metric: str
    slice: str | None = None
    label: str | None = None
    span_mode: str | None = None

    @property
    def name(self) -> str | None:
        return self.slice if self.label is None else f"class={self.label}"

    @property
    def score(self) -> str:
        return _CLASS_SCORES[self.metric][1]

    def figures(self, scan: Scan, system: str) -> dict[str, Figure]:
        """As stored. Empty if the system lacks this part."""
        if self.label is None:
            rows = scan("metrics").filter(pl.col("slice").eq_missing(self.slice), system=system)
            return {row["metric"]: row for row in rows.collect().to_dicts()}
        rows = _classes(scan, self.span_mode).filter(system=system, label=self.label)
        cases = {"recall": ["support"], "specificity": ["tn", "fp"]}.get(self.score)
        rows = rows.select(value=self.score, n=pl.sum_horizontal(cases or ["support", "fp"]))
        # Weighted counts say nothing of how many examples there are.
        if not rows.collect_schema()["n"].is_integer():
            rows = rows.with_columns(n=np.inf)
        return dict(zip([self.metric], rows.collect().to_dicts(), strict=False))

    def rows(self, examples: pl.LazyFrame) -> pl.LazyFrame:
        if self.slice is None:
            return examples
        return examples.filter(slice_name(self.slice.partition("=")[0]) == self.slice)

    def measured(self, whole: Measured) -> Measured:
        if self.label is None:
            return whole
        return whole.of_class(self.label, self.span_mode, self.score, self.metric)


def parts_of(gate: Gate, scan: Scan, run: NewRun) -> list[Part]:
    """One, or for a gate with * each one that the run or its gold data have."""
    if gate.part is None:
        return [Part(gate.metric)]
    column, _, name = gate.part.partition("=")
    slices = [*dict.fromkeys([*_distinct(scan("metrics"), "slice"), *run.gold_slices])]
    own = [each for each in slices if each.startswith(f"{column}=")]
    if column == "class" and (gate.metric in _CLASS_SCORES or not own):
        return _class_parts(gate, name, scan, run.gold_classes if name == "*" else ())
    if chosen := own if name == "*" else _called(name, own, f"{column}="):
        return [Part(gate.metric, each) for each in chosen]
    has = f"it has {some_of(own or slices, shown=20)}" if slices else "it has none"
    mend = "" if own else f"; give --by {column}"
    raise InputError(f"the gate '{gate}' names no slice of this run; {has}{mend}")


def _class_parts(gate: Gate, name: str, scan: Scan, also: Sequence[str]) -> list[Part]:
    if gate.metric not in _CLASS_SCORES:
        raise InputError(
            f"the gate '{gate}' names no figure of a class; choose from {', '.join(_CLASS_SCORES)}"
        )
    mode, score = _CLASS_SCORES[gate.metric]
    known: list[str] = []
    # A plain f1[PER] means the span type, where no tag has that name.
    for span_mode in [mode, "conlleval"] if mode is None and score in _SCORES else [mode]:
        rows = _classes(scan, span_mode)
        known += _distinct(rows, "label")
        called = pl.col("label").is_in(_called(name, _distinct(rows, "label")))
        named = pl.col("support") > 0 if name == "*" else called
        if labels := _distinct(rows.filter(named), "label"):
            labels = labels if span_mode else [*dict.fromkeys([*labels, *also])]
            return [Part(gate.metric, None, label, span_mode) for label in labels]
    noun = "span type" if mode else "class"
    has = some_of(known, shown=20) or "none"
    raise InputError(f"the gate '{gate}' names no {noun} of this run; it has {has}")


def _called(name: str, known: Sequence[str], prefix: str = "") -> list[str]:
    """The known name that is this one, as written or else in another case or number's form."""
    if prefix + name in known:
        return [prefix + name]
    key = spelling_key(name)
    return [each for each in known if spelling_key(each.removeprefix(prefix)) == key]


def _classes(scan: Scan, span_mode: str | None) -> pl.LazyFrame:
    rows = scan("spans").filter(mode=span_mode) if span_mode else scan("classes")
    return rows.filter(pl.col("slice").is_null())


def _distinct(rows: pl.LazyFrame, column: str) -> list[str]:
    found = rows.select(column).drop_nulls().unique(maintain_order=True).collect()
    return found[column].to_list()
