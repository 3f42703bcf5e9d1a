"""What the log of an evaluation harness offers beyond a table."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.table import Table
from tallygram.inputs.json_text import whole_characters

_OWN_COLUMNS = {
    *("id", "line", "task", "doc_id", "sample_id", "epoch", "document"),
    *("input", "target", "response", "error"),
}


@dataclass(frozen=True)
class ScoreLayout:
    # Columns of numbers, null where a row has no such score. None of them if nothing was scored.
    scores: list[str]
    # The column that is equal in two logs only where they saw the same document.
    document: str
    cluster: str | None = None  # where several rows are tries at one document
    # What the log says of a score's direction. A score is in both if that is unclear.
    lower_is_better: frozenset[str] = frozenset()
    higher_is_better: frozenset[str] = frozenset()
    # Scores that are pooled and not averaged: for each, the column of its units (words or bytes).
    # The score's own column then holds the row's natural log-likelihood.
    pooled: dict[str, str] = field(default_factory=dict)
    # Scores that are not a number for each row: for each, a value that shows it.
    not_numbers: dict[str, str] = field(default_factory=dict)
    unfinished: str | None = None  # why samples may be missing
    # Columns of numbers that are read only if the user names them.
    further_scores: list[str] = field(default_factory=list)
    unknown_reducers: list[str] = field(default_factory=list)


@dataclass
class LogRow:
    line: int
    cells: dict[str, Any]  # which become text
    numbers: dict[str, float] = field(default_factory=dict)


class ScoreLog(Table):
    """Its column `id` is unique."""

    @property
    @abstractmethod
    def contents(self) -> tuple[pl.DataFrame, ScoreLayout]:
        """The whole log, read once. Reading it fills `warnings`."""

    @property
    def layout(self) -> ScoreLayout:
        return self.contents[1]

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.contents[0].columns if name != "line"]

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        frame, _ = self.contents
        if frame.height:
            yield pl.DataFrame({n: frame[c] for n, c in {**wanted, "line": "line"}.items()})

    def frame_of(self, rows: list[LogRow], layout: ScoreLayout) -> pl.DataFrame:
        if not rows:
            raise InputError(f"{self.source.name} has no samples; run again with samples logged")
        columns = {"id": pl.Series([_text(row.cells["id"]) for row in rows])}
        for name in (*layout.scores, *layout.further_scores, *layout.pooled.values()):
            numbers = [row.numbers.get(name) for row in rows]
            columns[name] = pl.Series(numbers, dtype=pl.Float64).fill_nan(None)
        for name in dict.fromkeys(name for row in rows for name in row.cells):
            texts = [_text(row.cells.get(name)) for row in rows]
            columns.setdefault(name, pl.Series(texts, dtype=pl.String))
        repeats = (~columns["id"].is_first_distinct()).arg_true()
        if len(repeats):
            row = rows[repeats[0]]
            raise self.fault(row.line, f"the id {row.cells['id']} is repeated; make ids unique")
        return pl.DataFrame({**columns, "line": [row.line for row in rows]})

    def whole_json(self) -> Any:
        data = b"".join(block.data for block in self.blocks())
        try:
            return parsed_json(data)
        except (ValueError, RecursionError):
            raise InputError(f"{self.source.name} is not valid JSON; fetch it again") from None

    @staticmethod
    def score_name(name: str) -> str:
        return f"score.{name}" if name in _OWN_COLUMNS else name


def parsed_json(data: bytes) -> Any:
    """Parse JSON in which a model's output may end in half a character."""
    return json.loads(whole_characters(data.decode()))


def as_number(value: Any) -> float:
    """Raises TypeError or ValueError for anything but a number or a boolean, or its text."""
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return float(value.lower() == "true")
    return float(value if isinstance(value, bool) else str(value))


def document_hash(document: Any) -> str:
    """Equal to lm-evaluation-harness's doc_hash."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def scalar_fields(prefix: str, fields: Any) -> dict[str, Any]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {f"{prefix}.{key}": v for key, v in items if not isinstance(v, dict | list)}


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
