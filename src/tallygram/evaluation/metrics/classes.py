"""Precision, recall and their relatives, from three counts for each class."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.resources import Resources
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Measured, Units, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, register_frames, working_database

# Where the cases come from: for a batch of examples, three Series of labels, or of lists of
# labels. They hold what was predicted rightly, what is in the gold data, and what was predicted.
Cases = Callable[[pl.DataFrame], tuple[pl.Series, pl.Series, pl.Series]]

ACCURACY = Metric("accuracy", "higher", "fraction", headline=True)
CLASS_METRICS = (
    *(
        Metric(mean + score, "higher", "fraction", headline=mean + score in ("f1", "macro_f1"))
        for mean in ("", "macro_", "weighted_", "micro_")
        for score in ("precision", "recall", "f1", "fbeta")
    ),
    Metric("specificity", "higher", "fraction"),
)


@dataclass(frozen=True)
class ClassCounts:
    """Counts by sample and class."""

    tp: Floats
    gold: Floats
    pred: Floats
    cases: Floats  # by sample only: what each class was or was not assigned to

    def precision(self, undefined: float = np.nan) -> Floats:
        return ratio(self.tp, self.pred, undefined)

    def recall(self, undefined: float = np.nan) -> Floats:
        return ratio(self.tp, self.gold, undefined)

    def f(self, beta: float = 1.0, undefined: float = np.nan) -> Floats:
        """(1 + β²) P R / (β² P + R), in a form that is defined when only P or R is."""
        return ratio((1 + beta**2) * self.tp, beta**2 * self.gold + self.pred, undefined)

    def true_negatives(self) -> Floats:
        return np.maximum(self.cases[:, None] - self.gold - self.pred + self.tp, 0)

    def specificity(self) -> Floats:
        negatives = self.true_negatives()
        return ratio(negatives, negatives + self.pred - self.tp)

    def scores(self, beta: float | None, undefined: float = np.nan) -> dict[str, Floats]:
        scores = {
            "precision": self.precision(undefined),
            "recall": self.recall(undefined),
            "f1": self.f(1.0, undefined),
        }
        return scores if beta is None else {**scores, "fbeta": self.f(beta, undefined)}

    def only(self, classes: NDArray[np.bool_]) -> "ClassCounts":
        if classes.all():
            return self
        tp, gold, pred = (counts[:, classes] for counts in (self.tp, self.gold, self.pred))
        return ClassCounts(tp, gold, pred, self.cases)

    def pooled(self) -> "ClassCounts":
        tp, gold, pred = (c.sum(axis=1, keepdims=True) for c in (self.tp, self.gold, self.pred))
        return ClassCounts(tp, gold, pred, self.cases)

    def averages(self, beta: float | None = None) -> Figures:
        """Average over the classes that occur on either side. An undefined score counts as 0."""
        present = np.count_nonzero(self.gold + self.pred, axis=1).astype(np.float64)
        support = self.gold.sum(axis=1)
        scores = self.scores(beta, undefined=0)
        figures = {f"macro_{name}": ratio(s.sum(axis=1), present) for name, s in scores.items()}
        for name, score in scores.items():
            figures[f"weighted_{name}"] = ratio((score * self.gold).sum(axis=1), support)
        for name, score in self.pooled().scores(beta, undefined=0).items():
            figures[f"micro_{name}"] = np.where(present > 0, score[:, 0], np.nan)
        return figures


@dataclass(frozen=True)
class ClassMeasure(Measure):
    labels: list[str]
    read: list[str]
    cases: Cases
    formula: Callable[[ClassCounts, list[str]], Figures]
    weighted: bool = False
    # An example is one case, unless it is a sentence of tokens, each with one gold label.
    case_per_label: bool = False
    # For a table of span types: how spans are matched. Spans have no true negatives to count.
    span_mode: str | None = None
    always_listed: frozenset[str] = frozenset()

    @property
    def columns(self) -> list[str]:
        return [*self.read, "weight"] if self.weighted else self.read

    @property
    def width(self) -> int:
        return 3 * len(self.labels) + 1

    def add(self, examples: pl.DataFrame, units: Units, sums: Floats) -> None:
        weights = examples["weight"].to_numpy() if self.weighted else None
        for block, labels in enumerate(self.cases(examples)):
            unit, weight = units, weights
            if isinstance(labels.dtype, pl.List):
                sizes = labels.list.len().fill_null(0).to_numpy()
                unit = np.repeat(unit, sizes)
                weight = None if weight is None else np.repeat(weight, sizes)
                labels = labels.explode(empty_as_null=False, keep_nulls=False)
            # A null label falls in one more column, which is left out.
            size = len(self.labels)
            places = unit * (size + 1) + self._codes(labels)
            found = np.bincount(places, weight, len(sums) * (size + 1)).reshape(len(sums), -1)
            sums[:, block * size : (block + 1) * size] += found[:, :-1]
        sums[:, -1] += np.bincount(units, weights, len(sums))

    def _codes(self, labels: pl.Series) -> NDArray[np.intp]:
        known = pl.Series(self.labels, dtype=pl.Categorical)
        categories = known.to_physical().to_numpy()
        null = int(categories.max(initial=0)) + 1
        table = np.full(null + 1, len(self.labels))
        table[categories] = np.arange(len(self.labels))
        return table.take(labels.cast(pl.Categorical).to_physical().fill_null(null).to_numpy())

    def counts(self, sums: Floats) -> ClassCounts:
        tp, gold, pred = sums[:, :-1].reshape(len(sums), 3, -1).swapaxes(0, 1)
        return ClassCounts(tp, gold, pred, gold.sum(axis=1) if self.case_per_label else sums[:, -1])

    def figures(self, sums: Floats) -> Figures:
        return self.formula(self.counts(sums), self.labels)

    def narrowed(self, totals: Floats) -> tuple["ClassMeasure", NDArray[np.intp]]:
        kept = self._listed(totals)
        labels = [self.labels[place] for place in kept]
        statistics = np.arange(3)[:, None] * len(self.labels) + kept
        return replace(self, labels=labels), np.append(statistics, self.width - 1)

    def _listed(self, totals: Floats) -> NDArray[np.intp]:
        """The places of the classes that occur in data with these totals, or are always listed."""
        listed = np.array([label in self.always_listed for label in self.labels], bool)
        return np.flatnonzero(listed | totals[:-1].reshape(3, -1).any(axis=0))

    def totals_by_slice(self, cells: pl.DataFrame) -> Callable[[str | None], Floats]:
        """The summed statistics that a slice's cells of the confusion matrices stand for."""
        size, counts = len(self.labels), cells["count"].to_numpy()
        golds, preds = self._codes(cells["gold"]), self._codes(cells["pred"])
        rows = cells.with_row_index().group_by("slice").agg(first=pl.first("index"), size=pl.len())
        stretches = {name: slice(first, first + size) for name, first, size in rows.iter_rows()}

        def totals(name: str | None) -> Floats:
            gold, pred, count = (c[stretches.get(name, slice(0))] for c in (golds, preds, counts))
            sides = ((gold, count * (gold == pred)), (gold, count), (pred, count))
            return np.hstack([*(np.bincount(c, n, size + 1)[:size] for c, n in sides), count.sum()])

        return totals

    def class_rows(self, totals: Floats) -> Floats:
        """For each listed class: its place in `labels`, and then the fields of ClassCounts."""
        kept, counts = self._listed(totals), self.counts(totals[None])
        cases = np.full(len(kept), np.nan if self.span_mode else counts.cases[0])
        return np.column_stack([kept, *totals[:-1].reshape(3, -1)[:, kept], cases])

    def table(self, slices: Mapping[str | None, Floats], beta: float | None) -> pl.DataFrame:
        """From each slice's `class_rows`, the rows of the `classes` or `spans` view."""
        places, tp, gold, pred, cases = np.concatenate([*slices.values()]).T
        counts = ClassCounts(tp[:, None], gold[:, None], pred[:, None], cases)
        tallies = {
            "support": counts.gold,
            "tp": counts.tp,
            "fp": counts.pred - counts.tp,
            "fn": counts.gold - counts.tp,
            "tn": counts.true_negatives(),
        }
        scores = {
            **counts.scores(None),
            "specificity": counts.specificity(),
            "accuracy": ratio(counts.tp + tallies["tn"], counts.cases[:, None]),
            "fbeta": counts.f(beta or 1.0),
        }
        owners = np.repeat(np.arange(len(slices)), [*map(len, slices.values())])
        names = {
            "slice": pl.Series([*slices], dtype=pl.String).gather(owners),
            "label": pl.Series(self.labels, dtype=pl.String).gather(places.astype(np.intp)),
        }
        columns = {name: values[:, 0] for name, values in (tallies | scores).items()}
        table = pl.DataFrame(names | columns).fill_nan(None)
        table = table if self.weighted else table.cast(dict.fromkeys(tallies, pl.Int64))
        if self.span_mode:
            kept = pl.exclude("slice", "tn", "specificity", "accuracy", "fbeta")
            return table.select("slice", pl.lit(self.span_mode).alias("mode"), kept)
        return table


