"""Searching for phrases: in a corpus's files, or in its index."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.options import as_flag
from tallygram.command.runner import Runner, in_batches
from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.phrase_trie import Pattern, PhraseTrie
from tallygram.corpus.settings.counting import FindSettings
from tallygram.flows.corpus.stages.corpus import map_batches, read_corpus
from tallygram.inputs.skips import by_reason
from tallygram.store.folders import INDEX, kind_of
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.explore.concordance import check_id_column, concordance, quote_shard
from tallygram.tasks.corpus.explore.search_phrases import (
    search_shard,
    shards_to_quote,
    shards_to_search,
    words_by_source,
)
from tallygram.tasks.corpus.index.search_segment import IndexSearch, search_segment
from tallygram.text.spellings import STRAIGHT_QUOTES
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import tokenizer_of

_TASK_WORDS = 2_000_000
_TASK_MATCHES = 10_000
_QUOTES = {*STRAIGHT_QUOTES, *STRAIGHT_QUOTES.values()}


@dataclass(frozen=True)
class Search:
    words: pl.DataFrame  # `source` and `words`
    counts: pl.DataFrame  # `phrase`, `source` and `count`
    lines: pl.LazyFrame  # of the concordance
    warnings: list[str]
    skipped: Mapping[str, int]


def search_files(
    settings: FindSettings, patterns: Mapping[str, Pattern], scratch: Path, runner: Runner
) -> Search:
    tokenizer, grouped = tokenizer_of(vars(settings)), settings.by == "file"
    corpus = read_corpus(settings.inputs, settings, tokenizer, scratch, runner, grouped)
    check_id_column(settings, chain(*(file.shards[:1] for file in corpus.corpus_files)))

    trie = PhraseTrie.of([*patterns.values()], folds_quotes=settings.fold != "none")
    shards = [*shards_to_search(corpus.corpus_files, corpus.blocks_by_file, scratch / "found")]
    batches = in_batches(shards, lambda shard: shard.windows, _TASK_WORDS)
    search = partial(search_shard, settings, trie)
    found = list(chain(*map_batches(runner, "search", search, batches)))

    quoted = in_batches([*shards_to_quote(settings, found)], lambda f: f.count, _TASK_MATCHES)
    quote = partial(quote_shard, settings, tokenizer, pl.Series([*patterns]))
    return Search(
        words_by_source(settings, corpus.corpus_files, found),
        pl.concat(each.counts for each in found),
        concordance(map_batches(runner, "quote", quote, quoted)),
        corpus.warnings(),
        by_reason(corpus.skips),
    )


def index_given(settings: FindSettings) -> Index | None:
    """The index that stands for the files, if one does."""
    folders = [each.path for each in settings.inputs if kind_of(each.path) == INDEX]
    if not folders:
        return None
    index = Index(folders[0])
    if len(settings.inputs) > 1:
        raise InputError(f"{index.called} is an index, which is searched alone; index the rest too")
    if isinstance(index.tokenizer, SubwordTokenizer):
        raise InputError(
            f"{index.called} holds subwords, and find quotes whole words; give the files, or count "
            "with ngram('…') in SQL"
        )
    for name in ("tokenizer", "keep_case", "split", "text_column", "input_format"):
        asked = getattr(settings, name)
        asked = [*asked] if isinstance(asked, tuple) else asked
        if settings.is_set(name) and asked != index.settings[name]:
            raise InputError(
                f"{index.called} was made without this {as_flag(name)}; leave it out, or pass it "
                "to `tallygram index`"
            )
    return index


def search_index(
    settings: FindSettings,
    index: Index,
    patterns: Mapping[str, Pattern],
    scratch: Path,
    runner: Runner,
) -> Search:
    if settings.fold == "none" and index.folds_quotes and _QUOTES & {*"".join(patterns)}:
        raise InputError(
            f"{index.called} takes straight and curly quotes alike; to tell them apart, pass "
            "--fold none to `tallygram index`"
        )
    for column, flag in ((settings.column, "--by"), (settings.id, "--id")):
        if column:
            index.columns_called(column, flag)
    trie = PhraseTrie.of([*patterns.values()], index.folds_quotes)
    phrases = pl.Series([*patterns])
    search = IndexSearch(settings, index, phrases, [*patterns.values()], trie, scratch / "found")
    found = runner.map("search", partial(search_segment, search), range(len(index.segments)))

    words = pl.concat(each.words for each in found)
    if not settings.column:
        words = scan_parquet(index.listing.folder / "sources.parquet").collect()
    lines, files = concordance([]), [each.lines for each in found if each.lines]
    if files:
        lines = scan_parquet(*files).sort("shard", maintain_order=True).drop("shard")
    counts = pl.concat(each.counts for each in found)
    return Search(words, counts, lines, [], index.manifest["skipped"])
