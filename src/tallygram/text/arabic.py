"""Folding the spelling variants of Arabic script."""

import polars as pl

# Honorifics, vowel marks, the dagger alef, Quranic signs, and tatweel.
_MARKS = r"[\u0610-\u061A\u064B-\u065F\u0670\u06D6-\u06DC\u06DF-\u06E8\u06EA-\u06ED\u0640]"
_VARIANTS = {
    **dict.fromkeys("\u0622\u0623\u0625\u0671", "\u0627"),  # alef with madda, hamza or wasla
    **dict.fromkeys("\u0649\u06cc", "\u064a"),  # alef maqsura, and the Persian ya
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
}


def fold_arabic(texts: pl.Series) -> pl.Series:
    # Composed first, so that a hamza on waw or ya stays part of its letter.
    return texts.str.normalize("NFC").str.replace_all(_MARKS, "").str.replace_many(_VARIANTS)
