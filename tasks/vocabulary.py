"""Merging the pieces' words into one vocabulary, and reading pieces in its ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.config.models import TrainSettings
from tallygram.lm.partitions import plan_ranges
from tallygram.lm.tables import VOCAB_FILE, write_file
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, UNK_ID, build_vocabulary, ids_of
from tallygram.lm.windows import Ids, windows_of
from tallygram.store.listing import FileEntries
from tallygram.tasks.tokenize import Piece
from tallygram.text.corpus import Sentences

_MERGE_ROWS = 2_000_000


@dataclass(frozen=True)
class Vocabulary:
    size: int
    unknown_words: int  # words of the corpus that count as <unk>
    files: FileEntries
    # The ranges of last context words, as `plan_ranges` gives them.
    firsts: list[int]
    crowded: set[int]


def write_vocabulary(
    settings: TrainSettings, pieces: Sequence[Piece], sentences: int, tables: Path
) -> Vocabulary:
    vocabulary = build_vocabulary(
        _word_counts(pieces), sentences, settings.min_count, settings.max_vocab
    )
    files = write_file(tables, VOCAB_FILE, vocabulary.to_arrow())
    # How often each word is a context: <s> once a sentence, and </s> never.
    masses = vocabulary["count"].to_numpy().copy()
    masses[BOS_ID], masses[EOS_ID] = sentences, 0
    ranges = plan_ranges(masses, settings.order) if settings.order > 1 else ([0], set())
    return Vocabulary(vocabulary.height, int(masses[UNK_ID]), files, *ranges)


def _word_counts(pieces: Sequence[Piece]) -> pl.DataFrame:
    """Merged as they come, so that memory follows the vocabulary and not the corpus."""
    frames: list[pl.DataFrame] = []
    unmerged = 0
    for number, piece in enumerate(pieces, 1):
        frames.append(piece.word_counts())
        unmerged += frames[-1].height
        if number == len(pieces) or unmerged > max(_MERGE_ROWS, frames[0].height):
            frames, unmerged = [pl.concat(frames).group_by("word").agg(pl.col("count").sum())], 0
    return frames[0]


def encode_pieces(
    pieces: Sequence[Piece], vocabulary: pl.LazyFrame
) -> Iterator[tuple[Sentences, Ids]]:
    """Each piece's sentences, and their words' ids."""
    loaded = [piece.load() for piece in pieces]
    ids = ids_of(pl.concat([sentences.tokens.words for sentences in loaded]), vocabulary)
    for sentences in loaded:
        yield sentences, ids[sentences.tokens.ids]
        ids = ids[len(sentences.tokens.words) :]


def windows_of_pieces(pieces: Sequence[Piece], vocabulary: pl.LazyFrame, order: int) -> Ids:
    sentences, ids = zip(*encode_pieces(pieces, vocabulary), strict=True)
    lengths = np.concatenate([batch.tokens.lengths for batch in sentences])
    return windows_of(np.concatenate(ids), lengths, order)
