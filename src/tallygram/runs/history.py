"""How figures moved from run to run, and how the last night went."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tallygram.runs.run import Run
from tallygram.runs.series import gold_name, other_labels, same_source
from tallygram.runs.statistics.metric import Metric, headlines

_BARS = "▁▂▃▄▅▆▇█"
# The order in which a reader should learn of them.
_URGENCY = ("failed", "missing", "not judged", "passed", "no gate")


@dataclass(frozen=True)
class Figure:
    value: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class TaskRun:
    """A regular run, with its figures for the whole set by system and metric."""

    task: str
    run: Run
    page: str  # relative to the folder of reports
    figures: Mapping[str, Mapping[str, Figure]]


@dataclass(frozen=True)
class Point:
    source: TaskRun
    figure: Figure
    verdict: str | None  # of this system alone

    @property
    def run(self) -> Run:
        return self.source.run


@dataclass(frozen=True)
class Trend:
    """One system's metric over runs of one task and signature, since others do not compare."""

    task: str
    signature: str
    system: str
    metric: Metric
    points: list[Point] = field(default_factory=list)

    @property
    def values(self) -> list[float | None]:
        return [point.figure.value for point in self.points]

    @property
    def change(self) -> float | None:
        """From the run before the last to the last."""
        before, last = [None, *self.values][-2:]
        return None if before is None or last is None else last - before

    def sparkline(self, length: int = 30) -> str:
        values = self.values[-length:]
        finite = [value for value in values if value is not None and math.isfinite(value)]
        low = min(finite, default=0)
        span = max(finite, default=0) - low
        bars = {value: _BARS[round(7 * (value - low) / span) if span else 3] for value in finite}
        return "".join("?" if value is None else bars.get(value, "?") for value in values)


@dataclass(frozen=True)
class Standing:
    """How one system stands on one task, as of the last night."""

    task: str
    system: str
    status: str  # one of _URGENCY
    reason: str  # why it failed, is missing or was not judged
    trend: Trend | None  # of its leading metric; None if it never had a result


def trends(runs: Sequence[TaskRun], metrics: Sequence[str]) -> list[Trend]:
    """`runs` are in order. Without `metrics`, a task shows its gated or else its headline ones."""
    shown: dict[str, dict[str, None]] = {}
    for each in runs:
        present = {name for figures in each.figures.values() for name in figures}
        gated = [name for name in each.run.gated_metrics if name in present]
        shown.setdefault(each.task, {}).update(dict.fromkeys(metrics or gated))
    found: dict[tuple[str, str, str, str], Trend] = {}
    for each in sorted(runs, key=lambda each: each.task):
        run = each.run
        for system, figures in each.figures.items():
            for name in shown[each.task] or headlines(run.metrics.values(), figures):
                if name in figures:
                    key = each.task, run.signature_for(name), system, name
                    trend = found.setdefault(key, Trend(*key[:3], run.metrics[name]))
                    # A night that is run again stands in place of its first attempt.
                    if trend.points and trend.points[-1].run.night == run.night:
                        trend.points.pop()
                    trend.points.append(Point(each, figures[name], run.verdict_of(system)))
    return list(found.values())


def standings(runs: Sequence[TaskRun], all_trends: Sequence[Trend], tonight: str) -> list[Standing]:
    """Each task's systems as of the day `tonight`, with failures and missing ones first."""
    latest: dict[tuple[str, str], Run] = {}
    days: dict[str, list[str]] = {}
    for each in runs:
        days.setdefault(each.task, []).append(each.run.day)
        for system in [*each.figures, *each.run.absent]:
            latest[each.task, system] = each.run
    found = []
    for (task, system), run in latest.items():
        # A system that has been gone for over a week of its task's nights was retired.
        if len({day for day in days[task] if day > run.day}) > 7:
            continue
        own = [trend for trend in all_trends if (trend.task, trend.system) == (task, system)]
        trend = max(own, key=lambda trend: _rank(trend, run), default=None)
        found.append(Standing(task, system, *_status(run, system, tonight), trend))
    return sorted(found, key=lambda each: (_URGENCY.index(each.status), each.task))


def _rank(trend: Trend, last: Run) -> tuple[object, ...]:
    """The newest trend leads, and among those one whose gate failed."""
    failed = {each.metric for each in last.gates if each.system == trend.system and not each.passed}
    return trend.points[-1].run.place, trend.metric.name in failed


def _status(run: Run, system: str, tonight: str) -> tuple[str, str]:
    if system in run.absent:
        return "missing", run.absent[system]
    if run.day < tonight:
        return "missing", f"its last run is that of {run.called}"
    status = run.verdict_of(system) or "no gate"
    telling = [each for each in run.gates if each.system == system and each.verdict == status]
    if status in ("failed", "not judged"):
        return status, f"'{telling[0].gate}': {telling[0].detail}"
    return status, ""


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
        names |= {run.run_id: name if len(tasks) > 1 else folder for run in task}
    return names
