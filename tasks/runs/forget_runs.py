"""Removing runs from a report folder."""

import shutil
from datetime import UTC, datetime

from tallygram.command.errors import InputError, some_of
from tallygram.runs.gates.baselines import own_baselines
from tallygram.runs.pages.page import PAGE
from tallygram.runs.run import Run, surviving_runs
from tallygram.runs.series import history_of, passing_runs, same_source
from tallygram.runs.settings.folders import ForgetSettings
from tallygram.sql.runs.views import report_script
from tallygram.store.files import write_text
from tallygram.store.folders import drafting, read_manifest, seal


def forget_runs(settings: ForgetSettings) -> tuple[list[str], list[str]]:
    """The ids of the runs that are removed, and of those that are kept."""
    folder = settings.folder
    read_manifest(folder, "report")  # before the lock, which would create the folder
    with drafting(folder, "report") as draft:
        entries = read_manifest(folder, "report")["runs"]
        runs = [Run.from_entry(entry) for entry in entries]
        ids = [run.run_id for run in runs]
        if unknown := [run_id for run_id in settings.run if run_id not in ids]:
            raise InputError(f"{folder} has no run {some_of(unknown)}; it has {some_of(ids[::-1])}")
        left = surviving_runs(folder, runs, lambda _: None)
        left = [run for run in left if run.run_id not in settings.run]
        expired = _expired(settings, left) - _baselines(left)
        if not (left := [run for run in left if run.run_id not in expired]):
            raise InputError(f"that would leave {folder} without a run; delete the folder instead")
        kept = [run.run_id for run in left]
        removed = [run_id for run_id in ids if run_id not in kept]

        # The manifest goes first, so that it never names files that are gone.
        manifest = seal("report", {"runs": [entry for entry in entries if entry["run_id"] in kept]})
        draft.publish(manifest, report_script(folder, left))
        if (page := folder / left[-1].tables / PAGE).exists():
            write_text(folder / PAGE, page.read_text(encoding="utf-8"))
        for path in (folder / "runs").iterdir():
            if path.name in removed:
                shutil.rmtree(path)
    return removed, kept


def _expired(settings: ForgetSettings, runs: list[Run]) -> set[str]:
    """With both a count and an age, a run must be past both."""
    if not (settings.keep or settings.older_than):
        return set()
    now = datetime.now(UTC)
    return {
        run.run_id
        for run in (runs[: -settings.keep] if settings.keep else runs)
        if (now - datetime.fromisoformat(run.time)).total_seconds() >= (settings.older_than or 0)
    }


def _series(run: Run) -> tuple[object, ...]:
    return run.signature, run.task, run.trial


def _baselines(runs: list[Run]) -> set[str]:
    """For each task and signature: its last passing run, and its gates' baselines.

    Where all failed it is the last run, because an empty history would pass the next gate.
    """
    groups: list[list[Run]] = []
    for run in runs:
        if run.trial and not history_of(run, runs)[-1].trial:
            continue  # its successors are compared with a regular run
        for group in groups:
            if _series(group[-1]) == _series(run) and same_source(group[-1], run):
                group.append(run)
                break
        else:
            groups.append([run])
    kept = []
    for group in groups:
        for gate in {"", *(verdict.gate for run in group for verdict in run.gates)}:
            passing = passing_runs(group, gate) or group
            kept.append(passing[-1])
            for system in passing[-1].rows if "not worse" in gate else ():
                kept += own_baselines(passing, system)
    return {run.run_id for run in kept}
