"""Filtering: read the documents, score them, find each group's cuts, and divide the rows."""

from functools import partial

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.cuts import histogram, score_name
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.output.division import Division
from tallygram.corpus.output.filter import filter_outcome, group_table
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.flows.corpus.stages.annotation import AnnotatedCorpus, annotate, cleaning
from tallygram.flows.corpus.stages.document_scores import DocumentScores
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.flows.runs.conclude import conclude
from tallygram.inputs.records import Wanted
from tallygram.lm.scoring.neural_scorer import NeuralScorer
from tallygram.lm.settings.neural import short_name
from tallygram.runs.new_run import NewRun, RunTables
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

        tables, spellings = RunTables(scratch / "tables"), {}
        if settings.by:
            named = pl.concat(corpus.map_blocks("groups", filtering.list_groups)).unique()
            spellings = filtering.group_spellings(settings, named)
        listing = partial(filtering.list_scores, scratch / "scores", spellings)
        score_files = corpus.map_blocks("list", listing)
        cuts = work.driver.call("cuts", filtering.find_cuts, settings, score_files)
        if cuts.is_empty():
            raise corpus.without_text()
        decisions = filtering.new_decisions(settings, scratch / "decisions")
        plan = filtering.FilterPlan(
            settings, spellings, cuts, decisions, tables, scratch / "extremes"
        )
        tallies = pl.concat(corpus.map_blocks("divide", partial(filtering.divide_block, plan)))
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
            drops = filtering.telling_drops(corpus.blocks, plan.excerpts)
            texts = corpus.openings(drops["document"])
            tables.write("dropped_texts", drops.join(texts, "document", maintain_order="left"))
            run = _new_run(settings, models, tables, corpus, division)
            conclude(run, settings.report, work.driver)

        by_reason = tallies.drop_nulls("dropped").group_by("dropped").agg(pl.sum("count"))
        reasons = [dict(by_reason.rows())]
        division = write_if_gates_hold(
            settings, corpus, decisions, reasons, before_publishing=add_to_report
        )
    return filter_outcome(settings, division, groups, bins, tallies)


def _new_run(
    settings: FilterSettings,
    models: filtering.Models,
    tables: RunTables,
    corpus: AnnotatedCorpus,
    division: Division,
) -> NewRun:
    neural = "".join(
        f"|{each.signature}" for each in models.scorers if isinstance(each, NeuralScorer)
    )
    return NewRun(
        tables=tables,
        kind="filter",
        task=None,
        signature=f"filter|score:{score_name(settings)}|by:{settings.by}{neural}",
        settings=settings,
        inputs=[
            RunInput("model", short_name(settings.model), str(settings.model)),
            corpus.recorded(),
        ],
        warnings=division.warnings,
        gates=division.verdicts,
        skips=corpus.skips,
    )
