"""The cache folder: reusable tokens, and scratch space. Deleting it loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallygram.errors import InputError
from tallygram.store.locks import create_locked, remove_unless_in_use


def cache_folder() -> Path:
    if chosen := os.environ.get("TALLYGRAM_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tallygram"


def cache_area(name: str) -> Path:
    # The prefix keeps clean-ups away from a user's own files in a shared TALLYGRAM_CACHE.
    area = cache_folder() / f"tallygram-{name}"
    try:
        area.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {cache_folder()} as the cache: {error.strerror}; "
            "set TALLYGRAM_CACHE to a folder that you can write"
        ) from None
    return area


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder that lasts for the block. Those of killed runs are swept here."""
    area = cache_area("scratch")
    for other in area.iterdir():
        remove_unless_in_use(other)
    folder = area / secrets.token_hex(8)
    lock = create_locked(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
