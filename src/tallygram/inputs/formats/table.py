"""What every file format offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs import names
from tallygram.inputs.joined_texts import Joined, WholeCells, is_chat
from tallygram.inputs.lines import BLOCK_BYTES, ByteRange, TextBlock, read_blocks
from tallygram.inputs.list_paths import follow, list_path, paths_in
from tallygram.inputs.settings import Reading
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source

_Read = Callable[[Mapping[str, str]], Iterator[pl.DataFrame]]


class Table(ABC):
    format: ClassVar[str]
    # What a record's number counts, in messages.
    unit = "line"
    # Whether rows have no ids, and so pair by position.
    positional = False
    # False where the first row might be data, so that only known names prove it a header.
    has_certain_header = True
    # The end of the message about a bad record. Empty where none may be skipped.
    skip_advice = ", or pass --on-error skip"

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source = source
        self.reading = reading
        self.byte_range = ByteRange()
        # By line, so that reading a file twice lists a record once.
        self.skipped: dict[int, str] = {}
        # What was passed over or assumed in reading it.
        self.notes: dict[str, None] = {}
        # What may have been misread.
        self.warnings: dict[str, None] = {}

    @property
    @abstractmethod
    def own_columns(self) -> list[str]:
        """The names of the file's columns; none if it is empty."""

    @abstractmethod
    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """As `batches`, for the file's own columns."""

    @property
    def columns(self) -> list[str]:
        return [*self.own_columns, *self.folder_columns]

    @property
    def folder_columns(self) -> dict[str, str | None]:
        """Those that the names of its folders give, with their values."""
        own = self.own_columns if self.source.partitions else ()
        return {key: value for key, value in self.source.partitions if own and key not in own}

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """Frames of each record's `line`, and of column `wanted[name]` under `name`.

        Under a name that begins with "optional ", a spreadsheet's error is no reason to stop.
        """
        return self._with_derived_columns(self.own_batches, wanted)

    def _with_derived_columns(
        self, read: _Read, wanted: Mapping[str, str]
    ) -> Iterator[pl.DataFrame]:
        """Read also what is no column of the file's: its folders' values, and a joined `text`."""
        joined = wanted.get("text")
        if not isinstance(joined, Joined):
            return self._with_folder_columns(read, wanted)
        columns = (*joined.columns, *joined.framing_columns)
        parts = {f"part {place}": WholeCells(column) for place, column in enumerate(columns)}
        others = {name: column for name, column in wanted.items() if name != "text"}
        batches = self._with_folder_columns(read, {**parts, **others})
        return (self._with_joined_text(batch, joined, [*parts]) for batch in batches)

    def _with_joined_text(
        self, batch: pl.DataFrame, joined: Joined, parts: list[str]
    ) -> pl.DataFrame:
        """Replace the parts by `text`, and by the hash of each record's `framing`."""
        found, unreadable = [], []
        for cells in zip(*(batch[part].to_list() for part in parts), strict=True):
            try:
                found.append(joined.read(cells))
                unreadable.append(False)
            except TypeError:
                unreadable.append(True)
        problem = f"{joined!r} holds what is no text and no turn of a chat; mend the record"
        bad = pl.Series(unreadable, dtype=pl.Boolean)
        batch = self.without(batch.drop(parts), bad, "a value that is no text", lambda _: problem)
        return batch.with_columns(
            text=pl.Series([text for text, _ in found], dtype=pl.String),
            framing=pl.Series([framing for _, framing in found], dtype=pl.UInt64),
        )

    def _with_folder_columns(
        self, read: _Read, wanted: Mapping[str, str]
    ) -> Iterator[pl.DataFrame]:
        values = self.folder_columns
        fixed = {n: pl.lit(values[c], pl.String) for n, c in wanted.items() if c in values}
        if not fixed:
            return read(wanted)
        own = {name: column for name, column in wanted.items() if name not in fixed}
        batches = read(own or {next(iter(wanted)): self.own_columns[0]})
        return (batch.with_columns(**fixed) for batch in batches)

    def nested_cells(self, column: str) -> Iterator[Any]:
        """The column's cells with their lists and objects, in a format that has those."""
        return iter(())

    def has_list_path(self, name: str) -> bool:
        """Whether the name leads into a list, and in some record to a value."""
        path = list_path(name, self.own_columns)
        if path is None:
            return False
        found = (follow(cell, path.steps) for cell in self.nested_cells(path.column))
        return any(value not in (None, []) for value in found)

    def holds_chats(self, column: str) -> bool:
        """By the column's first cell that has a value."""
        filled = (cell for cell in self.nested_cells(column) if cell not in (None, []))
        return is_chat(next(filled, None))

    def paths_into(self, column: str) -> list[str]:
        """The names of what lies in the column's first list of objects."""
        cells = islice(self.nested_cells(column), 100)
        first = next((cell for cell in cells if cell is not None), None)
        return [name for name in paths_in(column, first) if name != column]

    def sample_of(self, column: str, rows: int = 1000) -> pl.Series:
        """The column's first cells."""
        batches = (batch for batch in self.batches({"cells": column}) if batch.height)
        return next((batch["cells"].head(rows) for batch in batches), pl.Series(dtype=pl.String))

    def first_texts(self, column: str) -> list[str]:
        """Those of the column's first cells that are text."""
        return [cell for cell in self.sample_of(column, 100) if isinstance(cell, str)]

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """The same, with each `record` as the file has it: a struct or, from JSON, its text."""
        if repeated := [name for name in self.columns if self.columns.count(name) > 1]:
            raise InputError(
                f"{self.source.name} has several columns called {repeated[0]!r}; rename them"
            )
        cells = {f"cell {place}": name for place, name in enumerate(self.own_columns)}
        for batch in self.batches({**wanted, **cells}):
            yield batch.drop(*cells).with_columns(
                record=batch.select(*cells).rename(cells).to_struct()
            )

    @property
    def rows_called(self) -> str:
        return f"{self.unit}s"

    @property
    def skips(self) -> list[Skip]:
        return [Skip(self.source.name, *entry) for entry in sorted(self.skipped.items())]

    def has_column(self, name: str) -> bool:
        try:
            return names.folded(name) in map(names.folded, self.columns) or self.has_list_path(name)
        except InputError:  # not of this format after all
            return False

    def is_known_name(self, cell: str) -> bool:
        name = names.folded(cell)
        return name in names.HEADER or name in map(names.folded, self.reading.named_columns())

    def blocks(self, size: int = BLOCK_BYTES, keep_ends: bool = False) -> Iterator[TextBlock]:
        """The file's text, in which a line that is skipped for its bytes is blank."""
        skipped = self.skipped if self.reading.on_error == "skip" else None
        return read_blocks(
            self.source,
            self.reading.encoding,
            self.byte_range,
            size,
            skipped,
            self.skip_advice,
            keep_ends,
        )

    def warn(self, warning: str) -> None:
        self.warnings[f"{self.source.name}: {warning}"] = None

    def fault(self, line: int, problem: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.source.name}, {self.unit} {line}: {problem}")

    def reject(
        self, line: int, reason: str, problem: str, kind: type[InputError] = InputError
    ) -> None:
        """Stop at a bad record, or note that it is skipped."""
        if self.reading.on_error != "skip":
            raise self.fault(line, problem + self.skip_advice, kind)
        self.skipped.setdefault(line, reason)

    def without(
        self, batch: pl.DataFrame, bad: pl.Series, reason: str, problem: Callable[[int], str]
    ) -> pl.DataFrame:
        """Reject the `bad` rows. `problem` describes the one at a place in the batch."""
        for row in bad.arg_true():
            self.reject(batch["line"][row], reason, problem(row))
        return batch.filter(~bad) if bad.any() else batch


def numbered(frame: pl.DataFrame, first_line: int) -> pl.DataFrame:
    return frame.with_columns(line=pl.int_range(first_line, first_line + frame.height))


def without_trailing_blanks(batches: Iterator[pl.DataFrame], column: str) -> Iterator[pl.DataFrame]:
    blanks: list[pl.DataFrame] = []
    for batch in batches:
        filled = (batch[column].str.strip_chars() != "").arg_true()
        if len(filled):
            yield from [*blanks, batch[: filled[-1] + 1]]
            blanks, batch = [], batch[filled[-1] + 1 :]
        blanks.append(batch)
