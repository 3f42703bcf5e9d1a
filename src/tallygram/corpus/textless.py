"""What becomes of a document without text, in each cleaning command."""

import polars as pl

from tallygram.corpus.settings.document_outputs import WholeRecords


def reason_or_empty(settings: WholeRecords) -> pl.Expr:
    """`dropped`, for a command that finds no fault in a blank document unless it is told to."""
    unwanted = pl.col("blank") & (settings.textless == "drop")
    return pl.when(unwanted).then(pl.lit("empty")).otherwise("dropped").alias("dropped")


def spared_by_filter(settings: WholeRecords) -> pl.Expr:
    """Whether a document stays though it has no score. Blank lines keep paragraphs apart."""
    if settings.textless is None:
        return pl.col("separator")
    return pl.col("blank") & (settings.textless == "keep")
