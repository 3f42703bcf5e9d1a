"""What the log of an evaluation harness offers beyond a table."""

import hashlib
import json
import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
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
class Recorded:
    """A figure that the harness itself gave for a whole log."""

    value: float
    why_other: str  # why the log's rows may give another


@dataclass(frozen=True)
class Group:
    """Tasks that the harness reported together."""

    name: str
    tasks: frozenset[str]
    figures: dict[str, float]  # by score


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
    task: str | None = None
    # Scores that apply only to the rows that have them, as each of RULER's lengths does.
    of_some_rows: frozenset[str] = frozenset()
    why_no_text: str | None = None  # why `response` is null throughout
    recorded: dict[str, Recorded] = field(default_factory=dict)  # by score
    groups: list[Group] = field(default_factory=list)  # those that the task belongs to

    @property
    def all_scores(self) -> list[str]:
        return [*self.scores, *self.further_scores]


@dataclass
class LogRow:
    line: int
    cells: dict[str, Any]  # which become text
    numbers: dict[str, float] = field(default_factory=dict)
    responses: list[str] = field(default_factory=list)  # the model's own texts


class ScoreLog(Table):
    """Its column `id` is unique."""

    @abstractmethod
    def read_whole(self) -> tuple[pl.DataFrame, ScoreLayout]:
        """Read the log's rows and layout, and fill `warnings`."""

    @cached_property
    def _contents(self) -> tuple[pl.DataFrame, ScoreLayout]:
        return self.read_whole()

    @property
    def rows(self) -> pl.DataFrame:
        return self._contents[0]

    @property
    def layout(self) -> ScoreLayout:
        return self._contents[1]

    def change_rows(self, rows: pl.DataFrame) -> None:
        self._contents = rows, self.layout

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.rows.columns if name != "line"]

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        if self.rows.height:
            yield pl.DataFrame({n: self.rows[c] for n, c in {**wanted, "line": "line"}.items()})

    def frame_of(self, rows: list[LogRow], layout: ScoreLayout) -> pl.DataFrame:
        if not rows:
            raise InputError(f"{self.source.name} has no samples; run again with samples logged")
        columns = {"id": pl.Series([_text(row.cells["id"]) for row in rows])}
        for name in (*layout.all_scores, *layout.pooled.values()):
            numbers = [row.numbers.get(name) for row in rows]
            columns[name] = pl.Series(numbers, dtype=pl.Float64).fill_nan(None)
        for name in dict.fromkeys(name for row in rows for name in row.cells):
            texts = [_text(row.cells.get(name)) for row in rows]
            columns.setdefault(name, pl.Series(texts, dtype=pl.String))
        responses = pl.Series([row.responses or None for row in rows], dtype=pl.List(pl.String))
        has_samples = any(len(row.responses) > 1 for row in rows)
        columns["response"] = responses if has_samples else responses.list.first()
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


def is_figure(value: Any) -> bool:
    """Whether a recorded value is a finite number. Harnesses also record NaN and "N/A"."""
    return type(value) in (int, float) and math.isfinite(value)


def document_hash(document: Any) -> str:
    """Equal to lm-evaluation-harness's doc_hash."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def unwrapped(value: Any) -> Any:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def scalar_fields(prefix: str, fields: Any) -> dict[str, Any]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {f"{prefix}.{key}": v for key, v in items if not isinstance(v, dict | list)}


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
