"""Checking that a count list is all the counts of some corpus, in one pass and little memory.

In a whole list, whatever ends a window that is not a sentence's last begins another window, and
each lower order is the sum of the windows that end in it. Both are equalities between weighted
sets of n-grams, so it is enough to compare sums of weighted hashes.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


@dataclass
class CountAudit:
    order: int
    bos: int  # the hashes of these two words
    eos: int
    _sums: Counter[tuple[str, int]] = field(default_factory=Counter)

    def add_windows(self, windows: Hashes, weights: NDArray[np.int64]) -> None:
        """`windows` holds words' hashes, padded with that of <s>."""
        self._sums["sentences", 0] += int(weights[windows[:, -1] == self.eos].sum())
        self._sums["begun", 0] += int(weights[windows[:, 0] == self.bos].sum())
        self._sums["batches", 0] += bool(len(windows))
        for length in range(1, self.order):
            whole = windows[:, -length + 1] != self.bos if length > 1 else slice(None)
            self._sums["derived", length] += _weighted(windows[whole, -length:], weights[whole])
        if self.order > 1:
            going_on, begun = windows[:, -1] != self.eos, windows[:, -2] != self.bos
            self._sums["ends", 0] += _weighted(windows[going_on, 1:], weights[going_on])
            self._sums["starts", 0] += _weighted(windows[begun, :-1], weights[begun])

    def add_lower(self, ngrams: Hashes, weights: NDArray[np.int64]) -> None:
        length = ngrams.shape[1]
        self._sums["listed", length] += _weighted(ngrams, weights)
        self._sums["inner", length] += int(weights[ngrams[:, 0] != self.bos].sum())

    def is_empty(self) -> bool:
        return not self._sums["batches", 0]

    def has_marks(self) -> bool:
        """Whether the counts say how sentences begin and end."""
        return bool(self._sums["sentences", 0] and (self.order == 1 or self._sums["begun", 0]))

    def fault(self) -> str | None:
        sums = self._sums
        if not sums["sentences", 0]:
            return f"no n-gram of order {self.order} ends in </s>"
        if (sums["ends", 0] - sums["starts", 0]) % 2**64:
            return f"its n-grams of order {self.order} do not chain into whole sentences"
        return self.lower_order_fault()

    def lower_order_fault(self) -> str | None:
        sums = self._sums
        for length in range(1, self.order):
            # A list may have no lower n-grams but those that begin a sentence.
            if sums["inner", length] and (sums["listed", length] - sums["derived", length]) % 2**64:
                return (
                    f"its counts of order {length} are not the sums of those of order {self.order}"
                )
        return None


def _weighted(ngrams: Hashes, weights: NDArray[np.int64]) -> int:
    mixed = np.zeros(len(ngrams), np.uint64)
    for column in ngrams.T:
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + column
    return int((mixed * weights.astype(np.uint64)).sum())
