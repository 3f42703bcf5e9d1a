"""Reading the trends in a folder of reports."""

import polars as pl

from tallygram.command.errors import InputError
from tallygram.runs.folders import reports_under
from tallygram.runs.run import Run
from tallygram.runs.settings.folders import HistorySettings
from tallygram.runs.trends import Trend, task_names, trends
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.engine import select
from tallygram.sql.runs.views import report_views
from tallygram.sql.working import frame_of

_VIEWS = ("runs", "metrics", "classes")


def read_trends(settings: HistorySettings) -> tuple[list[Trend], list[str]]:
    """The trends, and warnings."""
    top = settings.folder.absolute()
    warnings: list[str] = []
    runs: list[Run] = []
    parts = []
    for folder, stored in reports_under(settings.folder, warnings.append).items():
        views = report_views({folder: stored})
        with (
            connect_with({n: views[n] for n in _VIEWS}, {}) as database,
            explained("reading the runs"),
        ):
            figures = frame_of(database, select("runs/history"))
            labels = dict(database.sql(select("runs/gold_labels")).fetchall())
        name = top.resolve().name if folder == top else folder.relative_to(top).as_posix()
        with_figures = set(figures["run_id"])
        own = [r for r in stored if r.run_id in with_figures and not r.trial]
        tasks = task_names(name, [run for run in own if not run.task], labels)
        tasks |= {run.run_id: run.task for run in own if run.task}
        runs += own
        if tasks:
            task = pl.col("run_id").replace_strict(tasks, default=None)
            parts.append(figures.with_columns(task=task).drop_nulls("task"))
    if not parts:
        raise InputError(f"no run in {settings.folder} has figures to show; trials are left out")
    figures = pl.concat(parts).unique(["task", "run_id", "system", "metric"])
    figures = figures.sort("time", "run_id", "system", "metric")
    if not (found := trends(runs, figures, settings.metric)):
        known = ", ".join(figures["metric"].unique(maintain_order=True))
        raise InputError(f"no run in {settings.folder} has such a figure; the metrics are: {known}")
    return found, warnings
