"""A level: the n-grams of one order in one partition, as a layer of a tree of contexts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.sorting import Integers

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Counts of counts are kept for 0 to 6, and the last place takes all greater counts.
HIGHEST_COUNT = 7


@dataclass(frozen=True)
class Level:
    # For each context:
    parent: Integers  # the context without its earliest word, as a row of the level below
    earliest: Integers
    # For each n-gram, sorted by context and then word:
    context: Integers
    word: Integers
    count: Integers
    adjusted: Integers  # Kneser-Ney's: the distinct words before it, or its count if none can be
    lower: Integers  # the n-gram without its first word, as a row of the level below

    @classmethod
    def of_one_context(cls, word: Integers, count: Integers, adjusted: Integers) -> "Level":
        one, zeros = np.zeros(1, np.int32), np.zeros(len(word), np.int32)
        return cls(one, one, zeros, word, count, adjusted, zeros)

    def sum_by_context(self, values: NDArray[Any]) -> Floats:
        sums = np.bincount(self.context_index, values, len(self.parent))
        return sums.astype(np.float64, copy=False)

    @cached_property
    def context_index(self) -> NDArray[np.intp]:
        """`context` in the type to which NumPy would convert it at each use."""
        return self.context.astype(np.intp)

    @cached_property
    def totals(self) -> Floats:
        """For each context, the sum of the raw counts that follow it."""
        return self.sum_by_context(self.count)

    def counts_of_counts(self) -> NDArray[np.int64]:
        """How many n-grams have each raw count (first row) and each adjusted count (second)."""
        histograms = []
        for counts in (self.count, self.adjusted):
            capped = counts.clip(0, HIGHEST_COUNT).astype(np.uint8)
            histograms.append([np.count_nonzero(capped == r) for r in range(1, HIGHEST_COUNT + 1)])
        return np.pad(np.array(histograms), ((0, 0), (1, 0)))
