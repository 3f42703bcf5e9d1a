"""Filtering: read the documents, score them, find each group's cuts, and divide the rows."""

from functools import partial
from pathlib import Path

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.cuts import histogram, score_name
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.output.division import Division
from tallygram.corpus.output.filter import filter_outcome, group_table
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.flows.corpus.stages.corpus import recorded_input
from tallygram.flows.corpus.stages.documents import (
    Documents,
    cached_documents,
    every_document_is_empty,
)
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.flows.runs.conclude import conclude
from tallygram.inputs.records import Wanted
from tallygram.inputs.shard_names import named_sources
from tallygram.inputs.sources import Source
from tallygram.lm.scoring.neural_scorer import NeuralScorer
from tallygram.lm.scoring.scorer import NgramScorer, Scorer
from tallygram.lm.settings.neural import short_name
from tallygram.runs.new_run import NewRun, RunTables
from tallygram.runs.run import RunInput
from tallygram.store.cache import scratch_folder
from tallygram.tasks.corpus.clean import filtering


def filter(settings: FilterSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        names, sources = named_sources(settings.inputs, scratch)
        scorers, general = filtering.open_scorers(settings)
        documents = _scored(settings, scorers, general, sources, scratch, runner)
        blocks, tables = documents.blocks, RunTables(scratch / "tables")
        spellings = {}
        if settings.by:
            named = pl.concat(runner.map("groups", filtering.list_groups, blocks)).unique()
            spellings = filtering.group_spellings(settings, named)
        listing = partial(filtering.list_scores, scratch / "scores", spellings)
        score_files = runner.map("list", listing, blocks)
        cuts = runner.call("cuts", filtering.find_cuts, settings, score_files)
        if cuts.is_empty():
            raise every_document_is_empty(documents)
        decisions = filtering.new_decisions(settings, scratch / "decisions")
        plan = filtering.FilterPlan(
            settings, spellings, cuts, decisions, tables, scratch / "excerpts"
        )
        tallies = pl.concat(
            runner.map("divide", partial(filtering.divide_block, plan), [*enumerate(blocks)])
        )
        groups, bins = group_table(tallies, cuts), histogram(tallies, cuts, settings)
        filtering.refuse_nothing_kept(settings, tallies, cuts)
        filtering.refuse_unfit_models(settings, tallies)
        warnings = filtering.list_warnings(settings, groups, tallies)
        runner.warn(warnings)

        def add_to_report(division: Division) -> None:
            division.warnings.extend(warnings)
            if not settings.report:
                return
            for view, rows in (("cuts", groups), ("histogram", bins)):
                tables.write(view, rows.with_columns(group=pl.col("grp").replace("", None)))
            runner.call("excerpts", filtering.record_dropped, blocks, plan.excerpts, tables)
            models = [*scorers.values(), general]
            run = _new_run(settings, models, tables, documents, division)
            conclude(run, settings.report, runner)

        by_reason = tallies.drop_nulls("dropped").group_by("dropped").agg(pl.sum("count"))
        reasons = [dict(by_reason.rows())]
        division = write_if_gates_hold(
            settings, names, documents, decisions, reasons, runner, before_publishing=add_to_report
        )
    return filter_outcome(settings, division, groups, bins, tallies)


def _scored(
    settings: FilterSettings,
    scorers: dict[str, Scorer],
    general: Scorer | None,
    sources: list[Source],
    scratch: Path,
    runner: Runner,
) -> Documents:
    for scorer in scorers.values():
        if isinstance(scorer, NgramScorer):
            scorer.expect(sum(source.stamp()[0] for source in sources))
    extras = {"group": Wanted(settings.by, "--by", ())} if settings.by else {}
    reader = DocumentReader(settings, extras, with_records=settings.output is not None)
    reducer = partial(filtering.prepare_documents, scorers, settings)
    models = {group: scorer.key for group, scorer in scorers.items()}
    key = ["scores", models, general and general.key, settings.split, settings.fold]
    score = partial(_score, scorers, general, runner)
    return cached_documents(sources, reader, reducer, key, scratch, runner, score)


def _new_run(
    settings: FilterSettings,
    scorers: list[Scorer | None],
    tables: RunTables,
    documents: Documents,
    division: Division,
) -> NewRun:
    neural = "".join(f"|{each.signature}" for each in scorers if isinstance(each, NeuralScorer))
    return NewRun(
        tables=tables,
        kind="filter",
        task=None,
        signature=f"filter|score:{score_name(settings)}|by:{settings.by}{neural}",
        settings=settings,
        inputs=[
            RunInput("model", short_name(settings.model), str(settings.model)),
            recorded_input("documents", "documents", documents.corpus_files, len(documents)),
        ],
        warnings=division.warnings,
        gates=division.verdicts,
        skips=documents.skips,
    )


def _score(
    scorers: dict[str, Scorer],
    general: Scorer | None,
    runner: Runner,
    documents: Documents,
    scratch: Path,
) -> None:
    own: dict[Path, Path] = {}
    others: dict[Path, Path] = {}
    for number, (group, scorer) in enumerate(scorers.items()):
        own |= documents.score(group, scorer, scratch / f"own-{number}", runner)
        if general:
            others |= documents.score(group, general, scratch / f"general-{number}", runner)
    runner.map("gather", partial(filtering.gather_scores, own, others), documents.blocks)
