"""A block's *decisions*, which have a row for each of its documents.

`dropped` is a document's reason for going, or null if it is kept. All rows gain the columns before
it, and dropped rows gain the rest too. No row gains the `unwritten` columns.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.corpus.settings.shared import WholeRecords
from tallygram.store.table_files import load_frame, save_frame
from tallygram.tasks.corpus.clean.pieces import Block

# An unwritten column: the places, from 0, of the lines that a kept document loses, or null.
CUT_LINES = "cut_lines"


@dataclass(frozen=True)
class Decisions:
    folder: Path
    schema: Mapping[str, type[pl.DataType]]
    unwritten: Mapping[str, pl.DataType] = field(default_factory=dict)

    def file_of(self, block: Block) -> Path:
        return block.file_in(self.folder)

    def save(self, block: Block, rows: pl.DataFrame) -> dict[str, int]:
        """Save a block's decisions. Returns the number dropped for each reason."""
        schema: dict[str, Any] = {"line": pl.Int64, **self.schema, **self.unwritten}
        decisions = rows.select(pl.col(name).cast(kind) for name, kind in schema.items())
        save_frame(self.file_of(block), decisions)
        return dict(decisions["dropped"].drop_nulls().value_counts().rows())

    def of_side(self, file: Path, side: str) -> pl.DataFrame:
        """From a block's file: each kept or dropped document's `line`, gains and any cuts."""
        on_side = pl.col("dropped").is_null() == (side == "kept")
        cuts = [CUT_LINES] if side == "kept" and CUT_LINES in self.unwritten else []
        return load_frame(file).filter(on_side).select("line", *self.columns(side), *cuts)

    def columns(self, side: str) -> list[str]:
        names = [*self.schema]
        return names[: names.index("dropped")] if side == "kept" else names


def reason_or_empty(settings: WholeRecords) -> pl.Expr:
    """Give `dropped` the reason `empty` for a blank document, if --textless says to drop those."""
    unwanted = pl.col("blank") & (settings.textless == "drop")
    return pl.when(unwanted).then(pl.lit("empty")).otherwise("dropped").alias("dropped")
