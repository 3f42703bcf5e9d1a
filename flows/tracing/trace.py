"""Tracing: read each system's texts, search the index for them, aggregate, compare, publish.

It is an evaluation without gold data, so each system is measured on the texts that it has.
"""

from collections import Counter
from functools import partial
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.index.stored_index import Index
from tallygram.evaluation.evaluators import evaluator_for
from tallygram.evaluation.sides.absences import Absences
from tallygram.evaluation.sides.join import Evaluation, SystemJoin
from tallygram.evaluation.sides.plan import Plan, expected_systems, plan_slices
from tallygram.evaluation.sides.side import ReadSide
from tallygram.flows.evaluation.finish import finish
from tallygram.runs.new_run import RunTables
from tallygram.store.cache import scratch_folder
from tallygram.tasks.evaluation.aggregate import aggregate
from tallygram.tasks.evaluation.read_side import read_side
from tallygram.tasks.evaluation.settle_sides import with_one_spelling_of_slices, with_slices
from tallygram.tasks.tracing.sum_up import compare_paired, describe_trace, store_views
from tallygram.tasks.tracing.trace_batch import TracedBatch, batches_of, trace_batch
from tallygram.tracing.mismatch import check_match, habits_of_corpus
from tallygram.tracing.reader import TextsReader
from tallygram.tracing.settings import TraceSettings
from tallygram.tracing.terminal import trace_outcome


def trace(settings: TraceSettings, runner: Runner) -> Outcome:
    index = Index(settings.index)
    index.listing.verify(True)
    with scratch_folder() as scratch:
        absences = Absences(settings.output is not None, expected_systems(settings))
        reader = TextsReader(settings, scratch)
        systems, slices = _read_systems(reader, absences, runner)
        settings, tables = reader.settings, RunTables(scratch / "tables")
        evaluation = Evaluation(settings, evaluator_for(settings), tables, systems[0], None)

        absences.systems = [system.side.name for system in systems]
        traced, warnings = _trace_systems(index, settings, evaluation, systems, absences, runner)
        examples = {name: [batch.examples for batch in own] for name, own in traced.items()}
        runner.call("views", store_views, index, settings.min_words, tables, traced)
        warnings += runner.call("aggregate", aggregate, evaluation, examples)
        if len(examples) > 1:
            warnings += runner.call("compare", compare_paired, evaluation, examples)

        systems = [system for system in systems if system.side.name in traced]
        run = describe_trace(index, evaluation, systems + slices, warnings)
        return finish(run, evaluation, absences, runner, trace_outcome)


def _read_systems(
    reader: TextsReader, absences: Absences, runner: Runner
) -> tuple[list[ReadSide], list[ReadSide]]:
    """The systems that can be read, each with its slices; and the table of those, if any."""
    settings, scratch, sides = reader.settings, reader.scratch, []
    for name, (_, item) in zip(absences.systems, settings.texts, strict=True):
        with absences.noting(name):
            sides.append(reader.system(name, item))
    table = plan_slices(reader, sides[0])
    for side in sides:
        reader.add_groups(side, table)
    sides += [table] if table else []
    plan = Plan(reader, reader.settings, sides, scratch, len(absences.reasons))
    systems: list[ReadSide] = []
    slices = []
    results = runner.map("read", partial(read_side, plan), range(len(sides)))
    for side, read in zip(sides, results, strict=True):
        if isinstance(read, InputError):
            if side is table:
                raise read
            absences.add(side.name, read)
        elif side is table:
            slices.append(read)
        else:
            systems += read.systems or [read]
    if slices:
        systems = [
            runner.call("slices", with_slices, settings, each, slices[0], scratch / f"sliced-{n}")
            for n, each in enumerate(systems)
        ]
    return with_one_spelling_of_slices(settings, systems, scratch), slices


def _trace_systems(
    index: Index,
    settings: TraceSettings,
    evaluation: Evaluation,
    systems: list[ReadSide],
    absences: Absences,
    runner: Runner,
) -> tuple[dict[str, list[TracedBatch]], list[str]]:
    corpus = runner.call("habits", habits_of_corpus, index)
    traced, warnings = {}, []
    for number, system in enumerate(systems):
        join, side = SystemJoin(evaluation, system, number), system.side
        task = partial(trace_batch, index, settings.min_words, join)
        batches = runner.map("trace", task, batches_of(system))
        habits: Counter[str] = sum((batch.habits for batch in batches), Counter())
        with absences.noting(side.name):
            warnings += check_match(side.called, habits, corpus, index, settings.allow_mismatch)
            traced[side.name] = batches
        if side.name not in traced:
            _remove_tables(evaluation.tables.folder, number)
    return traced, warnings


def _remove_tables(folder: Path, system: int) -> None:
    for file in folder.glob(f"*/{system:03d}-*.parquet"):
        file.unlink()
