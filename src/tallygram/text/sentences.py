"""Finding sentences by their punctuation, with no model to download."""

import polars as pl

_CLOSERS = r"""["'”’»)\]_*]"""
_ENDS = rf"([.!?…؟۔।॥።፧։]{_CLOSERS}*)[^\S\n]+|([。！？]+[」』”’）]*)"
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|sr|jr|messrs|mme|mlle|rev|hon|capt|col|gen|lt|sgt|gov|sen|mt|vs|cf|"
    r"fig|vol|approx|e\.g|i\.e|z\.b|bzw"
)
# Each matches a break that was put where no sentence ends.
_FALSE_BREAKS = (
    rf"(?i)(\b(?:{_ABBREVIATIONS})\.)\r()",
    r"(\b[\p{Lu}--I]\.)\r()",  # an initial
    rf"([!?….]{_CLOSERS}+|\.\.\.|…|\.\p{{L}}\.|\betc\.)\r(\p{{Ll}})",  # "Go!" she said.
    r"(\b[Nn]o\.|\bpp?\.)\r([0-9])",
)


def break_sentences(texts: pl.Series) -> pl.Series:
    """The texts with a newline after each sentence. Newlines that they hold stay."""
    # A carriage return marks a new break for now, as Polars' patterns cannot look around.
    texts = texts.str.replace_all("\r", " ", literal=True).str.replace_all(_ENDS, "${1}${2}\r")
    for pattern in _FALSE_BREAKS:
        texts = texts.str.replace_all(pattern, "${1} ${2}")
    return texts.str.replace_all("\r", "\n", literal=True)
