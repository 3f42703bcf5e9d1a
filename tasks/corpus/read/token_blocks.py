"""Blocks: a few megabytes of tokenized text or of counts, in ids of their own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.inputs.shards import Sentences
from tallygram.inputs.small_files import LINE_BITS
from tallygram.lm.counting.windows import windows_of, with_payload
from tallygram.lm.vocabulary import Ids, ids_of
from tallygram.store.arrays import Array, load_array, load_arrays, save_arrays
from tallygram.text.tokenizers import BOS, EOS
from tallygram.text.tokens import Tokens

# Counts are summed in 64-bit floating point, which is exact up to here.
MOST_TOKENS = 2**53


@dataclass(frozen=True)
class WordBlock(ABC):
    """Its file begins with its words, their counts, and how many contexts each ends."""

    path: Path
    windows: int

    def words(self) -> pl.Series:
        return _words(load_array(self.path, 0))

    def word_counts(self) -> pl.DataFrame:
        count, mass = load_array(self.path, 1), load_array(self.path, 2)
        return pl.DataFrame({"word": self.words(), "count": count, "mass": mass})

    @abstractmethod
    def windows_in(self, ids: Ids, order: int, compiled: bool = False) -> Ids:
        """Its windows, given an id for each of its words."""


@dataclass(frozen=True)
class TokenBlock(WordBlock):
    source_name: str
    lines_before: int = 0  # added to its own line numbers
    # The files of a group. Its line numbers also say which of these a sentence is from.
    group: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.group or (self.source_name,)

    def with_files(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Put `file` before the rows' columns, with any `line` as that file numbers it."""
        if not self.group or "line" not in rows.columns:
            return rows.select(pl.lit(self.source_name).alias("file"), pl.all())
        places, lines = np.divmod(rows["line"].to_numpy(), 1 << LINE_BITS)
        files = pl.Series("file", self.group).gather(places)
        return rows.with_columns(line=lines).select(files, pl.all())

    @staticmethod
    def save(path: Path, sentences: Sentences) -> None:
        tokens, weights = sentences.tokens, sentences.weights
        words = pl.concat([tokens.words, pl.Series([BOS, EOS])])
        count = mass = np.bincount(tokens.ids, minlength=len(words))
        if weights is not None:
            count = np.bincount(tokens.ids, np.repeat(weights, tokens.lengths), len(words))
        count, mass = _capped(count), mass.astype(np.int64)
        mass[-2] = len(tokens.lengths)
        count[-1] = len(tokens.lengths) if weights is None else _capped(weights.sum(dtype=float))
        rest: list[Array] = [tokens.ids, tokens.lengths, sentences.lines]
        if weights is not None:
            rest.append(weights)
        save_arrays(path, [_spellings(words), count, mass, *rest])

    def load(self) -> Sentences:
        spellings, _, _, ids, lengths, lines, *weights = load_arrays(self.path)
        return Sentences(
            Tokens(_words(spellings), ids, lengths), lines + self.lines_before, *weights
        )

    def windows_in(self, ids: Ids, order: int, compiled: bool = False) -> Ids:
        _, _, _, own_ids, lengths, _, *weights = load_arrays(self.path)
        windows = windows_of(ids.take(own_ids), lengths, order, compiled)
        return with_payload(windows, np.repeat(weights[0], lengths + 1)) if weights else windows


@dataclass(frozen=True)
class CountBlock(WordBlock):
    @classmethod
    def save(cls, path: Path, words: pl.Series, windows: Ids, weights: Array) -> "CountBlock":
        count = _capped(np.bincount(windows[:, -1], weights, len(words)))
        mass = np.bincount(windows[:, -min(2, windows.shape[1])], minlength=len(words))
        save_arrays(path, [_spellings(words), count, mass, windows, weights])
        return cls(path, len(windows))

    def windows_in(self, ids: Ids, order: int, compiled: bool = False) -> Ids:
        return with_payload(ids[load_array(self.path, 3)], load_array(self.path, 4))


def word_ids(blocks: Sequence[WordBlock], vocabulary: pl.LazyFrame) -> list[Ids]:
    """Look up each block's words, in one join."""
    words = [block.words() for block in blocks]
    return np.split(ids_of(pl.concat(words), vocabulary), np.cumsum([*map(len, words)])[:-1])


def windows_of_blocks(
    blocks: Sequence[WordBlock], vocabulary: pl.LazyFrame, order: int, compiled: bool = False
) -> Ids:
    ids = word_ids(blocks, vocabulary)
    windows = [each.windows_in(own, order, compiled) for each, own in zip(blocks, ids, strict=True)]
    return windows[0] if len(windows) == 1 else np.concatenate(windows)


def _capped(counts: Array | np.floating) -> Array:
    """Cap the counts, so that a sum too large for an integer is refused, and does not wrap."""
    return np.asarray(np.minimum(counts, MOST_TOKENS), np.int64)


def _spellings(words: pl.Series) -> Array:
    return np.frombuffer(words.str.join("\n").item().encode(), np.uint8)


def _words(spellings: Array) -> pl.Series:
    return pl.Series("word", [spellings.tobytes()]).cast(pl.String).str.split("\n").explode()
