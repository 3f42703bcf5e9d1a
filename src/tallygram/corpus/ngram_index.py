"""The n-grams of some texts, to be found in any amount of other text.

A hash only proposes a match. The words themselves are then compared, so a match is exact.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Places = NDArray[np.int64]
Hashes = NDArray[np.uint64]

_SIEVE_BITS = 22
_COMPARED_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class NgramIndex:
    order: int
    seed: int
    ids: Ids  # all the texts' words in a row
    hashes: Hashes  # of each distinct n-gram, in rising order
    starts: Places  # where in `ids` each first occurs

    @classmethod
    def of(cls, ids: Ids, starts: Places, order: int) -> tuple["NgramIndex", Places]:
        """The index of the n-grams that begin at `starts`, and each one's number in it."""
        for seed in count():
            hashes = _hashes(ids, order, seed)[starts]
            distinct, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
            if _equal(ids, starts, ids, starts[firsts][numbers], order).all():
                break
        return cls(order, seed, ids, distinct, starts[firsts]), numbers

    def find(self, ids: Ids) -> tuple[Places, Places]:
        """The places in `ids` at which an n-gram of the index begins, and its number."""
        if len(ids) < self.order:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        hashes, shift = _hashes(ids, self.order, self.seed), np.uint64(64 - _SIEVE_BITS)
        sieve = np.zeros(1 << _SIEVE_BITS, bool)
        sieve[(self.hashes >> shift).view(np.int64)] = True
        places = np.flatnonzero(sieve[(hashes >> shift).view(np.int64)])
        numbers = self.hashes.searchsorted(hashes[places]).clip(max=len(self.hashes) - 1)
        proposed = self.hashes[numbers] == hashes[places]
        places, numbers = places[proposed], numbers[proposed]
        exact = _equal(ids, places, self.ids, self.starts[numbers], self.order)
        return places[exact], numbers[exact]

    def find_at(self, ids: Ids, places: Places) -> tuple[Places, Places]:
        """As `find`, but looking only at these places."""
        found, numbers = self.find(ids[places[:, None] + np.arange(self.order)].ravel())
        rows, offsets = np.divmod(found, self.order)
        return places[rows[offsets == 0]], numbers[offsets == 0]


def ngram_starts(lengths: Places, order: int) -> tuple[Places, Places]:
    """Where each n-gram of texts with these lengths begins, and the number of its text."""
    return first_places(lengths, np.maximum(lengths - order + 1, 0))


def first_places(lengths: Places, counts: Places) -> tuple[Places, Places]:
    """The places of each text's first `counts` words, and the number of their text."""
    texts = np.repeat(np.arange(len(lengths)), counts)
    offsets = (np.cumsum(lengths) - lengths) - (np.cumsum(counts) - counts)
    return np.arange(len(texts)) + offsets[texts], texts


def covered_words(starts: Places, lengths: Places) -> Places:
    """For each match, in rising order: its words that the next one does not cover."""
    return np.minimum(np.diff(starts, append=starts[-1:] + lengths[-1:]), lengths)


def _hashes(ids: Ids, order: int, seed: int) -> Hashes:
    """Each pass joins the hashes of two shorter n-grams, which up to doubles their length."""
    factors = iter(np.random.default_rng(seed).integers(2**63, size=64, dtype=np.uint64) * 2 + 1)
    hashes: Hashes = ids.astype(np.uint64) * next(factors)
    width = 1
    while width < order:
        shift = min(width, order - width)
        joined = hashes[:-shift] * next(factors)
        joined += hashes[shift:]
        hashes, width = joined, width + shift
    return hashes


def _equal(
    ids: Ids, starts: Places, other_ids: Ids, others: Places, order: int
) -> NDArray[np.bool_]:
    equal = np.ones(len(starts), bool)
    for first in range(0, len(starts), rows := _COMPARED_AT_ONCE // order):
        some = slice(first, first + rows)
        ours = sliding_window_view(ids, order)[starts[some]]
        equal[some] = (ours == sliding_window_view(other_ids, order)[others[some]]).all(axis=1)
    return equal
