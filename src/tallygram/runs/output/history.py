"""Trends as tables for a terminal."""

from pathlib import Path

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.trends import Trend


def history_outcome(found: list[Trend], warnings: list[str], page: Path) -> Outcome:
    columns = ["system", "metric", "runs", "first", "last", "last change", "trend"]
    columns += ["runs that any system failed"]
    printed: dict[str, PrintedTable] = {}
    for t in found:
        values = t.points[0]["value"], t.points[-1]["value"], t.change
        failed = sum(point["passed"] is False for point in t.points)
        title = f"{t.task}: {t.signature}"
        table_shown = printed.setdefault(title, PrintedTable(title, columns, []))
        table_shown.rows.append((t.system, t.metric, len(t.points), *values, t.sparkline(), failed))
    return Outcome(
        {"trends": [vars(trend) for trend in found]},
        list(printed.values()),
        warnings=warnings,
        output=page,
    )
