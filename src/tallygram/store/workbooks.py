"""Writing a spreadsheet in which text stays text, so that =1+1 is never a formula."""

import io
import math
import re
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from tallygram.command.errors import InputError
from tallygram.store.cache import scratch_folder

_MOST_ROWS, _MOST_COLUMNS, _MOST_UTF16_UNITS = 1_048_575, 16_384, 32_767
# What XML cannot hold, and an underscore that could be read as the start of an _xHHHH_ escape.
_UNFIT = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_ESCAPED = re.compile(rf"{_UNFIT}|_(?=x[0-9a-fA-F]{{4}}(?:_|{_UNFIT}))")


class _Sheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(value: object) -> str:
        """Escape any cell's value. XlsxWriter's own misses overlaps, as in _x0041_x0042_."""
        return _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))


class _Archive(io.BytesIO):
    def close(self) -> None:
        """Stay open: after a failure, XlsxWriter's ZipFile writes here as it is collected."""


def write_workbook(rows: pl.LazyFrame, file: BinaryIO, target: Path) -> None:
    frame = rows.head(_MOST_ROWS + 1).collect()
    frame = pl.DataFrame([_as_shown(cells) for cells in frame])
    if frame.height > _MOST_ROWS or frame.width > _MOST_COLUMNS:
        raise InputError(
            f"{target}: a sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns; "
            "select less, or write .parquet or .csv"
        )
    # Zipped in memory, so that a full disk is the cache's within the block, and the output's after.
    archive = _Archive()
    with scratch_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        book = xlsxwriter.Workbook(archive, options)
        sheet = book.add_worksheet(worksheet_class=_Sheet)
        try:
            _fill(sheet, book.add_format({"num_format": "@"}), frame, target)
            book.close()
        finally:
            for opened in (sheet.fh, sheet.row_data_fh):
                with suppress(OSError):
                    opened.close()
    file.write(archive.getvalue())


def _as_shown(cells: pl.Series) -> pl.Series:
    """Convert the types that Python's own values would change, or could not hold."""
    if cells.dtype.is_temporal():  # nanoseconds, and years past 9999
        return cells.dt.to_string().str.replace(r"\.0+($|[+-])", "${1}")
    if cells.dtype.is_float() and cells.dtype != pl.Float64:  # or 0.1 would be 0.100000001
        return cells.cast(pl.String).cast(pl.Float64)
    return cells


def _fill(sheet: _Sheet, as_text: Any, frame: pl.DataFrame, target: Path) -> None:
    for row, values in enumerate([frame.columns, *frame.iter_rows()]):
        for column, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif _fits_a_number(value):
                sheet.write_number(row, column, value)
            elif value is not None:
                text = str(value)
                if (units := len(text.encode("utf-16-le")) // 2) > _MOST_UTF16_UNITS:
                    raise InputError(
                        f"{target}: a cell holds {_MOST_UTF16_UNITS:,} characters, of which an "
                        f"emoji takes two, and {xl_rowcol_to_cell(row, column)} needs {units:,}; "
                        "select less, or write .parquet or .csv"
                    )
                sheet.write_string(row, column, text, as_text)


def _fits_a_number(value: Any) -> bool:
    """Whether Excel's 15 digits hold it. They would change a long id or an exact decimal."""
    if isinstance(value, int | Decimal):
        return abs(float(value)) < 1e15 and Decimal(f"{float(value):.15g}") == value
    return isinstance(value, float) and math.isfinite(value)
