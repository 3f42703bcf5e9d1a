"""Finding the stored runs that a gate compares a system with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from tallygram.runs.report import Report
from tallygram.runs.run import Run, Warn, read_runs, surviving_runs
from tallygram.runs.series import (
    backfilled,
    baselines_among,
    in_order,
    other_labels,
    passing_runs,
    runs_before,
    runs_under_another_task,
    same_source,
    tasks_differ,
)
from tallygram.runs.settings.gates import Gate, Monitoring
from tallygram.store.folders import kind_of


class NoComparison(Exception):
    """Why a gate fails without a comparison, where it should have been able to make one."""


@dataclass(frozen=True)
class Baseline:
    report: Report
    system: str
    # The last passing run has a test of its own. The older ones share a stricter one.
    is_last: bool


@dataclass
class History:
    """The stored runs in which a new run's baselines lie."""

    settings: Monitoring
    run: Run
    output: Path | None  # the report folder that the run will join
    labels: list[str]  # of its gold data
    warn: Warn

    @property
    def folder(self) -> Path | None:
        return self.settings.baseline or self.output

    @cached_property
    def stored(self) -> list[Run]:
        if self.folder is None or not (self.settings.baseline or kind_of(self.folder) == "report"):
            return []
        return read_runs(self.folder)

    @cached_property
    def earlier(self) -> list[Run]:
        """The regular runs of its task before it, in order."""
        run = self.run
        runs = runs_before(run, self.stored)
        if not any(
            each.kind == run.kind and each.task == run.task for each in in_order(self.stored)
        ):
            runs = runs or runs_under_another_task(run, self.stored)
        # Without task names, one folder may hold several tasks.
        return [each for each in runs if same_source(each, run) or each.task] or runs

    def last_run_of(self, system: str) -> Report | None:
        """The latest earlier run in which the system failed no gate, or that was accepted."""
        for run in reversed(self.earlier):
            sound = run.verdict_of(system) != "failed" or run.settings.get("accept")
            if system in run.rows and sound and self.folder and (self.folder / run.tables).is_dir():
                return Report.of(self.folder, run)
        return None

    def baselines(self, gate: Gate, system: str) -> list[Baseline]:
        """What the system must match. Nothing, if this is its first regular run."""
        assert self.folder is not None  # the settings refuse a gate with nowhere to look
        pinned = self.settings.baseline_run
        runs = [self._pinned(self.folder, pinned)] if pinned else self.earlier
        names = self._earlier_names(runs, system)
        if not names and (self.settings.baseline or self.run.trial):
            of_task = f" of the task {self.run.task}" if self.run.task else ""
            raise NoComparison(f"{self.folder} has no earlier regular run{of_task} to compare with")
        found = []
        for name in names:
            own = self._comparable(self.folder, [run for run in runs if name in run.rows], gate)
            if not pinned:
                own = passing_runs(self._without_backfills(own, name), name, str(gate))
            if not own:
                raise NoComparison(f"every run of {name} with this signature failed the gate")
            for place, run in enumerate(baselines_among(own, name)):
                found.append(Baseline(Report.of(self.folder, run), name, is_last=place == 0))
        if found and other_labels(gold_labels(found[0].report.classes), self.labels):
            raise NoComparison("the baseline's gold data have other labels, so it is another task")
        return found

    def _pinned(self, folder: Path, run_id: str) -> Run:
        run = Report(folder, run_id).run
        if tasks_differ(run, self.run):
            raise NoComparison(f"the baseline is of another task, {run.task}")
        if run.trial and not self.run.trial:
            raise NoComparison("the baseline is a trial, and this run is not")
        return run

    def _earlier_names(self, runs: list[Run], system: str) -> list[str]:
        """Its own name if it ran before. A new name stands for any system that has just gone."""
        own = [run for run in runs if system in run.rows]
        if any(run.verdict_of(system) != "failed" for run in own):
            return [system]
        last = next((run for run in reversed(runs) if run.passed is not False), None)
        others = [*last.rows] if last else []
        gone = [name for name in others if name not in {*self.run.rows, *self.run.absent}]
        if gone or own:
            return gone or [system]
        must_compare = self.run.trial or self.settings.baseline or self.settings.baseline_run
        return others if must_compare else []

    def _comparable(self, folder: Path, runs: list[Run], gate: Gate) -> list[Run]:
        runs = surviving_runs(folder, runs, self.warn)
        if not runs:
            raise NoComparison(f"{folder} has no {self.run.kind} run left to compare with")
        signature = self.run.signature_for(gate.metric)
        alike = [run for run in runs if run.signature_for(gate.metric) == signature]
        if not alike:
            theirs = runs[-1].signature_for(gate.metric)
            raise NoComparison(f"the baseline has another signature, {theirs}")
        return alike

    def _without_backfills(self, runs: list[Run], system: str) -> list[Run]:
        """A night that was made up later is a baseline only for others that are."""
        of_task = (each for each in self.stored if not tasks_differ(each, self.run))
        regular = [each for each in in_order(of_task) if each.kind == self.run.kind]
        late = backfilled([*regular, self.run], system)
        if self.run.run_id in late:
            return runs
        return [run for run in runs if run.run_id not in late]


def gold_labels(classes: pl.DataFrame) -> list[str]:
    return classes.filter(pl.col("support") > 0)["label"].unique().to_list()
