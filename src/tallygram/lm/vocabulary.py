"""Word ids: the three special words, then the others by falling count, then by spelling."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.text.tokenizers import BOS, EOS, UNK

UNK_ID, BOS_ID, EOS_ID = 0, 1, 2
SPECIAL_WORDS = (UNK, BOS, EOS)


def ids_of(words: pl.Series, vocabulary: pl.LazyFrame) -> NDArray[np.int32]:
    """The id of each of `words`, or that of `<unk>`."""
    asked = words.to_frame("word").with_row_index("place").lazy()
    # So that a large vocabulary streams past, and is never held for the join.
    found = (
        vocabulary.join(asked, on="word", build_side="force_right").select("place", "id").collect()
    )
    ids = np.full(len(words), UNK_ID, np.int32)
    ids[found["place"].to_numpy()] = found["id"].to_numpy()
    return ids
