"""The shuffle: sending every window, through disk, to the partition of its context.

A batch is written to one file, with a segment for each partition. Where there are too many
partitions for that, a segment serves a group of them, and is split further.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.partitions import (
    Start,
    group_size,
    is_terminal,
    plan_ranges,
    range_numbers,
    split_by_segment,
    target_windows,
)
from tallygram.lm.counting.windows import context_column
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import Ids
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
        files = (_file(self.folder, number) for number in range(self.files))
        segments = (load_array(file, self.segment) for file in files)
        return map(np.concatenate, gathered(segments, at_least))


@dataclass(frozen=True)
class Routing:
    """Ranges of the word that comes before a shared context, and the folder to write them into."""

    folder: Path
    shared: Start
    firsts: list[int]
    crowded: set[int]

    def save(self, number: int, windows: Ids, compiled: bool = False) -> Sizes:
        firsts = self.firsts[:: group_size(len(self.firsts))]
        # A unigram has no context, and its model has one range.
        words = context_column(windows, min(len(self.shared) + 1, windows.shape[1] - 1))
        segments, _ = split_by_segment(windows, range_numbers(firsts, words), len(firsts), compiled)
        save_arrays(_file(self.folder, number), segments)
        return [len(segment) for segment in segments]

    def groups(self) -> list["Routing"]:
        """How each segment is split further; none if each is a partition's already."""
        size = group_size(len(self.firsts))
        if size == 1:
            return []
        ranges = (self.firsts[at : at + size] for at in range(0, len(self.firsts), size))
        return [
            Routing(self.folder / f"group-{number}", self.shared, own, self.crowded & {*own})
            for number, own in enumerate(ranges)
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
    group: Routing
    number: int


def shuffle_blocks(
    vocabulary: Path,
    order: int,
    routing: Routing,
    compiled: bool,
    batch: tuple[int, Sequence[WordBlock]],
) -> Sizes:
    number, blocks = batch
    windows = windows_of_blocks(blocks, scan_parquet(vocabulary), order, compiled)
    return routing.save(number, windows, compiled)


def shuffle_group(compiled: bool, batch: GroupBatch) -> Sizes:
    segments = [load_array(_file(batch.folder, number), batch.segment) for number in batch.files]
    return batch.group.save(batch.number, np.concatenate(segments), compiled)


def divide_partition(
    order: int, vocabulary_size: int, compiled: bool, partition: Partition
) -> Partition | tuple[Routing, list[Sizes]]:
    """Split a crowded partition by the next word of its contexts, if they have one."""
    shared = partition.start
    if is_terminal((*shared, 0), order):
        return replace(partition, start=(*shared, 0), crowded=False)
    distance, batch_size = len(shared) + 1, 4 * target_windows(order)
    masses = np.zeros(vocabulary_size, np.int64)
    for windows in partition.batches(batch_size):
        masses += np.bincount(context_column(windows, distance).clip(0), minlength=vocabulary_size)
    folder = partition.folder / f"divided-{partition.segment}"
    routing = Routing(folder, shared, *plan_ranges(masses, order))
    batches = enumerate(partition.batches(batch_size))
    return routing, [routing.save(number, windows, compiled) for number, windows in batches]


def _file(folder: Path, number: int) -> Path:
    return folder / f"{number // FOLDER_FILES}/{number}.bin"


Values = NDArray[np.float32]


@dataclass(frozen=True)
class Exchange:
    model: StoredModel
    folder: Path

    @property
    def routing(self) -> Routing:
        """Its ranges are the partitions' numbers, which rows carry in place of a context word."""
        return Routing(self.folder, (), list(range(len(self.model.layout))), set())

    def send(
        self, number: int, ids: Ids, values: Values, windows: Ids, compiled: bool = False
    ) -> Sizes:
        """Each row goes to the partition of its window. `number` is the sender's, from 0."""
        rows = np.column_stack([ids, self.model.layout.route(windows), values.view(np.int32)])
        return self.routing.save(number, rows, compiled)

    def send_as_contexts(
        self, number: int, ids: Ids, values: Values, compiled: bool = False
    ) -> Sizes:
        return self.send(number, ids, values, np.pad(ids, ((0, 0), (0, 1))), compiled)


def received(inbox: Partition, order: int) -> Iterator[tuple[Ids, Values]]:
    """What was sent to the partition `inbox.start[0]`, in batches of a partition's size."""
    size = target_windows(order)
    for whole in inbox.batches(size):
        if len(whole):
            for rows in np.array_split(whole, len(whole) // (2 * size) + 1):
                yield rows[:, :-2], rows[:, -1].copy().view(np.float32)
