"""What a kind of evaluation provides to the one flow that runs them all."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import polars as pl

from tallygram.runs.statistics.measure import Measure
from tallygram.runs.statistics.metric import Metric


class Evaluator(ABC):
    kind: ClassVar[str]
    # Examples that one step scores.
    batch_rows: int = 8192
    beta: float | None = None

    @abstractmethod
    def signature(self) -> dict[str, str]:
        """Every setting that decides the figures."""

    @abstractmethod
    def declarations(self) -> Sequence[Metric]:
        """Every metric that its measures may give, in the order of the headlines."""

    def number_columns(self) -> dict[str, tuple[str, str]]:
        """Further columns to read: by name, the side they are looked for on first, and theirs."""
        return {}

    @abstractmethod
    def clean(self, values: pl.Series, side: str) -> pl.Series:
        """The `gold` or `pred` values as they are compared, null where missing.

        Raises ValueError, saying what they should be, if they are of the wrong shape.
        """

    def fitted(self, gold: Iterable[pl.LazyFrame]) -> "Evaluator":
        """This evaluator, with whatever it must learn from the `gold` column before it scores."""
        return self

    def completed(self, examples: pl.DataFrame, stand_in: pl.Series | None) -> pl.DataFrame:
        """The joined rows, ready to score. `stand_in` is the value that a missing one takes."""
        return examples

    @abstractmethod
    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        """The examples with their own statistics added."""

    @abstractmethod
    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        """The measures for these systems' examples. Each ClassMeasure gives a table too."""

    @property
    @abstractmethod
    def example_score(self) -> str:
        """The column that ranks examples from best to worst."""

    def example_column(self, metric: str) -> str:
        """The column with each example's own figure for this metric, if the examples have one."""
        return metric

    def follows_example_score(self, metric: str) -> bool:
        """Whether the metric counts the right and wrong answers that `example_score` marks."""
        return False

    def tables(self, examples: pl.LazyFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        """Further views by name, grouped by the examples' `slice`."""
        return iter(())

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        """Warnings that the figures may not mean what the user thinks."""
        return iter(())
