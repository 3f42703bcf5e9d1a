"""Tokenized texts as integer arrays, and the quick way to get them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.compiling import is_large_batch
from tallygram.text.chunk_table import number_chunks, spread
from tallygram.text.scripts import PYTHON_SPACE


@dataclass(frozen=True)
class Tokens:
    words: pl.Series  # the distinct tokens
    ids: NDArray[np.uint32]  # every text's tokens in a row, as places in `words`
    lengths: NDArray[np.int64]  # tokens in each text

    def keep(self, kept: NDArray[np.bool_]) -> "Tokens":
        """Only the tokens for which `kept` is true."""
        dropped = np.flatnonzero(~kept)
        per_text = np.diff(np.searchsorted(dropped, np.cumsum(self.lengths)), prepend=0)
        return Tokens(self.words, self.ids[kept], self.lengths - per_text)


def encode_lists(lists: pl.Series) -> Tokens:
    """From a list of tokens for each text."""
    return encode(lists.explode(empty_as_null=False), lists.list.len().to_numpy().astype(np.int64))


def encode(flat: pl.Series, lengths: NDArray[np.int64]) -> Tokens:
    """From every text's tokens in a row."""
    coded = flat.cast(pl.Categorical(pl.Categories.random()))
    ids = coded.to_physical().to_numpy()
    # The categories can list their words too, but do so in a Python loop.
    numbers = pl.Series("word", np.arange(ids.max() + 1 if len(ids) else 0, dtype=np.uint32))
    return Tokens(numbers.cat.to(coded.dtype).cast(pl.String), ids, lengths)


def tokenize_by_chunk(
    texts: pl.Series, cut: Callable[[pl.Series], pl.Series], compiled: bool = False
) -> Tokens:
    """Split at spaces, then let `cut` turn each chunk into a list of tokens.

    `cut` sees each distinct chunk once, which makes a costly rule nearly free on real text. It
    must not depend on what lies beyond a space.
    """
    chunks = _chunks(texts, compiled)
    inner = encode_lists(cut(chunks.words))
    if (inner.lengths == 1).all():
        return Tokens(inner.words, inner.ids.take(chunks.ids), chunks.lengths)
    if compiled and len(inner.ids) and is_large_batch(len(chunks.ids)):
        return Tokens(inner.words, *spread(chunks.ids, chunks.lengths, inner.ids, inner.lengths))
    starts, sizes = np.cumsum(inner.lengths) - inner.lengths, inner.lengths[chunks.ids]
    ends = np.cumsum(sizes)
    places = np.repeat(starts[chunks.ids] - (ends - sizes), sizes)
    places += np.arange(len(places))
    # Splitting gives even an empty text one chunk, so each text has a last one.
    lengths = np.diff(ends[np.cumsum(chunks.lengths) - 1], prepend=0)
    return Tokens(inner.words, inner.ids[places], lengths)


def _chunks(texts: pl.Series, compiled: bool) -> Tokens:
    size = int(texts.str.len_bytes().cast(pl.Int64).sum())
    # The compiled loop's places have 32 bits.
    if compiled and size < 1 << 31 and is_large_batch(size // 5):
        return Tokens(*number_chunks(texts))
    return encode_lists(texts.str.split(" "))


def split_words(texts: pl.Series) -> Tokens:
    """As str.split() does."""
    return tokenize_by_chunk(texts, words_in)


def words_in(texts: pl.Series) -> pl.Series:
    return texts.str.extract_all(f"[^{PYTHON_SPACE}]+")


def code_points(texts: pl.Series) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Every text's characters in a row, and how many each has."""
    joined: str = texts.str.join("").item()
    lengths = texts.str.len_chars().to_numpy().astype(np.int64)
    return np.frombuffer(bytearray(joined, "utf-32-le"), np.int32), lengths
