"""Counting one partition."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import HIGHEST_COUNT, Level
from tallygram.lm.counting.ngram_counts import count_levels
from tallygram.lm.counting.partitions import Layout, is_terminal, target_windows
from tallygram.lm.counting.windows import weights_of
from tallygram.store.arrays import load_arrays, save_arrays
from tallygram.tasks.lm.train.shuffle import Partition

# By order (from 0), then raw or adjusted, then count.
CountsOfCounts = NDArray[np.int64]


@dataclass(frozen=True)
class Counts:
    """Where a corpus's counts lie until they are smoothed."""

    folder: Path
    order: int
    vocabulary_size: int
    layout: Layout

    def save(self, kind: str, partition: int, levels: list[Level]) -> None:
        arrays = [getattr(level, field.name) for level in levels for field in fields(Level)]
        save_arrays(self.folder / kind / f"{partition}.bin", arrays)

    def load(self, kind: str, partition: int) -> list[Level]:
        arrays, width = load_arrays(self.folder / kind / f"{partition}.bin"), len(fields(Level))
        return [Level(*arrays[start : start + width]) for start in range(0, len(arrays), width)]


def count_partition(counts: Counts, compiled: bool, partition: Partition) -> CountsOfCounts:
    """Save the partition's own levels, and its share of the highest order that it shares."""
    if is_terminal(partition.start, counts.order):
        share, own = _count_words(counts, partition), []
    else:
        windows = next(partition.batches())
        share, *own = count_levels(windows, counts.order, len(partition.start), compiled)
    number = counts.layout.find(partition.start)
    counts.save("share", number, [share])
    counts.save("own", number, own)
    histograms = np.zeros((counts.order, 2, HIGHEST_COUNT + 1), np.int64)
    for index, level in enumerate(own, len(partition.start)):
        histograms[index] = level.counts_of_counts()
    return histograms


def _count_words(counts: Counts, partition: Partition) -> Level:
    count = np.zeros(counts.vocabulary_size, np.int64)
    for windows in partition.batches(4 * target_windows(counts.order)):
        weights = weights_of(windows, counts.order)
        count += np.bincount(windows[:, -1], weights, counts.vocabulary_size).astype(np.int64)
    word = np.flatnonzero(count).astype(np.int32)
    return Level.of_one_context(word, count[word], count[word])
