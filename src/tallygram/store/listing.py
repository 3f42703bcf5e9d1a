"""Tables checked against the sizes and checksums that a manifest lists for them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command.errors import InputError
from tallygram.command.resources import available_cores
from tallygram.command.runner import in_threads
from tallygram.store.files import checksum, file_checksum, replacing

# For each file, by its path in the tables' folder: `bytes`, `checksum` and perhaps `rows`.
FileEntries = dict[str, dict[str, Any]]

# Reading this much takes a fraction of a second. Beyond it, a query checks sizes alone.
_QUICK_BYTES = 1 << 30


def list_files(folder: Path) -> FileEntries:
    return {name: file_entry(folder / name) for name in _names(folder)}


def file_entry(path: Path) -> dict[str, Any]:
    return {"bytes": path.stat().st_size, "checksum": file_checksum(path)}


@dataclass(frozen=True)
class Listing:
    folder: Path
    entries: FileEntries

    def under(self, name: str) -> "Listing":
        inside = {
            key.removeprefix(f"{name}/"): entry
            for key, entry in self.entries.items()
            if key.startswith(f"{name}/")
        }
        return Listing(self.folder / name, inside)

    def link_into(self, folder: Path) -> None:
        for name in self.entries:
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            try:
                target.hardlink_to(self.folder / name)  # tables never change, so they can be shared
            except OSError:
                with replacing(target) as draft:
                    shutil.copyfile(self.folder / name, draft)

    def read(self, name: str) -> bytes:
        try:
            data = (self.folder / name).read_bytes()
        except FileNotFoundError:
            raise self._damaged(name, "is missing") from None
        if checksum(data) != self.entries[name]["checksum"]:
            raise self._damaged(name, "is damaged: its checksum is not the manifest's")
        return data

    def verify(self, checksums: bool | None = None) -> None:
        """Check names and sizes, and by default checksums too where that is quick."""
        present = set(_names(self.folder))
        if present != self.entries.keys():
            name = min(present ^ self.entries.keys())
            raise self._damaged(name, "is not in the manifest" if name in present else "is missing")
        if checksums is None:
            checksums = sum(entry["bytes"] for entry in self.entries.values()) < _QUICK_BYTES
        for name, entry in self.entries.items():
            path = self.folder / name
            if path.stat().st_size != entry["bytes"]:
                raise self._damaged(name, "is damaged: its size is not the manifest's")
        if checksums:
            files = [self.folder / name for name in self.entries]
            found = in_threads(file_checksum, files, available_cores())
            for (name, entry), own in zip(self.entries.items(), [*found], strict=True):
                if own != entry["checksum"]:
                    raise self._damaged(name, "is damaged: its checksum is not the manifest's")

    def _damaged(self, name: str, problem: str) -> InputError:
        return InputError(
            f"{self.folder / name} {problem}; restore the folder from a copy, or make it again"
        )


def _names(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.parquet"))
