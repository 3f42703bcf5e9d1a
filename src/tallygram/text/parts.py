"""A document of several parts, such as a chat's turns, as one text that still shows their ends."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Unicode's paragraph separator on a line of its own: white space, and no line that people write.
PART_BREAK = "\n\u2029\n"


def split_parts(texts: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """The parts of all the texts, and for each the place of its text. Most texts are one part."""
    places = np.arange(len(texts))
    if not texts.str.contains(PART_BREAK, literal=True).any():
        return texts, places
    parts = texts.str.split(PART_BREAK)
    return parts.explode(), np.repeat(places, parts.list.len().to_numpy())


def parted_by(texts: pl.Series, separator: str) -> pl.Series:
    return texts.str.replace_all(PART_BREAK, separator, literal=True)
