"""Writing one file so that it is whole or absent, and telling later whether it still is."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from tallygram.command.errors import InputError
from tallygram.store.faults import naming_faults
from tallygram.store.outputs import drafting_file, remove_dead_drafts


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `target` if the block succeeds.

    For folders of our own, which are removed whole. It takes no lock, so a draft that a kill
    leaves is never cleared away: a user's file goes through `drafting_file`.
    """
    draft = target.with_name(f".draft-{secrets.token_hex(8)}{target.suffix}")
    try:
        with naming_faults(target, draft):
            yield draft
            draft.replace(target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming_faults(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def start_flushing(file: BinaryIO) -> None:
    """Have the disk work meanwhile, so that a later `flush_to_disk` need not wait for it."""
    if hasattr(os, "posix_fadvise"):
        file.flush()
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def write_text(target: Path, text: str) -> None:
    with drafting_file(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_page(page: str, chosen: Path | None, default: Path) -> Path:
    """At the default place, only a page whose title begins as this one's does is replaced."""
    title = page[page.index("<title>") :].partition(": ")[0]
    if not chosen and default.exists() and f"{title}: ".encode() not in default.read_bytes():
        raise InputError(f"tallygram did not write {default}; choose another file with -o")
    prepare_output_file(chosen or default)
    write_text(chosen or default, page)
    return chosen or default


def prepare_output_file(target: Path, inputs: Iterable[Path] = ()) -> None:
    if target.exists() and any(map(target.samefile, inputs)):
        raise InputError(f"{target} is also an input, and would be lost; choose another output")
    if target.is_dir():
        raise InputError(f"{target} is a folder; give the name of a file to write")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        remove_dead_drafts(target.parent)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}; choose another place") from None


def checksum(data: bytes | memoryview) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def key_of(value: Any) -> str:
    """A short name that changes whenever the JSON value does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
