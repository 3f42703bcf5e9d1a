"""Lists of labels or tags as one text."""

import polars as pl


def spelled_out(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.cast({pl.Categorical: pl.String}).with_columns(
        pl.col(pl.List(pl.String)).list.join(" ")
    )
