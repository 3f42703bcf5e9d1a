"""The table of systems by metrics, with which the page of several systems opens."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from tallygram.command.numbers import interval_decimals
from tallygram.runs.examples import digest
from tallygram.runs.kinds import Scan
from tallygram.runs.leaderboard import Cell, Ranking, best_first, meaning_of_letters
from tallygram.runs.paired_tests import usual_shuffles, with_tests
from tallygram.runs.run import Run
from tallygram.runs.settings.gates import Resampling

# Some seconds' work. Beyond it, the tests of every pair would cost more than the evaluation.
_MOST_SUMS = 100_000_000


def overview(run: Run, systems: list[dict[str, Any]], scan: Scan) -> dict[str, Any] | None:
    """The `systems` in the table's order, a column for each headline metric, and `notes`."""
    if len(systems) < 2:
        return None
    figures = {system["name"]: system["figures"] for system in systems}
    names = dict.fromkeys(name for system in systems for name in system["headlines"])
    rankings = [_ranking(run, name, figures) for name in names]
    order, notes = [*figures], []
    # Two systems have their comparison below, with its p-values.
    if len(systems) > 2 and run.settings.get("resamples"):
        rankings = _tested(rankings, run, scan("examples"))
    if marked := [ranking for ranking in rankings if ranking.has_letters]:
        order = [*dict.fromkeys([*marked[0].cells, *order])]
        notes.append(meaning_of_letters(run.settings["confidence"]))
    columns = []
    for ranking in rankings:
        rows = {system: figures[system][ranking.metric.name] for system in ranking.cells}
        differ = len({cell.value for cell in ranking.cells.values()}) > 1
        columns.append(
            {
                "ranking": ranking,
                "rows": rows,
                "best": [system for system in rows if differ and ranking.leads(system)],
                "decimals": interval_decimals(*rows.values()),
            }
        )
    return {"systems": order, "columns": columns, "notes": notes}


def _ranking(run: Run, name: str, figures: Mapping[str, Mapping[str, Any]]) -> Ranking:
    cells = {
        system: Cell(own[name]["value"])
        for system, own in figures.items()
        if name in own and own[name]["value"] is not None
    }
    metric = run.metrics[name]
    return Ranking("", metric, run.signature, best_first(cells, metric))


def _tested(rankings: list[Ranking], run: Run, examples: pl.LazyFrame) -> list[Ranking]:
    by_system = {system: examples.filter(system=system) for system in run.rows}
    if len({digest(own) for own in by_system.values()}) > 1:
        return rankings
    confidence = run.settings["confidence"]
    shuffles = usual_shuffles(len(by_system), confidence)
    how = Resampling(resamples=shuffles, confidence=confidence, seed=run.settings["seed"])
    return with_tests(rankings, run, by_system, how, _MOST_SUMS)
