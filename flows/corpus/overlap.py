"""Which test items occur in a training corpus."""

from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.items import OverlapSettings
from tallygram.flows.corpus.stages.annotation import cleaning
from tallygram.flows.corpus.stages.search import search_corpus
from tallygram.inputs.settings import TextReading
from tallygram.inputs.skips import by_reason
from tallygram.runs.gates.judge import judge_figures
from tallygram.runs.output.gates import with_verdicts
from tallygram.store.table_files import write_table
from tallygram.tasks.corpus.clean.describe_hits import STATUSES, item_figures
from tallygram.tasks.corpus.clean.search_items import has_words


def overlap(settings: OverlapSettings, runner: Runner) -> Outcome:
    # An edited copy lies within one document, so these must be the ones that decontaminate reads.
    reader = DocumentReader(TextReading.taken_from(settings))
    with cleaning(runner) as work:
        search = search_corpus(settings, reader, work, settings.min_coverage)
        corpus, rows, notes = search.corpus, search.by_item, search.notes
        if not rows["file"].count() and not any(map(has_words, corpus.blocks)):
            raise corpus.without_text()
    if not rows["file"].count():
        notes.append(f"No {settings.order}-gram of any item is in the corpus, nor a shorter item.")
    if settings.output:
        write_table(rows.lazy(), settings.output)
    figures = item_figures(rows)
    outcome = Outcome(
        figures | {"order": settings.order, "skipped": by_reason(corpus.skips + search.skips)},
        _printed(rows, figures),
        notes=notes,
        warnings=corpus.warnings() + search.warnings,
        output=settings.output,
        headline="{contaminated:,} of {items:,} items contaminated".format(**figures),
    )
    return with_verdicts(outcome, judge_figures(settings.gate, figures))


def _printed(rows: pl.DataFrame, figures: dict[str, Any]) -> list[PrintedTable]:
    shares = [(status, figures[status], figures[status] / rows.height) for status in STATUSES]
    printed = [PrintedTable("Items", ["status", "items", "share"], shares)]
    if figures["contaminated"]:
        found = rows.filter(status="contaminated").sort("coverage", "row", descending=[True, False])
        shown = found.select(
            pl.nth(0), "coverage", "match_kind", "file", "line", pl.col("match").str.head(50)
        )
        printed.append(PrintedTable.of_frame("Most covered", shown, 10))
    return printed
