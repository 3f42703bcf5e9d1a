"""Writing one file so that it is whole or absent, and telling later whether it still is."""

import errno
import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from tallygram.errors import InputError

_DRAFT_PREFIX = ".tallygram-draft-"


@contextmanager
def replacing(target: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `target` if the block succeeds."""
    draft = target.with_name(f"{_DRAFT_PREFIX}{os.getpid()}-{secrets.token_hex(4)}{target.suffix}")
    try:
        yield draft
        if durable:
            flush_to_disk(draft)
        draft.replace(target)
    except Exception as error:
        # Polars and Arrow report the system's errors in words alone.
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(target)) from None
        if isinstance(error, OSError) and error.filename in (None, str(draft)):
            error.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove_dead_drafts(folder: Path) -> None:
    """Those of processes that were killed."""
    for path in folder.glob(f"{_DRAFT_PREFIX}*"):
        if owner := re.match(r"[0-9]{1,9}(?=-)", path.name.removeprefix(_DRAFT_PREFIX)):
            with suppress(PermissionError):
                try:
                    os.kill(int(owner[0]), 0)
                except ProcessLookupError:
                    path.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def start_flushing(file: BinaryIO) -> None:
    """Have the disk work meanwhile, so that a later `flush_to_disk` need not wait for it."""
    if hasattr(os, "posix_fadvise"):
        file.flush()
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def write_text(target: Path, text: str, durable: bool = False) -> None:
    with replacing(target, durable) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(target: Path, value: Any, durable: bool = False) -> None:
    write_text(target, json.dumps(value, indent=1, ensure_ascii=False) + "\n", durable)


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
