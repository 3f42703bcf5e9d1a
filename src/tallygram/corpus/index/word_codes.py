"""Words' ids as bytes: seven bits in each, and the top bit set in a word's last byte.

This is the end-tagged dense code of Brisaboa et al. (2003). No word's code begins another's, so two
runs of words are equal just if their bytes are. The commonest words take one byte, which makes a
text less than half as long to store and to sort as 32-bit ids would.
"""

import numpy as np
from numpy.typing import NDArray

from tallygram.store.arrays import Array

Codes = NDArray[np.uint8]

# The id that follows each document, and that no phrase has.
DOCUMENT_END = 0
_LAST, _BITS, _MOST_BYTES = 0x80, 7, 4


def code_of(word: int) -> bytes:
    code = [word & 0x7F | _LAST]
    while word := word >> _BITS:
        code.insert(0, word & 0x7F)
    return bytes(code)


def encode(ids: Array) -> tuple[Codes, NDArray[np.int32]]:
    """The bytes of these words, and where each one's begin, followed by where the last ends."""
    sizes = np.ones(len(ids), np.int32)
    for size in range(1, _MOST_BYTES):
        sizes += ids >= 1 << _BITS * size
    starts = np.zeros(len(ids) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    codes = np.empty(starts[-1], np.uint8)
    places, rest = starts[1:] - 1, ids
    codes[places] = rest & 0x7F | _LAST
    while len(longer := np.flatnonzero(rest >= _LAST)):
        places, rest = places[longer] - 1, rest[longer] >> _BITS
        codes[places] = rest & 0x7F
    return codes, starts


def ids_at(codes: Codes, starts: Array) -> NDArray[np.uint32]:
    """Decode the one word that begins at each of these places."""
    found = codes[starts]
    ids = (found & 0x7F).astype(np.uint32)
    unfinished, size = np.flatnonzero(found < _LAST), 1
    while len(unfinished):
        found = codes[starts[unfinished] + size]
        ids[unfinished] = ids[unfinished] << _BITS | found & 0x7F
        unfinished, size = unfinished[found < _LAST], size + 1
    return ids


def word_starts(codes: Codes) -> Array:
    """Where each word begins, in bytes that are whole words."""
    return np.concatenate([[0], np.flatnonzero(codes >= _LAST) + 1])[:-1]


def in_code_order(words: int) -> Array:
    """The ids below this number, as their codes sort."""
    codes, starts = encode(np.arange(words, dtype=np.uint32))
    padded = np.concatenate([codes, np.zeros(_MOST_BYTES, np.uint8)])
    # Codes differ before the shorter one ends, so the bytes after it decide nothing.
    return np.lexsort([padded[starts[:-1] + place] for place in reversed(range(_MOST_BYTES))])
