"""The cache folder: tokens, unfinished work and scratch space. Deleting it loses nothing."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.urls import as_named
from tallygram.store.cache_limit import CacheUsage, bytes_under, entries_in, size_limit
from tallygram.store.faults import as_full_disk
from tallygram.store.files import key_of
from tallygram.store.folders import DRAFT_FOLDER
from tallygram.store.locks import create_locked, remove_unless_in_use
from tallygram.store.outputs import close_to_others

AREAS = {
    "tokens": "tokens, scores, signatures and lookup tables",
    "work": "unfinished training",
    "kernels": "compiled loops",
    "running": "running commands",
}


def cache_folder() -> Path:
    if chosen := os.environ.get("TALLYGRAM_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tallygram"


def _area(name: str) -> Path:
    # The prefix keeps clean-ups away from a user's own files in a shared TALLYGRAM_CACHE.
    return cache_folder() / f"tallygram-{name}"


def cache_area(name: str) -> Path:
    """One part of the cache, which only its owner can enter."""
    area = _area(name)
    with suppress(OSError):
        if area.stat().st_mode & (stat.S_IFDIR | 0o077) == stat.S_IFDIR:
            return area
    _make_private(area)
    return area


def cache_usage() -> CacheUsage:
    return CacheUsage(_area("tokens"), _area("work"), _area("running"))


def note_growth(added: Path) -> None:
    """Count a new file or folder towards the cache's limit, if it lies in the cache."""
    if added.is_relative_to(cache_folder()):
        with suppress(FileNotFoundError):
            cache_usage().note_growth(
                added.stat().st_size if added.is_file() else bytes_under(added)
            )


def _make_private(needed: Path) -> None:
    """Create an area, and close the whole cache to other users, since it holds users' text."""
    cache, areas = cache_folder(), [_area(name) for name in AREAS]
    try:
        cache.mkdir(0o700, parents=True, exist_ok=True)
        needed.mkdir(0o700, exist_ok=True)
        for area in areas:
            with suppress(FileNotFoundError):
                close_to_others(area)
    except OSError as error:
        raise InputError(
            f"cannot use {cache} as the cache: {error.strerror}; "
            "set TALLYGRAM_CACHE to a folder of your own that you can write"
        ) from None
    # A folder that serves others too, such as /tmp, keeps its mode: the areas guard what is ours.
    with suppress(OSError):
        if not cache.stat().st_mode & stat.S_ISVTX and set(cache.iterdir()) <= set(areas):
            close_to_others(cache)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder that lasts for the block, as does every entry that is used in the block.

    Afterwards the cache is brought within its limit.
    """
    area, usage = _area("running"), cache_usage()
    _make_private(area)
    limit = size_limit(cache_folder())
    for other in entries_in(area):
        if remove_unless_in_use(other):
            usage.forget_survey()  # a killed run left it, and perhaps unfinished work too
    folder = area / secrets.token_hex(8)
    # A write to any other place names its file, so a full disk that has no name is the cache's.
    with explaining_full_disk(), ExitStack() as stack:
        stack.callback(usage.keep_within, limit)
        stack.callback(create_locked(folder).remove_folder)
        stack.callback(create_locked(cache_area("tokens"), shared=True).release)
        yield folder


@contextmanager
def work_folder(output: Path, key: str) -> Iterator[Path]:
    """A folder that outlives a failure, so that the same work for the same output resumes."""
    place = cache_area("work") / key_of(as_named(output.resolve()))
    lock = create_locked(place)
    try:
        for other in place.iterdir():
            if other.name != key:
                shutil.rmtree(other, ignore_errors=True)
        (place / key).mkdir(exist_ok=True)
        os.utime(place)
        yield place / key
        lock.remove_folder()
    except InputError:
        lock.remove_folder()  # the input must change, and so will the key
        raise
    finally:
        lock.release()
        note_growth(place)


@contextmanager
def explaining_full_disk(need: str | None = None) -> Iterator[None]:
    """`need` is how much of the cache a resumable run takes."""
    try:
        yield
    except Exception as error:
        fault = as_full_disk(error)
        if fault is None:
            raise
        raise TallygramError(full_disk_message(fault, need)) from None


def full_disk_message(error: OSError, need: str | None = None) -> str:
    cache = cache_folder()
    path = Path(error.filename or cache).absolute()
    if path == cache or any(path.is_relative_to(_area(name)) for name in AREAS):
        folder, cure = cache, "set TALLYGRAM_CACHE to a larger disk"
    else:
        outputs = (place.parent for place in path.parents if place.name == DRAFT_FOLDER)
        folder, cure = next(outputs, path.parent), "write the output to a larger disk"
    needs = f"; this run needs {need}" if need and folder == cache else ""
    resumes = "; finished work is kept, and a rerun resumes" if need else ""
    return f"no space left in {folder} ({error.strerror}){needs}. Free some, or {cure}{resumes}"


def area_size(name: str) -> tuple[int, int]:
    """Its entries, and their bytes."""
    entries = entries_in(cache_area(name))
    return len(entries), sum(map(bytes_under, entries))


def clear_cache() -> bool:
    """Whether all of it could go. What running commands use stays, and so do the kernels."""
    entries = [cache_area("tokens"), *entries_in(_area("work")), *entries_in(_area("running"))]
    return all([remove_unless_in_use(entry) for entry in entries])  # noqa: C419 (tries every one)
