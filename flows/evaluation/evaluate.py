"""Evaluation: read the sides, join them, score each example, aggregate, compare, publish."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.evaluation.output.tasks import outcome_of_tasks
from tallygram.evaluation.output.terminal import report_outcome
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.absences import Absences
from tallygram.evaluation.sides.join import (
    SystemJoin,
    by_role,
    evaluation_of,
    join_system,
    merge_references,
)
from tallygram.evaluation.sides.log_tasks import SeveralTasks
from tallygram.evaluation.sides.misreads import check_pairs
from tallygram.evaluation.sides.plan import Plan, expected_systems, plan_sides
from tallygram.evaluation.sides.side import ReadSide
from tallygram.flows.evaluation.finish import finish
from tallygram.store.cache import scratch_folder
from tallygram.tasks.evaluation.aggregate import aggregate
from tallygram.tasks.evaluation.agreement import measure_agreement
from tallygram.tasks.evaluation.compare_systems import compare_with_first
from tallygram.tasks.evaluation.describe_run import describe_run
from tallygram.tasks.evaluation.read_side import read_side
from tallygram.tasks.evaluation.score_examples import example_ranges, score_examples
from tallygram.tasks.evaluation.settle_sides import settle_sides, with_slices


def evaluate(settings: EvalSettings, runner: Runner) -> Outcome:
    try:
        return _one_run(settings, runner)
    except SeveralTasks as several:
        outcomes: dict[str, Outcome] = {}
        # With one date, as the steps of a job have, no task is taken for another's new name.
        date = settings.date or datetime.now().astimezone().isoformat()
        errors = _run_each(several, date, runner, outcomes)
    if not outcomes:
        raise InputError("\n".join(errors))
    return outcome_of_tasks(outcomes, errors)


def _run_each(
    several: SeveralTasks, date: str, runner: Runner, outcomes: dict[str, Outcome]
) -> list[str]:
    """Add each task's outcome to `outcomes`, and return why any has none."""
    errors = list(several.gaps)
    for task in several.tasks:
        try:
            outcomes[str(task.task)] = _one_run(replace(task, date=date), runner)
        except SeveralTasks as further:
            errors += _run_each(further, date, runner, outcomes)
        except InputError as error:
            errors.append(f"{task.task} was not evaluated: {error}")
    return errors


def _one_run(settings: EvalSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        absences = Absences(settings.output is not None, expected_systems(settings))
        plan, read = _read_sides(settings, scratch, absences, runner)
        golds, systems, slices = by_role(read)

        gold = golds[0]
        if len(golds) > 1:
            gold = runner.call("references", merge_references, settings, golds, scratch / "gold")
        if slices:
            gold = runner.call("slices", with_slices, settings, gold, slices[0], scratch / "sliced")
        settled, [gold, *systems] = runner.call("settle", settle_sides, plan, [gold, *systems])
        evaluation = evaluation_of(settled, gold, scratch)

        absences.systems = [system.side.name for system in systems]
        coverage, examples, warnings = {}, {}, []
        for number, system in enumerate(systems):
            join, name = SystemJoin(evaluation, system, number), system.side.name
            with absences.noting(name):
                coverage[name] = runner.call("join", join_system, join)
            if name not in coverage:
                continue
            warnings += check_pairs(join, plan.reader.signs)
            examples[name] = runner.map(
                "score", partial(score_examples, join), example_ranges(join)
            )

        warnings += runner.call("aggregate", aggregate, evaluation, examples)
        if len(examples) > 1:
            runner.call("compare", compare_with_first, evaluation, examples)
        if settings.human:
            warnings += runner.call("agreement", measure_agreement, evaluation, examples)

        systems = [system for system in systems if system.side.name in coverage]
        run = describe_run(evaluation, golds + systems + slices, coverage, warnings)
        return finish(run, evaluation, absences, runner, report_outcome)


def _read_sides(
    settings: EvalSettings, scratch: Path, absences: Absences, runner: Runner
) -> tuple[Plan, list[ReadSide]]:
    """Read every side. A system's unreadable file has had a say in the plan, so start anew."""
    while True:
        plan = plan_sides(settings, scratch, absences)
        read = runner.map("read", partial(read_side, plan), range(len(plan.sides)))
        faults = [
            (s, e) for s, e in zip(plan.sides, read, strict=True) if isinstance(e, InputError)
        ]
        if not faults:
            return plan, [each for each in read if isinstance(each, ReadSide)]
        for side, error in faults:
            # Without gold data, the first system is read as the gold side too.
            if side.role == "slices" or (side.role == "gold" and settings.gold):
                raise error
            absences.add(side.name, error)
