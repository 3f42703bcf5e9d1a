"""Locks on folders. The system releases them when a process dies, so none is ever stale."""

import fcntl
import os
import shutil
import weakref
from contextlib import suppress
from pathlib import Path


class FolderLock:
    """Held from creation until `release` or garbage collection.

    Raises FileNotFoundError if the folder is gone, and BlockingIOError if `wait` is false and
    someone else holds it.
    """

    def __init__(self, folder: Path, shared: bool = False, wait: bool = True) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        self.release = weakref.finalize(self, os.close, descriptor)
        mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        try:
            fcntl.flock(descriptor, mode)
            # Whoever held it before may have deleted the folder, or made a new one.
            if not os.path.samestat(os.fstat(descriptor), folder.stat()):
                raise FileNotFoundError(folder)
        except BaseException:
            self.release()
            raise


def create_locked(folder: Path, shared: bool = False) -> FolderLock:
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            return FolderLock(folder, shared)


def remove_unless_in_use(folder: Path) -> bool:
    try:
        lock = FolderLock(folder, wait=False)
    except (BlockingIOError, FileNotFoundError):
        return False
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    return True
