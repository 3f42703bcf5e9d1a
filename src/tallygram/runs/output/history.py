"""The last night and the trends, for a terminal and as JSON."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.history import Point, Standing, Trend


def history_outcome(
    tonight: str,
    standings: Sequence[Standing],
    trends: Sequence[Trend],
    warnings: list[str],
    page: Path,
) -> Outcome:
    last_night = [_standing(each) for each in standings]
    columns = ["task", "system", "status", "metric", "value", "change"]
    rows = [tuple(each[name] for name in columns) for each in last_night]
    printed = {"": PrintedTable(f"As of {tonight}", columns, rows)}
    columns = ["system", "metric", "runs", "first", "last", "last change", "trend", "failed"]
    for trend in trends:
        title = f"{trend.task}: {trend.signature}"
        values = trend.values[0], trend.values[-1], trend.change
        failed = sum(point.verdict == "failed" for point in trend.points)
        row = trend.system, trend.metric.name, len(trend.points), *values, trend.sparkline(), failed
        printed.setdefault(title, PrintedTable(title, columns, [])).rows.append(row)
    tally = Counter(each.status for each in standings)
    return Outcome(
        {"date": tonight, "standings": last_night, "trends": [_trend(each) for each in trends]},
        list(printed.values()),
        warnings=warnings,
        output=page,
        headline=", ".join(f"{count} {status}" for status, count in tally.items()),
    )


def _standing(each: Standing) -> dict[str, Any]:
    trend = None if each.status == "missing" else each.trend
    return {
        "task": each.task,
        "system": each.system,
        "status": each.status,
        "reason": each.reason,
        "metric": trend.metric.name if trend else None,
        "value": trend.values[-1] if trend else None,
        "change": trend.change if trend else None,
    }


def _trend(trend: Trend) -> dict[str, Any]:
    return vars(trend) | {"metric": trend.metric.name, "points": [*map(_point, trend.points)]}


def _point(point: Point) -> dict[str, Any]:
    run = point.run
    return {
        "run_id": run.run_id,
        "time": datetime.fromisoformat(run.time).replace(tzinfo=None),
        "date": run.date,
        "label": run.label,
        "verdict": point.verdict,
        "passed": {"passed": True, "failed": False}.get(point.verdict or ""),
        **vars(point.figure),
    }
