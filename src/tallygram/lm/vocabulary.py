"""Word ids: the three special words, then the others by falling count, then by spelling."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.text.tokenizers import BOS, EOS, UNK

UNK_ID, BOS_ID, EOS_ID = 0, 1, 2
SPECIAL_WORDS = (UNK, BOS, EOS)


def build_vocabulary(
    totals: pl.DataFrame, min_count: int, max_words: int | None, fixed: pl.Series | None
) -> pl.DataFrame:
    """`id, word, count, mass` from each word's `count` and `mass`. Other words join <unk>."""
    special = pl.col("word").is_in(SPECIAL_WORDS)
    if fixed is None:
        kept = totals.filter(~special, pl.col("count") >= min_count)
    else:
        kept = (
            fixed.to_frame("word").filter(~special).join(totals, on="word", how="left").fill_null(0)
        )
    kept = kept.sort(["count", "word"], descending=[True, False]).slice(0, max_words)
    markers = totals.filter(pl.col("word").is_in([BOS, EOS])).sort("word", descending=True)
    known = pl.concat([markers, kept])
    rest = {name: [int(totals[name].sum()) - int(known[name].sum())] for name in ("count", "mass")}
    ids = pl.int_range(pl.len(), dtype=pl.Int32)
    return pl.concat([pl.DataFrame({"word": [UNK], **rest}), known]).select(
        ids.alias("id"), pl.all()
    )


def ids_of(words: pl.Series, vocabulary: pl.LazyFrame) -> NDArray[np.int32]:
    """The id of each of `words`, or that of `<unk>`."""
    asked = words.to_frame("word").with_row_index("place").lazy()
    found = vocabulary.join(asked, on="word").select("place", "id").collect()
    ids = np.full(len(words), UNK_ID, np.int32)
    ids[found["place"].to_numpy()] = found["id"].to_numpy()
    return ids
