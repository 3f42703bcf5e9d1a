"""The difference between two systems on the same examples: its interval, and a paired test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import (
    in_chunks,
    intervals,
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
    for measure, both in narrowed(part, measures):
        baseline, system = both
        summed = plain_figures(measure, baseline), plain_figures(measure, system)
        samples = resampled(measure, baseline, how), resampled(measure, system, how)
        p_values = pairwise_p_values(measure, both, how)
        before, after = ({m: part.exact[i].get(m, summed[i][m]) for m in summed[0]} for i in (0, 1))
        gaps = {metric: after[metric] - before[metric] for metric in before}
        observed = {metric: summed[1][metric] - summed[0][metric] for metric in before}
        spreads = {m: samples[1][m] - samples[0][m] + (gaps[m] - observed[m]) for m in samples[0]}
        for metric, bounds in intervals(gaps, spreads, how.confidence).items():
            if part.few_draws:
                bounds = widened(gaps[metric], bounds, part.few_draws, how.confidence)
            [p_value] = p_values[metric]
            yield Difference(metric, before[metric], after[metric], gaps[metric], *bounds, p_value)


def pairwise_p_values(measure: Measure, sums: Floats, how: Resampling) -> dict[str, list[float]]:
    """For each metric, the two-sided p-value of every pair of systems: 0 and 1, 0 and 2, and so on.

    `sums` is by system, unit and statistic.
    """
    firsts, seconds = np.triu_indices(len(sums), 1)
    figures = measure.figures(sums.sum(axis=1))
    with np.errstate(invalid="ignore"):
        observed = {metric: abs(own[seconds] - own[firsts]) for metric, own in figures.items()}
    # The observed arrangement counts as one, so a p-value is never 0.
    as_large = {metric: np.ones(len(firsts)) for metric in observed}
    defined = {metric: np.ones(len(firsts)) for metric in observed}
    for first, by_chance in _swapped_differences(measure, sums, how):
        pairs = firsts == first
        for metric, gaps in by_chance.items():
            least = observed[metric][pairs, None] * (1 - 1e-6) - 1e-9
            is_defined = np.isfinite(gaps)
            as_large[metric][pairs] += (is_defined & (abs(gaps) >= least)).sum(axis=1)
            defined[metric][pairs] += is_defined.sum(axis=1)
    p_values = {}
    for metric, gaps in observed.items():
        has_test = np.isfinite(gaps) & bool(how.resamples) & (metric not in measure.tallies)
        p_values[metric] = np.where(has_test, as_large[metric] / defined[metric], np.nan).tolist()
    return p_values


def _swapped_differences(
    measure: Measure, sums: Floats, how: Resampling
) -> Iterator[tuple[int, Figures]]:
    """Approximate randomization: the differences when each unit's two outputs may swap sides.

    Some shuffles at a time, it gives a system's number and a row for each later system.
    """
    random = np.random.default_rng(how.seed)
    swaps = random.integers(2, size=(how.resamples, sums.shape[1]), dtype=np.uint8)
    totals, gaps = sums.sum(axis=1, keepdims=True), sums[1:] - sums[0]
    for chunk in in_chunks(swaps, measure):
        # What the swaps bring to system 0 from each system. Any other pair's is a difference.
        gains = [weighted_sums(chunk, gap) for gap in gaps]
        gains.insert(0, np.zeros_like(gains[0]))
        for first in range(len(sums) - 1):
            moved = np.array(gains[first + 1 :]) - gains[first]
            # With weights, rounding can leave a trace where a sum is really 0.
            before, after = (
                measure.figures(np.round(side, 9).reshape(-1, measure.width))
                for side in (totals[first] + moved, totals[first + 1 :] - moved)
            )
            yield first, {m: (after[m] - before[m]).reshape(-1, len(chunk)) for m in before}
