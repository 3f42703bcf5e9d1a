"""Testing every pair of systems in a ranking, from their stored examples."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from tallygram.runs.kinds import run_kind
from tallygram.runs.leaderboard import Pair, Ranking
from tallygram.runs.run import Run
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import narrowed, plain_figures
from tallygram.runs.statistics.comparison import pairwise_p_values
from tallygram.runs.statistics.measure import Measure
from tallygram.runs.statistics.multiple_tests import holm, letters
from tallygram.runs.statistics.units import SliceSums, sum_by_unit

_FEWEST_SHUFFLES = 2000
_MOST_SHUFFLES = 20_000


def usual_shuffles(systems: int, confidence: float) -> int:
    """Enough that a corrected p-value can fall well below the level, however many pairs."""
    needed = _needed_shuffles(math.comb(systems, 2), confidence)
    return min(max(4 * needed, _FEWEST_SHUFFLES), _MOST_SHUFFLES)


def _needed_shuffles(pairs: int, confidence: float) -> int:
    """The least corrected p-value is pairs / (shuffles + 1), which must be able to pass."""
    return math.ceil(round(pairs / (1 - confidence), 6))


def with_tests(
    rankings: Sequence[Ranking],
    run: Run,
    examples: Mapping[str, pl.LazyFrame],
    how: Resampling,
    most_sums: float = math.inf,
) -> list[Ranking]:
    """The rankings with their pairs and letters. They share the column that slices them, if any.

    `run` is any of the systems', since they share a signature. Tests that would add up more than
    `most_sums` statistics are not made.
    """
    systems, pairs = [*examples.values()], math.comb(len(examples), 2)
    if not pairs:
        return [*rankings]
    measured = run_kind(run.kind).measured(run, systems[0])
    if measured is None:
        return _untested(rankings, "only runs of `tallygram eval` are tested")
    if how.resamples < (needed := _needed_shuffles(pairs, how.confidence)):
        return _untested(rankings, f"the tests need --resamples {needed} or more")
    wanted = {ranking.metric.name for ranking in rankings}
    measures = [
        measure
        for measure in measured.measures(systems)
        if wanted & plain_figures(measure, np.ones((1, measure.width))).keys()
    ]
    if pairs * how.resamples * sum(measure.width for measure in measures) > most_sums:
        return _untested(rankings, "`tallygram leaderboard` makes so many tests")
    tested = [_untested([each], f"{each.metric.name} has no paired test")[0] for each in rankings]
    if not measures:
        return tested
    for part in sum_by_unit(systems, measures, rankings[0].by, how):
        p_values = _p_values(part, measures, [*examples], how)
        for place, ranking in enumerate(rankings):
            if ranking.slice == part.name and ranking.metric.name in p_values:
                tested[place] = _marked(ranking, p_values[ranking.metric.name], part, how)
    return tested


def _p_values(
    part: SliceSums, measures: Sequence[Measure], systems: Sequence[str], how: Resampling
) -> dict[str, dict[frozenset[str], float]]:
    """For each metric, each pair's p-value."""
    pairs = [*map(frozenset, combinations(systems, 2))]
    return {
        metric: dict(zip(pairs, p_values, strict=True))
        for measure, sums in narrowed(part, measures)
        for metric, p_values in pairwise_p_values(measure, sums, how).items()
    }


def _marked(
    ranking: Ranking, by_pair: Mapping[frozenset[str], float], part: SliceSums, how: Resampling
) -> Ranking:
    pairs, level = _pairs(ranking), round(1 - how.confidence, 12)
    if not pairs:
        return ranking
    # Not even a loss on every one of n units has a p-value below 2 / 2^n.
    units = part.sums[0].shape[1]
    if len(pairs) * 2.0 ** (1 - units) >= level:
        noun = "clusters" if part.clusters else "rows"
        reason = f"{units} {noun} are too few for any test to find a difference"
        return _untested([ranking], reason)[0]
    p_values = [by_pair[frozenset((pair.first, pair.second))] for pair in pairs]
    if not all(map(math.isfinite, p_values)):
        return _untested([ranking], f"{ranking.metric.name} has no paired test")[0]
    pairs = [
        replace(pair, p_value=p_value, p_holm=adjusted, significant=adjusted < level)
        for pair, p_value, adjusted in zip(pairs, p_values, holm(p_values), strict=True)
    ]
    differing = [(pair.first, pair.second) for pair in pairs if pair.significant]
    marks = letters([*ranking.cells], differing)
    cells = {name: replace(cell, letters=marks[name]) for name, cell in ranking.cells.items()}
    return replace(ranking, cells=cells, pairs=pairs)


def _pairs(ranking: Ranking) -> list[Pair]:
    cells = ranking.cells
    return [Pair(a, b, cells[a].value - cells[b].value) for a, b in combinations(cells, 2)]


def _untested(rankings: Sequence[Ranking], reason: str) -> list[Ranking]:
    return [
        replace(ranking, pairs=[replace(pair, untested=reason) for pair in _pairs(ranking)])
        for ranking in rankings
    ]
