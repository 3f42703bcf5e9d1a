"""Removing old runs from a report."""

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.runs.settings.folders import ForgetSettings
from tallygram.tasks.runs.forget_runs import forget_runs


def forget(settings: ForgetSettings, runner: Runner) -> Outcome:
    removed, kept = runner.call("forget", forget_runs, settings)
    notes = [f"Runs removed: {len(removed):,}", f"Runs kept: {len(kept):,}"]
    return Outcome({"removed": removed, "kept": kept}, [], notes=notes)
