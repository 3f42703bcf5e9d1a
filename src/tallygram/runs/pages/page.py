"""A run as one self-contained HTML page."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.imports import load
from tallygram.command.numbers import interval_decimals
from tallygram.runs.kinds import run_kind
from tallygram.runs.new_run import RunTables
from tallygram.runs.pages.gates import gate_section
from tallygram.runs.pages.templating import render
from tallygram.runs.run import Run
from tallygram.runs.statistics.metric import Metric, headlines, with_whole_counts

PAGE = "report.html"

_WHOLE = pl.col("slice").is_null()
_MOST_ROWS = 2000


def render_page(run: Run, tables: RunTables, folder: Path) -> str:
    """The page of a run. The report's `folder` titles one that names no task."""
    kind, metrics = run_kind(run.kind), tables.scan("metrics").collect()
    systems = [_system(run, name, metrics.filter(system=name)) for name in run.rows]
    return render(
        kind.template,
        run=run,
        title=kind.title,
        task=run.task or _lasting_name(folder, tables.folder),
        overview=_overview(systems, run.metrics),
        gates=gate_section(run, tables.scan),
        systems=systems,
        section=load(kind.section)(run, tables.scan),
    )


def _lasting_name(folder: Path, tables: Path) -> str | None:
    """A run without an output lies in scratch space, or in Python in a temporary folder."""
    if folder.parent == tables.parent:
        return None
    folder = folder.resolve()
    in_temp = folder.parent == Path(tempfile.gettempdir()).resolve()
    return None if in_temp and folder.name.startswith("tallygram-") else folder.name


def _overview(
    systems: list[dict[str, Any]], declared: Mapping[str, Metric]
) -> list[dict[str, Any]]:
    """A column for each headline metric, where there are several systems."""
    columns = []
    for name in dict.fromkeys(name for system in systems for name in system["headlines"]):
        cells = [system["figures"].get(name) for system in systems]
        values = [cell["value"] for cell in cells if cell and cell["value"] is not None]
        best = {"higher": max, "lower": min, None: None}[declared[name].direction]
        columns.append(
            {
                "metric": name,
                "cells": cells,
                "best": best(values) if best and len({*values}) > 1 else None,
                "decimals": interval_decimals(*filter(None, cells)),
            }
        )
    return columns if len(systems) > 1 else []


def _system(run: Run, name: str, metrics: pl.DataFrame) -> dict[str, Any]:
    whole = metrics.filter(_WHOLE).to_dicts()
    figures = {row["metric"]: with_whole_counts(row, run.metrics) for row in whole}
    shown = headlines(run.metrics.values(), figures)
    slices: dict[str, dict[str, Any]] = {}
    for row in metrics.filter(~_WHOLE, pl.col("metric").is_in(shown)).to_dicts():
        slices.setdefault(row["slice"], {})[row["metric"]] = row
    return {
        "name": name,
        "rows": run.rows[name],
        "figures": figures,
        "headlines": shown,
        "slices": dict([*slices.items()][:_MOST_ROWS]),
        "all_slices": len(slices),
    }
