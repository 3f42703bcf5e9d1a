"""A block's *decisions*, which have a row for each of its documents.

`dropped` is a document's reason for going, or null if it is kept. All rows gain the columns before
it, and dropped rows gain the rest too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.corpus.settings.shared import WholeRecords
from tallygram.store.table_files import load_frame, save_frame
from tallygram.tasks.corpus.clean.pieces import Block


@dataclass(frozen=True)
class Decisions:
    folder: Path
    schema: Mapping[str, type[pl.DataType]]

    def file_of(self, block: Block) -> Path:
        return block.file_in(self.folder)

    def save(self, block: Block, rows: pl.DataFrame) -> dict[str, int]:
        """Save a block's decisions. Returns the number dropped for each reason."""
        schema: dict[str, type[pl.DataType]] = {"line": pl.Int64, **self.schema}
        decisions = rows.select(pl.col(name).cast(kind) for name, kind in schema.items())
        save_frame(self.file_of(block), decisions)
        return dict(decisions["dropped"].drop_nulls().value_counts().rows())

    def of_side(self, file: Path, side: str) -> pl.DataFrame:
        """From a block's file: the `line` of each kept or dropped document, and what it gains."""
        on_side = pl.col("dropped").is_null() == (side == "kept")
        return load_frame(file).filter(on_side).select("line", *self.columns(side))

    def columns(self, side: str) -> list[str]:
        names = [*self.schema]
        return names[: names.index("dropped")] if side == "kept" else names


def reason_or_empty(settings: WholeRecords) -> pl.Expr:
    """Give `dropped` the reason `empty` for a blank document, if --textless says to drop those."""
    unwanted = pl.col("blank") & (settings.textless == "drop")
    return pl.when(unwanted).then(pl.lit("empty")).otherwise("dropped").alias("dropped")
