"""The shuffle: sending every window, through disk, to the partition of its context.

A batch is dealt into one file, with a segment for each partition. Where there are too many
partitions for that, a segment serves a group of them, and is dealt on.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tallygram.lm.counting.partitions import (
    Start,
    deal,
    group_size,
    is_terminal,
    plan_ranges,
    range_numbers,
    target_windows,
)
from tallygram.lm.counting.windows import Ids, context_column
from tallygram.store.arrays import gathered, load_array, save_arrays
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.read.token_blocks import WordBlock, windows_of_blocks

# Files are removed by the folder. Reading a missing file removes its folder as damaged, so a
# late second run of a task must find nothing there that is still needed.
FOLDER_FILES = 64

Sizes = list[int]  # the windows in each segment of one file


@dataclass(frozen=True)
class Partition:
    """Where one partition's windows lie: the same segment in each of a folder's numbered files."""

    start: Start
    folder: Path
    files: int
    segment: int
    crowded: bool = False  # holds one word only, and too many windows to count at once

    def batches(self, at_least: float = np.inf) -> Iterator[Ids]:
        segments = (
            load_array(_file(self.folder, number), self.segment) for number in range(self.files)
        )
        return map(np.concatenate, gathered(segments, at_least))


@dataclass(frozen=True)
class Dealing:
    """Ranges of the word that comes before a shared context, and the folder to deal them into."""

    folder: Path
    shared: Start
    firsts: list[int]
    crowded: set[int]

    def save(self, number: int, windows: Ids, compiled: bool = False) -> Sizes:
        firsts = self.firsts[:: group_size(len(self.firsts))]
        # A unigram has no context, and its model has one range.
        words = context_column(windows, min(len(self.shared) + 1, windows.shape[1] - 1))
        segments, _ = deal(windows, range_numbers(firsts, words), len(firsts), compiled)
        save_arrays(_file(self.folder, number), segments)
        return [len(segment) for segment in segments]

    def groups(self) -> list["Dealing"]:
        """How each segment is dealt on; none if each is a partition's already."""
        size = group_size(len(self.firsts))
        ranges = (self.firsts[at : at + size] for at in range(0, len(self.firsts), size))
        return [
            Dealing(self.folder / f"group-{number}", self.shared, own, self.crowded & {*own})
            for number, own in enumerate(ranges if size > 1 else ())
        ]

    def partitions(self, files: int) -> list[Partition]:
        return [
            Partition((*self.shared, first), self.folder, files, segment, first in self.crowded)
            for segment, first in enumerate(self.firsts)
        ]

    def remove(self, files: range) -> None:
        for number in files[::FOLDER_FILES]:
            shutil.rmtree(_file(self.folder, number).parent, ignore_errors=True)


@dataclass(frozen=True)
class GroupBatch:
    """One group's segment in some of a folder's files, which become the group's file `number`."""

    folder: Path
    files: list[int]
    segment: int
    group: Dealing
    number: int


def shuffle_blocks(
    vocabulary: Path,
    order: int,
    dealing: Dealing,
    compiled: bool,
    batch: tuple[int, Sequence[WordBlock]],
) -> Sizes:
    number, blocks = batch
    windows = windows_of_blocks(blocks, scan_parquet(vocabulary), order, compiled)
    return dealing.save(number, windows, compiled)


def deal_on(compiled: bool, batch: GroupBatch) -> Sizes:
    segments = [load_array(_file(batch.folder, number), batch.segment) for number in batch.files]
    return batch.group.save(batch.number, np.concatenate(segments), compiled)


def divide_partition(
    order: int, vocabulary_size: int, compiled: bool, partition: Partition
) -> Partition | tuple[Dealing, list[Sizes]]:
    """Deal a crowded partition by the next word of its contexts, if they have one."""
    shared = partition.start
    if is_terminal((*shared, 0), order):
        return replace(partition, start=(*shared, 0), crowded=False)
    distance, batch_size = len(shared) + 1, 4 * target_windows(order)
    masses = np.zeros(vocabulary_size, np.int64)
    for windows in partition.batches(batch_size):
        masses += np.bincount(context_column(windows, distance).clip(0), minlength=vocabulary_size)
    folder = partition.folder / f"divided-{partition.segment}"
    dealing = Dealing(folder, shared, *plan_ranges(masses, order))
    batches = enumerate(partition.batches(batch_size))
    return dealing, [dealing.save(number, windows, compiled) for number, windows in batches]


def _file(folder: Path, number: int) -> Path:
    return folder / f"{number // FOLDER_FILES}/{number}.bin"
