"""Removing runs from a report folder."""

import math
import shutil
from datetime import UTC, datetime

from tallygram.command.errors import InputError, some_of
from tallygram.runs.run import PAGE, Run, surviving_runs
from tallygram.runs.series import backfilled, baselines_among, in_order, passing_runs, same_source
from tallygram.runs.settings.folders import ForgetSettings
from tallygram.runs.settings.gates import parse_gate
from tallygram.sql.runs.views import report_script
from tallygram.store.deferred_files import fetch_deferred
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
        expired = _expired(settings, left) - _needed(left)
        if not (left := [run for run in left if run.run_id not in expired]):
            raise InputError(f"that would leave {folder} without a run; delete the folder instead")
        kept = [run.run_id for run in left]
        removed = [run_id for run_id in ids if run_id not in kept]

        # The manifest goes first, so that it never names files that are gone.
        manifest = seal("report", {"runs": [entry for entry in entries if entry["run_id"] in kept]})
        draft.publish(manifest, report_script(folder, left))
        for latest in in_order(left)[-1:]:
            fetch_deferred([folder / latest.tables], [PAGE])
            page = folder / latest.tables / PAGE
            if page.exists():
                write_text(folder / PAGE, page.read_text(encoding="utf-8"))
        for path in (folder / "runs").iterdir():
            if path.name in removed:
                shutil.rmtree(path)
    return removed, kept


def _expired(settings: ForgetSettings, runs: list[Run]) -> set[str]:
    """The runs that are past both the count and the age, of those that are given."""
    if not (settings.keep or settings.older_than):
        return set()
    newest = {run.run_id for run in in_order(runs)[-settings.keep :]} if settings.keep else set()
    if settings.keep:
        newest |= {run.run_id for run in runs[-settings.keep :] if run.trial}
    now = datetime.now(UTC)
    return {
        run.run_id
        for run in runs
        if run.run_id not in newest
        and (now - run.place[0]).total_seconds() >= (settings.older_than or -math.inf)
    }


def _needed(runs: list[Run]) -> set[str]:
    """Each system's last run, which the leaderboard shows, and every baseline of its gates."""
    series: list[tuple[str, list[Run]]] = []
    for run in in_order(runs):
        for system in run.rows or [""]:
            for name, earlier in series:
                last = earlier[-1]
                same_task = last.task == run.task and (run.task or same_source(last, run))
                if name == system and same_task and last.signature == run.signature:
                    earlier.append(run)
                    break
            else:
                series.append((system, [run]))
    kept = []
    for system, own in series:
        kept.append(own[-1])
        # A limit looks at the last sound run for lost rows, and a new gate starts there.
        kept += [run for run in own if run.verdict_of(system) != "failed"][-1:]
        late = backfilled(own, system)
        on_time = [run for run in own if run.run_id not in late]
        for gate in {each.gate for run in own for each in run.gates if each.system == system}:
            if parse_gate(gate).needs_baseline:
                kept += baselines_among(passing_runs(on_time, system, gate), system)
    return {run.run_id for run in kept or runs[-1:]}
