"""CSV and TSV. Every cell is text, and an empty one is the empty text."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal

import polars as pl

from tallygram.errors import InputError
from tallygram.text.formats.table import Table, numbered
from tallygram.text.lines import Block, read_blocks

csv.field_size_limit(1 << 30)

_BATCH_CHARACTERS = 4 << 20


class CsvTable(Table):
    has_certain_header = False
    # In order of preference, where the header holds as many of one as of another.
    delimiters = ",;\t|"

    @cached_property
    def delimiter(self) -> str:
        header = next((line for line in _lines(self._blocks(1 << 16)) if line.strip()), "")
        return max(self.delimiters, key=re.sub(r'"[^"]*"', "", header).count)

    @cached_property
    def quoted(self) -> bool:
        return True

    @cached_property
    def _header(self) -> tuple[int, list[str]]:
        return next(self._records(self._blocks(1 << 16), 1, self.quoted), (0, []))

    @property
    def columns(self) -> list[str]:
        return self._header[1]

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        places = {name: self.columns.index(column) for name, column in wanted.items()}
        blocks = self._blocks()
        for block in blocks:
            if self.quoted and b'"' in block.data:
                rest = itertools.chain([block], blocks)
                yield from self._parsed(self._records(rest, block.first_line, True), places)
                return
            yield self._split(block, places)

    def _blocks(self, size: int = 4 << 20) -> Iterator[Block]:
        return read_blocks(self.source, self.reading.encoding, size=size)

    def _split(self, block: Block, places: Mapping[str, int]) -> pl.DataFrame:
        """The quick way, for a block without quoting."""
        rows = numbered(block.lines().to_frame("cells"), block.first_line)
        rows = rows.filter(pl.col("line") > self._header[0], pl.col("cells") != "")
        rows = rows.with_columns(pl.col("cells").str.split(self.delimiter))
        for cells, line in rows.filter(pl.col("cells").list.len() != len(self.columns)).iter_rows():
            raise self._ragged(line, cells)
        return rows.select("line", **{n: pl.col("cells").list.get(i) for n, i in places.items()})

    def _parsed(
        self, records: Iterator[tuple[int, list[str]]], places: Mapping[str, int]
    ) -> Iterator[pl.DataFrame]:
        records = itertools.dropwhile(lambda record: record[0] <= self._header[0], records)
        width = len(self.columns)
        while True:
            lines, rows, size = [], [], 0
            for line, cells in records:
                if len(cells) != width:
                    raise self._ragged(line, cells)
                lines.append(line)
                rows.append(cells)
                size += sum(map(len, cells)) + 8 * width
                if size > _BATCH_CHARACTERS:
                    break
            if not rows:
                return
            columns = {name: [row[place] for row in rows] for name, place in places.items()}
            yield pl.DataFrame({"line": lines, **columns})

    def _records(
        self, blocks: Iterable[Block], first_line: int, quoted: bool
    ) -> Iterator[tuple[int, list[str]]]:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(_lines(blocks), delimiter=self.delimiter, quoting=quoting, strict=True)
        line = first_line
        try:
            for cells in reader:
                if cells:
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error:
            raise self.fault(
                line, 'a quoted cell is not closed properly; inside quotes, write a quote as ""'
            ) from None

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        return self.fault(
            line,
            f"{len(cells)} cells where the header has {len(self.columns)}; "
            f"give every row all its cells, and quote any that holds {self.delimiter!r}",
        )


class TsvTable(CsvTable):
    delimiters = "\t"

    @cached_property
    def quoted(self) -> bool:
        """Whether a program quoted cells as in CSV, or the quotes are just part of the text."""
        if not any(re.search(rb'(?:^|[\t\n])"', block.data) for block in self._blocks()):
            return False
        if not self._is_rectangular(quoted=True):
            return False
        if not self._is_rectangular(quoted=False):
            return True
        # Both readings fit. A program doubles inner quotes, and leaves none bare.
        escaped = False
        for index, (_, cells) in enumerate(self._records(self._blocks(), 1, quoted=False)):
            for cell in cells:
                if '"' in cell:
                    if not re.fullmatch(r'"(?:[^"]|"")*+"', cell):
                        return False
                    escaped |= index == 0 or '""' in cell
        return escaped

    def _is_rectangular(self, quoted: bool) -> bool:
        try:
            return len({len(cells) for _, cells in self._records(self._blocks(), 1, quoted)}) == 1
        except InputError:
            return False


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        # Not splitlines(), which also breaks at U+2028 and form feeds.
        for line in block.data[:-1].decode().split("\n"):
            yield line + "\n"
