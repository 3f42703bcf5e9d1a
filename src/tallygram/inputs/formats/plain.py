"""Plain text, with a row for each line."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import polars as pl

from tallygram.inputs.formats.table import Table, numbered, without_trailing_blanks
from tallygram.inputs.lines import TextBlock
from tallygram.inputs.stretches import stretches_of

OPENING_BYTES = 256 << 10
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 4 << 20


class PlainText(Table):
    format = "text"
    positional = True
    # A blank line is a text, but no label.
    drops_trailing_blanks = False
    # Sees each block before its rows are given out, and may refuse it.
    check_block: Callable[[TextBlock], None] | None = None

    @property
    def own_columns(self) -> list[str]:
        return ["text"]

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        rows = self._lines()
        for batch in without_trailing_blanks(rows, "text") if self.drops_trailing_blanks else rows:
            yield batch.select("line", **dict.fromkeys(wanted, pl.col("text")))

    @cached_property
    def first_lines(self) -> list[str]:
        """Those that are not blank, and two at least if the file has them."""
        lines: list[str] = []
        for block in self.blocks(1 << 16):
            cut = block.data.split(b"\n", _SAMPLE_LINES)[:-1]
            lines += [line[:_SAMPLE_BYTES].decode(errors="ignore") for line in cut if line.strip()]
            if len(lines) > 1:
                break
        return lines

    @cached_property
    def opening(self) -> list[list[str]]:
        """Stretches of lines from all over a small file, or over the start of a large one."""
        found = (stretches_of(block.data) for block in self.blocks(OPENING_BYTES))
        return next((stretches for stretches in found if stretches), [])

    def _lines(self) -> Iterator[pl.DataFrame]:
        for block in self.blocks():
            if self.check_block:
                self.check_block(block)
            rows = numbered(block.lines().to_frame("text"), block.first_line)
            yield rows.filter(~pl.col("line").is_in([*self.skipped])) if self.skipped else rows
