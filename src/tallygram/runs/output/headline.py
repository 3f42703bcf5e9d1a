"""A run's result in a few words."""

import polars as pl

from tallygram.command.numbers import figure
from tallygram.runs.report import Report
from tallygram.runs.statistics.metric import headlines

_MOST_SYSTEMS = 4


def headline_of(report: Report) -> str | None:
    whole = report.metrics.filter(pl.col("slice").is_null())
    run, present = report.run, {*whole["metric"]}
    gated = [metric for metric in run.gated_metrics if metric in present]
    parts = []
    for metric in (gated or headlines(run.metrics.values(), present))[:2]:
        rows = whole.filter(metric=metric).select("system", "value").rows()
        named = [f"{name} {figure(value)}" if rows[1:] else figure(value) for name, value in rows]
        more = ", …" * (len(rows) > _MOST_SYSTEMS)
        parts.append(f"{metric}{':' * bool(rows[1:])} {', '.join(named[:_MOST_SYSTEMS])}{more}")
    return "; ".join(parts) or None
