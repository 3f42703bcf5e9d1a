"""The view `alignments`, which is derived from the examples whenever it is read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tallygram.sql.engine import literal, open_database, read_parquet, select

if TYPE_CHECKING:
    import polars as pl

# What stands between the spaces that Python's str.split() knows.
_WORD = r"[^\s\p{Z}\x0B\x1C-\x1F\x85]+"


def alignments_view(examples: Sequence[Path]) -> str:
    """`examples` are the files of runs that are `aligned`."""
    stored = read_parquet(Path(), *examples, by_name=True)
    return select("evaluation/alignments").format(examples=stored, word=literal(_WORD))


def read_alignments(examples: Sequence[Path]) -> "pl.DataFrame":
    with open_database() as database:
        rows: pl.DataFrame = database.sql(alignments_view(examples)).pl()
    return rows
