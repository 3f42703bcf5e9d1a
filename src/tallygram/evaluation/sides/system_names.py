"""Naming a system after its file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tallygram.command.urls import as_named
from tallygram.command.values import Input

_DAY = r"(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?(?:0[1-9]|[12]\d|3[01])"
_TIME = r"[T_ -]?(?:[01]\d|2[0-3])(?:[-_:]?[0-5]\d){1,2}Z?"
_DATE = re.compile(rf"[-_ ]*(?:date=)?(?<!\d){_DAY}(?:{_TIME})?(?!\d)")


def file_name(item: Input) -> str:
    return item.label or item.path.name.partition(".")[0] or "system"


def system_names(systems: Sequence[tuple[str | None, Input]]) -> list[str]:
    """Name each system. A file's name loses its date, unless only that tells two systems apart."""
    undated = [name or _undated(item) for name, item in systems]
    uses = Counter(undated)
    return [
        short if uses[short] == 1 else name or file_name(item)
        for short, (name, item) in zip(undated, systems, strict=True)
    ]


def _undated(item: Input) -> str:
    """The name without its date. Where that leaves nothing, the nearest folder's."""
    if item.label or not _DATE.search(item.path.name):
        return file_name(item)
    for part in reversed(Path(as_named(item.path)).absolute().parts[1:]):
        name = _DATE.sub("", part).partition(".")[0].strip("-_ ")
        if name:
            return name
    return "system"
