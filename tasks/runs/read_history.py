"""Reading the figures of every regular run in a folder of reports."""

from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.runs.folders import reports_under
from tallygram.runs.history import Figure, TaskRun, task_names
from tallygram.runs.run import PAGE, Warn
from tallygram.runs.series import in_order, with_tasks
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.engine import select
from tallygram.sql.runs.views import report_views


def read_task_runs(top: Path, warn: Warn) -> list[TaskRun]:
    """The runs that have figures, from the earliest date to the latest."""
    found: dict[tuple[str, str], TaskRun] = {}
    for folder, stored in reports_under(top, warn, ("metrics", "classes")).items():
        views = report_views({folder: stored})
        needed = {name: views[name] for name in ("metrics", "classes")}
        with connect_with(needed, {}) as database, explained("reading the runs"):
            rows = database.sql(select("runs/history")).fetchall()
            labels = dict(database.sql(select("runs/gold_labels")).fetchall())
        figures: dict[str, dict[str, dict[str, Figure]]] = {}
        for run_id, system, metric, *values in rows:
            figures.setdefault(run_id, {}).setdefault(system, {})[metric] = Figure(*values)
        inside = folder.relative_to(top.absolute())
        name = inside.as_posix() if inside.parts else top.resolve().name
        runs = [run for run in in_order(with_tasks(stored)) if run.run_id in figures]
        unnamed = task_names(name, [run for run in runs if not run.task], labels)
        for run in runs:
            task, page = run.task or unnamed[run.run_id], (inside / run.tables / PAGE).as_posix()
            found[task, run.run_id] = TaskRun(task, run, page, figures[run.run_id])
    if not found:
        raise InputError(f"no run in {top} has figures to show; trials are left out")
    return sorted(found.values(), key=lambda each: each.run.place)
