"""Perplexity as a metric over lines, so that its runs have intervals, history and gates."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from tallygram.lm.runs import SCORE_METRICS, VOCABULARY_DEPENDENT
from tallygram.lm.scoring.scores import perplexity
from tallygram.runs.examples import digest
from tallygram.runs.statistics.measure import (
    EqualTerms,
    Figures,
    Floats,
    Measure,
    Measured,
    Summed,
    ratio,
)
from tallygram.runs.statistics.metric import Metric

# In -log10 probability: an unknown word is at best a guess among ten million.
_LEAST_UNKNOWN_LOSS = 7.0


class PerplexityMetrics(Measured):
    def declarations(self) -> Sequence[Metric]:
        return SCORE_METRICS

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        impossible = pl.col("log10_prob").is_infinite()
        statistics = {
            "tokens": pl.col("tokens"),
            "oov": pl.col("oov"),
            "loss": pl.when(impossible).then(0).otherwise(-pl.col("log10_prob")),
            "impossible": impossible,
        }
        return [Summed(statistics, _figures)]

    def on_equal_terms(
        self,
        metric: Metric,
        runs: Sequence[pl.LazyFrame],
        figures: Sequence[Callable[[str], float]],
    ) -> EqualTerms | None:
        """Unknown words at one price, where the two models do not lack the same words."""
        if metric not in VOCABULARY_DEPENDENT or all(figure("oov_rate") == 0 for figure in figures):
            return None
        if len({digest(lines, ["gold", "oov"]) for lines in runs}) == 1:
            return None
        for figure in figures:
            figure("perplexity")  # raises for an infinite one, which cannot be repriced
        known = [figure("perplexity_without_oov") for figure in figures]
        deciding = metric if metric.name == "cross_entropy" else VOCABULARY_DEPENDENT[0]
        repriced = with_unknowns_priced_alike(runs, known)
        return EqualTerms(repriced, deciding, "with unknown words priced alike")


def _figures(sums: Mapping[str, Floats]) -> Figures:
    loss = np.where(sums["impossible"] > 0, np.inf, ratio(sums["loss"], sums["tokens"]))
    return {
        "perplexity": perplexity(-loss, tokens=1),
        "cross_entropy": loss * np.log2(10),
        "oov_rate": ratio(sums["oov"], sums["tokens"]),
    }


def with_unknowns_priced_alike(
    runs: Sequence[pl.LazyFrame], perplexities_without_oov: Sequence[float]
) -> list[pl.LazyFrame]:
    """Each run's lines, with one low probability for an unknown word whatever the model gave it.

    The fewer words a model knows, the likelier its <unk>, so its own figure rewards ignorance.
    Lines do not keep the loss of their unknown words apart. Each gives back its run's mean, which
    makes the total exact.
    """
    own_losses = []
    for lines, known in zip(runs, perplexities_without_oov, strict=True):
        sums = lines.select(pl.sum("log10_prob", "tokens", "oov")).collect()
        log10_prob, tokens, oov = sums.row(0)
        own_losses.append((-log10_prob - (tokens - oov) * math.log10(known)) / oov if oov else 0)
    price = max(_LEAST_UNKNOWN_LOSS, *own_losses)
    return [
        lines.with_columns(pl.col("log10_prob") - pl.col("oov") * (price - own))
        for lines, own in zip(runs, own_losses, strict=True)
    ]
