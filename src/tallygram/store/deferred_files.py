"""Files of a local copy that stay in their object store until they are read.

A folder with such files holds a note that lists them. The note is on disk, so any process that
sees the folder can fetch them.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from tallygram.command.imports import load
from tallygram.command.urls import url_of

_NOTE = ".deferred.json"


def defer_files(folder: Path, objects: Mapping[str, Mapping[str, Any]]) -> None:
    """Create the folder, and note the object for each file, by the file's path inside it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTE).write_text(json.dumps(objects))


def has_deferred_files(folder: Path) -> bool:
    return url_of(folder) is not None and (folder / _NOTE).exists()


def fetch_deferred(folders: Iterable[Path], names: Collection[str] | None = None) -> None:
    """Fetch these files or subfolders of each folder, or all. An ordinary folder needs nothing."""
    wanted = {}
    for folder in filter(has_deferred_files, folders):
        for name, item in json.loads((folder / _NOTE).read_bytes()).items():
            is_asked_for = names is None or name.partition("/")[0] in names
            if is_asked_for and not (folder / name).exists():
                wanted[folder / name] = item
    if wanted:
        # By name, since the libraries for object stores are an optional extra.
        load("remote.late_downloads:download_files")(wanted)
