"""CSV and TSV."""

import csv
import itertools
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.grid import SAMPLE_RECORDS, Grid, Record
from tallygram.inputs.formats.table import numbered
from tallygram.inputs.lines import MOST_LINE_BYTES, TextBlock


class _LongCells:
    """Lifts `csv`'s limit on a cell while any file is read. The user's program shares the limit."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._readers = self._usual_limit = 0

    def __enter__(self) -> None:
        with self._lock:
            self._readers += 1
            if self._readers == 1:
                self._usual_limit = csv.field_size_limit(MOST_LINE_BYTES)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if self._readers == 0:
                csv.field_size_limit(self._usual_limit)


_LONG_CELLS = _LongCells()

# So many quoted cells, all as a program would write them, settle that one did.
_PROOFS_OF_QUOTING = 100


class CsvTable(Grid):
    format = "csv"
    # In order of preference, where several fit equally.
    delimiters = ",;\t|"

    @cached_property
    def _first_lines(self) -> list[str]:
        return list(itertools.islice(_lines(self.blocks(1 << 16)), SAMPLE_RECORDS))

    @cached_property
    def _excel_hint(self) -> str | None:
        match = re.fullmatch(r'(?i)"?sep=(.)"?\W*', "".join(self._first_lines[:1]))
        return match[1] if match else None

    @cached_property
    def delimiter(self) -> str:
        if given := self.reading.delimiter or self._excel_hint:
            return given
        best = max(self.delimiters, key=self._fit)
        # Under a header of one name, a semicolon is part of a cell.
        lone_name = any(self.is_known_name(line.strip('"\n')) for line in self._first_lines[:1])
        one_column = lone_name and not self.reading.no_header and self._fit(best)[0] < 2
        return self.delimiters[0] if one_column else best

    def _fit(self, delimiter: str) -> tuple[int, float]:
        """The most known names that it gives one row, and then how evenly it cuts the rows."""
        rows = []
        with _LONG_CELLS, suppress(csv.Error):
            rows = [cells for cells in csv.reader(self._first_lines, delimiter=delimiter) if cells]
        known = max(
            (sum(map(self.is_known_name, cells)) for cells in rows[:20] if cells[1:]), default=0
        )
        widths = Counter(map(len, rows))
        times, width = max(((times, width) for width, times in widths.items()), default=(0, 1))
        # A decimal comma cuts the rows evenly too, but not the header.
        with_header = any(len(cells) == width for cells in rows[:1]) or times < len(rows) - 1
        return known, (times + with_header) / (len(rows) + 1) if width > 1 else 0

    @cached_property
    def quoted(self) -> bool:
        """Whether quotes enclose cells. Between tabs they are often just part of the text."""
        if self.reading.quotes:
            return self.reading.quotes == "csv"
        if self.delimiter != "\t":
            return True
        if not any(re.search(rb'(?:^|[\t\n])"', block.data) for block in self.blocks()):
            return False
        # A program doubles inner quotes, leaves none bare, and closes a cell on its own line
        # unless the cell holds a tab or a newline.
        proofs = 0
        for index, (_, cells) in enumerate(self._records(self.blocks(), 1, quoted=False)):
            for cell in filter(lambda cell: '"' in cell, cells):
                if not re.fullmatch(r'"(?:[^"]|"")*+"', cell):
                    return not self._is_rectangular(False) and self._is_rectangular(True)
                proofs += index == 0 or '""' in cell
            if proofs >= _PROOFS_OF_QUOTING:
                break
        return proofs > 0

    def sample(self) -> list[Record]:
        return list(itertools.islice(self.records(), SAMPLE_RECORDS))

    def records(self) -> Iterator[Record]:
        records = self._records(self.blocks(1 << 16), 1, self.quoted)
        return (record for record in records if record[0] > 1 or not self._excel_hint)

    def ragged_advice(self) -> str:
        return f"give every row all its cells, and quote any that holds {self.delimiter!r}"

    def rows(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        blocks = self.blocks(keep_ends=True)
        for block in blocks:
            if self._padded or (self.quoted and b'"' in block.data):
                rest = itertools.chain([block], blocks)
                yield from self.frames(self._records(rest, block.first_line, self.quoted), places)
                return
            yield self._split(block, places)

    def _split(self, block: TextBlock, places: Mapping[str, int]) -> pl.DataFrame:
        """The quick way, for a block without quoting. Only odd rows are looked at one by one."""
        rows = numbered(block.lines().to_frame("text"), block.first_line)
        rows = rows.filter(pl.col("line") > self.header.line)
        cells, first = pl.col("cells"), min(self.header.places)
        rows = rows.with_columns(cells=pl.col("text").str.split(self.delimiter))
        lead = cells.list.get(first, null_on_oob=True).str.strip_chars()
        odd = (cells.list.len() != len(self.header.cells)) | lead.is_in(
            ["", self.header.cells[first].strip()]
        )
        suspects = rows.filter(odd).select("line", "cells").iter_rows()
        if dropped := [line for line, row in suspects if not self.is_data(line, row)]:
            rows = rows.filter(~pl.col("line").is_in(dropped))
        chosen = {n: cells.list.get(i, null_on_oob=True).fill_null("") for n, i in places.items()}
        return rows.select("line", **chosen)

    @cached_property
    def _padded(self) -> bool:
        """Whether a space follows each delimiter, as in `id, label`."""
        cut = (line.split(self.delimiter) for line in self._first_lines)
        first = next((cells for cells in cut if cells[1:]), [])
        later = [cell for cell in first[1:] if cell.strip()]
        return bool(later) and all(cell.startswith(" ") for cell in later)

    def _records(
        self, blocks: Iterable[TextBlock], first_line: int, quoted: bool
    ) -> Iterator[Record]:
        reader = csv.reader(
            _lines(blocks),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
            skipinitialspace=self._padded,
        )
        line = first_line
        try:
            with _LONG_CELLS:
                for cells in reader:
                    end = first_line + reader.line_num
                    # A record that lost one of its lines to bad bytes is lost whole.
                    if not self.skipped or self.skipped.keys().isdisjoint(range(line, end)):
                        yield line, cells
                    line = end
        except csv.Error:
            raise self.fault(
                line,
                'a quoted cell is not closed properly; inside quotes, write a quote as "", '
                "or pass --quotes text if quotes are part of the text",
            ) from None

    def _is_rectangular(self, quoted: bool) -> bool:
        """Below any title."""
        try:
            widths = (len(cells) for _, cells in self._records(self.blocks(), 1, quoted) if cells)
            return len(set(itertools.dropwhile(lambda width: width == 1, widths))) <= 1
        except InputError:
            return False


class TsvTable(CsvTable):
    format = "tsv"
    delimiters = "\t"


def _lines(blocks: Iterable[TextBlock]) -> Iterator[str]:
    return itertools.chain.from_iterable(block.ended_lines() for block in blocks)
