"""Cutting lines out of a record's text, and leaving all else in the record as it was."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

# By a record's place among the others, the places of the lines that it loses. All count from 0.
Cuts = Mapping[int, Sequence[int]]

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_BETWEEN_VALUES = re.compile(r"[ \t\r\n:,]*")
_LINE_END = re.compile(r"(\r\n?|\n)")
_CR, _LF = r"(?:\\r|\\u000[dD])", r"(?:\\n|\\u000[aA])"
_ESCAPED_LINE_END = re.compile(f"({_CR}{_LF}?|{_LF})")
_PLACE = re.compile(r"-?[0-9]+")


class NotOneText(Exception):
    """The path leads to no single text that can be written anew."""


def cut_json(records: pl.Series, path: Sequence[str], cuts: Cuts) -> pl.Series:
    """`path` has the keys and the places in lists that lead to the text."""
    texts = records.gather([*cuts])
    shorter = [_cut_record(text, path, own) for text, own in zip(texts, cuts.values(), strict=True)]
    return records.clone().scatter([*cuts], shorter)


def _cut_record(record: str, path: Sequence[str], places: Sequence[int]) -> str:
    start, steps = _after_gap(record, 0), [*path]
    while steps or record[start] == "[":
        members = dict(_members(record, start))  # of a repeated key the last counts, as in reading
        is_list = record[start] == "["
        step = str(_place_in_list(steps, len(members))) if is_list else steps[0]
        if step not in members:
            raise NotOneText
        start, steps = members[step], steps[1:]
    if record[start] != '"':
        raise NotOneText
    end = _DECODER.raw_decode(record, start)[1]
    # JSON holds no bare NUL, so one can stand for a backslash that begins no escape.
    lines = _ESCAPED_LINE_END.split(record[start + 1 : end - 1].replace("\\\\", "\0"))
    text = _joined_without(lines, places).replace("\0", "\\\\")
    return record[: start + 1] + text + record[end - 1 :]


def _members(record: str, start: int) -> Iterator[tuple[str, int]]:
    """The key or place of each value in the object or list at `start`, and where it begins."""
    if record[start] not in "{[":
        return
    at, place = _after_gap(record, start + 1), 0
    while record[at] not in "}]":
        key = str(place)
        if record[start] == "{":
            key, at = _DECODER.raw_decode(record, at)
            at = _after_gap(record, at)
        yield key, at
        at, place = _after_gap(record, _DECODER.raw_decode(record, at)[1]), place + 1


def _after_gap(record: str, start: int) -> int:
    gap = _BETWEEN_VALUES.match(record, start)
    return gap.end() if gap else start


def cut_table(table: pa.Table, path: Sequence[str], cuts: Cuts) -> pa.Table:
    """The same for typed records, whose schema stays."""
    place, steps = _field(table.column_names, path)
    cells = _cut_cells(table.column(place).combine_chunks(), steps, cuts)
    return table.set_column(place, table.field(place), cells)


def _cut_cells(cells: Any, steps: Sequence[str], cuts: Cuts) -> Any:
    kind = cells.type
    if pa.types.is_struct(kind):
        place, steps = _field(kind.names, steps)
        fields = [cells.field(each) for each in range(kind.num_fields)]
        fields[place] = _cut_cells(fields[place], steps, cuts)
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=cells.is_null())
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        is_fixed, inner = isinstance(kind, pa.FixedSizeListType), {}
        for row, places in cuts.items():
            first = (
                (cells.offset + row) * kind.list_size if is_fixed else cells.offsets[row].as_py()
            )
            inner[first + _place_in_list(steps, len(cells[row]))] = places
        items, buffers = _cut_cells(cells.values, steps[1:], inner), cells.buffers()
        own = buffers[: kind.num_buffers]
        return pa.Array.from_buffers(kind, len(cells), own, offset=cells.offset, children=[items])
    # An ordered dictionary is a closed set of values.
    if steps or kind.num_fields or (pa.types.is_dictionary(kind) and kind.ordered):
        raise NotOneText
    texts = pl.Series(cells).cast(pl.String)
    lines = map(_LINE_END.split, texts.gather([*cuts]))
    shorter = [_joined_without(*each) for each in zip(lines, cuts.values(), strict=True)]
    try:
        return texts.scatter([*cuts], shorter).to_arrow().cast(kind)
    except pa.ArrowException:  # such as a dictionary with no room for more values
        raise NotOneText from None


def _field(names: Sequence[str], steps: Sequence[str]) -> tuple[int, Sequence[str]]:
    """The place of the field that the steps begin with, whose name may have dots, and the rest."""
    for end in range(len(steps), 0, -1):
        if (name := ".".join(steps[:end])) in names:
            return names.index(name), steps[end:]
    raise NotOneText


def _place_in_list(steps: Sequence[str], length: int) -> int:
    if steps and _PLACE.fullmatch(steps[0]):
        return int(steps[0]) % length
    if not steps and length == 1:  # a list of one text is read as that text
        return 0
    raise NotOneText


def _joined_without(lines_and_ends: Sequence[str], places: Sequence[int]) -> str:
    """Each line takes its end along, and a last line the end before it."""
    lines, ends = lines_and_ends[::2], [*lines_and_ends[1::2], ""]
    kept = sorted({*range(len(lines))} - {*places})
    return "".join(part for place in kept for part in (lines[place], ends[place])).removesuffix(
        ends[kept[-1]] if kept else ""
    )
