"""How figures moved from run to run."""

import math
from dataclasses import dataclass
from typing import Any

import polars as pl

from tallygram.report.metric_names import headline_metrics
from tallygram.report.plots import Axis
from tallygram.report.templating import render

_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Trend:
    """One system's metric over runs with one signature, since others do not compare."""

    signature: str
    system: str
    metric: str
    points: list[dict[str, Any]]  # run_id, time, passed, value, ci_low, ci_high

    @property
    def change(self) -> float | None:
        before, last = [None, *(point["value"] for point in self.points)][-2:]
        return None if before is None or last is None else float(last - before)

    def sparkline(self, length: int = 30) -> str:
        values = [point["value"] for point in self.points[-length:]]
        finite = [value for value in values if value is not None and math.isfinite(value)]
        low, span = min(finite, default=0), max(finite, default=0) - min(finite, default=0)
        return "".join(
            _BARS[round(7 * (value - low) / span) if span else 3] if value in finite else "?"
            for value in values
        )


def trends(figures: pl.DataFrame, metrics: tuple[str, ...]) -> list[Trend]:
    """From whole-set rows of `metrics` joined with `runs`, in the order of time."""
    found = []
    for (signature, system), rows in figures.group_by("signature", "system", maintain_order=True):
        for metric in metrics or headline_metrics(rows["metric"]):
            points = rows.filter(metric=metric).select(
                "run_id", "time", "passed", "value", "ci_low", "ci_high"
            )
            if points.height:
                found.append(Trend(str(signature), str(system), metric, points.to_dicts()))
    return found


def render_history(title: str, all_trends: list[Trend]) -> str:
    plots = []
    for trend in all_trends:
        values = (point[key] for point in trend.points for key in ("value", "ci_low", "ci_high"))
        plots.append({"trend": trend, "axis": Axis.over(values, 150)})
    return render("history.html", title=title, plots=plots)
