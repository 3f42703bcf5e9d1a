"""Making a segment's suffix array from its sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from pydivsufsort import divsufsort

from tallygram.command.compiling import compiled_if_slow
from tallygram.corpus.index.segment import ARRAYS, MOST_ROOM, SENTENCES, WORDS, hashes_of
from tallygram.corpus.index.word_codes import DOCUMENT_END, in_code_order
from tallygram.store.arrays import Array
from tallygram.store.mapped_arrays import save_mapped
from tallygram.store.table_files import save_parquet, save_rising
from tallygram.text.tokenizers import EOS
from tallygram.text.tokens import Tokens


@dataclass(frozen=True)
class Sentences:
    tokens: Tokens
    rows: pl.DataFrame  # each one's `shard`, `line`, `before` and `document`


def save_segment(batches: Sequence[Sentences], folder: Path) -> None:
    words = _commonest_first(batches)
    save_parquet(words, folder / WORDS)
    rows = pl.concat(batch.rows for batch in batches)
    document = pl.struct("shard", "document")
    ends_document = rows.select(document.ne_missing(document.shift(-1))).to_series().to_numpy()
    codes, room, starts = _encoded(batches, words["word"], ends_document)
    lengths = np.concatenate([batch.tokens.lengths for batch in batches])
    save_rising(rows.drop("document").with_columns(start=starts, words=lengths), folder / SENTENCES)

    suffixes, room = _at_words(divsufsort(codes), room)
    counts, order = words["count"].to_numpy(), in_code_order(words.height)
    ends = np.empty(words.height, np.int32)
    ends[order] = np.cumsum(counts[order])
    hashes = hashes_of(words["word"][1:].to_list())
    by_hash = np.argsort(hashes)
    ids = (by_hash + 1).astype(np.int32)
    arrays = {
        "codes": codes,
        "suffixes": suffixes,
        # Where each sentence is a document, no match can run on into the next.
        "room": room[:0] if ends_document.all() else room,
        "hashes": hashes[by_hash],
        "ids": ids,
        "lows": (ends - counts)[ids].astype(np.int32),
        "highs": ends[ids],
    }
    save_mapped(folder / ARRAYS, arrays)


def _commonest_first(batches: Sequence[Sentences]) -> pl.DataFrame:
    """The `word` and `count` of each id."""
    counts = []
    for batch in batches:
        words, ids = batch.tokens.words, batch.tokens.ids
        counts.append(pl.DataFrame({"word": words, "count": np.bincount(ids, None, len(words))}))
    sums = pl.concat(counts).filter(pl.col("count") > 0).group_by("word").sum()
    ranked = sums.sort("count", "word", descending=[True, False])
    return pl.concat([pl.DataFrame({"word": [EOS], "count": [0]}), ranked])


def _encoded(
    batches: Sequence[Sentences], words: pl.Series, ends_document: Array
) -> tuple[Array, Array, Array]:
    """The bytes of all documents, the room at each byte, and where each sentence starts.

    Where no word begins, the room is 0.
    """
    numbered = words.to_frame().with_row_index("id")
    all_codes, all_room, all_starts = [], [], []
    sentences = size = 0
    for batch in batches:
        tokens = batch.tokens
        known = tokens.words.to_frame("word").join(numbered, "word", "left", maintain_order="left")
        closed = ends_document[sentences : sentences + len(tokens.lengths)]
        ids = known["id"].fill_null(0).to_numpy().astype(np.int64)
        codes, room, starts = _spell(
            ids, tokens.ids.astype(np.uint32), tokens.lengths, closed.copy()
        )
        all_codes.append(codes)
        all_room.append(room)
        all_starts.append(starts + size)
        sentences, size = sentences + len(closed), size + len(codes)
    return np.concatenate(all_codes), np.concatenate(all_room), np.concatenate(all_starts)


@compiled_if_slow(lambda ids, words, *_: 1.5e-6 * len(words))
def _spell(ids: Array, words: Array, lengths: Array, closed: Array) -> tuple[Array, Array, Array]:
    """As `_encoded`, for one batch. `ids` has the segment's id for each of the batch's words."""
    codes = np.empty(4 * len(words) + len(lengths), np.uint8)
    room, starts = np.zeros(len(codes), np.uint8), np.empty(len(lengths), np.int64)
    read = written = 0
    for sentence in range(len(lengths)):
        starts[sentence] = written
        for left in range(lengths[sentence], 0, -1):
            word = ids[words[read]]
            room[written] = min(left, MOST_ROOM)
            # A byte that is not needed is overwritten, which is quicker than a branch.
            for shift in (21, 14, 7):
                codes[written] = word >> shift & 0x7F
                written += word >> shift > 0
            codes[written] = word & 0x7F | 0x80
            read, written = read + 1, written + 1
        if closed[sentence]:
            codes[written] = DOCUMENT_END | 0x80
            written += 1
    return codes[:written].copy(), room[:written].copy(), starts


@compiled_if_slow(lambda suffixes, room: 4e-7 * len(suffixes))
def _at_words(suffixes: Array, room: Array) -> tuple[Array, Array]:
    """Keep the suffixes at which a word begins. Returns them, with their room."""
    own, kept = np.empty(len(suffixes), np.uint8), 0
    for position in suffixes:
        suffixes[kept], own[kept] = position, room[position]
        kept += room[position] > 0
    return suffixes[:kept], own[:kept]
