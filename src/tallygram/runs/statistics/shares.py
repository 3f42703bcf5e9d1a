"""Intervals of shares on few rows, where the bootstrap's are too narrow, and empty at 0 and 1."""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from tallygram.runs.statistics.measure import Figures, Floats, Measure

Bounds = tuple[float, float]

# With this many units on the rarer side, the bootstrap's interval is as good as Wilson's.
_ENOUGH_UNITS = 50


def wilson(share: float, trials: float, confidence: float) -> Bounds:
    """Wilson's (1927) score interval."""
    spread = NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / trials
    centre = (share + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return min(max(centre - margin, 0), share), max(min(centre + margin, 1), share)


def share_intervals(
    measure: Measure,
    sums: Floats,
    values: Mapping[str, float],
    samples: Figures,
    draws_per_unit: float,
    confidence: float,
) -> dict[str, tuple[Bounds, bool]]:
    """Wilson's interval for each figure that is a share of few units, and whether it is exact.

    A figure is a share if every unit's own figure lies between 0 and 1. The interval is exact
    where each is 0 or 1. Otherwise it is that of as many trials as would give the samples' spread.
    """
    few = [
        metric
        for metric in samples
        if 0 <= values[metric] <= 1
        and metric not in measure.factors
        and len(sums) * min(values[metric], 1 - values[metric]) < _ENOUGH_UNITS
    ]
    by_unit = measure.figures(sums) if few else {}
    found = {}
    for metric in few:
        value, own = values[metric], by_unit[metric][np.isfinite(by_unit[metric])]
        if ((own < 0) | (own > 1)).any():
            continue
        trials = (len(own) or len(sums)) * draws_per_unit
        is_count = len(own) > 0 and ((own == 0) | (own == 1)).all()
        exact = value in (0, 1) or bool(is_count and math.isclose(own.mean(), value))
        if not exact:
            drawn = samples[metric][np.isfinite(samples[metric])]
            variance = drawn.var() if len(drawn) else 0
            if variance < 1e-20:
                continue
            trials = value * (1 - value) / variance
        found[metric] = wilson(value, trials, confidence), exact
    return found
