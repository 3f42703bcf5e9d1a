"""Sending n-grams, each with a number, to the partitions of a stored model that need them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.partitions import target_windows
from tallygram.lm.counting.windows import Ids
from tallygram.lm.stored_model import StoredModel
from tallygram.tasks.lm.train.shuffle import Dealing, Partition, Sizes

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Exchange:
    model: StoredModel
    folder: Path

    @property
    def dealing(self) -> Dealing:
        """Its ranges are the partitions' numbers, which rows carry in place of a context word."""
        return Dealing(self.folder, (), list(range(len(self.model.layout))), set())

    def send(
        self, number: int, ids: Ids, values: Values, windows: Ids, compiled: bool = False
    ) -> Sizes:
        """Each row goes to the partition of its window. `number` is the sender's, from 0."""
        rows = np.column_stack([ids, self.model.layout.route(windows), values.view(np.int32)])
        return self.dealing.save(number, rows, compiled)

    def send_as_contexts(
        self, number: int, ids: Ids, values: Values, compiled: bool = False
    ) -> Sizes:
        return self.send(number, ids, values, np.pad(ids, ((0, 0), (0, 1))), compiled)


def received(inbox: Partition, order: int) -> Iterator[tuple[Ids, Values]]:
    """What was sent to the partition `inbox.start[0]`, in batches of a partition's size."""
    size = target_windows(order)
    for whole in inbox.batches(size):
        for rows in np.array_split(whole, len(whole) // (2 * size) + 1) if len(whole) else ():
            yield rows[:, :-2], rows[:, -1].copy().view(np.float32)
