"""Names of columns that lead into a list, such as `choices.0.text` or `messages.*.content`."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

EVERY_ITEM = "*"

_PLACE = re.compile(r"-?[0-9]{1,9}")
_BRACKETED = re.compile(r"\[(-?[0-9]+|\*)\]")
_ABSENT = object()


class ListPath(NamedTuple):
    column: str  # which holds the list
    steps: tuple[str, ...]  # the first is a place in the list, or EVERY_ITEM


def list_path(name: str, columns: Collection[str]) -> ListPath | None:
    """Split a name that is no column into a column and the steps that lead on from it."""
    if name in columns:
        return None
    parts = _BRACKETED.sub(r".\1", name).split(".")
    for end in range(len(parts) - 1, 0, -1):
        column, first = ".".join(parts[:end]), parts[end]
        if column in columns and (first == EVERY_ITEM or _PLACE.fullmatch(first)):
            return ListPath(column, tuple(parts[end:]))
    return None


def follow(value: Any, steps: Sequence[str]) -> Any:
    """What the steps lead to, or None. After `*` it is a list, without the items that lack it."""
    found = _follow(value, steps)
    return None if found is _ABSENT else found


def _follow(value: Any, steps: Sequence[str]) -> Any:
    for done, step in enumerate(steps, 1):
        if isinstance(value, dict):
            value = value.get(step, _ABSENT)
        elif isinstance(value, list) and step == EVERY_ITEM:
            return _from_every_item(value, steps[done:])
        elif isinstance(value, list) and _PLACE.fullmatch(step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else _ABSENT
        else:
            return _ABSENT
    return value


def _from_every_item(items: list[Any], steps: Sequence[str]) -> list[Any]:
    found = [each for each in (_follow(item, steps) for item in items) if each is not _ABSENT]
    if EVERY_ITEM in steps:
        return [inner for each in found for inner in each]
    return found


def paths_in(name: str, value: Any, depth: int = 6) -> Iterator[str]:
    """The names that lead to the plain values inside a cell, by way of each list's first item."""
    if isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from paths_in(f"{name}.{key}", inner, depth - 1)
    elif isinstance(value, list) and value and isinstance(value[0], dict | list) and depth:
        yield from paths_in(f"{name}.0", value[0], depth - 1)
    elif value is not None:
        yield name
