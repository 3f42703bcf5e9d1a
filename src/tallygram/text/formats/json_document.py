"""A file that is one JSON value, as records."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec
import polars as pl

from tallygram.errors import InputError
from tallygram.text.formats.json_lines import JsonLines, Records, json_constant
from tallygram.text.lines import MOST_LINE_BYTES


class _Object(dict[str, Any]):
    """Keeps its pairs too, since a repeated key may be a duplicate id."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeating = pairs if len(pairs) > len(self) else None


class _Number(str):
    """As it was spelled."""


class JsonDocument(JsonLines):
    unit = "record"

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        encode = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(str(number))).encode
        for frame in self.batches(wanted):
            try:
                texts = [encode(self._all[line - 1]).decode() for line in frame["line"]]
            except UnicodeEncodeError:
                raise InputError(f"{self.source.name} has a broken \\u escape; mend it") from None
            yield frame.with_columns(record=pl.Series(texts, dtype=pl.String))

    def records(self) -> Iterator[Records]:
        for start in range(0, len(self._all), 50_000):
            some = self._all[start : start + 50_000]
            yield list(range(start + 1, start + len(some) + 1)), some

    @cached_property
    def _all(self) -> list[dict[str, Any]]:
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block.data)
            if (size := size + len(block.data)) > MOST_LINE_BYTES:
                raise InputError(
                    f"{self.source.name} is over {MOST_LINE_BYTES >> 20} MiB; write JSON Lines"
                )
        try:
            text = b"".join(blocks).decode()
            value = json.loads(
                text, parse_float=_Number, parse_constant=json_constant, object_pairs_hook=_Object
            )
        except (ValueError, RecursionError) as error:
            place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            reason = getattr(error, "msg", "too large a number, or nested too deeply")
            raise InputError(
                f"{self.source.name}{place}: not valid JSON ({reason}); mend it"
            ) from None
        return self._as_records(value)

    def _as_records(self, value: Any) -> list[dict[str, Any]]:
        if not isinstance(value, _Object):
            items = value if isinstance(value, list) else [value]
            return [item if isinstance(item, dict) else {"value": item} for item in items]
        wrapped = [
            v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        if len(wrapped) == 1:  # such as {"version": 1, "data": [...]}
            return self._as_records(wrapped[0])
        if any(map(self.is_known_name, value)):
            return _from_columns(value)
        return [
            {"id": id, **item} if isinstance(item, dict) else {"id": id, "value": item}
            for id, item in value.repeating or value.items()
        ]


def _from_columns(value: dict[str, Any]) -> list[dict[str, Any]]:
    """An object whose keys are column names: whole columns, or else a single record."""
    columns = list(value.values())
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return [{name: column[key] for name, column in value.items()} for key in columns[0]]
    return [value]
