"""Reading one side of an evaluation into rows of known types, checked and ready to join."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.errors import InputError, some_of
from tallygram.metrics.evaluator import Evaluator
from tallygram.metrics.units import slice_column
from tallygram.sql.engine import open_database, select
from tallygram.sql.frames import register_frames
from tallygram.store.row_files import RowFiles
from tallygram.tasks.sides import Side
from tallygram.text.columns import as_text, named_column, tidied
from tallygram.text.formats.table import Table

# For each column of numbers: its bounds, and those in words. A 32-bit softmax can overshoot 1.
_NUMBERS = {"weight": (0, 1e100, "0 or more"), "prob": (-1e-4, 1 + 1e-4, "from 0 to 1")}


@dataclass(frozen=True)
class Staged:
    """Rows of `id`, `line`, the value under the name of its role, and the extras."""

    side: Side
    rows: RowFiles
    fingerprints: list[dict[str, Any]]

    @property
    def columns(self) -> list[str]:
        return self.rows.schema.names()


def stage_side(evaluator: Evaluator, work: tuple[Side, Path]) -> Staged:
    side, folder = work
    rows = RowFiles.write(
        folder if side.table.source.frame is None else None, _frames(evaluator, side)
    )
    if not len(rows):
        raise InputError(f"{side.shown} is empty; give a file with a row for each example")
    if side.ids and _may_repeat(rows):
        _refuse_duplicates(side, rows)
    return Staged(side, rows, [table.source.fingerprint() for table in side.tables])


def _frames(evaluator: Evaluator, side: Side) -> Iterator[pl.DataFrame]:
    done, schema = 0, None
    for table, batch in _batches(side):
        if side.ids:
            ids = _ids(side, table, batch)
        else:
            ids = pl.int_range(done + 1, done + batch.height + 1, eager=True).cast(pl.String)
        values = _values(evaluator, side, table, batch)
        frame = pl.DataFrame([ids.alias("id"), batch["line"], values, *_extras(side, table, batch)])
        schema = schema or frame.schema
        yield _conformed(frame, schema, side, table)
        done += frame.height


def _batches(side: Side) -> Iterator[tuple[Table, pl.DataFrame]]:
    wanted = {"value": side.value, **{f"id{i}": c for i, c in enumerate(side.ids)}, **side.extras}
    for table in side.tables:
        own = {name: named_column(table, c, f"--{side.role}-column") for name, c in wanted.items()}
        for batch in table.batches(own):
            if batch.height:
                yield table, batch


def _ids(side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
    parts = []
    for index, column in enumerate(side.ids):
        cells = tidied(_scalars(table, column, batch[f"id{index}"]))
        _refuse_nulls(table, batch, cells, f"the id {column!r} is blank; give every row an id")
        parts.append(cells)
    if len(parts) == 1:
        return parts[0]
    escaped = (part.str.replace_all(r"[\\|]", r"\$0") for part in parts)
    return pl.select(pl.concat_str(escaped, separator="|")).to_series()


def _values(evaluator: Evaluator, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
    try:
        values = evaluator.clean(as_text(table, side.value, batch["value"]), side.role)
    except ValueError as error:
        raise InputError(f"{table.source.name}: column {side.value!r} must hold {error}") from None
    if side.role == "gold":
        _refuse_nulls(table, batch, values, "there is no gold value; fill it in, or remove the row")
    return values.alias(side.role)


def _extras(side: Side, table: Table, batch: pl.DataFrame) -> Iterator[pl.Series]:
    for name, column in side.extras.items():
        cells = batch[name]
        if name.endswith("_tokens") and not name.startswith(slice_column("")):
            texts = as_text(table, column, cells)
            yield texts.str.extract_all(r"\S+") if texts.dtype == pl.String else texts
            continue
        if name not in _NUMBERS:
            yield tidied(_scalars(table, column, cells))
            continue
        if not cells.dtype.is_numeric():
            cells = _scalars(table, column, cells).str.strip_chars()
        low, high, bounds = _NUMBERS[name]
        numbers = cells.cast(pl.Float64, strict=False)
        wrong = ~numbers.is_between(low, high).fill_null(False)
        if name == "prob":  # a row without a prediction needs no probability
            wrong &= (batch["value"].cast(pl.String) != "").fill_null(False)
        for row in wrong.arg_true():
            problem = f"{column!r} must be a number {bounds}, not {cells[row]!r}"
            raise table.fault(batch["line"][row], problem)
        yield numbers


def _scalars(table: Table, column: str, cells: pl.Series) -> pl.Series:
    texts = as_text(table, column, cells)
    if texts.dtype != pl.String:
        raise InputError(f"{table.source.name}: column {column!r} holds lists; choose another")
    return texts


def _refuse_nulls(table: Table, batch: pl.DataFrame, cells: pl.Series, problem: str) -> None:
    if cells.has_nulls():
        raise table.fault(batch["line"].filter(cells.is_null())[0], problem)


def _conformed(frame: pl.DataFrame, schema: pl.Schema, side: Side, table: Table) -> pl.DataFrame:
    """JSON may give single values in one batch and lists in another."""
    if frame.schema == schema:
        return frame
    if schema[side.role] != pl.List:
        raise table.fault(
            frame["line"][0],
            f"from about here {side.value!r} holds lists, and before it single values; "
            "write every value as a list",
        )
    return frame.with_columns(as_list(side.role))


def as_list(column: str) -> pl.Expr:
    return pl.when(pl.col(column).is_not_null()).then(
        pl.concat_list(column).cast(pl.List(pl.String))
    )


def _may_repeat(rows: RowFiles) -> bool:
    hashes, done = np.empty(len(rows), np.uint64), 0
    for frame in rows.frames(["id"]):
        hashes[done : done + frame.height] = frame["id"].hash().to_numpy()
        done += frame.height
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


def _refuse_duplicates(side: Side, rows: RowFiles) -> None:
    """Equal hashes are nearly always equal ids. This finds out, and says which."""
    with open_database(memory=1 << 30) as database:
        register_frames(database, "staged", rows.frames(["id", "line"]))
        found = database.sql(select("join/duplicates")).fetchall()
    if found:
        cases = ", ".join(f"{id!r} ({side.table.unit}s {some_of(lines)})" for id, lines, _ in found)
        raise InputError(
            f"{side.shown} has {found[0][2]:,} duplicate id(s): {cases}; give each row its own id, "
            "or repeat --id for an id of several columns"
        )
