"""Scripts without spaces, for the metrics whose words are what stands between spaces."""

import polars as pl

from tallygram.evaluation.settings.text import TextSettings
from tallygram.text.scripts import UNSPACED_CHARACTER


def spaced_out(texts: pl.Series, settings: TextSettings) -> pl.Series:
    """Make each character of such a script a word, if the run splits them. Other words stay."""
    if settings.unspaced != "split":
        return texts
    return texts.str.replace_all(UNSPACED_CHARACTER, " ${0} ")


def unspaced_signature(settings: TextSettings) -> dict[str, str]:
    return {"unspaced": "split"} if settings.unspaced == "split" else {}
