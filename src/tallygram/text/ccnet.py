"""CCNet's normalization (Wenzek et al. 2020), in the form that datatrove's KenlmModel applies."""

import polars as pl

_NUMBER = r"\p{Nd}+(?:[.,\u060C\u066B\u2396-\u2398]\p{Nd}+)?"
_CONTROL = r"[\x00-\x1F\x7F-\x9F]"
# Python's white space, which has four control characters more than Unicode's.
_OUTER_SPACE = r"^[\s\x1C-\x1F]+|[\s\x1C-\x1F]+$"
# Each ASCII spelling, and the marks that get it.
_SPELLINGS = {
    '"': "«»“”„《》「」",
    "'": "´’",
    ",": "、，",
    ".": "。",
    ". ": "．",
    "...": "…",
    ":": "∶：",
    ";": "；",
    "!": "！",
    "?": "？",
    "-": "–━►",
    " - ": "—",
    "~": "～",
    "%": "％",
    **dict(zip("()<>[]", "（）〈〉【】", strict=True)),
}
_PUNCTUATION = {mark: spelling for spelling, marks in _SPELLINGS.items() for mark in marks}


def ccnet_normalized(texts: pl.Series) -> pl.Series:
    """Lower case, 0 for each number, no accents, ASCII punctuation and no control characters.

    A line break is a control character, so each text becomes one line.
    """
    texts = texts.str.to_lowercase().str.replace_all(_NUMBER, "0")
    texts = texts.str.normalize("NFD").str.replace_all(r"\p{Mn}", "")
    texts = texts.str.replace_all(_OUTER_SPACE, "").str.replace_many(_PUNCTUATION)
    return texts.str.replace_all(_CONTROL, "")
