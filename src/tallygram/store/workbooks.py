"""Writing a spreadsheet in which text stays text, so that =1+1 is never a formula."""

import math
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from tallygram.errors import InputError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767


def write_workbook(rows: pl.LazyFrame, file: BinaryIO, target: Path) -> None:
    frame = rows.head(_MOST_ROWS + 1).collect()
    longest = frame.select(pl.col(pl.String).str.len_chars().max()).to_numpy()
    if (
        frame.height > _MOST_ROWS
        or frame.width > _MOST_COLUMNS
        or (longest > _MOST_CHARACTERS).any()
    ):
        raise InputError(
            f"{target}: a sheet holds {_MOST_ROWS:,} rows, and a cell {_MOST_CHARACTERS:,} "
            "characters; select less, or write .parquet or .csv"
        )
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, text = book.add_worksheet(), book.add_format({"num_format": "@"})
        for row, values in enumerate([frame.columns, *frame.iter_rows()]):
            for column, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif _fits_a_number(value):
                    sheet.write_number(row, column, value)
                elif value is not None:
                    sheet.write_string(row, column, str(value), text)


def _fits_a_number(value: Any) -> bool:
    """Excel keeps 15 digits, which would change a long id."""
    if isinstance(value, int | Decimal):
        return abs(float(value)) < 1e15
    return isinstance(value, float) and math.isfinite(value)
