"""The end of an evaluation or a trace: note the absent systems, and store the run."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.evaluation.sides.absences import Absences
from tallygram.evaluation.sides.join import Evaluation
from tallygram.flows.runs.conclude import conclude
from tallygram.runs.new_run import NewRun
from tallygram.runs.report import Report
from tallygram.tasks.evaluation.absent_systems import absence_message, gone_from_long_table


def finish(
    run: NewRun,
    evaluation: Evaluation,
    absences: Absences,
    runner: Runner,
    outcome_of: Callable[[Report, Path | None], Outcome],
) -> Outcome:
    settings, absent = evaluation.settings, absences.reasons
    if settings.system_column and settings.output:
        absent = gone_from_long_table(run, settings.output) | absent
    runner.warn(run.warnings)
    report = conclude(replace(run, absent=absent), settings.output, runner, evaluation.evaluator)
    return replace(outcome_of(report, settings.output), error=absence_message(absent))
