"""Systems by tasks: who leads, which differences are significant, and what a mean may cover."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from tallygram.command.errors import some_of
from tallygram.command.numbers import column_decimals
from tallygram.runs.pages.templating import render
from tallygram.runs.statistics.metric import Metric

# With more tasks than this side by side, a table no longer fits a page.
_MOST_ACROSS = 6


@dataclass(frozen=True)
class Cell:
    value: float
    ci_low: float | None = None
    ci_high: float | None = None
    n: int | None = None
    run_id: str | None = None
    letters: str = ""


@dataclass(frozen=True)
class Pair:
    """Two systems' paired test. `untested` says why there is none."""

    first: str
    second: str
    difference: float
    p_value: float | None = None
    p_holm: float | None = None
    significant: bool | None = None
    untested: str | None = None


@dataclass(frozen=True)
class Ranking:
    """The systems that have one signature and the same gold data, best first by one metric."""

    task: str
    metric: Metric
    signature: str
    cells: dict[str, Cell]
    pairs: list[Pair] = field(default_factory=list)
    by: str | None = None
    slice: str | None = None  # as the views name it: domain=news

    @property
    def has_letters(self) -> bool:
        return any(cell.letters for cell in self.cells.values())

    def leads(self, system: str) -> bool:
        values = [cell.value for cell in self.cells.values()]
        return bool(self.metric.direction and values[1:] and self.cells[system].value == values[0])

    def figure(self, value: float) -> str:
        decimals = {"fraction": 3, "correlation": 3, "0-100": 2}.get(self.metric.scale)
        if decimals is None:  # an error rate or a score may be of any size
            small = [cell.value for cell in self.cells.values() if 0 < abs(cell.value) < 1]
            decimals = column_decimals(small) if small else 2
        return f"{value:.{decimals}f}"

    def interval(self, cell: Cell) -> str:
        if cell.ci_low is None or cell.ci_high is None:
            return ""
        return f"[{self.figure(cell.ci_low)}, {self.figure(cell.ci_high)}]"

    def position(self, value: float) -> float:
        """On a bar from 0 to 100, which spans the metric's scale or else the task's figures."""
        ends = (cell.ci_high or cell.value for cell in self.cells.values())
        most = max(filter(math.isfinite, ends), default=1) or 1
        top = {"fraction": 1, "correlation": 1, "0-100": 100}.get(self.metric.scale, most)
        return round(min(max(100 * value / top, 0), 100), 1)


def best_first(cells: dict[str, Cell], metric: Metric) -> dict[str, Cell]:
    sign = 1 if metric.direction == "lower" else -1
    return dict(sorted(cells.items(), key=lambda item: sign * item[1].value))


def metric_title(metric: Metric) -> str:
    return f"{metric.name}, lower is better" if metric.direction == "lower" else metric.name


def meaning_of_letters(confidence: float, in_rows: bool = False) -> str:
    line = "row" if in_rows else "column"
    return (
        f"Systems that share no letter in a {line} differ significantly (paired randomization "
        f"test, p < {1 - confidence:.3g}, Holm-corrected in each {line})."
    )


