"""A folder of finished work in the cache, with a checksummed note of what it holds."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.version import VERSION
from tallygram.store.cache import cache_area, note_growth
from tallygram.store.cache_limit import FINISHED_NOTE
from tallygram.store.files import key_of, replacing
from tallygram.store.folders import FORMAT_VERSION
from tallygram.store.locks import LOCK_FILE, FolderLock, create_locked


def entry_name(*deciding: Any) -> str:
    """For the work that these JSON values decide. Polars' version decides the Unicode tables."""
    return key_of([FORMAT_VERSION, VERSION, pl.__version__, *deciding])


def cache_entry(*deciding: Any) -> Path:
    return cache_area("tokens") / entry_name(*deciding)


def write_note(path: Path, subject: str, note: dict[str, Any]) -> None:
    """The checksum covers `subject` too, so the note vouches for nothing else."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(note | {"checksum": key_of([subject, note])}))


def read_note(path: Path, subject: str) -> dict[str, Any] | None:
    """The note, or None if it is missing, damaged, or about another subject."""
    try:
        note: dict[str, Any] = json.loads(path.read_bytes())
        return note if note.pop("checksum") == key_of([subject, note]) else None
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None


def finished_note(entry: Path) -> dict[str, Any] | None:
    """Read the note of a finished entry, and mark the entry as in use."""
    try:
        lock = FolderLock(entry, shared=True, published=True)  # so that it is not dropped meanwhile
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        note = read_note(entry / FINISHED_NOTE, entry.name)
        if note is not None:
            os.utime(entry)
        return note
    finally:
        lock.release()


def install(draft: Path, entry: Path, note: dict[str, Any]) -> None:
    """Make the draft the entry. The first writer wins, as another may number words differently."""
    (draft / LOCK_FILE).touch()
    write_note(draft / FINISHED_NOTE, entry.name, note)
    try:
        draft.rename(entry)
    except OSError:
        if finished_note(entry) is None:
            shutil.rmtree(entry, ignore_errors=True)
            draft.rename(entry)
    note_growth(entry)


def write_finished_note(entry: Path, note: dict[str, Any]) -> None:
    """For an entry that is nothing but its note."""
    lock = create_locked(entry, shared=True)
    try:
        write_note(entry / FINISHED_NOTE, entry.name, note)
    finally:
        lock.release()
    note_growth(entry)


def forget_entry(entry: Path) -> None:
    (entry / FINISHED_NOTE).unlink(missing_ok=True)
