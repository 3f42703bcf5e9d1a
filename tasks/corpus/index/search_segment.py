"""`find` in an index, which narrows the search to the sentences with a phrase's rarest words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.corpus.index.segment import Segment, hash_of
from tallygram.corpus.index.stored_index import LINE_ENDS, Index
from tallygram.corpus.phrase_trie import PartialWord, Pattern, PhraseTrie, folded
from tallygram.corpus.settings.counting import FindSettings
from tallygram.inputs.columns import MISSING_GROUP
from tallygram.store.arrays import Array
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.explore.concordance import COLUMNS, quotes_of
from tallygram.tasks.corpus.explore.search_phrases import SHOWN_MATCHES

_WORDS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class IndexSearch:
    settings: FindSettings
    index: Index
    phrases: pl.Series
    patterns: Sequence[Pattern]
    trie: PhraseTrie
    folder: Path


@dataclass(frozen=True)
class SegmentFound:
    words: pl.DataFrame  # `source` and `words`; with --by file, none
    counts: pl.DataFrame  # `phrase`, `source` and `count`
    lines: Path | None  # of the concordance, each with its `shard`


def search_segment(search: IndexSearch, number: int) -> SegmentFound:
    index, segment = search.index, search.index.segments[number]
    sentences = _candidates(search, segment)
    words = pl.DataFrame(schema={"source": pl.String, "words": pl.Int64})
    found = [
        pl.DataFrame(schema=dict.fromkeys(("phrase", "length", "sentence", "start"), pl.Int64))
    ]
    for some in _in_batches(segment, sentences):
        own = search.trie.find(segment.tokens_of(some)).cast(pl.Int64)
        found.append(own.with_columns(sentence=some[own["sentence"].to_numpy()]))
    matches = pl.concat(found).sort("sentence", "start", "phrase")
    if search.settings.column:
        placed = _with_groups(search, segment)
        words = placed.group_by("source").agg(pl.sum("words")).fill_null(0)
        matches = matches.hstack(placed["shard", "line", "before", "source"][matches["sentence"]])
    elif matches.height:
        matches = matches.hstack(segment.sentences["shard", "line", "before"][matches["sentence"]])
        matches = matches.with_columns(source=index.files.gather(matches["shard"]))
    else:
        matches = matches.with_columns(source=pl.lit(None, pl.String))
    counts = matches.group_by("phrase", "source").agg(count=pl.len().cast(pl.Int64))

    path = search.folder / f"{number}.parquet" if matches.height else None
    if path:
        shown = matches if search.settings.output else matches.head(SHOWN_MATCHES)
        save_parquet(_quoted(search, segment, shown), path, fast=True)
    segment.release()
    return SegmentFound(words, counts, path)


def _candidates(search: IndexSearch, segment: Segment) -> Array:
    """The numbers of the sentences in which some phrase may be."""
    positions = []
    for pattern in search.patterns:
        choices = _ranges(segment, folded(pattern, search.trie.folds))
        rarest = min(choices, key=lambda ranges: sum(high - low for low, high in ranges))
        positions += [segment.suffixes[low:high] for low, high in rarest if low < high]
    if not positions:
        return np.empty(0, np.int64)
    return np.unique(segment.sentences_at(np.sort(np.concatenate(positions))))


def _ranges(segment: Segment, pattern: Pattern) -> Iterator[list[tuple[int, int]]]:
    """Yield the ranges of the suffixes of each run of whole words, and of each partial word."""
    for _, run in groupby(pattern, type):
        words = [*run]
        if whole := [hash_of(word) for word in words if isinstance(word, str)]:
            yield [segment.find(whole)[:2]]
        for word in words:
            if isinstance(word, PartialWord):
                matching = segment.words.filter(word.matches(segment.words))
                yield [segment.find([hash_of(each)])[:2] for each in matching]


def _in_batches(segment: Segment, sentences: Array) -> list[Array]:
    if not len(sentences):
        return []
    batches = segment.sentences["words"].to_numpy()[sentences].cumsum() // _WORDS_AT_ONCE
    return np.split(sentences, np.flatnonzero(np.diff(batches)) + 1)


def _with_groups(search: IndexSearch, segment: Segment) -> pl.DataFrame:
    """The segment's sentences with their `source`, and then any records that have no words."""
    columns = search.index.columns_called(str(search.settings.column), "--by")
    values = search.index.values_of(columns, pl.Series(segment.shards)).collect()
    rows = segment.sentences.join(values, ["shard", "line"], "left", maintain_order="left")
    rows = pl.concat([rows, values.select(pl.col("value").unique())], how="diagonal")
    return rows.with_columns(source=pl.col("value").fill_null(MISSING_GROUP))


def _quoted(search: IndexSearch, segment: Segment, matches: pl.DataFrame) -> pl.DataFrame:
    index, settings = search.index, search.settings
    sentences = matches.group_by("sentence", maintain_order=True).agg(
        "start", "length", pl.first("before")
    )
    sentences = sentences.with_columns(segment.texts_of(sentences["sentence"].to_numpy()))
    wrapped = bool(index.table_of_parts(LINE_ENDS, matches["shard"].unique()))
    quotes = quotes_of(sentences, index.tokenizer, settings.context, wrapped)
    rows = index.with_true_lines(matches.drop("before").hstack(quotes))
    rows = index.with_sources(rows, settings.id)
    return rows.with_columns(phrase=search.phrases.gather(rows["phrase"])).select("shard", *COLUMNS)
