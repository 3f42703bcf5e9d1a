"""A folder of finished work in the cache, with a checksummed note of what it holds."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.store.cache import cache_area
from tallygram.store.files import key_of
from tallygram.store.folders import FORMAT_VERSION
from tallygram.version import VERSION

_NOTE = "done.json"


def entry_name(*deciding: Any) -> str:
    """For the work that these JSON values decide. Polars' version decides the Unicode tables."""
    return key_of([FORMAT_VERSION, VERSION, pl.__version__, *deciding])


def cache_entry(*deciding: Any) -> Path:
    return cache_area("tokens") / entry_name(*deciding)


def finished_note(entry: Path) -> dict[str, Any] | None:
    """None if it is missing or damaged. Finding it keeps the entry from expiring."""
    try:
        note: dict[str, Any] = json.loads((entry / _NOTE).read_bytes())
        if note.pop("checksum") != key_of([entry.name, note]):
            return None
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None
    os.utime(entry)
    return note


def install(draft: Path, entry: Path, note: dict[str, Any]) -> None:
    """The first writer wins, since another may number the same words differently."""
    (draft / _NOTE).write_text(json.dumps(note | {"checksum": key_of([entry.name, note])}))
    draft.chmod(entry.parent.stat().st_mode)
    try:
        draft.rename(entry)
    except OSError:
        if finished_note(entry) is None:
            shutil.rmtree(entry, ignore_errors=True)
            draft.rename(entry)


def forget_entry(entry: Path) -> None:
    (entry / _NOTE).unlink(missing_ok=True)
