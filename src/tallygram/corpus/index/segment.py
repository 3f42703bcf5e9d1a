"""A *segment* of an index: some millions of words, with a vocabulary and a suffix array of its own.

Its text is one run of bytes (word_codes.py). The *suffix array* lists the *position* of each word
in those bytes, sorted by all that follows, so a phrase's occurrences are one range of it. A
suffix's *room* is the number of words that are left in its sentence.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from xxhash import xxh3_64_intdigest

from tallygram.corpus.index.word_codes import DOCUMENT_END, code_of, ids_at, word_starts
from tallygram.store.arrays import Array
from tallygram.store.mapped_arrays import map_arrays
from tallygram.store.table_files import scan_parquet
from tallygram.text.tokens import Tokens

ARRAYS, WORDS = "arrays.parquet", "words.parquet"
SENTENCES, TEXTS = "sentences.parquet", "texts.parquet"
MOST_ROOM = 255


def hash_of(word: str) -> int:
    return xxh3_64_intdigest(word.encode(errors="replace"))


def hashes_of(words: Iterable[str]) -> Array:
    return np.fromiter(map(hash_of, words), np.uint64)


def _for_python(array: Any) -> memoryview:
    """Python indexes a memoryview several times as fast as an array."""
    view: memoryview = memoryview(array.view(np.uint8)).cast(array.dtype.char)
    return view


class Segment:
    """A phrase is given by its words' hashes, which are the same in every segment."""

    def __init__(self, folder: Path, shards: Sequence[int]) -> None:
        """`shards` has the place in the whole corpus of each shard of the segment's part."""
        self.folder, self.shards = folder, np.array(shards)
        self.arrays = map_arrays(folder / ARRAYS)
        self.codes, self.suffixes, self._room = (
            self.arrays[name] for name in ("codes", "suffixes", "room")
        )
        self._codes, self._suffixes, self._hashes, self._ids, self._lows, self._highs = (
            _for_python(self.arrays[name])
            for name in ("codes", "suffixes", "hashes", "ids", "lows", "highs")
        )

    def find(self, phrase: Sequence[int]) -> tuple[int, int, int]:
        """The phrase's range of suffixes, which may cross sentences, and its size in bytes."""
        hashes, codes = self._hashes, self._codes
        places, pattern = [], b""
        for word in phrase:
            place = bisect_left(hashes, word)
            if place == len(hashes) or hashes[place] != word:
                return 0, 0, 0
            places.append(place)
            pattern += code_of(self._ids[place])
        low, high, size = self._lows[places[0]], self._highs[places[0]], len(pattern)
        if len(phrase) == 1:
            return low, high, size

        def opening(position: int) -> bytes:
            return codes[position : position + size].tobytes()

        low = bisect_left(self._suffixes, pattern, low, high, key=opening)
        # Most ranges are short, and their end is sooner found from their start.
        step = 1
        while low + step < high and opening(self._suffixes[low + step]) == pattern:
            step *= 8
        high = min(low + step, high)
        return low, bisect_right(self._suffixes, pattern, low, high, key=opening), size

    def count(self, phrase: Sequence[int]) -> int:
        """How often the phrase occurs within a sentence."""
        low, high, _ = self.find(phrase)
        if low == high or not len(self._room):
            return high - low
        return int(np.count_nonzero(self._room_of(low, high, len(phrase)) >= len(phrase)))

    def positions(self, phrase: Sequence[int]) -> Array:
        """Where it does so, in no order."""
        low, high, _ = self.find(phrase)
        if not len(self._room):
            return self.suffixes[low:high]
        return self.suffixes[low:high][self._room_of(low, high, len(phrase)) >= len(phrase)]

    def followers(self, phrase: Sequence[int]) -> pl.DataFrame:
        """Each next `word` and its `count`. A sentence's end is a word too."""
        low, high, size = self.find(phrase)
        ids = ids_at(self.codes, self.suffixes[low:high] + size)
        if len(self._room):
            room = self._room_of(low, high, len(phrase) + 1)
            ids = np.where(room > len(phrase), ids, DOCUMENT_END)[room >= len(phrase)]
        distinct, counts = np.unique(ids, return_counts=True)
        words = self.words.gather(distinct) if len(ids) else pl.Series(dtype=pl.String)
        return pl.DataFrame({"word": words, "count": counts})

    def _room_of(self, low: int, high: int, needed: int) -> Array:
        """The room of these suffixes, which is exact as far as is `needed`."""
        if needed <= MOST_ROOM:
            return self._room[low:high]
        numbers, before = self.places_of(self.suffixes[low:high])
        return np.asarray(self.sentences["words"].to_numpy()[numbers] - before)

    @cached_property
    def words(self) -> pl.Series:
        """By id."""
        return scan_parquet(self.folder / WORDS).select("word").collect().to_series()

    @cached_property
    def sentences(self) -> pl.DataFrame:
        """Each one's `shard`, `line`, `start` among the bytes, and number of `words`.

        In wrapped prose, `before` counts the visible characters before it.
        """
        rows = scan_parquet(self.folder / SENTENCES).collect().rechunk()
        return rows.with_columns(shard=self.shards[rows["shard"].to_numpy()])

    def release(self) -> None:
        """Free the memory of its words and sentences, which are read again when needed."""
        for name in ("words", "sentences"):
            vars(self).pop(name, None)

    def sentences_at(self, positions: Array) -> Array:
        """The number of the sentence at each."""
        return np.asarray(self.sentences["start"].to_numpy().searchsorted(positions, "right") - 1)

    def places_of(self, positions: Array) -> tuple[Array, Array]:
        """The same, and how many of its words lie before the position."""
        numbers = self.sentences_at(positions)
        starts = self.sentences["start"].to_numpy()[numbers]
        spans = zip(starts, positions, strict=True)
        return numbers, np.array([len(word_starts(self.codes[a:b])) for a, b in spans], np.int64)

    def tokens_of(self, numbers: Array) -> Tokens:
        """The words of these sentences."""
        starts = self.sentences["start"].to_numpy()
        sizes = np.diff(starts, append=len(self.codes))[numbers]
        offsets = np.repeat(starts[numbers] - (np.cumsum(sizes) - sizes), sizes)
        codes = self.codes[offsets + np.arange(len(offsets))]
        ids = ids_at(codes, word_starts(codes))
        lengths = self.sentences["words"].to_numpy()[numbers].astype(np.int64)
        return Tokens(self.words, ids[ids != DOCUMENT_END], lengths)

    def texts_of(self, numbers: Array) -> pl.Series:
        """These sentences as the corpus spells them. The numbers rise."""
        texts, first = [pl.Series("text", dtype=pl.String)], 0
        with (self.folder / TEXTS).open("rb") as opened:
            file = pq.ParquetFile(opened)
            for group in range(file.num_row_groups):
                end = first + file.metadata.row_group(group).num_rows
                own = numbers[slice(*numbers.searchsorted([first, end]))] - first
                if len(own):
                    texts.append(pl.Series("text", file.read_row_group(group)["text"].take(own)))
                first = end
        return pl.concat(texts)
