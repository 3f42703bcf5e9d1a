"""Decontamination: index the test items, search each document, and write those without any."""

from functools import partial

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.items import DecontaminateSettings
from tallygram.flows.corpus.stages.search import search_corpus
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.store.cache import scratch_folder
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean.describe_hits import (
    DECISION_COLUMNS,
    Matching,
    decide_matches,
    item_figures,
)
from tallygram.tasks.corpus.clean.write_outputs import Decisions


def decontaminate(settings: DecontaminateSettings, runner: Runner) -> Outcome:
    reader = DocumentReader(settings, with_records=settings.output is not None)
    with scratch_folder() as scratch:
        search = search_corpus(settings, reader, scratch, runner)
        names, documents = search.names, search.documents
        decisions = Decisions(scratch / "decisions", DECISION_COLUMNS)
        plan = Matching(settings, search.items, search.hits, scratch / "matches", decisions)
        reasons = runner.map("divide", partial(decide_matches, plan), documents.labelled(names))

        figures, table = item_figures(search.by_item), None
        if settings.matches:
            files = (block.file_in(plan.matches, ".parquet") for block in documents.blocks)
            table = settings.matches, scan_parquet(*files)
        division = write_if_gates_hold(
            settings, names, documents, decisions, reasons, runner, figures=figures, table=table
        )
    division.warnings.extend(search.warnings)
    outcome = division.outcome(settings.output, **figures, order=settings.order)
    found = "{contaminated:,} of {items:,} items are in the corpus".format(**figures)
    outcome.notes[:0] = [*search.notes, found]
    return outcome
