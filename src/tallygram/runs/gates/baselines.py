"""Finding the stored figures that a `not worse` gate compares with."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.runs.report import Report
from tallygram.runs.run import Run, Warn, read_runs, surviving_runs
from tallygram.runs.series import (
    gold_hashes,
    history_of,
    other_labels,
    passing_runs,
    same_source,
    tasks_differ,
)
from tallygram.runs.settings.gates import Gate, Monitoring
from tallygram.store.folders import kind_of


class NoComparison(Exception):
    """Why a gate cannot compare, although its history is not empty."""


@dataclass(frozen=True)
class Baselines:
    folder: Path
    runs: list[Run]  # oldest first

    def for_system(self, system: str) -> list[tuple[Report, str]]:
        """The runs and systems that it must match.

        That is its namesake in the last run. Without one, it is every system there, and its own
        last run too, so that neither a new name nor a pause lets a loss through.
        """
        last = self.runs[-1]
        own = [(run, system) for run in own_baselines(self.runs, system)]
        others = [] if system in last.rows else [(last, name) for name in last.rows]
        return [(Report.of(self.folder, run), name) for run, name in own + others]


def own_baselines(passing: list[Run], system: str) -> list[Run]:
    """Its last run. One that dropped rows cannot vouch for them, so the fullest counts as well."""
    runs = [run for run in passing if system in run.rows]
    if not runs or runs[-1].settings.get("missing") != "drop":
        return runs[-1:]
    last = runs[-1]
    alike = (r for r in runs[::-1] if r.examples_key or gold_hashes(r) == gold_hashes(last))
    fullest = max(alike, key=lambda run: run.rows[system]["matched"])
    return [last] if fullest is last else [last, fullest]


def find_baselines(
    settings: Monitoring, gate: Gate, run: Run, labels: list[str], history: Path | None, warn: Warn
) -> Baselines | None:
    """None if the history is empty. `labels` are those of the run's gold data."""
    folder = settings.baseline or history
    if folder is None:
        if settings.baseline_run:
            raise InputError("--baseline-run needs the run's report folder; give --baseline")
        warn(f"the gate '{gate}' cannot fail without a report folder to add runs to, or --baseline")
        return None
    if settings.baseline_run:
        stored = [Report(folder, settings.baseline_run).run]
        if tasks_differ(stored[0], run):
            raise NoComparison(f"the baseline is of another task, {stored[0].task}")
        if stored[0].trial and not run.trial:
            raise NoComparison("the baseline is a trial, and this run is not")
    else:
        exists = settings.baseline or kind_of(folder) == "report"
        listed = read_runs(folder) if exists else []
        of_kind = [each for each in listed if each.kind == run.kind]
        listed = history_of(run, of_kind)
        if of_kind and not listed:
            other_tasks = all(tasks_differ(each, run) for each in of_kind)
            lacking = f"run of the task {run.task}" if other_tasks else "earlier run but trials"
            if settings.baseline:
                raise NoComparison(f"{folder} has no {lacking}")
            warn(f"{folder} has no {lacking}, so 'not worse' has nothing to compare with")
        if not listed and not settings.baseline:
            return None
        if not (stored := surviving_runs(folder, listed, warn)):
            raise NoComparison(f"{folder} has no {run.kind} run left to compare with")

    signature = run.signature_for(gate.metric)
    alike = [each for each in stored if each.signature_for(gate.metric) == signature]
    if not alike:
        theirs = stored[-1].signature_for(gate.metric)
        raise NoComparison(f"the baseline has another signature, {theirs}")
    if not settings.baseline_run:
        # A folder may hold several tasks. Gold data under a new name may still be the same task.
        same_task = passing_runs([each for each in alike if same_source(each, run)], str(gate))
        if not (alike := same_task or passing_runs(alike, str(gate))):
            raise NoComparison(f"every run in {folder} with this signature failed a gate")
    while alike and other_labels(gold_labels(Report.of(folder, alike[-1]).classes), labels):
        alike = alike[:-1]
    if not alike:
        raise NoComparison("the baseline's gold data have other labels, so it is another task")
    return Baselines(folder, alike)


def gold_labels(classes: pl.DataFrame) -> list[str]:
    return classes.filter(pl.col("support") > 0)["label"].unique().to_list()
