"""Plain text: a table of one column, with a row for each line."""

from collections.abc import Iterator, Mapping

import polars as pl

from tallygram.text.formats.table import Table, numbered
from tallygram.text.lines import Span, read_blocks


class PlainText(Table):
    positional = True
    span = Span()

    @property
    def columns(self) -> list[str]:
        return ["text"]

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        for block in read_blocks(self.source, self.reading.encoding, self.span):
            yield numbered(pl.DataFrame(dict.fromkeys(wanted, block.lines())), block.first_line)
