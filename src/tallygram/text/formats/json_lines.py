"""JSON Lines. Numbers keep their spelling: the engines' readers would turn 1.10 into 1.1."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec
import polars as pl

from tallygram.text.formats.table import Table
from tallygram.text.lines import read_blocks

_DECODER = msgspec.json.Decoder(float_hook=str)


class JsonLines(Table):
    @cached_property
    def columns(self) -> list[str]:
        _, records = next(self._records(), ([], []))
        return list(dict.fromkeys(key for record in records for key in record))

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        for lines, records in self._records():
            columns = {
                name: self._column(key, [record.get(key) for record in records], lines)
                for name, key in wanted.items()
            }
            yield pl.DataFrame({**columns, "line": lines})

    def _records(self) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
        for block in read_blocks(self.source, self.reading.encoding):
            lines, records = [], []
            for line, data in enumerate(block.data.split(b"\n"), block.first_line):
                if data and not data.isspace():
                    lines.append(line)
                    records.append(self._record(data, line))
            if records:
                yield lines, records

    def _record(self, data: bytes, line: int) -> dict[str, Any]:
        try:
            try:
                record = _DECODER.decode(data)
            except msgspec.DecodeError:
                # Python's own writer emits NaN for a missing value, which is not strictly JSON.
                record = json.loads(data, parse_float=str, parse_constant=_constant)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too large or too deeply nested")
            raise self.fault(line, f"not valid JSON ({reason}); mend or remove the line") from None
        if not isinstance(record, dict):
            raise self.fault(line, 'not a JSON object; write each record as {"text": ...}')
        return record

    def _column(self, key: str, cells: list[Any], lines: list[int]) -> pl.Series:
        kinds = set(map(type, cells)) - {type(None)}
        try:
            if kinds <= {str}:
                return pl.Series(cells, dtype=pl.String)
            if list not in kinds:
                return pl.Series([_text(cell) for cell in cells], dtype=pl.String)
            return pl.Series([_texts(cell) for cell in cells], dtype=pl.List(pl.String))
        except (TypeError, ValueError):
            line = next(line for line, cell in zip(lines, cells, strict=True) if _unusable(cell))
            raise self.fault(
                line, f"{key!r} holds a nested value or a broken \\u escape; it must be text"
            ) from None


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        cell.encode()  # refuses half a surrogate pair
        return cell
    if isinstance(cell, dict | list):
        raise TypeError
    return None if cell is None else str(cell).lower()


def _texts(cell: Any) -> list[str | None] | None:
    if cell is None:
        return None
    return [_text(item) for item in (cell if isinstance(cell, list) else [cell])]


def _unusable(cell: Any) -> bool:
    try:
        _texts(cell)
    except (TypeError, ValueError):
        return True
    return False
