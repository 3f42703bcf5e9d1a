"""How contexts are divided into partitions.

Contexts are ordered by their words from nearest to farthest, and a partition is a range of them,
named by its `start`. Most starts are one id: the partition then holds every n-gram of order 2 and
up whose last context word lies in its range, and so each one's whole backoff chain.

A word too frequent for one partition is divided by the word before it, and so on. Starts such as
(the, 57) result. Their n-grams of order 1 and 2 have the contexts () and (the), which several
partitions have in common. These *shared* contexts are counted in each and added up. So a
partition owns the orders above `len(start)`, and shares the others.
"""

import bisect
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import is_large_batch
from tallygram.lm.counting.window_kernels import sort_by_segment
from tallygram.lm.counting.windows import context_column
from tallygram.lm.vocabulary import BOS_ID, Ids

Start = tuple[int, ...]

# Ids in a partition's windows. At this size its arrays stay in the processor's cache.
PARTITION_CELLS = 1_250_000
# The most segments that a batch is split into. With more, each would be too small to repay a read.
FAN_OUT = 1024
# Beyond that, ranges are first shuffled in groups of this many, or of a power of it.
GROUP_RANGES = 128


def target_windows(order: int) -> int:
    return max(PARTITION_CELLS // max(order, 5), 1)


def group_size(ranges: int) -> int:
    """How many of so many ranges share a segment."""
    size = 1
    while ranges > size * FAN_OUT:
        size *= GROUP_RANGES
    return size


def is_terminal(start: Start, order: int) -> bool:
    """Whether the shared context is already whole, so that the partition owns no order."""
    return len(start) == order or start[-2:-1] == (BOS_ID,)


def plan_ranges(masses: NDArray[np.int64], order: int) -> tuple[list[int], set[int]]:
    """The first id of each range of about equal mass, and the ids to be divided further."""
    target = target_windows(order)
    before = (np.cumsum(masses) - masses) // target
    firsts = np.flatnonzero(np.diff(before, prepend=-1))
    alone = np.flatnonzero(masses > target)
    firsts = np.union1d(firsts, np.concatenate([alone, alone + 1]))
    return firsts.tolist(), set(np.flatnonzero(masses > 2 * target).tolist())


def range_numbers(firsts: Sequence[int], words: Ids) -> NDArray[np.int32]:
    """For each word, the number of the range it falls in."""
    edges = np.array([*firsts, firsts[-1] + 1])
    table = np.repeat(np.arange(len(firsts), dtype=np.int32), np.diff(edges))
    return table.take(words - firsts[0] if firsts[0] else words, mode="clip")


def split_by_segment(
    windows: Ids, numbers: NDArray[np.int32], segments: int, compiled: bool = False
) -> tuple[list[Ids], NDArray[np.intp]]:
    """The windows of each segment, and where each came from."""
    if compiled and is_large_batch(len(windows)):
        shuffled, origins, ends = sort_by_segment(np.ascontiguousarray(windows), numbers, segments)
    else:
        # NumPy's stable sort is a radix sort for 16 bits and fewer.
        origins = np.argsort(numbers.astype(np.min_scalar_type(segments)), kind="stable")
        shuffled = windows.take(origins, axis=0)
        ends = np.bincount(numbers, minlength=segments).cumsum()
    return np.split(shuffled, ends[:-1]), origins


class Layout:
    """The partitions of one model, numbered in the order of their starts."""

    def __init__(self, starts: Iterable[Sequence[int]]) -> None:
        self.starts: list[Start] = sorted(tuple(start) for start in starts)

    def __len__(self) -> int:
        return len(self.starts)

    def holder(self, partition: int, order: int) -> int:
        """The partition under whose number `partition`'s n-grams of this order are stored."""
        start = self.starts[partition]
        return partition if order > len(start) else self.first_under(start[: order - 1])

    def holds(self, partition: int, order: int) -> bool:
        """Whether files of this order are stored under the partition's number."""
        start = self.starts[partition]
        exists = order <= len(start) or start[-2:-1] != (BOS_ID,)
        return exists and self.holder(partition, order) == partition

    def first_under(self, shared: Start) -> int:
        return bisect.bisect_left(self.starts, shared)

    def find(self, nearest_first: Start) -> int:
        """The partition of one context."""
        return bisect.bisect_right(self.starts, (*nearest_first, *[0] * self._depth)) - 1

    def route(self, windows: Ids, shared: Start = ()) -> NDArray[np.int32]:
        """The partition of each window, all of which continue the context `shared`."""
        firsts = self._branches[shared]
        partitions = np.array([self.first_under((*shared, first)) for first in firsts], np.int32)
        if len(shared) + 1 == windows.shape[1]:
            return np.full(len(windows), partitions[0])
        words = np.ascontiguousarray(context_column(windows, len(shared) + 1))
        routed = partitions[range_numbers(firsts, words)]
        for first in firsts:
            if (*shared, first) in self._branches:
                rows = np.flatnonzero(words == first)
                routed[rows] = self.route(windows.take(rows, axis=0), (*shared, first))
        return routed

    @property
    def shared_contexts(self) -> list[Start]:
        """Each one before those that extend it."""
        return sorted(self._branches)

    @cached_property
    def _branches(self) -> dict[Start, list[int]]:
        branches: dict[Start, set[int]] = {}
        for start in self.starts:
            for length, word in enumerate(start):
                branches.setdefault(start[:length], set()).add(word)
        return {shared: sorted(firsts) for shared, firsts in branches.items()}

    @cached_property
    def _depth(self) -> int:
        return max(map(len, self.starts))
