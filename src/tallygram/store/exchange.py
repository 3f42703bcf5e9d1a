"""Passing files between the driver, which is the process that runs a command, and its workers.

A file is known by its path on the driver. Where the workers see the driver's disk, nothing moves.
"""

import hashlib
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tallygram.command.errors import TallygramError
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import cache_entry, finished_note, install
from tallygram.store.files import key_of
from tallygram.store.shared_files import SharedFiles

_ABANDONED_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Exchange:
    files: SharedFiles | None = None  # None where the disk is shared
    run: str = ""

    def send(self, file: Path) -> None:
        if self.files:
            self.files.put(file, self._name(file))

    def received(self, file: Path, scratch: Path) -> Path:
        """On a worker: the file that the driver sent."""
        if not self.files:
            return file
        copy = scratch / self._name(file)
        if not copy.exists():
            self._get(file, copy)
        return copy

    @contextmanager
    def returning(self, file: Path, scratch: Path) -> Iterator[Path]:
        """On a worker: where to write what the driver will `collect` as `file`."""
        own = scratch / self._name(file) if self.files else file
        own.parent.mkdir(parents=True, exist_ok=True)
        yield own
        if self.files:
            self.files.put(own, self._name(file))
            own.unlink()

    def collect(self, file: Path) -> None:
        if self.files:
            self._get(file, file)

    def parcel(self, path: Path) -> "Parcel":
        """Send a file or folder that every task needs, such as a model."""
        if not self.files:
            return Parcel(self, path)
        with scratch_folder() as scratch:
            with tarfile.open(scratch / "parcel", "w", dereference=True) as archive:
                archive.add(path, path.resolve().name, filter=_without_time)
            digest = _digest(scratch / "parcel")
            self.files.put(scratch / "parcel", self._name(Path(digest)))
        return Parcel(self, path.resolve(), digest)

    def close(self) -> None:
        if self.files:
            self.files.remove(self.run, _ABANDONED_SECONDS)

    def _get(self, file: Path, target: Path) -> None:
        assert self.files
        if not self.files.get(self._name(file), target):
            raise TallygramError(
                "a file was removed from the job's scratch while in use; run again"
            )

    def _name(self, file: Path) -> str:
        return f"{self.run}/{key_of(str(file))}"


@dataclass(frozen=True)
class Parcel:
    exchange: Exchange
    path: Path
    digest: str | None = None  # of its archive, if it was sent

    def unpacked(self) -> Path:
        """Its place on this machine. A worker fetches it once, into its own cache."""
        if self.digest is None:
            return self.path
        entry = cache_entry("parcel", self.digest)
        if finished_note(entry) is None:
            with scratch_folder() as scratch:
                archive = self.exchange.received(Path(self.digest), scratch)
                # Others may write to the scratch, and only the driver is trusted.
                if _digest(archive) != self.digest:
                    raise TallygramError("a file in the job's scratch was damaged; run again")
                with tarfile.open(archive) as files:
                    files.extractall(scratch / "entry" / "files", filter="data")
                install(scratch / "entry", entry, {})
        return entry / "files" / self.path.name


def _without_time(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime = 0
    return member


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
