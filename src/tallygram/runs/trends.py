"""How figures moved from run to run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from tallygram.runs.pages.plots import Axis
from tallygram.runs.pages.templating import render
from tallygram.runs.run import Run
from tallygram.runs.series import gold_name, other_labels, same_source
from tallygram.runs.statistics.metric import headlines

_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Trend:
    """One system's metric over runs of one task and signature, since others do not compare."""

    task: str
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


def trends(runs: list[Run], figures: pl.DataFrame, metrics: tuple[str, ...]) -> list[Trend]:
    """`figures` are the runs' whole-set rows in the order of time, each with its `task`."""
    by_id = {run.run_id: run for run in runs}
    shown: dict[str, dict[str, None]] = {}
    for (task, run_id), rows in figures.group_by("task", "run_id", maintain_order=True):
        gated = filter({*rows["metric"]}.__contains__, by_id[run_id].gated_metrics)
        shown.setdefault(task, {}).update(dict.fromkeys(metrics or gated))
    found: dict[tuple[str, str, str, str], Trend] = {}
    in_order = figures.sort("task", maintain_order=True)
    for (task, run_id, system), rows in in_order.group_by(
        "task", "run_id", "system", maintain_order=True
    ):
        points = {row.pop("metric"): row for row in rows.drop("task", "system").to_dicts()}
        names = shown[task] or headlines(by_id[run_id].metrics.values(), points)
        for metric in filter(points.__contains__, names):
            key = task, by_id[run_id].signature_for(metric), system, metric
            found.setdefault(key, Trend(*key, [])).points.append(points[metric])
    return list(found.values())


def task_names(folder: str, runs: list[Run], labels: Mapping[str, list[str]]) -> dict[str, str]:
    """For runs that name no task: the folder's name, and the gold data's if it holds several.

    `labels` has each run's gold labels.
    """
    tasks: list[list[Run]] = []
    for run in runs:
        own = labels.get(run.run_id, [])
        for task in tasks:
            last = task[-1]
            if same_source(last, run) and not other_labels(labels.get(last.run_id, []), own):
                task.append(run)
                break
        else:
            tasks.append([run])
    names: dict[str, str] = {}
    for number, task in enumerate(tasks, 1):
        name = f"{folder}, task {number} ({gold_name(task[0]) or task[0].kind})"
        names |= {run.run_id: name if tasks[1:] else folder for run in task}
    return names


def render_history(title: str, all_trends: list[Trend]) -> str:
    plots = []
    for trend in all_trends:
        values = (point[key] for point in trend.points for key in ("value", "ci_low", "ci_high"))
        plots.append({"trend": trend, "axis": Axis.over(values, 150)})
    return render("history.html", title=title, plots=plots)
