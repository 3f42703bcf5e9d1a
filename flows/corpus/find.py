"""How often phrases occur in each source of a corpus, and in what context."""

from dataclasses import replace

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import source_spellings
from tallygram.corpus.output.find import find_outcome
from tallygram.corpus.output.rate_plot import check_plottable, rate_plot
from tallygram.corpus.settings.counting import FindSettings
from tallygram.flows.corpus.stages.phrase_search import index_given, search_files, search_index
from tallygram.store.cache import scratch_folder
from tallygram.store.faults import naming_faults
from tallygram.store.files import prepare_output_file
from tallygram.store.outputs import drafting_files
from tallygram.store.table_files import draft_table
from tallygram.tasks.corpus.explore.search_phrases import (
    SHOWN_MATCHES,
    read_phrases,
)
from tallygram.text.tokenizers import tokenizer_of


def find(settings: FindSettings, runner: Runner) -> Outcome:
    index = index_given(settings)
    with scratch_folder() as scratch:
        tokenizer = index.tokenizer if index else tokenizer_of(vars(settings))
        patterns = read_phrases(settings, tokenizer, scratch)
        phrases = pl.Series([*patterns])
        if settings.plot:
            check_plottable(phrases)
        if index:
            search = search_index(settings, index, patterns, scratch, runner)
        else:
            search = search_files(settings, patterns, scratch, runner)

        source = pl.col("source").replace(source_spellings(settings, search.words["source"]))
        words = search.words.group_by(source).agg(pl.sum("words")).sort("source")
        counts, lines = search.counts.with_columns(source), search.lines.with_columns(source)
        plot = rate_plot(phrases, words, counts, settings.by) if settings.plot else ""
        _write(settings, lines, plot)
        shown = lines.head(SHOWN_MATCHES).collect()

    outcome = find_outcome(phrases, words, counts, shown)
    summary = outcome.summary | {"skipped": search.skipped}
    return replace(outcome, summary=summary, warnings=search.warnings, output=settings.output)


def _write(settings: FindSettings, lines: pl.LazyFrame, plot: str) -> None:
    """Write those of the matches and the plot that were asked for: both, or neither."""
    targets = [target for target in (settings.output, settings.plot) if target]
    for target in targets:
        prepare_output_file(target)
    with drafting_files(*targets) as drafts:
        if settings.output:
            draft_table(lines, settings.output, drafts[settings.output])
        if settings.plot:
            with naming_faults(settings.plot, drafts[settings.plot]):
                drafts[settings.plot].write_text(plot, encoding="utf-8")
