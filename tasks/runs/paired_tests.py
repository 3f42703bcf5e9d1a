"""Testing every pair of systems on a task, from their stored examples."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import polars as pl

from tallygram.runs.kinds import run_kind
from tallygram.runs.leaderboard import Pair, Ranking
from tallygram.runs.run import Run
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import plain_figures
from tallygram.runs.statistics.comparison import differences
from tallygram.runs.statistics.multiple_tests import holm, letters
from tallygram.runs.statistics.units import CLUSTER, sum_by_unit


class _Untestable(Exception):
    """Why a task's systems cannot be tested."""


def with_tests(
    ranking: Ranking, run: Run, examples: Mapping[str, pl.LazyFrame], how: Resampling
) -> Ranking:
    """`run` is any of the ranking's, since they share a signature."""
    cells = ranking.cells
    pairs = [Pair(a, b, cells[a].value - cells[b].value) for a, b in combinations(cells, 2)]
    if not pairs:
        return ranking
    try:
        p_values = _p_values(ranking, run, [examples[system] for system in cells], how)
    except _Untestable as reason:
        return replace(ranking, pairs=[replace(pair, untested=str(reason)) for pair in pairs])
    level = round(1 - how.confidence, 12)
    pairs = [
        replace(pair, p_value=p_value, p_holm=adjusted, significant=adjusted < level)
        for pair, p_value, adjusted in zip(pairs, p_values, holm(p_values), strict=True)
    ]
    marks = letters([*cells], [(pair.first, pair.second) for pair in pairs if pair.significant])
    marked = {system: replace(cell, letters=marks[system]) for system, cell in cells.items()}
    return replace(ranking, cells=marked, pairs=pairs)


def _p_values(
    ranking: Ranking, run: Run, systems: list[pl.LazyFrame], how: Resampling
) -> list[float]:
    metric, pairs = ranking.metric.name, list(combinations(range(len(systems)), 2))
    measured = run_kind(run.kind).measured(run, systems[0])
    if measured is None:
        raise _Untestable("only runs of `tallygram eval` are tested")
    # The least corrected p-value is pairs / (resamples + 1), which must be able to pass.
    if how.resamples < (needed := math.ceil(round(len(pairs) / (1 - how.confidence), 6))):
        raise _Untestable(f"the tests need --resamples {needed} or more")
    column = CLUSTER if CLUSTER in systems[0].collect_schema() else "id"
    units = systems[0].select(pl.n_unique(column)).collect().item()
    # Not even a loss on every one of n units has a p-value below 2 / 2^n.
    if len(pairs) * 2.0 ** (1 - units) >= 1 - how.confidence:
        noun = "clusters" if column == CLUSTER else "rows"
        raise _Untestable(f"{units} {noun} are too few for any test to find a difference")
    measures = measured.measures(systems)
    [whole] = sum_by_unit(systems, measures, None, how)
    for measure, sums in zip(measures, whole.sums, strict=True):
        if metric not in plain_figures(measure, sums[0]):
            continue
        p_values = []
        for a, b in pairs:
            part = replace(whole, sums=[sums[[a, b]]], exact=[whole.exact[a], whole.exact[b]])
            found = {each.metric: each.p_value for each in differences(part, [measure], how)}
            p_values.append(found.get(metric, math.nan))
        if all(map(math.isfinite, p_values)):
            return p_values
    raise _Untestable(f"{metric} has no paired test")
