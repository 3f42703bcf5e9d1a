"""The history's page: the last night's tasks by systems, and then a chart for each task."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote

from tallygram.runs.dates import shown_date
from tallygram.runs.history import Point, Standing, Trend
from tallygram.runs.pages.plots import Axis
from tallygram.runs.pages.templating import render

_WIDTH, _HEIGHT = 620, 190
_MOST_TICKS = 7
_SPARK_POINTS = 30


@dataclass(frozen=True)
class _Mark:
    x: float
    y: float
    low: float
    high: float
    point: Point


def render_history(
    title: str, tonight: str, standings: Sequence[Standing], trends: Sequence[Trend], root: str
) -> str:
    """`root` leads from the page to the folder of reports."""
    charts: dict[tuple[str, str, str], list[Trend]] = {}
    for trend in trends:
        charts.setdefault((trend.task, trend.metric.name, trend.signature), []).append(trend)
    tasks = list(dict.fromkeys([*(each.task for each in standings), *(t.task for t in trends)]))
    return render(
        "history.html",
        title=title,
        tonight=tonight,
        tally=Counter(each.status for each in standings),
        alerts=[each for each in standings if each.status in ("failed", "missing")],
        tasks=tasks,
        columns=sorted({each.system for each in standings}),
        colours=sorted({trend.system for trend in trends}),
        cells={(each.task, each.system): each for each in standings},
        charts=[_chart(own) for task in tasks for key, own in charts.items() if key[0] == task],
        spark=_spark,
        link=lambda point: root + quote(point.source.page),
    )


def _chart(trends: list[Trend]) -> dict[str, Any]:
    """One task's systems, over their dates or labels."""
    points = sorted(
        (point for trend in trends for point in trend.points), key=lambda p: p.run.place
    )
    slots = list(dict.fromkeys(point.run.night for point in points))
    across = dict(zip(slots, _positions(slots), strict=True))
    figures = (point.figure for point in points)
    axis = Axis.over((v for f in figures for v in (f.value, f.ci_low, f.ci_high)), _HEIGHT)
    lines = []
    for trend in trends:
        marks = []
        for point in trend.points:
            value, low, high = point.figure.value, point.figure.ci_low, point.figure.ci_high
            if value is not None:
                heights = (_HEIGHT - axis.at(value if v is None else v) for v in (value, low, high))
                marks.append(
                    _Mark(
                        across[point.run.night], next(heights), next(heights), next(heights), point
                    )
                )
        lines.append({"system": trend.system, "marks": sorted(marks, key=lambda mark: mark.x)})
    by_label = all(label for _, label in slots)
    step = math.ceil(len(slots) / _MOST_TICKS)
    ticks = [
        (across[slot], slot[1] if by_label else shown_date(slot[0])[5:]) for slot in slots[::-step]
    ]
    return {"trend": trends[0], "axis": axis, "lines": lines, "ticks": ticks}


def _positions(slots: Sequence[tuple[str, str | None]]) -> list[float]:
    """By their days if each has its own, so that a missing night leaves a gap, or else evenly."""
    steps = [date.fromisoformat(dated[:10]).toordinal() for dated, _ in slots]
    if len(set(steps)) < len(steps):
        steps = list(range(len(slots)))
    first, count = min(steps), max(steps) - min(steps) + 1
    return [round(_WIDTH * (step - first + 0.5) / count, 1) for step in steps]


def _spark(trend: Trend) -> str:
    """The points of a small line, 90 wide and 22 high."""
    values = [value for value in trend.values[-_SPARK_POINTS:] if value is not None]
    # With the interval in its range, the line does not blow noise up into a trend.
    last = trend.points[-1].figure
    axis = Axis.over([*values, last.ci_low, last.ci_high], 22)
    step = 90 / max(len(values) - 1, 1)
    return " ".join(f"{n * step:.1f},{22 - axis.at(value):.1f}" for n, value in enumerate(values))
