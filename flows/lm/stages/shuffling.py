"""The end of a shuffle: splitting groups, and dividing partitions until none is too large."""

import math
from functools import partial

from tallygram.command.runner import Runner, in_batches
from tallygram.lm.counting.partitions import target_windows
from tallygram.tasks.lm.train.shuffle import (
    FOLDER_FILES,
    GroupBatch,
    Partition,
    Routing,
    Sizes,
    divide_partition,
    shuffle_group,
)


def finish_shuffle(
    routing: Routing,
    sizes: list[Sizes],
    order: int,
    words: int,
    runner: Runner,
    compiled: bool = False,
) -> list[Partition]:
    """The partitions that result. `sizes` are those of the files that have been written."""
    partitions = _partitions(routing, sizes, order, runner, compiled)
    while crowded := [partition for partition in partitions if partition.crowded]:
        divided: list[Partition] = []
        task = partial(divide_partition, order, words, compiled)
        for each in runner.map("divide", task, crowded):
            if isinstance(each, Partition):
                divided.append(each)
            else:
                divided += _partitions(*each, order, runner, compiled)
        partitions = [*divided, *(p for p in partitions if not p.crowded)]
    return partitions


def _partitions(
    routing: Routing, sizes: list[Sizes], order: int, runner: Runner, compiled: bool
) -> list[Partition]:
    groups = routing.groups()
    if not groups:
        return routing.partitions(len(sizes))
    shuffled: list[list[Sizes]] = [[] for _ in groups]
    # A round has enough files to give each group about a whole batch.
    round_size = FOLDER_FILES * math.ceil(len(groups) / FOLDER_FILES)
    for first in range(0, len(sizes), round_size):
        files, batches = range(len(sizes))[first : first + round_size], []
        for segment, group in enumerate(groups):
            windows = {number: sizes[number][segment] for number in files}
            gathered = in_batches(files, windows.__getitem__, 8 * target_windows(order))
            for number, own in enumerate(gathered, len(shuffled[segment])):
                batches.append(GroupBatch(routing.folder, own, segment, group, number))
        results = runner.map("shuffle groups", partial(shuffle_group, compiled), batches)
        for batch, result in zip(batches, results, strict=True):
            shuffled[batch.segment].append(result)
        # Not in the tasks: only now is each on record as finished, so that no rerun reads these.
        routing.remove(files)
    partitions = []
    for group, group_sizes in zip(groups, shuffled, strict=True):
        partitions += _partitions(group, group_sizes, order, runner, compiled)
    return partitions
