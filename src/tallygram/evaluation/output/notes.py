"""Sentences that the terminal and the page both show."""

from collections.abc import Iterable

import polars as pl

from tallygram.runs.run import Run


def agreement_note(run: Run, metrics: Iterable[str]) -> str | None:
    declared = run.metrics
    lower = [name for name in dict.fromkeys(metrics) if declared[name].direction == "lower"]
    if not lower:
        return None
    return (
        f"Lower is better for {', '.join(lower)}: if people give better rows higher scores, "
        "a negative correlation is agreement."
    )


def moved_rows(figures: pl.DataFrame, changes: pl.DataFrame) -> str | None:
    """Say how many rows a system fixed and broke, if one of the pair's `figures` counts that."""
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
