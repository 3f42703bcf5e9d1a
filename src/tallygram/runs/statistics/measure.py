"""A measure: statistics that add up over examples, and the figures that follow from their sums.

Slices, intervals and paired tests only ever add statistics up in different ways, so they work for
every metric.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.runs.statistics.metric import Metric

Floats = NDArray[np.float64]
Units = NDArray[np.int64]
# For each metric, its value in each sample. NaN stands for undefined.
Figures = dict[str, Floats]


class Measure(ABC):
    # Figures that are plain counts, for which an interval or a test would mean nothing.
    tallies: frozenset[str] = frozenset()
    # Figures that lie between 0 and 1, and yet are no share of anything.
    factors: frozenset[str] = frozenset()
    # Whether `exact` gives all its figures, so that only resampling needs its sums.
    only_for_resamples = False

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns of the examples that it reads."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many statistics it has."""

    @abstractmethod
    def add(self, examples: pl.DataFrame, units: Units, sums: Floats) -> None:
        """Add each example's statistics to its unit's row of `sums`."""

    @abstractmethod
    def figures(self, sums: Floats) -> Figures:
        """The metrics of each row of `sums`."""

    def narrowed(self, totals: Floats) -> tuple["Measure", NDArray[np.intp]]:
        """An equal measure for data with these totals, and the statistics that it needs."""
        return self, np.arange(self.width)

    def exact(self, examples: pl.LazyFrame) -> dict[str, dict[str, float]]:
        """For each value of `slice`: the figures that sums can only approximate."""
        return {}


@dataclass(frozen=True)
class Summed(Measure):
    """A measure whose statistics are expressions over the examples' columns."""

    statistics: Mapping[str, pl.Expr]
    formula: Callable[[Mapping[str, Floats]], Figures]
    tallies: frozenset[str] = frozenset()
    factors: frozenset[str] = frozenset()

    @property
    def columns(self) -> list[str]:
        return [name for value in self.statistics.values() for name in value.meta.root_names()]

    @property
    def width(self) -> int:
        return len(self.statistics)

    def add(self, examples: pl.DataFrame, units: Units, sums: Floats) -> None:
        values = examples.with_columns(**self.statistics).select(*self.statistics)
        for place, column in enumerate(values.cast(pl.Float64)):
            sums[:, place] += sum_of_each(units, column, len(sums))

    def figures(self, sums: Floats) -> Figures:
        return self.formula(dict(zip(self.statistics, sums.T, strict=True)))


class Measured(ABC):
    """Whatever knows the measures for some examples."""

    @abstractmethod
    def declarations(self) -> Sequence[Metric]:
        """Every metric that its measures may give, in the order of the headlines."""

    @abstractmethod
    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        """The measures for these systems' examples."""

    def example_column(self, metric: str) -> str:
        """The column with each example's own figure for this metric, if the examples have one."""
        return metric

    def of_class(self, label: str, span_mode: str | None, score: str, metric: str) -> "Measured":
        """What gives one class's `score`, such as its recall, under the name `metric`."""
        raise NotImplementedError("these examples have no classes")

    def on_equal_terms(
        self,
        metric: Metric,
        runs: Sequence[pl.LazyFrame],
        figures: Sequence[Callable[[str], float]],
    ) -> "EqualTerms | None":
        """How to compare two runs whose stored figures favour one of them. None if they do not."""
        return None


@dataclass(frozen=True)
class EqualTerms:
    examples: list[pl.LazyFrame]  # of each run, changed so that they compare
    metric: Metric  # the one that decides
    how: str  # in a few words, for the verdict


def means(values: Mapping[str, pl.Expr], weight: pl.Expr | None = None) -> Summed:
    """The mean of each value over the examples where it is not null."""
    weight = pl.lit(1.0) if weight is None else weight
    statistics = {}
    for name, value in values.items():
        statistics[f"{name} sum"] = (value.cast(pl.Float64) * weight).fill_null(0)
        statistics[f"{name} weight"] = value.is_not_null().cast(pl.Float64) * weight
    return Summed(
        statistics,
        lambda sums: {name: ratio(sums[f"{name} sum"], sums[f"{name} weight"]) for name in values},
    )


def sum_of_each(units: Units, values: pl.Series, count: int) -> Floats:
    """The sum of the values in each of `count` units."""
    if count == 1:  # as without resamples, where a plain sum is ten times as fast
        return np.array([values.to_numpy().sum()], np.float64)
    return np.asarray(np.bincount(units, values.to_numpy(), count), np.float64)


def ratio(above: NDArray[Any], below: NDArray[Any], undefined: float = np.nan) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        result: Floats = np.asarray(np.divide(above, below, dtype=np.float64))
    np.copyto(result, undefined, where=below == 0)
    return result
