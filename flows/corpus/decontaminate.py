"""Decontamination: index the test items, search each document, and write those without any."""

from functools import partial

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.items import DecontaminateSettings
from tallygram.flows.corpus.stages.account import Step
from tallygram.flows.corpus.stages.annotation import cleaning
from tallygram.flows.corpus.stages.search import search_corpus
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.runs.run import RunInput
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.describe_hits import (
    DECISION_COLUMNS,
    Matching,
    decide_matches,
    describe_matches,
    item_figures,
)


def decontaminate(settings: DecontaminateSettings, runner: Runner) -> Outcome:
    reader = DocumentReader(settings, with_records=settings.output is not None)
    with cleaning(runner) as work:
        search = search_corpus(settings, reader, work)
        corpus, scratch = search.corpus, work.scratch
        decisions = Decisions(scratch / "decisions", DECISION_COLUMNS)
        plan = Matching(settings, search.items, search.hits, scratch / "matches", decisions)
        reasons = corpus.map_blocks("divide", partial(decide_matches, plan))

        figures, table = item_figures(search.by_item), None
        if settings.matches:
            files = (block.file_in(plan.matches, ".parquet") for block in corpus.blocks)
            table = settings.matches, scan_parquet(*files)
        items = [RunInput("items", "items", each.label or each.pattern) for each in settings.items]
        signature = f"decontaminate|order:{settings.order}|tok:{settings.tokenizer}"
        signature += f"|edits:{not settings.no_edits}|template:{settings.with_template}"
        division = write_if_gates_hold(
            settings,
            corpus,
            decisions,
            reasons,
            Step("decontaminate", signature, describe_matches, items),
            warnings=search.warnings,
            figures=figures,
            table=table,
        )
    outcome = division.outcome(settings.output, **figures, order=settings.order)
    found = "{contaminated:,} of {items:,} items are in the corpus".format(**figures)
    outcome.notes[:0] = [*search.notes, found]
    return outcome
