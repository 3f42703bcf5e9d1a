"""Comparing two stored runs."""

from dataclasses import replace

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.evaluation.output.terminal import report_outcome
from tallygram.evaluation.settings.shared import CompareSettings
from tallygram.flows.runs.conclude import conclude
from tallygram.store.cache import scratch_folder
from tallygram.tasks.evaluation.compare_systems import compare_systems
from tallygram.tasks.evaluation.stored_pair import plan_comparison


def compare(settings: CompareSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        run, comparison, baseline, system = plan_comparison(settings, scratch)
        runner.call("compare", compare_systems, comparison, baseline, [system])
        report = conclude(run, settings.output, runner)
        return replace(report_outcome(report, settings.output), query="select * from changes")
