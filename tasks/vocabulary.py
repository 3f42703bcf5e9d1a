"""Merging the pieces' words into one vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.config.models import TrainSettings
from tallygram.errors import InputError, some_of
from tallygram.lm.partitions import plan_ranges
from tallygram.lm.tables import VOCAB_FILE, write_file
from tallygram.lm.vocabulary import SPECIAL_WORDS, UNK_ID, build_vocabulary
from tallygram.store.files import checksum
from tallygram.store.listing import FileEntries
from tallygram.store.tables import save_parquet, scan_parquet
from tallygram.tasks.pieces import Piece
from tallygram.text.tokenizers import UNK

_MERGE_ROWS = 2_000_000
# Counts are summed in 64-bit floating point, which is exact up to here.
_MOST_TOKENS = 2**53


@dataclass(frozen=True)
class Vocabulary:
    path: Path  # every word that is counted
    size: int
    stored_size: int  # less the words that pruning drops, which come last
    unknown_words: int  # words of the corpus that count as <unk>
    unknown_mapping: str | None
    # The ranges of last context words, as `plan_ranges` gives them.
    firsts: list[int]
    crowded: set[int]

    def write_to(self, tables: Path) -> FileEntries:
        kept = scan_parquet(self.path).head(self.stored_size).collect()
        return write_file(tables, VOCAB_FILE, kept.to_arrow())


def make_vocabulary(
    settings: TrainSettings,
    pieces: Sequence[Piece],
    fixed: Path | None,
    was_mapped: bool,
    path: Path,
) -> Vocabulary:
    """`was_mapped` says that the pieces are counts in which some words are <unk> already."""
    totals = _word_counts(pieces)
    if totals["count"].cast(pl.Float64).sum() >= _MOST_TOKENS:
        raise InputError(f"the counts add up to more than {_MOST_TOKENS:,}; scale them down")
    words = None if fixed is None else scan_parquet(fixed).collect()["word"]
    if was_mapped and words is not None:
        lost = words.filter(~words.is_in(totals["word"].implode())).sort().to_list()
        if lost:
            raise InputError(
                f"these counts have turned {some_of(lost)} into <unk>, so --vocab cannot have them "
                "back; train from the corpus"
            )
    # Mapped counts list every word of their vocabulary, also one that never occurred.
    min_count = 0 if was_mapped and settings.min_count == 1 else settings.min_count
    vocabulary = build_vocabulary(totals, min_count, settings.max_vocab, words)
    save_parquet(vocabulary.drop("mass"), path, fast=True)

    unknown = vocabulary["count"][UNK_ID]
    mapped = was_mapped or words is not None or unknown > totals.filter(word=UNK)["count"].sum()
    mapping = checksum(vocabulary["word"].sort().str.join("\n").item().encode()) if mapped else None
    threshold = (settings.prune or [0])[0]
    pruned = (vocabulary["count"][len(SPECIAL_WORDS) :] <= threshold).sum() if threshold else 0
    masses = vocabulary["mass"].to_numpy()
    ranges = plan_ranges(masses, settings.order) if settings.order > 1 else ([0], set())
    return Vocabulary(
        path, vocabulary.height, vocabulary.height - int(pruned), unknown, mapping, *ranges
    )


def _word_counts(pieces: Sequence[Piece]) -> pl.DataFrame:
    """Merged as they come, so that memory follows the vocabulary and not the corpus."""
    frames: list[pl.DataFrame] = []
    unmerged = 0
    for number, piece in enumerate(pieces, 1):
        frames.append(piece.word_counts())
        unmerged += frames[-1].height
        if number == len(pieces) or unmerged > max(_MERGE_ROWS, frames[0].height):
            frames, unmerged = [pl.concat(frames).group_by("word").sum()], 0
    return frames[0]
