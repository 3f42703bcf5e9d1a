"""Plain text, with a row for each line; and Kaldi's form of it, with an id before each text."""

import re
from collections.abc import Iterator, Mapping

import polars as pl

from tallygram.text.formats.table import Table, numbered, without_trailing_blanks

_SAMPLE_BYTES = 4 << 20


class PlainText(Table):
    positional = True
    # A blank line is a text, but no label.
    drops_trailing_blanks = False

    @property
    def columns(self) -> list[str]:
        return ["text"]

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        rows = self._lines()
        for batch in without_trailing_blanks(rows, "text") if self.drops_trailing_blanks else rows:
            yield batch.select("line", **dict.fromkeys(wanted, pl.col("text")))

    def first_lines(self) -> list[str]:
        block = next(self.blocks(1 << 16), None)
        lines = block.data[:_SAMPLE_BYTES].decode(errors="ignore").split("\n") if block else []
        return [line for line in lines[:200] if line.strip()]

    def leading_ids(self) -> list[str]:
        """The first lines' first words, if they are all different and each has a digit."""
        lines = [line.split(maxsplit=1) for line in self.first_lines()]
        ids = [parts[0] for parts in lines if parts]
        alike = all(re.fullmatch(r"[!-~]*[0-9][!-~]*", id) for id in ids)
        followed = 2 * sum(len(parts) == 2 for parts in lines) >= len(lines)
        return ids if alike and followed and len(set(ids)) == len(ids) > 1 else []

    def _lines(self) -> Iterator[pl.DataFrame]:
        for block in self.blocks():
            rows = numbered(block.lines().to_frame("text"), block.first_line)
            yield rows.filter(~pl.col("line").is_in([*self.skipped])) if self.skipped else rows


class KaldiText(Table):
    @property
    def columns(self) -> list[str]:
        return ["id", "text"]

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        parts = pl.col("whole").str.extract_groups(
            r"^[ \t]*(?<id>[^ \t]+)[ \t]*(?<text>.*?)[ \t]*$"
        )
        for block in self.blocks():
            rows = numbered(block.lines().to_frame("whole"), block.first_line)
            yield rows.with_columns(parts).unnest("whole").drop_nulls().select("line", **wanted)
