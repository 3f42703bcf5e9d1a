"""The cache folder: tokens, unfinished work and scratch space. Deleting it loses nothing."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tallygram.errors import InputError, TallygramError
from tallygram.store.files import key_of
from tallygram.store.locks import create_locked, remove_unless_in_use

AREAS = {"tokens": "tokenized shards", "work": "unfinished training", "scratch": "running commands"}

_KEPT_SECONDS = 14 * 24 * 3600
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
    """An empty folder that lasts for the block, during which no tokens are cleared."""
    area = cache_area("scratch")
    for other in area.iterdir():
        remove_unless_in_use(other)  # what a killed run left
    folder = area / secrets.token_hex(8)
    locks = create_locked(folder), create_locked(cache_area("tokens"), shared=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for lock in locks:
            lock.release()


@contextmanager
def work_folder(output: Path, key: str) -> Iterator[Path]:
    """A folder that outlives a failure, so that the same work for the same output resumes."""
    place = cache_area("work") / key_of(os.fsdecode(output.resolve()))
    lock = create_locked(place)
    try:
        for other in place.iterdir():
            if other.name != key:
                shutil.rmtree(other, ignore_errors=True)
        (place / key).mkdir(exist_ok=True)
        os.utime(place)
        yield place / key
        shutil.rmtree(place, ignore_errors=True)
    except InputError:
        shutil.rmtree(place, ignore_errors=True)  # the input must change, and so will the key
        raise
    finally:
        lock.release()


@contextmanager
def explaining_full_disk(need: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _OUT_OF_SPACE:
            raise
        place = Path(error.filename or cache_folder())
        folder = cache_folder() if place.is_relative_to(cache_folder()) else place.parent
        raise TallygramError(
            f"no space left in {folder} ({error.strerror}); this run needs {need}. Free some, or "
            "set TALLYGRAM_CACHE to a larger disk; finished work is kept, and a rerun resumes"
        ) from None


def forget_unused() -> None:
    for name in ("tokens", "work"):
        for entry in cache_area(name).iterdir():
            with suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    remove_unless_in_use(entry)


def area_size(name: str) -> tuple[int, int]:
    """Its entries, and their bytes."""
    size = 0
    for folder, _, files in os.walk(cache_area(name)):
        for file in files:
            with suppress(FileNotFoundError):
                size += Path(folder, file).stat().st_size
    return len(list(cache_area(name).iterdir())), size


def clear_cache() -> bool:
    """Whether all of it could go. What running commands use stays."""
    entries = [
        cache_area("tokens"),
        *cache_area("work").iterdir(),
        *cache_area("scratch").iterdir(),
    ]
    return all([remove_unless_in_use(entry) for entry in entries])  # noqa: C419 (tries every one)
