"""Testing every pair of systems in a ranking, from their stored examples."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from tallygram.runs.kinds import run_kind
from tallygram.runs.leaderboard import Pair, Ranking
from tallygram.runs.run import Run
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import narrowed, plain_figures
from tallygram.runs.statistics.comparison import pairwise_p_values
from tallygram.runs.statistics.measure import Floats, Measure
from tallygram.runs.statistics.multiple_tests import holm, letters
from tallygram.runs.statistics.units import SliceSums, sum_by_unit

_FEWEST_SHUFFLES = 2000
_MOST_SHUFFLES = 20_000
# For a pair whose verdict another seed might turn.
_CLOSE_CALL_SHUFFLES = 50_000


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
        for measure, sums in narrowed(part, measures):
            p_values = pairwise_p_values(measure, sums, how)
            test = _Test(measure, dict(zip(examples, sums, strict=True)), p_values, how)
            for place, ranking in enumerate(rankings):
                if ranking.slice == part.name and ranking.metric.name in p_values:
                    tested[place] = _marked(ranking, test, part)
    return tested


@dataclass(frozen=True)
class _Test:
    """One measure's paired tests on one slice."""

    measure: Measure
    sums: Mapping[str, Floats]  # by system
    p_values: Mapping[str, Sequence[float]]  # by metric, for the pairs in order
    how: Resampling

    def p_values_of(self, metric: str, pairs: Sequence[Pair]) -> list[float]:
        every_pair = map(frozenset, combinations(self.sums, 2))
        by_pair = dict(zip(every_pair, self.p_values[metric], strict=True))
        found = [by_pair[frozenset((pair.first, pair.second))] for pair in pairs]
        for place in self._close_calls(found):
            both = np.array([self.sums[pairs[place].first], self.sums[pairs[place].second]])
            longer = replace(self.how, resamples=_CLOSE_CALL_SHUFFLES)
            [found[place]] = pairwise_p_values(self.measure, both, longer)[metric]
        return found

    def _close_calls(self, p_values: Sequence[float]) -> list[int]:
        """The places of the p-values within two standard errors of their level in Holm's method."""
        shuffles, close = self.how.resamples, []
        for rank, place in enumerate(np.argsort(p_values).tolist()):
            level = (1 - self.how.confidence) / (len(p_values) - rank)
            is_least = p_values[place] <= 1 / (shuffles + 1)
            if abs(p_values[place] - level) < 2 * math.sqrt(level / shuffles) and not is_least:
                close.append(place)
        return close if shuffles < _CLOSE_CALL_SHUFFLES else []


def _marked(ranking: Ranking, test: _Test, part: SliceSums) -> Ranking:
    pairs, level = _pairs(ranking), round(1 - test.how.confidence, 12)
    if not pairs:
        return ranking
    # Not even a loss on every one of n units has a p-value below 2 / 2^n.
    units = part.sums[0].shape[1]
    if len(pairs) * 2.0 ** (1 - units) >= level:
        counted = f"{units} {'cluster' if part.clusters else 'row'}"
        counted += " is" if units == 1 else "s are"
        return _untested([ranking], f"{counted} too few for any test to find a difference")[0]
    p_values = test.p_values_of(ranking.metric.name, pairs)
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
