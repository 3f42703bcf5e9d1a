"""Excel workbooks. A cell is read as the text that it shows."""

import datetime
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any
from zipfile import ZipFile

import polars as pl

from tallygram.command.errors import InputError, TallygramError, some_of
from tallygram.inputs import lines
from tallygram.inputs.formats.grid import SAMPLE_RECORDS, Grid, Record

# Stands before the address of a formula that has no value. No cell can hold this character.
_NO_VALUE = "\uffff"


class Workbook(Grid):
    format = "xlsx"
    unit = "row"

    def sample(self) -> list[Record]:
        records = list(islice(self.records(), SAMPLE_RECORDS))
        width = max((len(cells) for _, cells in records), default=0)
        return [(row, cells + [""] * (width - len(cells))) for row, cells in records]

    def rows(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        width = len(self.header.cells)
        padded = ((row, cells + [""] * (width - len(cells))) for row, cells in self.records())
        for batch in self.frames(padded, places):
            for name in places:
                unsaved = batch[name].filter(batch[name].str.starts_with(_NO_VALUE))
                if len(unsaved) and not name.startswith("optional "):
                    raise InputError(
                        f"{self.source.name}, cell {unsaved[0][1:]}: the formula has no saved "
                        "value, or an error; open the file in a spreadsheet, mend it, and save "
                        "it again"
                    )
            yield batch

    def records(self) -> Iterator[Record]:
        with self._book(data_only=True) as book:
            # XlsxWriter saves 0 for every formula, and marks its files with this number.
            unsaved = (None, 0) if getattr(book.calculation, "calcId", 0) == 124519 else (None,)

            def read(cell: Any) -> str:
                kind = cell.data_type
                doubtful = kind == "e" or (kind == "n" and cell.value in unsaved)
                if doubtful and hasattr(cell, "coordinate") and cell.coordinate in self._formulas:
                    return _NO_VALUE + str(cell.coordinate)
                return _shown(cell)

            for row, cells in enumerate(self._sheet(book).iter_rows(), 1):
                yield row, list(map(read, cells))

    @cached_property
    def _formulas(self) -> set[str]:
        with self._book(data_only=False) as book:
            rows = self._sheet(book).iter_rows()
            return {cell.coordinate for cells in rows for cell in cells if cell.data_type == "f"}

    @contextmanager
    def _book(self, data_only: bool) -> Iterator[Any]:
        import openpyxl  # takes a quarter of a second

        with self.source.open() as file:
            try:
                self._refuse_huge_cells(ZipFile(file))
                with warnings.catch_warnings(action="ignore"):  # of styles and the like
                    book = openpyxl.load_workbook(file, read_only=True, data_only=data_only)
                yield book
            except TallygramError:
                raise
            except Exception as error:  # openpyxl lets through whatever its parsers raise
                raise InputError(
                    f"{self.source.name} is damaged, or a zip archive and no workbook ({error}); "
                    "save it again as .xlsx, or unpack it"
                ) from None

    def _refuse_huge_cells(self, archive: ZipFile) -> None:
        """Refuse such a cell before openpyxl holds it several times over."""
        for member in (m for m in archive.infolist() if m.file_size > lines.MOST_LINE_BYTES):
            with archive.open(member) as content:
                without_tag = 0
                while chunk := content.read(1 << 16):
                    without_tag = 0 if b"<" in chunk else without_tag + len(chunk)
                    if without_tag > lines.MOST_LINE_BYTES:
                        raise InputError(
                            f"{self.source.name} has a cell longer than the limit of "
                            f"{lines.MOST_LINE_BYTES >> 20} MiB; cut it into several rows"
                        )

    def _sheet(self, book: Any) -> Any:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state a smaller size than the sheet has
        if self.reading.sheet in (sheet.title for sheet in book.worksheets):
            return book[self.reading.sheet]
        # --sheet covers all of a command's files, so one with a single sheet need not have it.
        sheets = [
            sheet
            for sheet in book.worksheets
            if any(value is not None for row in sheet.iter_rows(values_only=True) for value in row)
        ]
        if len(sheets) > 1:
            titles = some_of([sheet.title for sheet in sheets], shown=20)
            raise InputError(
                f"{self.source.name} has several sheets; choose with --sheet from {titles}"
            )
        return (sheets or book.worksheets)[0]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and value == int(value):
        # The format 000 shows 7 as 007.
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(digits)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, str):  # Excel writes a control character as _x000D_
        return re.sub("_x(00[01][0-9A-F]|005F)_", lambda match: chr(int(match[1], 16)), value)
    return "" if value is None else str(value)
