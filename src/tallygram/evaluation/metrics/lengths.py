"""A reference's length, which is the same for every metric and system."""

import polars as pl

from tallygram.text.scripts import UNSPACED_CHARACTER

# What --by takes for bands of this length, unless a table has a column of that name.
LENGTH = "length"
# These are compare-mt's bands.
_WIDTH, _LAST = 10, 60


def length_in_words(texts: pl.Expr) -> pl.Expr:
    """In a script without spaces, each character is a word."""
    return texts.str.replace_all(UNSPACED_CHARACTER, " x ").str.count_matches(r"\S+")


def length_band(texts: pl.Expr) -> pl.Expr:
    """Each band's name has two digits first, so that sorting the names puts the bands in order."""
    names = [f"{low:02d}-{low + _WIDTH - 1:02d}" for low in range(0, _LAST, _WIDTH)] + [f"{_LAST}+"]
    band = length_in_words(texts).clip(0, _LAST) // _WIDTH
    return band.replace_strict(range(len(names)), names, return_dtype=pl.String)
