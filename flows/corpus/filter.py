"""Filtering: read the documents, score them, find each group's cuts, and divide the rows."""

from functools import partial

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.cuts import histogram, score_name
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.output.filter import filter_outcome, group_table
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.flows.corpus.stages.account import Step
from tallygram.flows.corpus.stages.annotation import annotate, cleaning
from tallygram.flows.corpus.stages.document_scores import DocumentScores
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.inputs.records import Wanted
from tallygram.lm.scoring.scorer import TextScorer
from tallygram.lm.settings.neural import short_name
from tallygram.runs.new_run import RunTables
from tallygram.runs.run import RunInput
from tallygram.tasks.corpus.clean import filtering


def filter(settings: FilterSettings, runner: Runner) -> Outcome:
    with cleaning(runner) as work:
        scratch, models = work.scratch, filtering.open_models(settings)
        extras = {"group": Wanted(settings.by, "--by", ())} if settings.by else {}
        reader = DocumentReader(settings, extras, with_records=settings.output is not None)
        annotator_for = partial(DocumentScores.of, settings, models, work.exchange)
        key = ["scores", models.key, settings.split, settings.fold]
        corpus = annotate(work, settings.inputs, reader, annotator_for, key)
        models.release()

        spellings = {}
        if settings.by:
            named = pl.concat(corpus.map_blocks("groups", filtering.list_groups)).unique()
            spellings = filtering.group_spellings(settings, named)
        listing = partial(filtering.list_scores, scratch / "scores", spellings)
        score_files = corpus.map_blocks("list", listing)
        cuts = work.driver.call("cuts", filtering.find_cuts, settings, score_files)
        if cuts.is_empty():
            raise corpus.without_text()
        decisions = filtering.new_decisions(settings, scratch / "decisions")
        plan = filtering.FilterPlan(settings, spellings, cuts, decisions)
        tallies = pl.concat(corpus.map_blocks("divide", partial(filtering.divide_block, plan)))
        groups, bins = group_table(tallies, cuts), histogram(tallies, cuts, settings)
        filtering.refuse_nothing_kept(settings, tallies, cuts)
        filtering.refuse_unfit_models(settings, tallies)
        warnings = filtering.list_warnings(settings, groups, tallies)
        runner.warn(warnings)

        def add_tables(tables: RunTables) -> None:
            for view, rows in (("cuts", groups), ("histogram", bins)):
                tables.write(view, rows.with_columns(group=pl.col("grp").replace("", None)))
            corpus.map_blocks("documents", partial(filtering.list_documents, plan, tables))

        step = Step(
            "filter",
            _signature(settings, models),
            partial(filtering.describe_scores, plan),
            [RunInput("model", short_name(settings.model), str(settings.model))],
            add_tables,
        )
        by_reason = tallies.drop_nulls("dropped").group_by("dropped").agg(pl.sum("count"))
        reasons = [dict(by_reason.rows())]
        division = write_if_gates_hold(
            settings, corpus, decisions, reasons, step, warnings=warnings
        )
    return filter_outcome(settings, division, groups, bins, tallies)


def _signature(settings: FilterSettings, models: filtering.Models) -> str:
    named = "".join(f"|{each.signature}" for each in models.scorers if isinstance(each, TextScorer))
    return f"filter|score:{score_name(settings)}|by:{settings.by}{named}"
