"""A runner that remembers finished tasks on disk, so that running again is the recovery."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tallygram.command.runner import Item, Result, Runner
from tallygram.store.arrays import load_array, save_arrays


class Resuming(Runner):
    """The flow must make the same calls in the same order whenever it has the same folder."""

    def __init__(self, inner: Runner, folder: Path) -> None:
        self.workers, self.strict = inner.workers, inner.strict
        self._inner, self._folder = inner, folder
        self._stages = 0

    def map(
        self, stage: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        self._stages += 1
        markers = [self._folder / f"{self._stages}-{number}.bin" for number in range(len(items))]
        left = [work for work in zip(markers, items, strict=True) if not work[0].exists()]
        if left:
            self._inner.map(stage, partial(_remembered, task), left)
        return [pickle.loads(load_array(marker, 0).tobytes()) for marker in markers]


def _remembered(task: Callable[[Any], Any], work: tuple[Path, Any]) -> None:
    marker, item = work
    save_arrays(marker, [np.frombuffer(pickle.dumps(task(item)), np.uint8)])
