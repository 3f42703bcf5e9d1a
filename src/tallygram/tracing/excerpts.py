"""The most copied texts in marked pieces, with their sources. A page must not need the index."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.index.tracing import copies_in, trace_texts
from tallygram.text.token_spans import Span
from tallygram.tracing.figures import SOURCE_NAMES
from tallygram.tracing.placed_texts import PlacedText, placed_texts

MOST_TEXTS, MOST_SOURCES = 30, 5
# Of a text with more copies, the page has the part with so many around its longest.
_MOST_MARKS = 100
# Characters of a piece, and of a source's copy and of what stands on either side of that.
_LONGEST_PIECE, _LONGEST_SOURCE, _CONTEXT = 300, 200, 50

Row = dict[str, Any]


def excerpts_of(index: Index, examples: pl.LazyFrame, min_words: int) -> list[Row]:
    """The rows of one system's `excerpts`."""
    ranks = [pl.col("copied_words"), pl.col("copied") == "yes", pl.col("longest_copy")]
    ranks.append(-pl.col("line").cast(pl.Int64))
    top = examples.filter(pl.col("words") > 0).top_k(MOST_TEXTS, by=ranks).select("id").collect()
    shown = examples.filter(pl.col("id").is_in(top["id"].implode()))
    rows = shown.sort(ranks, descending=True).select("id", "pred").collect()
    traced = trace_texts(index, rows["pred"])
    lengths = traced.tokens.lengths
    # A short text that the corpus has whole is shown with its source too.
    copies = copies_in(index, traced, np.repeat(np.minimum(lengths, min_words), lengths))
    rank = pl.col("words").rank("ordinal", descending=True).over("place")
    turn = pl.int_range(pl.len()).over("place")
    first = (pl.col("words").arg_max().over("place").cast(pl.Int64) - _MOST_MARKS // 2).clip(0)
    copies = copies.with_columns(
        cut_before=first > 0, cut_after=pl.len().over("place") > first + _MOST_MARKS
    ).filter(turn.is_between(first, first + _MOST_MARKS - 1))
    listed = _with_sources(index, copies.filter(rank <= MOST_SOURCES))
    pieces = []
    for place, text in enumerate(placed_texts(rows["pred"], index.tokenizer)):
        sources = [row for row in listed if row["place"] == place]
        for piece in _pieces(text, copies.filter(place=place).to_dicts(), sources):
            pieces.append(piece | {"id": rows["id"][place]})
    return pieces


def _with_sources(index: Index, copies: pl.DataFrame) -> list[Row]:
    """Add the sentence in which each copy starts, as far as is shown."""
    copies = index.with_texts(copies).rename(SOURCE_NAMES)
    rows = copies.to_dicts()
    for row, source in zip(rows, placed_texts(copies["text"], index.tokenizer), strict=True):
        first, last = min(row["word"], len(source) - 1), row["word"] + row["words"]
        start, end = source.span(first, min(last, len(source)))
        before, after = source.text[:start], "…" if last > len(source) else source.text[end:]
        row["source_before"] = before if len(before) <= _CONTEXT else f"…{_tail(before, _CONTEXT)}"
        row["source_text"] = _shortened(source.text[start:end], _LONGEST_SOURCE)
        row["source_after"] = after if len(after) <= _CONTEXT else f"{_head(after, _CONTEXT)}…"
    return rows


def _pieces(text: PlacedText, copies: list[Row], sources: list[Row]) -> Iterator[Row]:
    def span(copy: Row) -> Span:
        return text.span(copy["start"], copy["start"] + copy["words"])

    spans, ends = [*map(span, copies)], {span(source)[1]: source for source in sources}
    marks: list[Span] = []
    for start, end in spans:  # their starts rise, and so do their ends
        if marks and start <= marks[-1][1]:
            start = marks.pop()[0]
        marks.append((start, end))
    size = len(text.text)
    for start, end in pairwise(sorted({0, size, *ends, *(at for mark in marks for at in mark)})):
        is_marked = any(first <= start < last for first, last in marks)
        piece = _shortened(text.text[start:end], _LONGEST_PIECE)
        opens_cut = start == 0 and any(copy["cut_before"] for copy in copies)
        ends_cut = end == size and any(copy["cut_after"] for copy in copies)
        if (opens_cut or ends_cut) and not is_marked:
            piece = " […] "  # it has copies too, and must not seem to have none
        yield ends.get(end, {}) | {"text": piece, "marked": is_marked}


def _shortened(text: str, most: int) -> str:
    if len(text) <= most + _CONTEXT:
        return text
    return f"{_head(text, most // 2)} […] {_tail(text, most // 2)}"


def _head(text: str, size: int) -> str:
    """So many characters, less a word that they cut."""
    return re.sub(r"\s\S{0,20}$", "", text[:size])


def _tail(text: str, size: int) -> str:
    return re.sub(r"^\S{0,20}\s", "", text[-size:])
