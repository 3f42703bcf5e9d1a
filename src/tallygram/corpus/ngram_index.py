"""The n-grams of test items, to be found in any amount of other text.

A *pattern* is an n-gram of a text with `order` words or more, or the whole of a shorter text.
A hash only proposes a match. The words themselves are then compared, so a match is exact.
"""

from dataclasses import dataclass
from functools import cached_property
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
        """Index the n-grams that begin at `starts`. Also returns each one's number."""
        for seed in count():
            hashes = _hashes(ids, order, seed)[starts]
            distinct, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
            if _equal(ids, starts, ids, starts[firsts][numbers], order).all():
                break
        return cls(order, seed, ids, distinct, starts[firsts]), numbers

    def find(self, ids: Ids) -> tuple[Places, Places]:
        """Find the places in `ids` at which an n-gram of the index begins, and its number."""
        if len(ids) < self.order:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        hashes = _hashes(ids, self.order, self.seed)
        places = np.flatnonzero(self._sieve[_leading_bits(hashes)])
        numbers = self.hashes.searchsorted(hashes[places]).clip(max=len(self.hashes) - 1)
        proposed = self.hashes[numbers] == hashes[places]
        places, numbers = places[proposed], numbers[proposed]
        exact = _equal(ids, places, self.ids, self.starts[numbers], self.order)
        return places[exact], numbers[exact]

    @cached_property
    def _sieve(self) -> NDArray[np.bool_]:
        """Which leading bits any hash has. Most other hashes fail this, and need no search."""
        sieve = np.zeros(1 << _SIEVE_BITS, bool)
        sieve[_leading_bits(self.hashes)] = True
        return sieve

    def find_at(self, ids: Ids, places: Places) -> tuple[Places, Places]:
        """As `find`, but looking only at these places."""
        found, numbers = self.find(ids[places[:, None] + np.arange(self.order)].ravel())
        rows, offsets = np.divmod(found, self.order)
        return places[rows[offsets == 0]], numbers[offsets == 0]


def first_places(lengths: Places, counts: Places) -> tuple[Places, Places]:
    """List the places of each text's first `counts` words, and the number of their text."""
    texts = np.repeat(np.arange(len(lengths)), counts)
    offsets = (np.cumsum(lengths) - lengths) - (np.cumsum(counts) - counts)
    return np.arange(len(texts)) + offsets[texts], texts


def covered_words(starts: Places, lengths: Places) -> Places:
    """Count, for each match in rising order, its words that the next one does not cover."""
    return np.minimum(np.diff(starts, append=starts[-1:] + lengths[-1:]), lengths)


def _hashes(ids: Ids, order: int, seed: int) -> Hashes:
    """Hash every n-gram. Each pass joins two shorter ones, and so up to doubles their length."""
    factors = iter(np.random.default_rng(seed).integers(2**63, size=64, dtype=np.uint64) * 2 + 1)
    hashes: Hashes = ids.astype(np.uint64) * next(factors)
    width = 1
    while width < order:
        shift = min(width, order - width)
        joined = hashes[:-shift] * next(factors)
        joined += hashes[shift:]
        hashes, width = joined, width + shift
    return hashes


def _leading_bits(hashes: Hashes) -> Places:
    return (hashes >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)


def _equal(
    ids: Ids, starts: Places, other_ids: Ids, others: Places, order: int
) -> NDArray[np.bool_]:
    equal = np.ones(len(starts), bool)
    rows = _COMPARED_AT_ONCE // order
    for first in range(0, len(starts), rows):
        some = slice(first, first + rows)
        ours = sliding_window_view(ids, order)[starts[some]]
        equal[some] = (ours == sliding_window_view(other_ids, order)[others[some]]).all(axis=1)
    return equal


@dataclass(frozen=True)
class Patterns:
    """Every pattern of every text, in order."""

    starts: Places  # among all the texts' words
    lengths: Places
    texts: Places  # the number of each one's text

    @classmethod
    def of(cls, text_lengths: Places, order: int) -> "Patterns":
        counts = np.maximum(text_lengths - order + 1, np.minimum(text_lengths, 1))
        starts, texts = first_places(text_lengths, counts)
        return cls(starts, np.minimum(text_lengths, order)[texts], texts)


@dataclass(frozen=True)
class Matches:
    starts: Places  # in the text that was searched
    lengths: Places
    patterns: Places  # each is named by where it first occurs among the items' words

    @property
    def lasts(self) -> Places:
        return self.starts + self.lengths - 1


@dataclass(frozen=True)
class ItemIndex:
    order: int
    min_words: int  # a shorter pattern occurs by chance, so it must be a whole document
    by_length: dict[int, NgramIndex]
    # The first words of the patterns between those two lengths. One pass for these finds the few
    # places where any of them can begin, which spares a pass for each length.
    openings: NgramIndex | None

    @classmethod
    def of(
        cls, ids: Ids, patterns: Patterns, order: int, min_words: int
    ) -> tuple["ItemIndex", Places]:
        """Index the patterns of these words. Also returns each pattern's name."""
        by_length, names = {}, np.empty_like(patterns.starts)
        for length in np.unique(patterns.lengths).tolist():
            own = patterns.lengths == length
            by_length[length], numbers = NgramIndex.of(ids, patterns.starts[own], length)
            names[own] = by_length[length].starts[numbers]
        short = patterns.starts[(patterns.lengths >= min_words) & (patterns.lengths < order)]
        openings = NgramIndex.of(ids, short, min_words)[0] if len(short) else None
        return cls(order, min_words, by_length, openings), names

    def find(self, ids: Ids, document_lengths: Places | None = None) -> Matches:
        """Find the patterns in `ids`, which begin with whole documents of these lengths."""
        found = [np.empty((3, 0), np.int64)]
        opened = self.openings.find(ids)[0] if self.openings else np.empty(0, np.int64)
        for length, index in self.by_length.items():
            if length == self.order:
                starts, numbers = index.find(ids)
            elif length >= self.min_words:
                starts, numbers = index.find_at(ids, opened[opened + length <= len(ids)])
            elif document_lengths is not None:
                ends = np.cumsum(document_lengths)[document_lengths == length]
                starts, numbers = index.find_at(ids, ends - length)
            else:
                continue
            found.append(np.stack([starts, np.full(len(starts), length), index.starts[numbers]]))
        return Matches(*np.concatenate(found, axis=1))