@dataclass(frozen=True)
class Leaderboard:
    title: str
    tasks: list[Ranking]
    confidence: float  # of the tests
    coverages: list[float]  # of the stored intervals
    warnings: list[str]

    @property
    def systems(self) -> list[str]:
        rankings = [*filter(None, [self.mean]), *self.tasks]
        return list(dict.fromkeys(system for ranking in rankings for system in ranking.cells))

    @property
    def mean(self) -> Ranking | None:
        """Only of the systems that have every task, since tasks differ in how hard they are."""
        if not self._is_one_column_a_task() or self._unlike_metrics():
            return None
        cells = {
            system: Cell(fmean(task.cells[system].value for task in self.tasks))
            for system in self.tasks[0].cells
            if all(system in task.cells for task in self.tasks)
        }
        metric = self.tasks[0].metric
        return Ranking("mean", metric, "", best_first(cells, metric)) if cells else None

    @property
    def tasks_run_down(self) -> bool:
        return len(self.tasks) > max(_MOST_ACROSS, len(self.systems))

    @property
    def corner(self) -> str:
        """The heading of the first column."""
        if not self.tasks_run_down:
            return "system"
        return "" if self.subject else "task"

    @property
    def rankings(self) -> list[Ranking]:
        return [*self.tasks, *filter(None, [self.mean])]

    def heading(self, ranking: Ranking) -> tuple[str, str]:
        """What a column is of, and its metric. `subject` holds what all columns share."""
        if not ranking.signature:
            return "mean", ""
        parts = [] if self.subject else [ranking.task]
        if ranking.slice and ranking.by:
            is_one_column = len({each.by for each in self.tasks} - {None}) == 1
            parts.append(ranking.slice[len(ranking.by) + 1 :] if is_one_column else ranking.slice)
        elif any(each.slice for each in self.tasks):
            parts.append("all")
        shares_metric = self.subject and len({each.metric.name for each in self.tasks}) == 1
        return ", ".join(parts), "" if shares_metric else metric_title(ranking.metric)

    @property
    def subject(self) -> str:
        """For several columns of one task: that task, and any metric and slices that they share."""
        if len(self.tasks) < 2 or len({each.task for each in self.tasks}) > 1:
            return ""
        subject = self.tasks[0].task
        if len({each.metric.name for each in self.tasks}) == 1:
            subject += f" ({metric_title(self.tasks[0].metric)})"
        columns = dict.fromkeys(each.by for each in self.tasks if each.by)
        return f"{subject}, by {' and '.join(columns)}" if columns else subject

    def notes(self, with_intervals: bool = True) -> list[str]:
        """What a reader needs beside the table."""
        notes = []
        if with_intervals and self.coverages:
            levels = " or ".join(f"{100 * level:g}%" for level in self.coverages)
            notes.append(f"Brackets hold {levels} intervals.")
        if any(task.has_letters for task in self.tasks):
            notes.append(meaning_of_letters(self.confidence, self.tasks_run_down))
        for task in self.tasks:
            if task.pairs and task.pairs[0].untested:
                place = ", ".join(filter(None, [task.task, task.slice]))
                notes.append(f"Not tested on {place}: {task.pairs[0].untested}.")
        sizes = {
            self.heading(each)[0]: max(cell.n or 0 for cell in each.cells.values())
            for each in self.tasks
            if each.slice
        }
        if sizes:
            notes.append(f"Rows: {'; '.join(f'{name}: {n:,}' for name, n in sizes.items())}.")
        if self._is_one_column_a_task():
            notes += self._notes_on_mean()
        return [*dict.fromkeys(notes)]

    def _is_one_column_a_task(self) -> bool:
        """A mean over a task's metrics or slices would count its examples twice."""
        return 1 < len({each.task for each in self.tasks}) == len(self.tasks)

    def _unlike_metrics(self) -> bool:
        metrics = [task.metric for task in self.tasks]
        if metrics[0].direction is None or len({(m.direction, m.scale) for m in metrics}) > 1:
            return True
        if metrics[0].scale in ("fraction", "correlation", "0-100"):
            return False
        # One name, such as score, may be a share on one task and a mark out of ten on another.
        values = [cell.value for task in self.tasks for cell in task.cells.values()]
        are_shares = all(0 <= value <= 1 for value in values)
        return not are_shares or len({metric.name for metric in metrics}) > 1

    def _notes_on_mean(self) -> list[str]:
        names = list(dict.fromkeys(task.metric.name for task in self.tasks))
        if self._unlike_metrics():
            return [
                f"There is no mean: the tasks' {', '.join(names)} share no scale and direction."
            ]
        if (mean := self.mean) is None:
            return ["There is no mean: no system has every task."]
        notes = []
        if len(names) > 1:
            notes.append(f"The mean weighs tasks equally, and mixes {', '.join(names)}.")
        if lacking := [system for system in self.systems if system not in mean.cells]:
            notes.append(f"A system that lacks a task has no mean: {some_of(lacking)}.")
        return notes


def render_leaderboard(board: Leaderboard) -> str:
    return render("leaderboard.html", board=board)
