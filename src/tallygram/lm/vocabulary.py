"""Word ids: the three special words, then the others by falling count, then by spelling."""

from array import array
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.text.tokenizers import BOS, EOS, UNK

Ids = NDArray[np.int32]
# Pads a context that does not reach back to the sentence's start.
NO_WORD = -1
UNK_ID, BOS_ID, EOS_ID = 0, 1, 2
SPECIAL_WORDS = (UNK, BOS, EOS)


def ids_of(words: pl.Series, vocabulary: pl.LazyFrame) -> NDArray[np.int32]:
    """The id of each of `words`, or that of `<unk>`."""
    asked = words.to_frame("word").with_row_index("place").lazy()
    # So that a large vocabulary streams past, and is never held for the join.
    joined = vocabulary.join(asked, on="word", build_side="force_right")
    found = joined.select("place", "id").collect()
    ids = np.full(len(words), UNK_ID, np.int32)
    ids[found["place"].to_numpy()] = found["id"].to_numpy()
    return ids


def packed_ids(ids: Iterable[int]) -> bytes:
    """As 32-bit numbers, the form that is quickest to join and to pass to a compiled loop."""
    return array("i", ids).tobytes()
