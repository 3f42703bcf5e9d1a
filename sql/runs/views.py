"""The views of one or more report folders. Each spans all their runs."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from tallygram.sql.engine import literal, open_database, read_parquet, select
from tallygram.sql.views import Views, views_script


def task_of(run: dict[str, Any], folder: Path) -> str:
    return str(run.get("task") or folder.resolve().name)


def is_trial(run: dict[str, Any]) -> bool:
    return bool(run["settings"].get("trial"))


def competes(run: dict[str, Any], trials: bool) -> bool:
    """Whether a leaderboard counts the run."""
    return run["kind"] in ("labels", "tags", "text", "score", "scores") and (
        trials or not is_trial(run)
    )


def gated_metrics(run: dict[str, Any]) -> list[str]:
    """Older verdicts have only the gate's text, which begins with the metric."""
    names = (verdict.get("metric") or verdict["gate"].split()[0] for verdict in run["gates"])
    return list(dict.fromkeys(names))


def _asked_for(run: dict[str, Any]) -> list[str]:
    """The metric that the user's own choices put first, if they do."""
    settings = run["settings"]
    answers = ["accuracy"] if run["kind"] == "labels" and settings.get("extract") else []
    return [*(settings.get("score_column") or settings.get("functions") or answers)][:1]


def report_views(
    reports: list[tuple[Path, dict[str, Any]]],
    locate: Callable[[Path], Path] = Path,
    trials: bool = False,
) -> Views:
    """`reports` has each folder with its manifest. `locate` gives where a run's folder now lies.

    A table's files lie in a folder of its name. `trials` lets those into the leaderboard.
    """
    files: dict[str, list[Path]] = {}
    runs_by_task: dict[str, list[Path]] = {}
    entrants = []
    for folder, manifest in reports:
        for run in manifest["runs"]:
            task = task_of(run, folder)
            for name in run["files"]:
                view, path = Path(name).parts[0], folder / run["tables"] / name
                files.setdefault(view, []).append(path)
                if view == "runs":
                    runs_by_task.setdefault(task, []).append(path)
            if competes(run, trials):
                gated = ", ".join(map(literal, gated_metrics(run) or _asked_for(run)))
                entrants.append(f"({literal(run['run_id'])}, {literal(task)}, [{gated}])")
    views = {
        view: select("runs/table").format(stored=_read(paths)) for view, paths in files.items()
    }
    views["runs"] = "\nunion all by name\n".join(
        select("runs/task_runs").format(task=literal(task), stored=_read(paths))
        for task, paths in runs_by_task.items()
    )
    views["leaderboard"] = select("runs/leaderboard").format(
        entrants=",\n        ".join(entrants) or "('', '', [])"
    )
    examples = files.get("examples", [])
    if 0 < len(lists := _with_lists(examples, locate)) < len(examples):
        views["examples"] = select("runs/mixed_examples").format(
            single=_read(sorted({*examples} - {*lists})), lists=_read(lists)
        )
    return views


def report_script(
    folder: Path, manifest: dict[str, Any], arriving: Path | None = None, home: Path | None = None
) -> str:
    """The folder's views.sql, which leaves out any run that was deleted by hand.

    The last run's tables may still lie in `arriving`, and the folder may be a draft of `home`.
    """
    *earlier, last = manifest["runs"]
    runs = [*(run for run in earlier if (folder / run["tables"]).is_dir()), last]
    runs = [run | {"task": task_of(run, home or folder)} for run in runs]
    moved = {Path(last["tables"]): arriving} if arriving else {}
    return views_script(
        report_views([(Path(), {"runs": runs})], lambda run: moved.get(run, folder / run))
    )


def _read(paths: list[Path]) -> str:
    return read_parquet(Path(), *paths, by_name=True)


def _with_lists(examples: list[Path], locate: Callable[[Path], Path]) -> list[Path]:
    """Those files whose gold values are lists, where others may have another type."""
    one_of_each_run = {path.parent: path for path in examples}
    if len(one_of_each_run) < 2:
        return []
    found = set()
    with open_database() as database:
        for run, path in one_of_each_run.items():
            # A run without examples has no such column, and a damaged file is reported when read.
            with suppress(duckdb.Error):
                file = locate(run.parent) / run.name / path.name
                gold = database.sql(f"select gold from {read_parquet(Path(), file)}")
                if str(gold.types[0]).endswith("[]"):
                    found.add(run)
    return [path for path in examples if path.parent in found]
