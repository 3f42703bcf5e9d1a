"""What an index has of some texts.

A *copy* is a span of a text that the corpus has, and that lies inside no longer one. Unlike a
count, it may run on through the lines of one document. An n-gram is *novel* if the corpus lacks it.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.corpus.index.longest_matches import extend_matches
from tallygram.corpus.index.segment import Segment, hashes_of
from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.index.word_codes import encode
from tallygram.store.arrays import Array
from tallygram.text.spellings import STRAIGHT_QUOTES
from tallygram.text.tokens import Tokens

_FOUND = dict.fromkeys(("copy", "count", "shard", "line", "segment", "sentence", "word"), pl.Int64)


@dataclass(frozen=True)
class Traced:
    tokens: Tokens
    hashes: Array  # of the distinct tokens
    longest: Array  # for each word: the length of the longest match that starts there

    @property
    def firsts(self) -> Array:
        """Where each text starts among all the words."""
        return np.asarray(np.cumsum(self.tokens.lengths) - self.tokens.lengths)


def trace_texts(index: Index, texts: pl.Series) -> Traced:
    tokens = index.tokenizer.encode_documents(texts)
    words = tokens.words.str.replace_many(STRAIGHT_QUOTES) if index.folds_quotes else tokens.words
    hashes, places = hashes_of(words), np.arange(len(tokens.ids))
    ends = places.copy()
    for segment in index.segments:
        _extend(segment, hashes, tokens, ends)
    return Traced(tokens, hashes, ends - places)


def _extend(segment: Segment, hashes: Array, tokens: Tokens, ends: Array) -> None:
    known = segment.arrays["hashes"]
    places = known.searchsorted(hashes).clip(max=len(known) - 1)
    is_known = known[places] == hashes
    ids = np.where(is_known, segment.arrays["ids"][places], len(known) + 1)
    codes, starts = encode(ids[tokens.ids])
    word_at = np.repeat(np.arange(len(starts)), np.diff(starts, append=starts[-1] + 1))
    lows, highs = (
        (segment.arrays[end][places] * is_known).astype(np.int64)[tokens.ids]
        for end in ("lows", "highs")
    )
    extend_matches(
        segment.codes, segment.suffixes, codes, starts, word_at, lows, highs, tokens.lengths, ends
    )


def copies_in(index: Index, traced: Traced, min_words: int | Array) -> pl.DataFrame:
    """List the copies of at least so many words, in order. Each word may have its own minimum.

    Each has the `place` of its text, its `start` there, its `words` and its `count`. Its first
    occurrence in the corpus is at a `file`, `line` and `id`, and starts at the `word` of a
    `sentence` of a `segment`. All places count from 0.
    """
    longest = traced.longest
    # A match that began a word earlier and ends at the same place holds this one.
    is_inside = np.concatenate([[False], longest[:-1] == longest[1:] + 1])[: len(longest)]
    starts = np.flatnonzero((longest >= min_words) & ~is_inside)
    hashes = traced.hashes[traced.tokens.ids]
    phrases = [hashes[start : start + longest[start]].tolist() for start in starts]
    found = [_occurrences(index, number, phrases) for number in range(len(index.segments))]
    in_order = pl.concat(found).sort("copy", "shard", "line", "segment")
    sources = in_order.group_by("copy", maintain_order=True).agg(
        pl.sum("count"), pl.first("shard", "line", "segment", "sentence", "word")
    )
    places = np.cumsum(traced.tokens.lengths).searchsorted(starts, side="right")
    return index.with_sources(sources).select(
        pl.Series("place", places),
        pl.Series("start", starts - traced.firsts[places]),
        pl.Series("words", longest[starts]),
        pl.exclude("copy", "shard"),
    )


def _occurrences(index: Index, number: int, phrases: list[list[int]]) -> pl.DataFrame:
    """Count each phrase that the segment has, and say where it first does."""
    segment = index.segments[number]
    ranges = ((copy, *segment.find(phrase)) for copy, phrase in enumerate(phrases))
    rows = [(copy, b - a, segment.suffixes[a:b].min()) for copy, a, b, _ in ranges if a < b]
    if not rows:
        return pl.DataFrame(schema=_FOUND)
    copies, counts, positions = np.array(rows).T
    sentences, words = segment.places_of(positions)
    found = segment.sentences[sentences].with_columns(
        copy=copies, count=counts, segment=number, sentence=sentences, word=words
    )
    found = found.with_columns(line=index.lines_at(segment, positions))
    segment.release()
    return found.select(*_FOUND).cast(pl.Int64)
