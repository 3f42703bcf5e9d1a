"""Perplexity as a metric over lines, so that its runs have intervals, history and gates."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tallygram.metrics.measure import Figures, Floats, Measure, Summed, ratio


class PerplexityMetrics:
    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        impossible = pl.col("log10_prob").is_infinite()
        statistics = {
            "tokens": pl.col("tokens"),
            "oov": pl.col("oov"),
            "loss": pl.when(impossible).then(0).otherwise(-pl.col("log10_prob")),
            "impossible": impossible,
        }
        return [Summed(statistics, _figures)]


def _figures(sums: Mapping[str, Floats]) -> Figures:
    loss = np.where(sums["impossible"] > 0, np.inf, ratio(sums["loss"], sums["tokens"]))
    return {
        "perplexity": 10**loss,
        "cross_entropy": loss * np.log2(10),
        "oov_rate": ratio(sums["oov"], sums["tokens"]),
    }
