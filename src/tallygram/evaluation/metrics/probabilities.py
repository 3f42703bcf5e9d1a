"""How well a probability ranks one class above the rest, and whether it means what it says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.runs.statistics.measure import (
    Figures,
    Floats,
    Measure,
    Units,
    means,
    ratio,
    sum_of_each,
)
from tallygram.runs.statistics.metric import Metric

PROBABILITY_METRICS = (
    Metric("roc_auc", "higher", "fraction", headline=True),
    Metric("average_precision", "higher", "fraction"),
    Metric("log_loss", "lower", "unbounded"),
    Metric("brier", "lower", "fraction"),
    Metric("calibration_error", "lower", "fraction"),
)

_PROB = pl.col("prob")
# Resampling ranks by this many quantiles of the probabilities. The plain figures use them all.
_RANK_BINS = 500
_CALIBRATION_EDGES = np.linspace(0, 1, 11)


def probability_measures(
    systems: Sequence[pl.LazyFrame], positive: str, weight: pl.Expr
) -> list[Measure]:
    hit = (pl.col("gold") == positive).cast(pl.Float64)
    given = pl.when(hit == 1).then(_PROB).otherwise(1 - _PROB)
    probs = pl.concat([system.select(_PROB) for system in systems]).collect().to_series()
    edges = np.unique(np.sort(probs.to_numpy())[:: len(probs) // _RANK_BINS + 1])
    return [
        RankMeasure(edges, hit * weight, (1 - hit) * weight),
        means({"log_loss": log_loss(given), "brier": (_PROB - hit) ** 2}, weight),
        calibration_measure(_PROB, hit, weight),
    ]


def log_loss(gold_prob: pl.Expr) -> pl.Expr:
    # Clipped as in scikit-learn, so that one confident mistake does not make the loss infinite.
    tiny = float(np.finfo(np.float64).eps)
    return -gold_prob.clip(tiny, 1 - tiny).log()


def calibration_measure(prob: pl.Expr, hit: pl.Expr, weight: pl.Expr) -> Measure:
    return CalibrationMeasure(prob, weight * (prob - hit.cast(pl.Float64)), weight)


def _calibration_bin(prob: pl.Expr) -> pl.Expr:
    """Number each probability's bin. Bins are closed on the right, as in scikit-learn."""

    def in_numpy(probs: pl.Series) -> pl.Series:  # which is ten times as fast at this
        passed = probs.to_numpy() > _CALIBRATION_EDGES[1:-1, None]
        return pl.Series(passed.sum(axis=0, dtype=np.uint8))

    return prob.map_batches(in_numpy, pl.UInt8, is_elementwise=True)


def calibration_table(
    examples: pl.LazyFrame, prob: pl.Expr, hit: pl.Expr, weight: pl.Expr
) -> pl.DataFrame:
    w = pl.col("w")
    bins = examples.with_columns(w=weight, bin=_calibration_bin(prob)).group_by("slice", "bin")
    table = bins.agg(
        count=w.sum(),
        mean_prob=(w * prob).sum() / w.sum(),
        positive_rate=w.filter(hit).sum() / w.sum(),
    )
    edges = {"low": pl.col("bin") / 10, "high": (pl.col("bin") + 1) / 10}
    table = table.filter(pl.col("count") > 0).sort("slice", "bin").with_columns(**edges)
    return table.select("slice", "low", "high", "count", "mean_prob", "positive_rate").collect()


@dataclass(frozen=True)
class CalibrationMeasure(Measure):
    """All the weight, and then for each bin how far its probabilities exceed its hits."""

    prob: pl.Expr
    gap: pl.Expr
    weight: pl.Expr

    @property
    def columns(self) -> list[str]:
        return self.gap.meta.root_names()

    @property
    def width(self) -> int:
        return len(_CALIBRATION_EDGES)

    def add(self, examples: pl.DataFrame, units: Units, sums: Floats) -> None:
        values = {"place": _calibration_bin(self.prob) + 1, "gap": self.gap, "all": self.weight}
        places, gaps, weights = examples.with_columns(**values).select(*values)
        cells = units * self.width + places.to_numpy()
        sums += np.bincount(cells, gaps.to_numpy(), sums.size).reshape(sums.shape)
        sums[:, 0] += sum_of_each(units, weights, len(sums))

    def figures(self, sums: Floats) -> Figures:
        return {"calibration_error": ratio(np.abs(sums[:, 1:]).sum(axis=1), sums[:, 0])}


@dataclass(frozen=True)
class RankMeasure(Measure):
    """The weight of positives and of negatives in each bin of probabilities."""

    edges: Floats  # each bin's least probability
    positive: pl.Expr
    negative: pl.Expr

    only_for_resamples = True

    @property
    def columns(self) -> list[str]:
        return ["prob", *self.positive.meta.root_names()]

    @property
    def width(self) -> int:
        return 2 * len(self.edges)

    def add(self, examples: pl.DataFrame, units: Units, sums: Floats) -> None:
        bins = self.edges.searchsorted(examples["prob"].to_numpy(), side="right") - 1
        for half, weights in enumerate(examples.select(a=self.positive, b=self.negative)):
            np.add.at(sums, (units, bins + half * len(self.edges)), weights.to_numpy())

    def figures(self, sums: Floats) -> Figures:
        return _ranking_figures(*np.split(sums, 2, axis=1))

    def exact(self, examples: pl.LazyFrame) -> dict[str, dict[str, float]]:
        rows = examples.select("slice", "prob", a=self.positive, b=self.negative).collect()
        is_whole = (rows["slice"] == rows["slice"].first()).all()
        exact = {}
        for own in [rows] if is_whole else rows.partition_by("slice"):
            columns = (own[name].to_numpy() for name in ("prob", "a", "b"))
            positives, negatives = _weights_by_level(*columns)
            figures = _ranking_figures(positives[None], negatives[None])
            exact[own["slice"][0]] = {name: float(values[0]) for name, values in figures.items()}
        return exact


def _weights_by_level(probs: Floats, positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
    """The weight of the positives and of the negatives at each distinct probability, rising."""
    is_positive = positives == 1
    if not (is_positive | (negatives == 1)).all():
        _, levels = np.unique(probs, return_inverse=True)
        sums = np.array([np.bincount(levels, side) for side in (positives, negatives)])
        return sums[0], sums[1]
    # Without weights the values alone are sorted, which is several times as fast.
    distinct, counts = np.unique(probs, return_counts=True)
    levels = distinct.searchsorted(np.sort(probs.compress(is_positive)))
    hits = np.bincount(levels, minlength=len(distinct)).astype(np.float64)
    return hits, counts - hits


def _ranking_figures(positives: Floats, negatives: Floats) -> Figures:
    """AUC and average precision, from weights by sample and rising probability. Ties count half."""
    all_positives, all_negatives = positives.sum(axis=1), negatives.sum(axis=1)
    outranked = np.cumsum(negatives, axis=1) - negatives / 2
    found, wrong = (np.cumsum(side[:, ::-1], axis=1)[:, ::-1] for side in (positives, negatives))
    precision = ratio(found, found + wrong, 0)
    return {
        "roc_auc": ratio((positives * outranked).sum(axis=1), all_positives * all_negatives),
        "average_precision": ratio((positives * precision).sum(axis=1), all_positives),
    }
