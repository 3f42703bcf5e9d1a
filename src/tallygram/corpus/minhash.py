"""Near duplicates: MinHash proposes pairs (Broder 1997), and exact Jaccard similarity decides.

A *shingle* is the 64-bit hash of an n-gram. A document under n words has one, of them all.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.compiling import compiled
from tallygram.text.tokenizers import UnicodeTokenizer

# What an editor may change in prose without changing what it says, and what is left of each.
_PROSE_MARKS = (
    (r"""['"\p{Pi}\p{Pf}„‚「」『』…—–¿¡[\p{Terminal_Punctuation}--\p{ASCII}]]""", " "),
    (r"([\p{L}\p{M}])-+(\p{L})", "${1} ${2}"),
    (r"([\p{L}\p{M}])[.,;:!?]+\s*$", "${1}"),
    (r"[.,]+\s*$", ""),
)


@dataclass(frozen=True)
class SymbolTokenizer(UnicodeTokenizer):
    """Words and symbols, so that C++ is not C#, but without the punctuation of prose."""

    name: str = "words and symbols"

    def normalized(self, chunks: pl.Series) -> pl.Series:
        chunks = super().normalized(chunks)
        for pattern, rest in _PROSE_MARKS:
            chunks = chunks.str.replace_all(pattern, rest)
        return chunks


Hashes = NDArray[np.uint64]
Places = NDArray[np.int64]
Numbers = NDArray[np.int32]

NO_KEY = 0  # of a document without words
# Templated pages fill a bucket with documents that are not alike, and all pairs would be compared.
MOST_IN_A_BUCKET = 100

_MINHASHES = 128
_LEAST_RECALL = 0.99
# Slots for the pairs last compared, since a pair may meet in every band.
_REMEMBERED = 4096
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# RandomState's stream is frozen, so signatures are the same under every NumPy.
_FACTORS, _OFFSETS = np.random.RandomState(0).randint(0, 2**32, (2, _MINHASHES), np.uint32) | 1


def banding(threshold: float) -> tuple[int, int]:
    """The bands and their width: the widest that still propose 99% of pairs at the threshold."""
    shapes = ((_MINHASHES // width, width) for width in range(_MINHASHES, 0, -1))
    return next((b, w) for b, w in shapes if 1 - (1 - threshold**w) ** b >= _LEAST_RECALL)


def band_keys(words: Hashes, lengths: Places, order: int, threshold: float) -> Hashes:
    """Give a key for each band and document. Two with a key in common are a candidate pair."""
    bands, width = banding(threshold)
    return _band_keys(*_shingles(words, lengths, order), bands, width, _FACTORS, _OFFSETS)


def shingle_sets(words: Hashes, lengths: Places, order: int) -> tuple[Hashes, Places]:
    """Each document's distinct shingles in rising order, and how many it has."""
    return _distinct(*_shingles(words, lengths, order))


@compiled
def _shingles(words: Hashes, lengths: Places, order: int) -> tuple[Hashes, Places]:
    sizes = np.maximum(lengths - order + 1, np.minimum(lengths, 1))
    shingles, read, written = np.empty(sizes.sum(), np.uint64), 0, 0
    for document in range(len(lengths)):
        for start in range(read, read + sizes[document]):
            hashed = np.uint64(0)
            for place in range(start, start + min(order, lengths[document])):
                hashed = (hashed ^ words[place]) * _MIXER
                hashed ^= hashed >> np.uint64(29)
            shingles[written] = hashed
            written += 1
        read += lengths[document]
    return shingles, sizes


@compiled
def _band_keys(
    shingles: Hashes,
    sizes: Places,
    bands: int,
    width: int,
    factors: NDArray[np.uint32],
    offsets: NDArray[np.uint32],
) -> Hashes:
    keys = np.full((bands, len(sizes)), NO_KEY, np.uint64)
    least, read = np.empty(_MINHASHES, np.uint32), 0
    for document in range(len(sizes)):
        least[:] = 0xFFFFFFFF
        for shingle in shingles[read : read + sizes[document]]:
            short = np.uint32(shingle >> np.uint64(32))
            for each in range(_MINHASHES):
                least[each] = min(least[each], np.uint32(factors[each] * short + offsets[each]))
        read += sizes[document]
        for band in range(bands if sizes[document] else 0):
            key = _MIXER
            for each in range(band * width, (band + 1) * width):
                key = (key ^ np.uint64(least[each])) * _MIXER
                key ^= key >> np.uint64(29)
            keys[band, document] = key
    return keys


@compiled
def _distinct(shingles: Hashes, sizes: Places) -> tuple[Hashes, Places]:
    distinct, read, written = np.zeros(len(sizes), np.int64), 0, 0
    for document in range(len(sizes)):
        for shingle in np.sort(shingles[read : read + sizes[document]]):
            if not distinct[document] or shingle != shingles[written - 1]:
                shingles[written] = shingle
                written += 1
                distinct[document] += 1
        read += sizes[document]
    return shingles[:written], distinct


@compiled
def _similarity(first: Hashes, second: Hashes, threshold: float) -> float:
    """Give the Jaccard similarity, or 0 as soon as it cannot reach the threshold."""
    needed = threshold / (1 + threshold) * (len(first) + len(second)) - 1e-6
    shared = at_first = at_second = 0
    while at_first < len(first) and at_second < len(second):
        if shared + min(len(first) - at_first, len(second) - at_second) < needed:
            return 0.0
        ours, theirs = first[at_first], second[at_second]
        shared += ours == theirs
        at_first += ours <= theirs
        at_second += theirs <= ours
    return shared / (len(first) + len(second) - shared)


@compiled
def find_originals(
    first: int,
    end: int,
    shingles: Hashes,
    bounds: Places,
    heads: Numbers,
    links: Numbers,
    originals: Numbers,
    similarities: NDArray[np.float64],
    threshold: float,
) -> int:
    """Find, for candidates `first` to `end`, the earliest kept one that is like each, or -1.

    By band and candidate, `heads` has the first member of its bucket or -1, and `links` the next
    kept member or 0. Returns how many kept candidates found no room in most of their buckets.
    """
    bands, crowded = len(heads), 0
    tails, compared_with = np.empty(bands, np.int32), np.full(_REMEMBERED, -1, np.int64)
    for candidate in range(first, end):
        own, best, full = shingles[bounds[candidate] : bounds[candidate + 1]], candidate, 0
        for band in range(bands):
            member, size, tails[band] = heads[band, candidate], 0, -1
            while 0 <= member < best:
                pair = candidate * len(originals) + member
                if originals[member] < 0 and compared_with[member % _REMEMBERED] != pair:
                    compared_with[member % _REMEMBERED] = pair
                    theirs = shingles[bounds[member] : bounds[member + 1]]
                    similarity = _similarity(own, theirs, threshold)
                    if similarity >= threshold:
                        best, similarities[candidate] = member, similarity
                size += 1
                tails[band] = member if size < MOST_IN_A_BUCKET else -1
                member = links[band, member] or -1
            full += size == MOST_IN_A_BUCKET
        originals[candidate] = best if best < candidate else -1
        crowded += best == candidate and 2 * full > bands
        for band in range(bands if best == candidate else 0):
            if tails[band] >= 0:
                links[band, tails[band]] = candidate
    return crowded
