"""A run's result in a few words."""

from pathlib import Path

import polars as pl

from tallygram.command.numbers import figure
from tallygram.runs.report import Report
from tallygram.runs.run import Run, read_runs
from tallygram.runs.series import runs_before, same_source
from tallygram.runs.statistics.metric import headlines, with_whole_counts

_MOST_SYSTEMS = 4


def headline_of(report: Report) -> str | None:
    """The leading metrics of each system, with their change since its run before."""
    run, whole = report.run, _whole_figures(report)
    present = {metric for _, metric in whole}
    gated = [metric for metric in run.gated_metrics if metric in present]
    earlier = runs_before(run, read_runs(Path(report)))
    parts = []
    for metric in (gated or headlines(run.metrics.values(), present))[:2]:
        systems = [system for system, name in whole if name == metric]
        named, shown = len(systems) + len(run.absent) > 1, []
        for system in systems[:_MOST_SYSTEMS]:
            value, before = whole[system, metric], _before(report, earlier, system, metric)
            text = f"{system} {figure(value)}" if named else figure(value)
            if value is not None and before is not None:
                text += f" ({figure(value - before, signed=True)})"
            shown.append(text)
        if len(systems) > _MOST_SYSTEMS:
            shown.append("…")
        parts.append(f"{metric}{':' if named else ''} {', '.join(shown)}")
    return "; ".join(parts) or None


def _whole_figures(report: Report) -> dict[tuple[str, str], float | None]:
    rows = report.metrics.filter(pl.col("slice").is_null()).select("system", "metric", "value")
    figures = (with_whole_counts(row, report.run.metrics) for row in rows.to_dicts())
    return {(row["system"], row["metric"]): row["value"] for row in figures}


def _before(report: Report, earlier: list[Run], system: str, metric: str) -> float | None:
    run, folder = report.run, Path(report)
    for other in reversed(earlier):
        same_task = (run.task and other.task) or same_source(other, run)
        if (
            same_task
            and other.night != run.night
            and system in other.rows
            and (folder / other.tables).is_dir()
        ):
            if other.signature_for(metric) != run.signature_for(metric):
                return None
            return _whole_figures(Report.of(folder, other)).get((system, metric))
    return None
