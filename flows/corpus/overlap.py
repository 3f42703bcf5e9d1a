"""Which test items occur in a training corpus."""

from dataclasses import replace
from functools import partial

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner, in_batches
from tallygram.corpus.output.overlap import overlap_outcome
from tallygram.corpus.settings.curation import OverlapSettings
from tallygram.flows.corpus.stages.corpus import fingerprint_corpus, tokenize_corpus
from tallygram.flows.corpus.stages.items import indexed_items
from tallygram.inputs.settings import CorpusReading
from tallygram.inputs.skips import by_reason
from tallygram.inputs.sources import find_sources
from tallygram.runs.gates.judge import judge_figures
from tallygram.runs.output.gates import with_verdicts
from tallygram.store.cache import scratch_folder
from tallygram.store.table_files import write_table
from tallygram.tasks.corpus.clean.search_items import (
    blocks_to_search,
    describe_items,
    search_blocks,
)
from tallygram.text.tokenizers import tokenizer_of

_TASK_WORDS = 2_000_000


def overlap(settings: OverlapSettings, runner: Runner) -> Outcome:
    tokenizer = tokenizer_of(vars(settings))
    # A match runs across lines, so it does not matter whether they are wrapped.
    reading = replace(CorpusReading.taken_from(settings), split="lines")
    with scratch_folder() as scratch:
        sources = find_sources(settings.inputs, scratch)
        indexed = indexed_items(settings, tokenizer, sources, scratch, runner)
        items = indexed.items

        corpus_files = fingerprint_corpus(sources, reading, runner)
        corpus = tokenize_corpus(corpus_files, reading, tokenizer, scratch, runner, grouped=True)
        searched = list(
            blocks_to_search(corpus.corpus_files, corpus.blocks_by_file, settings.order)
        )
        batches = in_batches(searched, lambda each: each.block.windows, _TASK_WORDS)
        hits = runner.map("search", partial(search_blocks, items), batches)
        files = pl.Series([name for block in corpus.blocks for name in block.names])
        rows = describe_items(settings, items, hits, files)

    notes = indexed.notes
    if not rows["file"].count():
        notes.append(f"No {settings.order}-gram of any item is in the corpus, nor a shorter item.")
    warnings, skipped = (
        corpus.warnings() + indexed.warnings,
        by_reason(corpus.skips + indexed.skips),
    )
    outcome = overlap_outcome(settings, rows, warnings, skipped)
    runner.warn(outcome.warnings)
    if settings.output:
        write_table(rows.lazy(), settings.output)
    return with_verdicts(
        replace(outcome, notes=notes), judge_figures(settings.gate, outcome.summary)
    )
