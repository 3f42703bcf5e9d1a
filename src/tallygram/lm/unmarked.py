"""Scoring sentences without <s> before them, or without </s> after them."""

import numpy as np
import polars as pl

from tallygram.lm.counting.windows import NO_WORD, Ids
from tallygram.lm.scoring.perplexity import perplexity
from tallygram.lm.vocabulary import BOS_ID


def without_bos(windows: Ids) -> Ids:
    return np.where(windows == BOS_ID, NO_WORD, windows).astype(np.int32)


def line_rows_of(token_rows: pl.DataFrame, normalized: bool) -> pl.DataFrame:
    rows = token_rows.group_by("line", maintain_order=True).agg(
        pl.len().cast(pl.Int64).alias("tokens"), pl.sum("oov").cast(pl.Int64), pl.sum("log10_prob")
    )
    figures = perplexity(rows["log10_prob"].to_numpy(), rows["tokens"].to_numpy())
    return rows.with_columns(pl.when(normalized).then(pl.Series(figures)).alias("perplexity"))
