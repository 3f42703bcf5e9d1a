"""Near duplicates: MinHash proposes pairs (Broder 1997), which `jaccard_search` verifies.

A *shingle* is the 64-bit hash of an n-gram. A document under n words has one, of them all.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.compiling import compiled_if_slow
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

    def cut(self, chunks: pl.Series) -> pl.Series:
        # Most chunks are one plain word, which no rule changes, and trying the rules is slow.
        is_plain = chunks.str.contains("^[a-z0-9]+$")
        plain = chunks.filter(is_plain).str.split(" ")
        places = pl.concat([is_plain.arg_true(), (~is_plain).arg_true()])
        return pl.concat([plain, super().cut(chunks.filter(~is_plain))]).gather(places.arg_sort())

    def normalized(self, chunks: pl.Series) -> pl.Series:
        chunks = super().normalized(chunks)
        for pattern, rest in _PROSE_MARKS:
            chunks = chunks.str.replace_all(pattern, rest)
        return chunks


Hashes = NDArray[np.uint64]
Places = NDArray[np.int64]

NO_KEY = 0  # of a document without words

_MINHASHES = 128
_LEAST_RECALL = 0.99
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
    shingles, sizes = _shingles(words, lengths, order)
    for own in np.split(shingles, sizes.cumsum()[:-1]):
        own.sort()  # NumPy's sort is several times as fast as Numba's
    return _distinct(shingles, sizes)


@compiled_if_slow(lambda words, lengths, order: 5e-7 * len(words) * order)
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


@compiled_if_slow(lambda shingles, sizes, *_: 1e-4 * (len(shingles) + 2 * len(sizes)))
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
    short = (shingles >> np.uint64(32)).astype(np.uint32)
    for document in range(len(sizes)):
        least[:] = 0xFFFFFFFF
        last = read + sizes[document] - 1
        # Four at a time, so that `least` is stored less often. Taking the last again does no harm.
        for at in range(read, last + 1, 4):
            a, b = short[at], short[min(at + 1, last)]
            c, d = short[min(at + 2, last)], short[min(at + 3, last)]
            for each in range(_MINHASHES):
                factor, offset = factors[each], offsets[each]
                of_ab = min(np.uint32(factor * a + offset), np.uint32(factor * b + offset))
                of_cd = min(np.uint32(factor * c + offset), np.uint32(factor * d + offset))
                least[each] = min(least[each], min(of_ab, of_cd))
        read += sizes[document]
        for band in range(bands if sizes[document] else 0):
            key = _MIXER
            for each in range(band * width, (band + 1) * width):
                key = (key ^ np.uint64(least[each])) * _MIXER
                key ^= key >> np.uint64(29)
            keys[band, document] = key
    return keys


@compiled_if_slow(lambda shingles, sizes: 5e-7 * len(shingles))
def _distinct(shingles: Hashes, sizes: Places) -> tuple[Hashes, Places]:
    distinct, read, written = np.zeros(len(sizes), np.int64), 0, 0
    for document in range(len(sizes)):
        for shingle in shingles[read : read + sizes[document]]:
            if not distinct[document] or shingle != shingles[written - 1]:
                shingles[written] = shingle
                written += 1
                distinct[document] += 1
        read += sizes[document]
    return shingles[:written], distinct
