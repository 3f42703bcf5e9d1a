"""A file that is one JSON value, as records."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs import names
from tallygram.inputs.formats.helm import with_gold
from tallygram.inputs.formats.json_lines import JsonLines, Records, json_constant
from tallygram.inputs.json_text import mark_halves, restore_halves, whole_characters
from tallygram.inputs.lines import BLOCK_BYTES, MOST_LINE_BYTES
from tallygram.inputs.settings import TextReading


class _Object(dict[str, Any]):
    """Keeps its pairs too, since a repeated key may be a duplicate id."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeating = pairs if len(pairs) > len(self) else None


class _Number(str):
    """A JSON number as it was spelled, to be written back without quotes."""


class JsonDocument(JsonLines):
    format = "json"
    unit = "record"

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        encode = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(str(number))).encode
        text = self._text()
        marked = mark_halves(text)
        as_written = self._all if marked == text else self._parsed(marked)
        for frame in self.batches(wanted):
            texts = [encode(as_written[line - 1]).decode() for line in frame["line"]]
            if as_written is not self._all:
                texts = [restore_halves(record) for record in texts]
            yield frame.with_columns(record=pl.Series(texts, dtype=pl.String))

    def records(self, size: int = BLOCK_BYTES) -> Iterator[Records]:
        for start in range(0, len(self._all), 50_000):
            some = self._all[start : start + 50_000]
            yield list(range(start + 1, start + len(some) + 1)), some

    @cached_property
    def _all(self) -> list[dict[str, Any]]:
        return self._parsed(whole_characters(self._text()))

    def _text(self) -> str:
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block.data)
            size += len(block.data)
            if size > MOST_LINE_BYTES:
                raise InputError(
                    f"{self.source.name} is over {MOST_LINE_BYTES >> 20} MiB; write JSON Lines"
                )
        return b"".join(blocks).decode()

    def _parsed(self, text: str) -> list[dict[str, Any]]:
        try:
            value = json.loads(
                text, parse_float=_Number, parse_constant=json_constant, object_pairs_hook=_Object
            )
        except (ValueError, RecursionError) as error:
            place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            reason = getattr(error, "msg", "too large a number, or nested too deeply")
            raise InputError(
                f"{self.source.name}{place}: not valid JSON ({reason}); mend it"
            ) from None
        if self.reading.input_format == "squad" or _is_squad(value):
            self.notes["SQuAD's layout, with a row for each question"] = None
            return _squad_records(value, self.source.name)
        records = self._as_records(value)
        if isinstance(self.reading, TextReading):  # a corpus's records are written back unchanged
            return records
        return [with_gold(record) for record in records]

    def _as_records(self, value: Any) -> list[dict[str, Any]]:
        if not isinstance(value, _Object):
            items = value if isinstance(value, list) else [value]
            return [item if isinstance(item, dict) else {"value": item} for item in items]
        wrapped = [
            v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        if len(wrapped) == 1:  # such as {"version": 1, "data": [...]}
            return self._as_records(wrapped[0])
        if value.keys() in ({"columns", "index", "data"}, {"name", "index", "data"}):
            return self._from_split(value)
        if self._keys_are_columns(value):
            return _from_columns(value)
        return [
            {"id": id, **item} if isinstance(item, dict) else {"id": id, "value": item}
            for id, item in value.repeating or value.items()
        ]

    def _keys_are_columns(self, value: _Object) -> bool:
        """As against ids, one of which may happen to be `text` or `label`."""
        known = [key for key in value if self.is_known_name(key)]
        flat = not any(isinstance(item, dict | list) for item in value.values())
        if len(known) != 1 or len(value) == 1 or not flat or isinstance(self.reading, TextReading):
            return bool(known)
        if self.reading.input_format != "json" and known != ["id"]:
            raise InputError(
                f"{self.source.name} can be read in two ways: pass --input-format json if its keys "
                f"are ids, or --input-format jsonl if it is one row with the column {known[0]!r}"
            )
        return known == ["id"]

    def _from_split(self, value: _Object) -> list[dict[str, Any]]:
        """pandas' orient="split"."""
        try:
            columns = [names.INDEX, *map(str, value.get("columns") or [value["name"] or "value"])]
            rows = value["data"] if "columns" in value else ([cell] for cell in value["data"])
            indexed = zip(value["index"], rows, strict=True)
            return [dict(zip(columns, [key, *row], strict=True)) for key, row in indexed]
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{self.source.name}: its columns, index and data differ in size; write it again"
            ) from None


def _from_columns(value: dict[str, Any]) -> list[dict[str, Any]]:
    """An object whose keys are column names: whole columns, or else a single record."""
    columns = list(value.values())
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        # As pandas writes by default. The keys are its index.
        return [
            {names.INDEX: key} | {name: column[key] for name, column in value.items()}
            for key, _ in columns[0].repeating or columns[0].items()
        ]
    return [value]


def _is_squad(value: Any) -> bool:
    articles = value.get("data") if isinstance(value, dict) else None
    first = articles[0] if isinstance(articles, list) and articles else None
    return isinstance(first, dict) and "paragraphs" in first


def _squad_records(value: Any, name: str) -> list[dict[str, Any]]:
    """A record for each of SQuAD's questions. An unanswerable one has no `answers`."""
    try:
        return [
            {
                "id": question["id"],
                "answers": [answer["text"] for answer in question["answers"]],
                "question": question.get("question"),
                "context": paragraph.get("context"),
                "title": article.get("title"),
                "is_impossible": not question["answers"],
            }
            for article in value["data"]
            for paragraph in article["paragraphs"]
            for question in paragraph["qas"]
        ]
    except (KeyError, TypeError):
        raise InputError(
            f"{name} is not laid out as SQuAD is: data, paragraphs, qas, and in each of those an "
            "id and answers with a text; mend it"
        ) from None
