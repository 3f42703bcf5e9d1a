"""The views of one or more report folders. Each spans all their runs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from tallygram.runs.folders import Reports
from tallygram.runs.kinds import run_kind
from tallygram.runs.run import Run
from tallygram.runs.series import with_tasks
from tallygram.runs.tables import all_tables
from tallygram.sql.engine import identifier, literal, read_parquet, select
from tallygram.sql.runs.alignments import alignments_view
from tallygram.sql.runs.translation import word_views
from tallygram.sql.views import Views, views_script

_ROWS_APART = ",\n        "


def competes(run: Run, trials: bool) -> bool:
    """Whether a leaderboard counts the run."""
    return run_kind(run.kind).competes and (trials or not run.trial)


def report_views(reports: Reports, trials: bool = False) -> Views:
    """A view for every table, whether or not a run has filled it.

    `trials` lets those into the leaderboard.
    """
    files: dict[str, list[Path]] = {view: [] for view in all_tables()}
    listed, unjudged, entrants = [], [], []
    with_lists, aligned = set(), set()
    for folder, runs in reports.items():
        for run in with_tasks(runs):
            task = run.task_in(folder)
            for name in run.files:
                files[Path(name).parts[0]].append(folder / run.tables / name)
            if run.gold_lists:
                with_lists.add(folder / run.tables / "examples")
            if run.aligned:
                aligned.add(folder / run.tables / "examples")
            params = json.dumps(run.params, ensure_ascii=False)
            listed.append(_row(run.run_id, task, run.date[:19], run.label, run.trial, params))
            unjudged += [_row(run.run_id, *key) for key in _unjudged(run)]
            if competes(run, trials):
                leading: Sequence[str | None] = run.gated_metrics or [
                    run_kind(run.kind).leading_metric(run)
                ]
                instant = run.place[0].astimezone(UTC).isoformat(timespec="microseconds")
                entrants.append(_row(run.run_id, task, instant, leading))
    views = {view: _rows(view, paths) for view, paths in files.items()}
    views["gates"] = select("runs/gates").format(
        stored=views["gates"], unjudged=_ROWS_APART.join(unjudged) or _row("", "", "")
    )
    # It reads the view of gates, so it is made after that.
    del views["runs"]
    views["runs"] = select("runs/runs").format(
        stored=_read(files["runs"]), listed=_ROWS_APART.join(listed)
    )
    views["leaderboard"] = select("runs/leaderboard").format(
        entrants=_ROWS_APART.join(entrants) or _row("", "", "", [])
    )
    views |= word_views()
    examples = files["examples"]
    if aligned:
        views["alignments"] = alignments_view([path for path in examples if path.parent in aligned])
    lists = [path for path in examples if path.parent in with_lists]
    if 0 < len(lists) < len(examples):
        views["examples"] = select("runs/mixed_examples").format(
            single=_read(sorted({*examples} - {*lists})), lists=_read(lists)
        )
    return views


def _unjudged(run: Run) -> list[tuple[str, str]]:
    """The systems and gates none of whose verdicts judged anything."""
    judged = {(each.system, each.gate) for each in run.gates if each.passed is not None}
    return sorted({(each.system, each.gate) for each in run.gates} - judged)


def _row(*values: object) -> str:
    return f"({', '.join(map(_value, values))})"


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return literal(str(value))


def _rows(view: str, paths: list[Path]) -> str:
    if paths:
        return select("runs/table").format(stored=_read(paths))
    columns = (f"null::{kind} as {identifier(name)}" for name, kind in all_tables()[view].items())
    return select("runs/empty_table").format(columns=", ".join(columns))


def report_script(folder: Path, runs: list[Run], home: Path | None = None) -> str:
    """The folder's views.sql, which leaves out any run that was deleted by hand.

    The last run's tables may be yet to arrive, and the folder may be a draft of `home`.
    """
    *earlier, last = runs
    runs = [*(run for run in earlier if (folder / run.tables).is_dir()), last]
    runs = [replace(run, task=run.task_in(home or folder)) for run in with_tasks(runs)]
    return views_script(report_views({Path(): runs}))


def _read(paths: list[Path]) -> str:
    return read_parquet(Path(), *paths, by_name=True)
