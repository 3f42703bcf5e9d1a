"""How many rows a system fixed and broke, in words."""

import polars as pl


def moved_rows(figures: pl.DataFrame, changes: pl.DataFrame) -> str | None:
    """`figures` are one pair's comparisons, the whole set first. Not every metric has counts."""
    if "fixed" not in figures.columns:
        return None
    counted = figures.filter(pl.col("slice").is_null()).drop_nulls("fixed")
    if counted.is_empty():
        return None
    score = changes["metric"].first()
    own = counted.filter(pl.col("metric").is_in([score, "accuracy"]))
    row = pl.concat([own, counted]).row(0, named=True)
    if row["metric"] == "accuracy" and score in ("correct", None):
        return f"{row['fixed']:,} fixed, {row['broken']:,} broken"
    return f"{row['fixed']:,} better and {row['broken']:,} worse by {row['metric']}"
