"""Pairing a run that knows its rows by a text with a stored one that only numbered them."""

import polars as pl


def numbered_like(before: pl.LazyFrame, after: pl.LazyFrame) -> pl.LazyFrame:
    """The later examples, with their positions for ids if the earlier ones have nothing else."""
    number = pl.col("id").cast(pl.Int64, strict=False)
    counts_rows = (number == pl.int_range(1, pl.len() + 1).over("system")).fill_null(False).all()
    if not before.select(counts_rows).collect().item():
        return after
    if after.select(number.is_not_null().mean()).collect().item() > 0.5:
        return after
    return after.with_columns(id=pl.int_range(1, pl.len() + 1).over("system").cast(pl.String))
