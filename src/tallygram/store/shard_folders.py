"""A folder of shards. It holds nothing else, so that any tool reads it as it is.

A hidden list beside the folder gives the size and checksum of each file that we wrote. The list may
outlive the folder, so a name alone never makes a file ours to replace.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallygram.command.errors import InputError
from tallygram.store.files import file_checksum, write_text

FINDER_FILE = ".DS_Store"


class Content(NamedTuple):
    size: int
    checksum: str

    @classmethod
    def of(cls, file: Path) -> "Content":
        return cls(file.stat().st_size, file_checksum(file))


# While a folder is replaced, a name has both its old content and its new.
Claims = dict[str, set[Content]]


def list_beside(folder: Path) -> Path:
    place = folder.absolute()
    return place.with_name(f".{place.name}.tallygram-shards")


def shard_names(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in files if path.name != FINDER_FILE}


def check_shard_folder(folder: Path, inputs: Iterable[Path] = (), checksums: bool = False) -> None:
    """Refuse a place whose replacement would lose anything but our own shards.

    Without `checksums` it compares only sizes, which is quick enough to do before any work.
    """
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
    while True:
        listed = _read_list(folder)
        with suppress(FileNotFoundError):
            others = _not_ours(folder, listed, checksums)
            if not others:
                return
            if _read_list(folder) == listed:  # or else another run published meanwhile
                raise not_our_shard(folder, min(others))


def not_our_shard(folder: Path | str, name: str) -> InputError:
    return InputError(
        f"{folder} holds {name}, which tallygram did not write there or which has changed since, "
        "and is left as it is; move that file away, or choose a new or empty folder"
    )


def claim_shards(folder: Path, contents: Mapping[str, Content], only: bool = False) -> None:
    """List these shards as ours: before they appear, and with `only` once the old have gone."""
    listed = _read_list(folder)
    claims: Claims = {name: {content} for name, content in contents.items()}
    if not only:
        earlier = listed
        if isinstance(earlier, list):
            earlier = {name: {Content.of(folder / name)} for name in shard_names(folder)}
        for name, known in earlier.items():
            claims.setdefault(name, set()).update(known)
    if claims != listed:
        ordered = {name: sorted(claims[name]) for name in sorted(claims)}
        write_text(list_beside(folder), json.dumps(ordered))


def _not_ours(folder: Path, listed: Claims | list[str], checksums: bool) -> set[str]:
    present = shard_names(folder)
    if isinstance(listed, list):
        return set() if present == set(listed) else present.difference(listed) or present

    def is_ours(name: str) -> bool:
        file = folder / name
        if name not in listed or file.is_symlink():
            return False
        if file.stat().st_size not in {content.size for content in listed[name]}:
            return False
        return not checksums or Content.of(file) in listed[name]

    return {name for name in present if not is_ours(name)}


def _read_list(folder: Path) -> Claims | list[str]:
    """Read the list. Earlier releases stored names alone, which vouch only for the exact set."""
    try:
        listed = json.loads(list_beside(folder).read_bytes())
        if isinstance(listed, list):
            return [str(name) for name in listed]
        return {name: {Content(*each) for each in known} for name, known in listed.items()}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}
