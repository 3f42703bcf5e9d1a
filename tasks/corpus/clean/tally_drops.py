"""What a step's account needs of each block: counts by reason, and examples."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from tallygram.store.table_files import load_frame, save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.pieces import Block

# Given a block and its decisions, gives each document any of these columns.
Describe = Callable[[Block, pl.DataFrame], pl.DataFrame]
_DESCRIPTION = {"score": pl.Float64, "group": pl.String, "detail": pl.String}
# How many of each reason's highest and lowest scores a report shows.
_AT_EACH_END = 5


def tally_block(
    decisions: Decisions, describe: Describe, examples: Path, block: Block
) -> pl.DataFrame:
    """Count its `documents`, `words` and `removed_words` by reason, and save its examples."""
    decided = load_frame(decisions.file_of(block))
    described = pl.concat(
        [pl.DataFrame(schema=_DESCRIPTION), describe(block, decided)], how="diagonal_relaxed"
    )
    rows = block.rows("line", "counted_words").with_columns(*described, removed_words=0)
    rows = rows.with_columns(decided.select("^(dropped|removed_words)$"))
    save_parquet(_extremes(rows), block.file_in(examples, ".parquet"), fast=True)
    return rows.group_by("dropped").agg(
        documents=pl.len().cast(pl.Int64),
        words=pl.col("counted_words").cast(pl.Int64).sum(),
        removed_words=pl.col("removed_words").cast(pl.Int64).sum(),
    )


def chosen_examples(blocks: Sequence[Block], folder: Path) -> pl.DataFrame:
    files = (block.file_in(folder, ".parquet") for block in blocks)
    return _extremes(scan_parquet(*files).collect())


def _extremes(rows: pl.DataFrame) -> pl.DataFrame:
    """Take the highest and lowest scores that each reason dropped: clear cases and close ones."""
    shown = rows.filter(pl.col("dropped") != "empty")
    ranked = shown.sort("dropped", -pl.col("score"), "document", nulls_last=True)
    place = pl.int_range(pl.len())
    return ranked.filter(
        ((place < _AT_EACH_END) | (place.reverse() < _AT_EACH_END)).over("dropped")
    )
