"""JSON Lines. Numbers keep their spelling: the engines' readers would turn 1.10 into 1.1."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import WholeCells, is_chat
from tallygram.inputs.json_text import whole_characters
from tallygram.inputs.lines import BLOCK_BYTES, TextBlock
from tallygram.inputs.list_paths import follow, list_path, paths_in
from tallygram.inputs.names import CHAT
from tallygram.inputs.settings import TextReading

Records = tuple[list[int], list[dict[str, Any]]]  # their lines, and themselves
Fields = dict[str, tuple[str, ...]]  # by a column's name, the keys that lead to it

# Fields are found this far down, under names such as meta.source.id.
DEEPEST_FIELD = 8

_DECODER = msgspec.json.Decoder(float_hook=str)


class NestedValue(InputError):
    """An object, or a list of lists, where a cell should be."""


class JsonLines(Table):
    format = "jsonl"
    # If set, the only lines that are parsed, in rising order.
    only_lines: pl.Series | None = None

    @property
    def own_columns(self) -> list[str]:
        return list(self.fields)

    @cached_property
    def fields(self) -> Fields:
        """Every field. A key may first appear late, so only a corpus is not read to its end."""
        paths: Fields = {}
        enough = None
        if isinstance(self.reading, TextReading):
            enough = {*(self.reading.text_columns or ["text"]), *self.reading.named_columns()}
            enough -= {key for key, _ in self.source.partitions}
        for _, records in self.records():
            for record in records:
                _find_paths(record, (), paths)
            if enough and any(is_chat(records[0].get(name)) for name in CHAT):
                enough = {*CHAT} & records[0].keys() | {*self.reading.named_columns()}
            if enough and all(name in paths or list_path(name, paths) for name in enough):
                break
        return paths

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return (self._frame(wanted, *records) for records in self.records())

    def first_texts(self, column: str) -> list[str]:
        # Without a frame, which would cost more than a small file's text.
        _, records = next(self.records(1 << 16), ([], []))
        return [cell for cell in self._cells(records, column) if isinstance(cell, str)]

    def nested_cells(self, column: str) -> Iterator[Any]:
        for _, records in self.records(1 << 16):  # a caller may want only the first
            yield from self._cells(records, column)

    def _cells(self, records: list[Any], column: str) -> list[Any]:
        path = list_path(column, self.fields)
        if path is None:
            return _values(records, self.fields.get(column, (column,)))
        return [follow(cell, path.steps) for cell in _values(records, self.fields[path.column])]

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._with_derived_columns(self._whole_batches, wanted)

    def _whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        for block in self.blocks():
            if (records := self._records_in(block))[0]:
                frame = self._frame(wanted, *records)
                texts = block.lines().gather(frame["line"] - block.first_line)
                yield frame.with_columns(record=texts)

    def records_at(self, lines: pl.Series) -> Iterator[pl.DataFrame]:
        """Frames of `line` and `record`, for lines that are known to be records. None is parsed."""
        for block in self.blocks():
            texts = block.lines()
            own = lines_among(lines, block.first_line, len(texts))
            yield pl.DataFrame({"line": own, "record": texts.gather(own - block.first_line)})

    def _frame(
        self, wanted: Mapping[str, str], lines: list[int], records: list[Any]
    ) -> pl.DataFrame:
        cells = {name: self._cells(records, key) for name, key in wanted.items()}
        whole = {name: cells.pop(name) for name in wanted if isinstance(wanted[name], WholeCells)}
        try:
            columns = {name: _column(own) for name, own in cells.items()}
        except (TypeError, ValueError):
            kept = [row for row, line in enumerate(lines) if self._usable(line, wanted, cells, row)]
            columns = {name: _column([own[row] for row in kept]) for name, own in cells.items()}
            whole = {name: [own[row] for row in kept] for name, own in whole.items()}
            lines = [lines[row] for row in kept]
        columns |= {name: pl.Series(own, dtype=pl.Object) for name, own in whole.items()}
        return pl.DataFrame({**columns, "line": pl.Series(lines, dtype=pl.Int64)})

    def records(self, size: int = BLOCK_BYTES) -> Iterator[Records]:
        return (records for records in map(self._records_in, self.blocks(size)) if records[0])

    def _records_in(self, block: TextBlock) -> Records:
        lines, records = [], []
        texts = block.data.split(b"\n")
        numbers: Iterable[int] = range(block.first_line, block.first_line + len(texts))
        if self.only_lines is not None:
            numbers = lines_among(self.only_lines, block.first_line, len(texts) - 1)
        for line in numbers:
            data = texts[line - block.first_line]
            if data and not data.isspace() and (record := self._record(data, line)) is not None:
                lines.append(line)
                records.append(record)
        return lines, records

    def _record(self, data: bytes, line: int) -> dict[str, Any] | None:
        try:
            record = parse_json(data)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too large a number, or nested too deeply")
            self.reject(line, "invalid JSON", f"not valid JSON ({reason}); mend the line")
            return None
        if not isinstance(record, dict):
            self.reject(line, "no JSON object", 'not a JSON object; write it as {"text": ...}')
            return None
        return record

    def _usable(
        self, line: int, keys: Mapping[str, str], cells: dict[str, list[Any]], row: int
    ) -> bool:
        for name, own in cells.items():
            try:
                _texts(own[row])
            except (TypeError, ValueError):
                inside = [*islice(paths_in(keys[name], own[row]), 10)]
                problem = f"{keys[name]!r} holds a nested value; make it text"
                if inside:
                    problem += f", or name a part of it ({', '.join(inside)})"
                self.reject(line, "a value that is no text", problem, NestedValue)
                return False
        return True


def lines_among(rising: pl.Series, first: int, count: int) -> pl.Series:
    start, end = rising.search_sorted(pl.Series([first, first + count], dtype=rising.dtype))
    return rising[start:end]


def parse_json(data: bytes) -> Any:
    try:
        return _DECODER.decode(data)
    except msgspec.DecodeError:
        # Python's own writer emits NaN for a missing value, which is not strictly JSON.
        text = whole_characters(data.decode())
        return json.loads(text, parse_float=str, parse_constant=json_constant)


def json_constant(name: str) -> str | None:
    return None if name == "NaN" else name


def _find_paths(record: dict[str, Any], above: tuple[str, ...], paths: Fields) -> None:
    for key, value in record.items():
        if isinstance(value, dict) and len(above) < DEEPEST_FIELD:
            _find_paths(value, (*above, key), paths)
        elif above or key not in paths:
            paths.setdefault(".".join((*above, key)), (*above, key))


def flat_fields(record: str) -> Iterator[tuple[str, Any]]:
    """Each field of a record under its dotted name, as text, a list or None."""
    parsed = parse_json(record.encode())
    paths: Fields = {}
    _find_paths(parsed, (), paths)
    for name, path in paths.items():
        [cell] = _values([parsed], path)
        yield name, [cell] if isinstance(cell, dict | list) else _text(cell)


def _values(records: list[Any], path: tuple[str, ...]) -> list[Any]:
    for key in path:
        records = [record.get(key) if isinstance(record, dict) else None for record in records]
    return records


def _column(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if list not in kinds:
        return pl.Series([_text(cell) for cell in cells], dtype=pl.String)
    return pl.Series([_texts(cell) for cell in cells], dtype=pl.List(pl.String))


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, dict | list):
        raise TypeError
    return None if cell is None else str(cell).lower()


def _texts(cell: Any) -> list[str | None] | None:
    if cell is None:
        return None
    while isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list):
        cell = cell[0]  # a batch of one, as models return
    return [_text(item) for item in (cell if isinstance(cell, list) else [cell])]
