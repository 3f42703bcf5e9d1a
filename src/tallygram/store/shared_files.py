"""Files that several machines put and get by name: in a folder, or in an object store."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tallygram.store.cache import note_growth
from tallygram.store.files import replacing
from tallygram.store.outputs import link_or_copy


class SharedFiles(Protocol):
    """A name is a folder's and a file's, as in `run/part`."""

    def put(self, file: Path, name: str) -> None:
        """Store a file, so that a reader gets all of it or none."""

    def get(self, name: str, target: Path) -> bool:
        """Copy a file to `target`, and say whether there is one."""

    def remove(self, folder: str, older_than: float) -> None:
        """Remove a folder, and any other that has not changed for so many seconds."""


@dataclass(frozen=True)
class SharedFolder:
    root: Path

    def put(self, file: Path, name: str) -> None:
        self.root.mkdir(0o700, parents=True, exist_ok=True)  # since users' text may pass through
        (self.root / name).parent.mkdir(exist_ok=True)
        with replacing(self.root / name) as draft:
            link_or_copy(file, draft)
        note_growth(self.root / name)

    def get(self, name: str, target: Path) -> bool:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        try:
            link_or_copy(self.root / name, target)
            os.utime((self.root / name).parent)  # by which the cache knows what is in use
        except FileNotFoundError:
            return False
        return True

    def remove(self, folder: str, older_than: float) -> None:
        for other in self.root.glob("*"):
            with suppress(FileNotFoundError):
                if other.name == folder or time.time() - other.stat().st_mtime > older_than:
                    shutil.rmtree(other, ignore_errors=True)