def confusion_cells(cases: pl.LazyFrame) -> pl.DataFrame:
    """Count the rows of each `slice`, `gold` label and `pred` label, sorted by slice."""
    weighted = "weight" in cases.collect_schema()
    weight = pl.col("weight").fill_null(1).sum() if weighted else pl.len()
    # Alike rows are merged first, since handing them to DuckDB costs more than counting them.
    alike = cases.group_by("slice", "gold", "pred").agg(weight=weight).collect()
    with working_database(Resources(), "counting the confusions") as database:
        register_frames(database, "cases", iter([alike]))
        cells = frame_of(database, select("evaluation/confusion"))
    return cells if weighted else cells.cast({"count": pl.Int64})


def natural_order(labels: Iterable[str]) -> list[str]:
    """Sorted with numbers by value, so that class 2 comes before class 10."""

    def key(label: str) -> tuple[list[str], str]:
        parts = re.split("([0-9]+)", label)
        return [part.zfill(20) if index % 2 else part for index, part in enumerate(parts)], label

    return sorted(labels, key=key)


@dataclass(frozen=True)
class OneClass(Measured):
    """One score of one class or span type, as a metric that a gate can test."""

    whole: Measured
    beta: float | None
    label: str
    span_mode: str | None
    score: str
    metric: str

    def declarations(self) -> Sequence[Metric]:
        return self.whole.declarations()

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        return [
            replace(measure, formula=self._figures)
            for measure in self.whole.measures(systems)
            if isinstance(measure, ClassMeasure) and measure.span_mode == self.span_mode
        ]

    def _figures(self, counts: ClassCounts, labels: list[str]) -> Figures:
        if self.label not in labels:
            return {self.metric: np.full(len(counts.cases), np.nan)}
        one = counts.only(np.array([label == self.label for label in labels]))
        scores = one.scores(self.beta) | {"specificity": one.specificity()}
        return {self.metric: scores[self.score][:, 0]}
