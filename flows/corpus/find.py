"""How often phrases occur in each source of a corpus, and in what context."""

from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner, in_batches
from tallygram.corpus.document_reader import source_spellings
from tallygram.corpus.output.find import find_outcome
from tallygram.corpus.output.rate_plot import check_plottable, rate_plot
from tallygram.corpus.phrase_trie import PhraseTrie
from tallygram.corpus.settings.counting import FindSettings
from tallygram.flows.corpus.stages.corpus import map_batches, read_corpus
from tallygram.inputs.skips import by_reason
from tallygram.store.cache import scratch_folder
from tallygram.store.faults import naming_faults
from tallygram.store.files import prepare_output_file
from tallygram.store.outputs import drafting_files
from tallygram.store.table_files import draft_table
from tallygram.tasks.corpus.explore.concordance import check_id_column, concordance, quote_shard
from tallygram.tasks.corpus.explore.search_phrases import (
    SHOWN_MATCHES,
    read_phrases,
    search_shard,
    shards_to_quote,
    shards_to_search,
    words_by_source,
)
from tallygram.text.tokenizers import tokenizer_of

_TASK_WORDS = 2_000_000
_TASK_MATCHES = 10_000


def find(settings: FindSettings, runner: Runner) -> Outcome:
    tokenizer = tokenizer_of(vars(settings))
    with scratch_folder() as scratch:
        patterns = read_phrases(settings, tokenizer, scratch)
        phrases = pl.Series([*patterns])
        if settings.plot:
            check_plottable(phrases)
        trie = PhraseTrie.of([*patterns.values()], folds_quotes=settings.fold != "none")
        grouped = settings.by == "file"
        corpus = read_corpus(settings.inputs, settings, tokenizer, scratch, runner, grouped)
        warnings = corpus.warnings()
        runner.warn(warnings)
        check_id_column(settings, chain(*(file.shards[:1] for file in corpus.corpus_files)))

        shards = [*shards_to_search(corpus.corpus_files, corpus.blocks_by_file, scratch / "found")]
        batches = in_batches(shards, lambda shard: shard.windows, _TASK_WORDS)
        search = partial(search_shard, settings, trie)
        found = list(chain(*map_batches(runner, "search", search, batches)))

        words = words_by_source(settings, corpus.corpus_files, found)
        source = pl.col("source").replace(source_spellings(settings, words["source"]))
        words = words.group_by(source).agg(pl.sum("words")).sort("source")
        counts = pl.concat(each.counts for each in found).with_columns(source)

        quoted = in_batches([*shards_to_quote(settings, found)], lambda f: f.count, _TASK_MATCHES)
        quote = partial(quote_shard, settings, tokenizer, phrases)
        lines = concordance(map_batches(runner, "quote", quote, quoted)).with_columns(source)
        plot = rate_plot(phrases, words, counts, settings.by) if settings.plot else ""
        _write(settings, lines, plot)
        shown = lines.head(SHOWN_MATCHES).collect()

    outcome = find_outcome(phrases, words, counts, shown)
    summary = outcome.summary | {"skipped": by_reason(corpus.skips)}
    return replace(outcome, summary=summary, warnings=warnings, output=settings.output)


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
