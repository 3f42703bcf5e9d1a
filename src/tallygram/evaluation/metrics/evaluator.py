"""What a kind of evaluation provides to the one flow that runs them all."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

import polars as pl

from tallygram.evaluation.metrics.classes import OneClass
from tallygram.runs.statistics.measure import Measured


class Scored(NamedTuple):
    examples: pl.DataFrame
    # Counted while the words are still numbers, since finding them again would take as long.
    word_errors: pl.DataFrame | None = None


class Evaluator(Measured):
    kind: ClassVar[str]
    # Examples that one task scores.
    batch_rows: int = 8192
    beta: float | None = None

    @abstractmethod
    def signature(self) -> dict[str, str]:
        """Every setting that decides the figures."""

    def number_columns(self) -> dict[str, tuple[str, str]]:
        """Further columns to read. For each of our names: the side to try first, and the column."""
        return {}

    @abstractmethod
    def clean(self, values: pl.Series, side: str) -> pl.Series:
        """The `gold` or `pred` values as they are compared, null where missing.

        Raises ValueError, saying what they should be, if they are of the wrong shape.
        """

    def fitted(self, gold: Iterable[pl.LazyFrame]) -> "Evaluator":
        """This evaluator, with whatever it must learn from the `gold` column before it scores."""
        return self

    def completed(self, examples: pl.DataFrame, majority: pl.Series | None) -> pl.DataFrame:
        """Make the joined rows ready to score. `majority` fills in missing predictions."""
        return examples

    @abstractmethod
    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        """The examples with their own statistics added."""

    def scored(self, examples: pl.DataFrame) -> Scored:
        """The same, with what else was counted on the way."""
        return Scored(self.score(examples))

    @property
    @abstractmethod
    def example_score(self) -> str:
        """The column that ranks examples from best to worst."""

    def example_size(self) -> pl.Expr:
        """What a change in `example_score` is multiplied by, to rank the changes."""
        return pl.lit(1)

    def of_class(self, label: str, span_mode: str | None, score: str, metric: str) -> Measured:
        return OneClass(self, self.beta, label, span_mode, score, metric)

    def follows_example_score(self, metric: str) -> bool:
        """Whether the metric counts the right and wrong answers that `example_score` marks."""
        return False

    def tables(self, examples: pl.LazyFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        """Further views by name, grouped by the examples' `slice`."""
        return iter(())

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        """Warnings that the figures may not mean what the user thinks."""
        return iter(())
