"""Rewriting texts before they are compared: case, punctuation, numbers and unspaced scripts."""

from collections.abc import Collection

import polars as pl

from tallygram.evaluation.metrics.english import normalized_english
from tallygram.evaluation.metrics.spelling import plain_number
from tallygram.evaluation.settings.text import TextSettings
from tallygram.text.scripts import UNSPACED_CHARACTER, WORD_PART

# A number keeps its sign and its inner marks, or else -3.5 would equal 35.
_NUMBER_OR_PUNCTUATION = r"((?:\B-?\.?)?\d+(?:\p{P}\d+)*)|\p{P}"
# These stand between words. Others also stand inside one: don't, U.S.A., AT&T, Catalan's l·l.
_SEPARATOR = r"(?:[\p{Pd}…/,;:!?¡¿()\[\]،؛؟।]|\.\.)"
# Between digits it is the number's own, and a script without spaces must not gain one.
_BETWEEN_WORDS = (
    rf"([{WORD_PART}--\d]\p{{P}}*?){_SEPARATOR}(\p{{P}}*[{WORD_PART}\p{{S}}])"
    rf"|([\d\p{{S}}]\p{{P}}*?){_SEPARATOR}(\p{{P}}*[[{WORD_PART}\p{{S}}]--\d])"
)


def edits_signature(settings: TextSettings) -> dict[str, str]:
    return {"edits": "nfc,lower-case" if settings.ignores("case") else "nfc,mixed-case"}


def folded(texts: pl.Series, folds: Collection[str]) -> pl.Series:
    if "english" in folds:
        texts = normalized_english(texts)
    if "case" in folds:
        texts = texts.str.to_lowercase()
    if "number" in folds:
        texts = _plain_numbers(texts)
    if "punctuation" in folds:
        for _ in range(2):  # matches cannot overlap, as those of a-b-c would
            texts = texts.str.replace_all(_BETWEEN_WORDS, "${1}${3} ${2}${4}")
        texts = texts.str.replace_all(_NUMBER_OR_PUNCTUATION, "${1}")
        texts = texts.str.replace_all(r"\s+", " ").str.strip_chars()
        if "number" in folds:  # again, for one that stood in brackets or quotes
            texts = _plain_numbers(texts)
    return texts


def _plain_numbers(texts: pl.Series) -> pl.Series:
    return pl.Series(texts.name, map(plain_number, texts), pl.String)


def spaced_out(texts: pl.Series, settings: TextSettings) -> pl.Series:
    """Make each character of such a script a word, if the run splits them. Other words stay."""
    if settings.unspaced != "split":
        return texts
    return texts.str.replace_all(UNSPACED_CHARACTER, " ${0} ")


def unspaced_signature(settings: TextSettings) -> dict[str, str]:
    return {"unspaced": "split"} if settings.unspaced == "split" else {}
