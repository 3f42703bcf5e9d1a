"""What a filter's report keeps of the text that it dropped."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tallygram.runs.new_run import RunTables
from tallygram.store.table_files import load_frame, save_frame, save_parquet, scan_parquet
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock

_OPENING = 300  # characters
_AT_EACH_END = 5


def save_openings(texts: pl.Series, folder: Path) -> None:
    text = pl.col("text")
    cut = pl.when(text.str.len_chars() > _OPENING).then(text.str.head(_OPENING) + "…")
    openings = texts.to_frame("text").select(text=cut.otherwise(text))
    save_frame(folder / "openings.bin", openings)


def save_dropped(rows: pl.DataFrame, block: DocumentBlock, folder: Path) -> None:
    """`rows` are all of a block's documents, in order, once each one's fate is decided."""
    rows = rows.hstack(load_frame(block.folder / "openings.bin"))
    rows = rows.select("document", "file", "line", "grp", "dropped", "score", "text")
    save_parquet(_extremes(rows), block.file_in(folder, ".parquet"), fast=True)


def record_dropped(blocks: Sequence[DocumentBlock], folder: Path, tables: RunTables) -> None:
    rows = scan_parquet(*(block.file_in(folder, ".parquet") for block in blocks)).collect()
    group = pl.col("grp").replace("", None)
    tables.write("dropped_texts", _extremes(rows).with_columns(group=group))


def _extremes(rows: pl.DataFrame) -> pl.DataFrame:
    """The highest and lowest scores that each rule dropped: the plain cases and the close ones."""
    ranked = rows.drop_nulls(["dropped", "score"]).sort("dropped", -pl.col("score"), "document")
    place = pl.int_range(pl.len())
    return ranked.filter(
        ((place < _AT_EACH_END) | (place.reverse() < _AT_EACH_END)).over("dropped")
    )
