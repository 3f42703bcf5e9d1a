"""Choosing a table's columns by name, and reading their cells as text."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.table import Table
from tallygram.inputs.names import folded
from tallygram.inputs.number_cells import could_be_two_numbers, parsed_numbers

MISSING_GROUP = "(missing)"


def named_column(table: Table, name: str, flag: str) -> str:
    """The column that the user named with `flag`."""
    found = [column for column in table.columns if column == name] or _alike(table, [name])
    # Without a header the numbers are the names, and one that is absent is an empty column's.
    if not found and isinstance(table, Grid) and table.header.given and name.isdecimal():
        found = table.columns[int(name) - 1 : int(name)]
    if not found and table.has_list_path(name):
        return name
    if len(found) != 1:
        problem = "has several columns called" if found else "has no column"
        raise _unclear(table, f"{problem} {name!r}", flag)
    return found[0]


def usual_column(table: Table, names: Sequence[str], what: str, flag: str) -> str | None:
    """The one column that has one of the usual `names`, if any has."""
    found = _alike(table, names)
    if len(found) > 1:  # a list of objects is no candidate, since only its parts can be read
        found = [column for column in found if not table.paths_into(column)] or found
    if len(found) > 1:
        raise _unclear(table, f"has several columns that could hold {what}", flag)
    return found[0] if found else None


def no_usual_column(table: Table, what: str, flag: str) -> InputError:
    return _unclear(table, f"has no column with a usual name for {what}", flag)


def as_text(table: Table, column: str, cells: pl.Series) -> pl.Series:
    """Text, or lists of text. NaN is how pandas writes a missing value."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        lists = cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells
        kind, target = cells.dtype.inner, pl.List(pl.String)
    else:
        lists, kind, target = None, cells.dtype, pl.String  # type: ignore[assignment]
    try:
        if not kind.is_nested():
            plain = cells.fill_nan(None) if cells.dtype.is_float() else cells
            return (plain if lists is None else lists).cast(target)
    except pl.exceptions.PolarsError:
        pass
    inside = table.paths_into(column)[:10]
    raise InputError(
        f"{table.source.name}: column {column!r} holds {cells.dtype} values that cannot be read "
        "as text; choose another column" + (f", such as {', '.join(inside)}" if inside else "")
    )


def tidied(cells: pl.Series) -> pl.Series:
    """Ids or labels, trimmed and composed. A blank one is null, as a CSV file has no other null."""
    # Most columns are plain ASCII, for which one look at their bytes is far cheaper than rewriting.
    packed = cells.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    content = np.frombuffer(packed.buffers()[2], np.uint8)
    if content.min(initial=33) > 32 and content.max(initial=0) < 127 and not (cells == "").any():
        return cells
    cells = cells.str.strip_chars().str.normalize("NFC")
    return cells.set(cells == "", None)


def scalars(table: Table, column: str, cells: pl.Series) -> pl.Series:
    texts = as_text(table, column, cells)
    if texts.dtype != pl.String:
        raise InputError(f"{table.source.name}: column {column!r} holds lists; choose another")
    return texts


def group_names(table: Table, column: str, cells: pl.Series) -> pl.Series:
    return tidied(scalars(table, column, cells)).fill_null(MISSING_GROUP)


def with_ids(table: Table, batch: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
    """Add `id`, from the batch's columns that stand for these of the table."""
    parts = []
    for name, column in columns.items():
        cells = tidied(scalars(table, column, batch[name]))
        # pandas turns whole numbers into floats.
        parts.append(cells.str.strip_suffix(".0") if batch[name].dtype.is_float() else cells)
    ids = parts[0]
    if len(parts) > 1:
        escaped = (part.str.replace_all(r"[\\|]", r"\$0") for part in parts)
        ids = pl.select(pl.concat_str(escaped, separator="|")).to_series()
    problem = f"the id {' + '.join(map(repr, columns.values()))} is blank; give every row an id"
    return table.without(batch.with_columns(id=ids), ids.is_null(), "no id", lambda _: problem)


def with_whole_numbers(table: Table, batch: pl.DataFrame, name: str, what: str) -> pl.DataFrame:
    cells, values = batch[name], numbers(table, name, batch[name])
    # Up to here, sums of many such numbers are still exact in 64-bit floating point.
    usable = (values.is_between(0, 1e13) & (values == values.round())).fill_null(False)
    rule = f"{what} must be a whole number from 0 to 10^13"
    batch = batch.with_columns(values.alias(name))
    batch = table.without(
        batch, ~usable, "a bad number", lambda row: number_problem(rule, cells[row])
    )
    return batch.cast({name: pl.Int64})


def numbers(table: Table, column: str, cells: pl.Series) -> pl.Series:
    """Read cells as floats, with null for one that is no number or could be two."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    # Spreadsheets put semicolons between cells where the decimal mark is a comma.
    point_is_usual = not (isinstance(table, CsvTable) and table.delimiter == ";")
    texts = scalars(table, column, cells)
    return parsed_numbers(texts, table.reading.decimal_mark, point_is_usual)


def number_problem(what: str, cell: object) -> str:
    if could_be_two_numbers(cell):
        return (
            f"{what}, and the mark in {cell!r} could be for thousands or decimals; "
            "pass --decimal-mark point or --decimal-mark comma"
        )
    return f"{what}, not {cell!r}; mend it"


def _alike(table: Table, names: Sequence[str]) -> list[str]:
    """By their whole names or, failing that, by the last part of a nested field's."""
    wanted = set(map(folded, names))
    whole = [column for column in table.columns if folded(column) in wanted]
    return whole or [c for c in table.columns if folded(c.rpartition(".")[2]) in wanted]


def _unclear(table: Table, problem: str, flag: str) -> InputError:
    choices = [name for each in table.columns[:30] for name in table.paths_into(each) or [each]]
    listed = ", ".join(repr(name[:60]) for name in choices[:40])
    headless = "" if table.has_certain_header else "; if those are data, pass --no-header"
    return InputError(f"{table.source.name} {problem}; choose with {flag} from: {listed}{headless}")
