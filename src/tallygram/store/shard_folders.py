"""A folder of shards. It holds nothing else, so that any tool reads it as it is.

A hidden list beside the folder names the files that are ours to replace.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from tallygram.errors import InputError
from tallygram.store.files import write_text


def list_beside(folder: Path) -> Path:
    place = folder.absolute()
    return place.with_name(f".{place.name}.tallygram-shards")


def shard_names(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in files}


def check_shard_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a place whose replacement would lose anything but our own shards."""
    place = folder.resolve()
    for path in inputs:
        if path.resolve().is_relative_to(place):
            raise InputError(
                f"{folder} holds the input {path}, which would be lost; choose another"
            )
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; shards go into a folder, so choose another name")
    if folder.is_symlink() or folder.is_mount() or Path.cwd().is_relative_to(place):
        raise InputError(
            f"{folder} is a link, a mount or the working folder, and so cannot be replaced whole; "
            "name a folder inside it"
        )
    # In this order, because a writer lists its files before they appear.
    present = {name for name in shard_names(folder) if Path(name).name != ".DS_Store"}
    if others := present - _listed(folder):
        raise InputError(
            f"{folder} holds {min(others)}, which tallygram did not write there, and is left as "
            "it is; choose a new or empty folder"
        )


def claim_shards(folder: Path, names: Iterable[str], only: bool = False) -> None:
    """Before the files appear; and with `only`, once the earlier ones have gone."""
    listed = _listed(folder)
    if (claimed := {*names} | (set() if only else listed)) != listed:
        write_text(list_beside(folder), json.dumps(sorted(claimed), indent=0))


def _listed(folder: Path) -> set[str]:
    try:
        return set(json.loads(list_beside(folder).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return set()
