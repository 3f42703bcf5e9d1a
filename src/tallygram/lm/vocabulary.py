"""Word ids: the three special words, then the others by falling count, then by spelling."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.text.tokenizers import BOS, EOS, UNK

UNK_ID, BOS_ID, EOS_ID = 0, 1, 2
SPECIAL_WORDS = (UNK, BOS, EOS)


def build_vocabulary(
    totals: pl.DataFrame, sentences: int, min_count: int, max_words: int | None
) -> pl.DataFrame:
    """`id, word, count` from each word's `count`. `<s>` is never predicted, so it counts 0."""
    kept = totals.filter(~pl.col("word").is_in(SPECIAL_WORDS), pl.col("count") >= min_count)
    kept = kept.sort(["count", "word"], descending=[True, False]).slice(0, max_words)
    unknown = int(totals["count"].sum()) - int(kept["count"].sum())
    special = pl.DataFrame({"word": SPECIAL_WORDS, "count": [unknown, 0, sentences]})
    ids = pl.int_range(pl.len(), dtype=pl.Int32)
    return pl.concat([special, kept]).select(ids.alias("id"), "word", "count")


def ids_of(words: pl.Series, vocabulary: pl.LazyFrame) -> NDArray[np.int32]:
    """The id of each of `words`, or that of `<unk>`."""
    asked = words.to_frame("word").with_row_index("place").lazy()
    found = vocabulary.join(asked, on="word").select("place", "id").collect()
    ids = np.full(len(words), UNK_ID, np.int32)
    ids[found["place"].to_numpy()] = found["id"].to_numpy()
    return ids
