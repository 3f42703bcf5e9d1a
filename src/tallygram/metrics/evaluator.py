"""What a kind of evaluation provides to the one pipeline that runs them all."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import polars as pl

from tallygram.metrics.measure import Measure


class Evaluator(ABC):
    kind: ClassVar[str]
    # Column names that may hold the values of either side.
    usual_columns: ClassVar[tuple[str, ...]]
    # Whether `score` has work to do. If not, the join's rows are the examples.
    scores_examples: ClassVar[bool] = True
    beta: float | None = None

    @abstractmethod
    def signature(self) -> dict[str, str]:
        """Every setting that decides the figures."""

    def number_columns(self) -> dict[str, tuple[str, str]]:
        """Further columns to read: by name, the side they are looked for on first, and theirs."""
        return {}

    @abstractmethod
    def clean(self, values: pl.Series, side: str) -> pl.Series:
        """The `gold` or `pred` values as they are compared, null where missing.

        Raises ValueError, saying what they should be, if they are of the wrong shape.
        """

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        """The examples with their own statistics added."""
        return examples

    @abstractmethod
    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        """The measures for these systems' examples. The first gives the classes, if any."""

    def confusable(self, examples: pl.LazyFrame) -> pl.LazyFrame | None:
        """Rows with one `gold` and one `pred` label each, for a confusion matrix."""
        return None

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        """Warnings that the figures may not mean what the user thinks."""
        return iter(())
