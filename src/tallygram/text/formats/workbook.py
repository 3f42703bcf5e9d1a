"""Excel workbooks. A cell is read as the text that it shows."""

import datetime
import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from tallygram.errors import InputError, some_of
from tallygram.text.formats.grid import SAMPLE_RECORDS, Grid, Record


class Workbook(Grid):
    unit = "row"

    def sample(self) -> list[Record]:
        records = list(islice(self._records(), SAMPLE_RECORDS))
        width = max((len(cells) for _, cells in records), default=0)
        return [(row, cells + [""] * (width - len(cells))) for row, cells in records]

    def rows(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        width = len(self.header.cells)
        padded = ((row, cells + [""] * (width - len(cells))) for row, cells in self._records())
        return self.frames(padded, places)

    def _records(self) -> Iterator[Record]:
        import openpyxl  # takes a quarter of a second

        with self.source.open() as file:
            try:
                with warnings.catch_warnings(action="ignore"):  # of styles and the like
                    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                for row, cells in enumerate(self._sheet(book).iter_rows(), 1):
                    yield row, [_shown(cell) for cell in cells]
            except InputError:
                raise
            except Exception as error:  # openpyxl lets through whatever its parsers raise
                raise InputError(
                    f"{self.source.name} is damaged, or a zip archive and no workbook ({error}); "
                    "save it again as .xlsx, or unpack it"
                ) from None

    def _sheet(self, book: Any) -> Any:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state a smaller size than the sheet has
        sheets = [
            sheet
            for sheet in book.worksheets
            if any(value is not None for row in sheet.iter_rows(values_only=True) for value in row)
        ]
        chosen = [sheet for sheet in sheets if self.reading.sheet in (None, sheet.title)]
        if len(chosen) != 1 and len(sheets) > 1:
            titles = some_of([sheet.title for sheet in sheets], shown=20)
            raise InputError(
                f"{self.source.name} has several sheets; choose with --sheet from {titles}"
            )
        return (chosen or sheets or book.worksheets)[0]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and value == int(value):
        # The format 000 shows 7 as 007.
        return str(int(value)).zfill(
            len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        )
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, str):  # Excel writes a control character as _x000D_
        return re.sub("_x(00[01][0-9A-F])_", lambda match: chr(int(match[1], 16)), value)
    return "" if value is None else str(value)
