"""Doing no training twice: keeping a model that is up to date, and resuming unfinished work."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tallygram.command.errors import DamagedCache, InputError
from tallygram.command.numbers import figure
from tallygram.command.resuming import Resuming
from tallygram.command.runner import Runner
from tallygram.command.version import VERSION
from tallygram.inputs.sources import find_sources
from tallygram.lm.counting import partitions
from tallygram.lm.settings.making import TrainSettings
from tallygram.store.cache import explaining_full_disk, work_folder
from tallygram.store.files import key_of
from tallygram.store.folders import FORMAT_VERSION, Manifest, kind_of, read_manifest
from tallygram.store.table_sets import hold_tables, remove_replaced_tables
from tallygram.tasks.lm.train.publish_model import mend_pages
from tallygram.tasks.lm.train.training_data import TrainingData
from tallygram.text.tokenizers import CUTTING_VERSION, Tokenizer

# Scratch and tables, for each word of a window, on text with few repeats.
_DISK_BYTES_A_CELL = 16


def training_key(
    settings: TrainSettings, inputs: list[dict[str, Any]], subwords: Tokenizer | None, scratch: Path
) -> str:
    """A hash of everything that shapes the model. Files count by their fingerprints."""
    left_out = ("inputs", "held_out", "vocab", "tokenizer_file", "output", "memory", "workers")
    chosen = {n: getattr(settings, n) for n in settings.declarations() if n not in left_out}
    chosen |= subwords.spec if subwords else {}
    side_files = [
        read_manifest(item.path, "model")["tables"]
        if kind_of(item.path)
        else [source.fingerprint() for source in find_sources([item], scratch)]
        for item in [*(settings.vocab or ()), *settings.held_out]
    ]
    versions = [FORMAT_VERSION, VERSION, CUTTING_VERSION, partitions.PARTITION_CELLS]
    return key_of([versions, chosen, inputs, [*side_files, len(settings.vocab or ())]])


def unchanged_model(folder: Path, key: str) -> Manifest | None:
    with suppress(InputError):
        manifest, listing, _ = hold_tables(folder, "model")
        if manifest.get("key") == key:
            listing.verify(checksums=True)
            mend_pages(folder, manifest)
            remove_replaced_tables(folder, manifest)
            return manifest
    return None


@contextmanager
def resumable(
    settings: TrainSettings, data: TrainingData, key: str, runner: Runner
) -> Iterator[tuple[Path, Runner]]:
    """A work folder that outlives a crash, and a runner that skips the tasks finished in it."""
    need = sum(block.windows for block in data.blocks) * settings.order * _DISK_BYTES_A_CELL
    # These decide which tasks there are, but not the model.
    key = key_of([key, partitions.FAN_OUT, partitions.GROUP_RANGES])
    with (
        explaining_full_disk(f"up to {figure(need / 1e6, decimals=0)} MB"),
        work_folder(settings.output, key) as work,
    ):
        try:
            yield work, Resuming(runner, work / "done")
        except DamagedCache:
            shutil.rmtree(work)
            raise
