"""A run as one self-contained HTML page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.imports import load
from tallygram.runs.kinds import run_kind
from tallygram.runs.pages.gates import gate_section
from tallygram.runs.pages.overview import overview
from tallygram.runs.pages.templating import render
from tallygram.runs.report import Report
from tallygram.runs.run import Run, read_runs
from tallygram.runs.statistics.metric import headlines, with_whole_counts
from tallygram.store.folders import MANIFEST

_WHOLE = pl.col("slice").is_null()
_MOST_ROWS = 2000


def render_page(
    run: Run, scan: Callable[[str], pl.LazyFrame], folder: Path, task: str | None
) -> str:
    """The page of a run of the report in `folder`, with `task` in its title."""
    kind, metrics = run_kind(run.kind), scan("metrics").collect()
    systems = [_system(run, name, metrics.filter(system=name)) for name in run.rows]
    return render(
        kind.template,
        run=run,
        title=kind.title,
        task=task,
        overview=overview(run, systems, scan),
        gates=gate_section(run, scan),
        systems=systems,
        section=load(kind.section)(run, scan),
        earlier=[(each, _stored_section(folder, each)) for each in _shown_before(run, folder)],
    )


def _shown_before(run: Run, folder: Path) -> list[Run]:
    kind = run_kind(run.kind)
    if kind.shown_before is None or not (folder / MANIFEST).exists():
        return []
    stored = [each for each in read_runs(folder) if (folder / each.tables).is_dir()]
    shown: list[Run] = load(kind.shown_before)(run, stored)
    return shown


def _stored_section(folder: Path, run: Run) -> Any:
    return load(run_kind(run.kind).section)(run, Report.of(folder, run).scan)


def _system(run: Run, name: str, metrics: pl.DataFrame) -> dict[str, Any]:
    whole = metrics.filter(_WHOLE).to_dicts()
    figures = {row["metric"]: with_whole_counts(row, run.metrics) for row in whole}
    shown = headlines(run.metrics.values(), figures)
    slices: dict[str, dict[str, Any]] = {}
    details = run_kind(run.kind).slice_details(run)
    for row in metrics.filter(~_WHOLE, pl.col("metric").is_in([*shown, *details])).to_dicts():
        slices.setdefault(row["slice"], {})[row["metric"]] = row
    return {
        "name": name,
        "rows": run.rows[name],
        "figures": figures,
        "headlines": shown,
        "slices": dict([*slices.items()][:_MOST_ROWS]),
        "slice_details": details,
        "all_slices": len(slices),
    }
