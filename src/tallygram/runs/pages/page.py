"""A run as one self-contained HTML page."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.numbers import interval_decimals, with_whole_counts
from tallygram.corpus.output.sections import SECTIONS
from tallygram.evaluation.output.agreement_note import agreement_note
from tallygram.evaluation.output.confusion import confusion_matrix, most_confused
from tallygram.evaluation.output.mistakes import mistakes_of
from tallygram.evaluation.output.moved_rows import moved_rows
from tallygram.runs.cells import shown_columns
from tallygram.runs.pages.gate_section import gate_section
from tallygram.runs.pages.templating import render
from tallygram.runs.run import declared_metrics
from tallygram.runs.statistics.metric import Metric, headlines
from tallygram.runs.tables import scan_run_table

PAGE = "report.html"

_WHOLE = pl.col("slice").is_null()
_WIDEST_MATRIX = 20
_MOST_ROWS = 2000


def render_page(run: dict[str, Any], tables: Path, folder: Path) -> str:
    """The report's `folder` titles a run that names no task."""
    scan = partial(scan_run_table, tables)
    declared = declared_metrics(run)
    systems = []
    for name, rows in run["rows"].items():
        views = ("metrics", "classes", "confusion", "spans", "span_confusion", "calibration")
        own = dict(
            zip(views, pl.collect_all(scan(v).filter(system=name) for v in views), strict=True)
        )
        section = _system(name, own, declared) | {"rows": rows}
        section["mistakes"] = mistakes_of(run, scan("examples").filter(system=name))
        systems.append(section)
    comparisons = _comparisons(run, scan("comparisons").collect(), scan("changes").collect())
    agreement = scan("agreement").collect().to_dicts() if run["settings"].get("human") else []
    own_section = SECTIONS.get(run["kind"])
    return render(
        "report.html",
        run=run,
        task=run.get("task") or _lasting_name(folder, tables),
        overview=_overview(systems, declared),
        shown=shown_columns(scan("examples").collect_schema()),
        gates=gate_section(run, tables),
        systems=systems,
        comparisons=comparisons,
        agreement=agreement,
        agreement_note=agreement_note(run, (row["metric"] for row in agreement)),
        section=own_section and own_section(tables),
    )


def _lasting_name(folder: Path, tables: Path) -> str | None:
    """A run without an output lies in scratch space, or in Python in a temporary folder."""
    if folder.parent == tables.parent:
        return None
    folder = folder.resolve()
    in_temp = folder.parent == Path(tempfile.gettempdir()).resolve()
    return None if in_temp and folder.name.startswith("tallygram-") else folder.name


def _overview(systems: list[dict[str, Any]], declared: dict[str, Metric]) -> list[dict[str, Any]]:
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


def _system(
    name: str, views: dict[str, pl.DataFrame], declared: dict[str, Metric]
) -> dict[str, Any]:
    whole = {view: rows.filter(_WHOLE) for view, rows in views.items()}
    figures = {
        row["metric"]: with_whole_counts(row, declared) for row in whole["metrics"].to_dicts()
    }
    shown = headlines(declared.values(), figures)
    slices: dict[str, dict[str, Any]] = {}
    for row in views["metrics"].filter(~_WHOLE, pl.col("metric").is_in(shown)).to_dicts():
        slices.setdefault(row["slice"], {})[row["metric"]] = row
    classes = whole["classes"]
    largest = classes.sort("support", descending=True).head(_MOST_ROWS)
    cells = whole["confusion"]
    fits = cells.height and classes.height <= _WIDEST_MATRIX
    return {
        "name": name,
        "figures": figures,
        "headlines": shown,
        "slices": dict([*slices.items()][:_MOST_ROWS]),
        "all_slices": len(slices),
        "classes": (classes if classes.height <= _MOST_ROWS else largest).to_dicts(),
        "all_classes": classes.height,
        "matrix": fits and confusion_matrix(cells, classes["label"].to_list()),
        "confused": most_confused(cells).head(25).to_dicts(),
        "spans": whole["spans"].to_dicts(),
        "span_confusion": whole["span_confusion"]
        .sort("count", descending=True)
        .head(60)
        .to_dicts(),
        "calibration": whole["calibration"].to_dicts(),
    }


def _comparisons(
    run: dict[str, Any], figures: pl.DataFrame, changes: pl.DataFrame
) -> list[dict[str, Any]]:
    sections, declared = [], declared_metrics(run)
    for (baseline, system), rows in figures.group_by("baseline", "system", maintain_order=True):
        names = headlines(declared.values(), rows["metric"], most=12)
        shown = [
            row | {"better": not declared[row["metric"]].is_loss(row["difference"] or 0)}
            for row in rows.filter(pl.col("metric").is_in(names)).head(_MOST_ROWS).to_dicts()
        ]
        texts = pl.col("gold", "baseline_pred", "pred").str.head(600)
        moved = changes.filter(system=system).head(10).with_columns(texts)
        sections.append(
            {
                "baseline": baseline,
                "system": system,
                "rows": shown,
                "tally": moved_rows(rows, changes),
                "changes": moved.to_dicts(),
                "shown": shown_columns(moved.columns),
            }
        )
    return sections
