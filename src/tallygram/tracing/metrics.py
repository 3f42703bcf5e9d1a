"""The metrics of a trace, from each text's `words`, `copied_words` and `longest_copy`."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Summed, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.tracing.settings import TraceSettings

TRACE_METRICS = (
    Metric("copied_rate", "lower", "fraction", headline=True),
    Metric("longest_copy", "lower", "count", headline=True),
    Metric("copied_words", None, "count"),
    Metric("words", None, "count"),
)


def _pooled(sums: Mapping[str, Floats]) -> Figures:
    return {"copied_rate": ratio(sums["copied_words"], sums["words"]), **sums}


class _Longest(Summed):
    """A maximum, which no sums give.

    No resample can exceed it, so a bootstrap interval would be false. And swapping the one text
    that has it only turns a difference's sign, so a paired test would pass a copy of any length.
    It has neither, and a `not worse` gate fails on any rise beyond its tolerance.
    """

    def exact(self, examples: pl.LazyFrame) -> dict[str, dict[str, float]]:
        longest = examples.group_by("slice").agg(pl.max("longest_copy")).collect()
        return {name: {"longest_copy": float(words)} for name, words in longest.rows()}


def _unknown_longest(sums: Mapping[str, Floats]) -> Figures:
    return {"longest_copy": np.full_like(sums["words"], np.nan)}


class TraceEvaluator(Evaluator):
    kind = "trace"

    def __init__(self, settings: TraceSettings) -> None:
        self.settings = settings

    def signature(self) -> dict[str, str]:
        return {"min-words": str(self.settings.min_words)}

    def declarations(self) -> Sequence[Metric]:
        return TRACE_METRICS

    def clean(self, values: pl.Series, side: str) -> pl.Series:
        return values

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        rate = pl.col("copied_words") / pl.col("words")
        return examples.with_columns(copied_rate=rate.fill_nan(None))

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        counts = {name: pl.col(name) for name in ("copied_words", "words")}
        return [
            Summed(counts, _pooled, tallies=frozenset(counts)),
            _Longest({"words": pl.col("words")}, _unknown_longest, frozenset(["longest_copy"])),
        ]

    @property
    def example_score(self) -> str:
        return "copied_rate"

    def example_size(self) -> pl.Expr:
        return pl.col("words")
