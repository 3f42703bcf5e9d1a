"""What to look for of each test item, and the search for all of that at once.

A *pattern* is an n-gram of a text with `order` words or more, or the whole of a shorter text.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tallygram.corpus.ngram_index import Ids, NgramIndex, Places, first_places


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
        for index, (starts, numbers) in self._searches(ids, document_lengths):
            lengths = np.full(len(starts), index.order)
            found.append(np.stack([starts, lengths, index.starts[numbers]]))
        return Matches(*np.concatenate(found, axis=1))

    def _searches(
        self, ids: Ids, document_lengths: Places | None
    ) -> Iterator[tuple[NgramIndex, tuple[Places, Places]]]:
        opened = self.openings.find(ids)[0] if self.openings else np.empty(0, np.int64)
        for length, index in self.by_length.items():
            if length == self.order:
                yield index, index.find(ids)
            elif length >= self.min_words:
                yield index, index.find_at(ids, opened[opened + length <= len(ids)])
            elif document_lengths is not None:
                ends = np.cumsum(document_lengths)[document_lengths == length]
                yield index, index.find_at(ids, ends - length)
