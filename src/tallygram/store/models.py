"""The life of a model's tables: published, held by readers, and removed once replaced."""

import re
from pathlib import Path

from tallygram.errors import InputError
from tallygram.store.files import key_of
from tallygram.store.folders import Draft, Manifest, read_manifest
from tallygram.store.listing import FileEntries, Listing
from tallygram.store.locks import FolderLock, remove_unless_in_use


def tables_name(files: FileEntries) -> str:
    return f"tables-{key_of(files)}"


def publish_model(draft: Draft, manifest: Manifest, views: str) -> None:
    draft.place_tables(manifest["tables"])
    draft.publish(manifest, views)
    remove_replaced_tables(draft.folder, manifest)


def remove_replaced_tables(folder: Path, manifest: Manifest) -> None:
    for path in folder.iterdir():
        if re.fullmatch("tables-[0-9a-f]{24}", path.name) and path.name != manifest["tables"]:
            remove_unless_in_use(path)


def hold_model(folder: Path) -> tuple[Manifest, Listing, FolderLock]:
    """The current tables, and a lock that keeps a later training from removing them."""
    manifest = read_manifest(folder, "model")
    while True:
        tables = folder.absolute() / manifest["tables"]
        try:
            return manifest, Listing(tables, manifest["files"]), FolderLock(tables, shared=True)
        except FileNotFoundError:
            earlier, manifest = manifest, read_manifest(folder, "model")
            if manifest == earlier:
                raise InputError(
                    f"{tables} is missing; restore the model from a copy, or train it again"
                ) from None
