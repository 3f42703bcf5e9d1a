"""The tables of a model, counts or vectors: published, held by readers, removed once replaced."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.command.urls import as_named
from tallygram.store.files import key_of
from tallygram.store.folders import Draft, Manifest, read_manifest
from tallygram.store.listing import FileEntries, Listing
from tallygram.store.locks import LOCK_FILE, FolderLock, remove_unless_in_use

_INTERNAL = ("format", "tables", "partitions", "files", "backs_off", "checksum", "key")


def listed_tables(files: FileEntries) -> Manifest:
    """What a manifest says of these files. Their folder is named for their content."""
    return {"tables": f"tables-{key_of(files)}", "files": dict(sorted(files.items()))}


def publish_tables(
    draft: Draft, manifest: Manifest, views: str, pages: Mapping[str, str] | None = None
) -> None:
    (draft.tables / LOCK_FILE).touch()  # here, so that readers need not write
    draft.publish(manifest, views, manifest["tables"], pages)
    remove_replaced_tables(draft.folder, manifest)


def remove_replaced_tables(folder: Path, manifest: Manifest) -> None:
    for path in folder.iterdir():
        if re.fullmatch("tables-[0-9a-f]{24}", path.name) and path.name != manifest["tables"]:
            remove_unless_in_use(path, published=True)


def hold_tables(folder: Path, kind: str) -> tuple[Manifest, Listing, FolderLock]:
    """The current tables, and a lock that keeps a later writer from removing them."""
    manifest = read_manifest(folder, kind)
    while True:
        tables = folder.absolute() / manifest["tables"]
        try:
            lock = FolderLock(tables, shared=True, published=True)
        except FileNotFoundError:
            lock = None
        # Read again, since a writer may have begun to remove these before they were locked.
        earlier, manifest = manifest, read_manifest(folder, kind)
        if lock and manifest["tables"] == earlier["tables"]:
            return manifest, Listing(tables, manifest["files"]), lock
        if manifest == earlier:
            raise InputError(
                f"{tables} is missing; restore the {kind} from a copy, or make it again"
            )


def stored_facts(manifest: Manifest) -> Manifest:
    """What a manifest says that is of use to a reader, and the tables' size."""
    facts = {key: value for key, value in manifest.items() if key not in _INTERNAL}
    return facts | {"bytes": sum(entry["bytes"] for entry in manifest["files"].values())}


class StoredFolder:
    """A folder whose present tables stay for as long as this does."""

    def __init__(self, folder: str | os.PathLike[str], kind: str) -> None:
        self._folder, self.called = Path(folder).absolute(), as_named(folder)
        self.manifest, self.listing, self._lock = hold_tables(Path(folder), kind)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({as_named(self)!r})"

    def __fspath__(self) -> str:
        return str(self._folder)
