"""Pearson's r, Spearman's rho and Kendall's tau-b, as SciPy defines them."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.runs.statistics.measure import Floats

Ranks = NDArray[np.int64]


class Correlations(NamedTuple):
    pearson: float | None
    spearman: float | None
    kendall: float | None
    n: int


def correlations(first: pl.Series, second: pl.Series) -> Correlations:
    """Over the pairs where both are finite. Undefined unless both sides vary."""
    pairs = pl.DataFrame({"x": first, "y": second}).cast(pl.Float64)
    x, y = pairs.filter(pl.col("x").is_finite(), pl.col("y").is_finite())
    if not len(x) or x.min() == x.max() or y.min() == y.max():
        return Correlations(None, None, None, len(x))
    dense_x, dense_y = (np.unique(side.to_numpy(), return_inverse=True)[1] for side in (x, y))
    return Correlations(
        _pearson(x.to_numpy(), y.to_numpy()),
        _pearson(_mean_ranks(dense_x), _mean_ranks(dense_y)),
        _kendall(dense_x, dense_y),
        len(x),
    )


def _pearson(x: Floats, y: Floats) -> float:
    return float(np.clip(_unit_deviations(x) @ _unit_deviations(y), -1, 1))


def _unit_deviations(values: Floats) -> Floats:
    deviations: Floats = values - values.mean()
    # Scaled first, so that the squares neither overflow nor vanish.
    deviations /= np.abs(deviations).max()
    deviations /= np.linalg.norm(deviations)
    return deviations


def _mean_ranks(dense: Ranks) -> Floats:
    counts = np.bincount(dense)
    ranks: Floats = np.cumsum(counts) - (counts - 1) / 2
    return ranks[dense]


def _kendall(x: Ranks, y: Ranks) -> float:
    """Knight's method (1966): once sorted by x and then y, y's inversions are the discords."""
    if y.max() > x.max():
        x, y = y, x  # counting takes a pass for each bit of y
    levels = int(y.max()) + 1
    cells, counts = np.unique(x * levels + y, return_counts=True)
    pairs = math.comb(len(x), 2)
    tied_x, tied_y, tied_both = (
        int((sizes * (sizes - 1) // 2).sum()) for sizes in (np.bincount(x), np.bincount(y), counts)
    )
    discordant = _inversions(np.repeat(cells % levels, counts))
    concordant = pairs - tied_x - tied_y + tied_both - discordant
    return (concordant - discordant) / math.sqrt((pairs - tied_x) * (pairs - tied_y))


def _inversions(values: Ranks) -> int:
    """Pairs whose larger value comes first, each counted at the highest bit where they differ."""
    found = 0
    for bit in reversed(range(int(values.max()).bit_length())):
        # Values that share all higher bits lie together, still in their first order.
        starts = np.flatnonzero(np.diff(values >> (bit + 1), prepend=-1))
        is_set = (values >> bit) & 1 == 1
        set_before = np.cumsum(is_set) - is_set
        set_before -= np.repeat(set_before[starts], np.diff(starts, append=len(values)))
        found += int(set_before[~is_set].sum())
        values = np.concatenate([values[~is_set], values[is_set]])
    return found
