"""The difference between two systems on the same examples: its interval, and a paired test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import (
    in_chunks,
    intervals,
    joined,
    narrowed,
    plain_figures,
    resampled,
    weighted_sums,
    widened,
)
from tallygram.runs.statistics.measure import Figures, Floats, Measure
from tallygram.runs.statistics.units import SliceSums


@dataclass(frozen=True)
class Difference:
    metric: str
    baseline_value: float
    value: float
    difference: float
    low: float
    high: float
    p_value: float


def differences(
    part: SliceSums, measures: Sequence[Measure], how: Resampling
) -> Iterator[Difference]:
    """`part` holds the baseline and then the system."""
    for measure, (baseline, system) in narrowed(part, measures):
        summed = plain_figures(measure, baseline), plain_figures(measure, system)
        samples = resampled(measure, baseline, how), resampled(measure, system, how)
        by_chance = _swapped_differences(measure, baseline, system, how)
        before, after = ({m: part.exact[i].get(m, summed[i][m]) for m in summed[0]} for i in (0, 1))
        gaps = {metric: after[metric] - before[metric] for metric in before}
        observed = {metric: summed[1][metric] - summed[0][metric] for metric in before}
        spreads = {m: samples[1][m] - samples[0][m] + (gaps[m] - observed[m]) for m in samples[0]}
        for metric, bounds in intervals(gaps, spreads, how.confidence).items():
            if part.clusters:
                bounds = widened(gaps[metric], bounds, part.clusters, how.confidence)
            p_value = _p_value(observed[metric], by_chance.get(metric))
            yield Difference(metric, before[metric], after[metric], gaps[metric], *bounds, p_value)


def _swapped_differences(
    measure: Measure, baseline: Floats, system: Floats, how: Resampling
) -> Figures:
    """Approximate randomization: the differences when each unit's two outputs may swap sides."""
    if not how.resamples:
        return {}
    random = np.random.default_rng(how.seed)
    swaps = random.integers(2, size=(how.resamples, len(system)), dtype=np.uint8)
    gap, totals = system - baseline, (baseline.sum(axis=0), system.sum(axis=0))
    parts = []
    for chunk in in_chunks(swaps, measure):
        moved = weighted_sums(chunk, gap)
        # With weights, rounding can leave a trace where a sum is really 0.
        before, after = (
            measure.figures(np.round(sums, 9)) for sums in (totals[0] + moved, totals[1] - moved)
        )
        parts.append({metric: after[metric] - before[metric] for metric in before})
    return joined(measure, parts)


def _p_value(observed: float, by_chance: Floats | None) -> float:
    """Two-sided. The observed arrangement counts as one, so the value is never 0."""
    if by_chance is None or not np.isfinite(observed):
        return np.nan
    by_chance = by_chance[np.isfinite(by_chance)]
    as_large = np.count_nonzero(np.abs(by_chance) >= abs(observed) * (1 - 1e-6) - 1e-9)
    return float(as_large + 1) / (len(by_chance) + 1)
