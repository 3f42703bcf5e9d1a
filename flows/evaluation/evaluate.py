"""Evaluation: read the sides, join them, score each example, aggregate, compare, publish."""

from functools import partial

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.evaluation.output.terminal import report_outcome
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.join import (
    SystemJoin,
    by_role,
    evaluation_of,
    join_system,
    merge_references,
)
from tallygram.evaluation.sides.misreads import check_pairs
from tallygram.evaluation.sides.plan import plan_sides
from tallygram.flows.runs.conclude import conclude
from tallygram.store.cache import scratch_folder
from tallygram.tasks.evaluation.aggregate import aggregate
from tallygram.tasks.evaluation.agreement import measure_agreement
from tallygram.tasks.evaluation.compare_systems import compare_with_first
from tallygram.tasks.evaluation.describe_run import describe_run
from tallygram.tasks.evaluation.read_side import read_side
from tallygram.tasks.evaluation.score_examples import example_ranges, score_examples
from tallygram.tasks.evaluation.settle_sides import settle_sides, with_slices


def evaluate(settings: EvalSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        plan = plan_sides(settings, scratch)
        read = runner.map("read", partial(read_side, plan), range(len(plan.sides)))
        golds, systems, slices = by_role(read)

        gold = golds[0]
        if len(golds) > 1:
            gold = runner.call("references", merge_references, settings, golds, scratch / "gold")
        if slices:
            gold = runner.call("slices", with_slices, settings, gold, slices[0], scratch / "sliced")
        settled, [gold, *systems] = runner.call("settle", settle_sides, plan, [gold, *systems])
        evaluation = evaluation_of(settled, gold, scratch)

        coverage, examples, warnings = {}, {}, []
        for number, system in enumerate(systems):
            join, name = SystemJoin(evaluation, system, number), system.side.name
            coverage[name] = runner.call("join", join_system, join)
            warnings += check_pairs(join, plan.reader.signs)
            examples[name] = runner.map(
                "score", partial(score_examples, join), example_ranges(join)
            )

        warnings += runner.call("aggregate", aggregate, evaluation, examples)
        if len(systems) > 1:
            runner.call("compare", compare_with_first, evaluation, examples)
        if settings.human:
            warnings += runner.call("agreement", measure_agreement, evaluation, examples)

        run = describe_run(evaluation, golds + systems + slices, coverage, warnings)
        runner.warn(run.warnings)
        report = conclude(run, settings.output, runner, evaluation.evaluator)
        return report_outcome(report, settings.output)
