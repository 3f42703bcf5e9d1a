"""Choosing a table's columns by name, and reading their cells as text."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tallygram.errors import InputError
from tallygram.text.formats.table import Table


def named_column(table: Table, name: str, flag: str) -> str:
    """The column that the user named with `flag`."""
    found = [column for column in table.columns if column == name] or _alike(table, [name])
    if len(found) != 1:
        problem = "has several columns called" if found else "has no column"
        raise _unclear(table, f"{problem} {name!r}", flag)
    return found[0]


def usual_column(table: Table, names: Sequence[str], what: str, flag: str) -> str | None:
    """The one column that has one of the usual `names`, if any has."""
    found = _alike(table, names)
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
    raise InputError(
        f"{table.source.name}: column {column!r} holds {cells.dtype} values that cannot be read "
        "as text; choose another column"
    )


def tidied(cells: pl.Series) -> pl.Series:
    """Ids or labels, trimmed and composed. A blank one is null, as a CSV file has no other null."""
    # Most columns are plain ASCII, for which one look at their bytes is far cheaper than rewriting.
    content = np.frombuffer(cells.str.join("").cast(pl.Binary).item(), np.uint8)
    if content.min(initial=33) > 32 and content.max(initial=0) < 127 and not (cells == "").any():
        return cells
    cells = cells.str.strip_chars().str.normalize("NFC")
    return cells.set(cells == "", None)


def whole_numbers(table: Table, batch: pl.DataFrame, name: str, what: str) -> pl.Series:
    cells = batch[name]
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
    else:
        numbers = as_text(table, name, cells).str.strip_chars().cast(pl.Float64, strict=False)
    # Up to here, sums of many such numbers are still exact in 64-bit floating point.
    usable = numbers.is_between(0, 1e13) & (numbers == numbers.round())
    for row in (~usable.fill_null(False)).arg_true():
        problem = f"{what} must be a whole number from 0 to 10^13, not {cells[row]!r}"
        raise table.fault(batch["line"][row], problem)
    return numbers.cast(pl.Int64)


def _alike(table: Table, names: Sequence[str]) -> list[str]:
    wanted = {_folded(name) for name in names}
    return [column for column in table.columns if _folded(column) in wanted]


def _folded(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def _unclear(table: Table, problem: str, flag: str) -> InputError:
    listed = ", ".join(repr(column[:60]) for column in table.columns[:30])
    return InputError(f"{table.source.name} {problem}; choose with {flag} from: {listed}")
