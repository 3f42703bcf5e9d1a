"""What the bytes of some texts show, several times as fast as regular expressions would."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Characters that clues hold and most test sets lack.
_RARE_CHARACTERS = '<[{&@#%|_"\t\n\x1b'

Places = NDArray[np.uint32]


@dataclass(frozen=True)
class Survey:
    absent: set[str]  # the rare characters that no text has
    filled: int  # how many texts are not blank
    beyond_ascii: int  # how many are not all ASCII
    # The texts in which one of À to ð stands before another character beyond ASCII.
    with_accent_pairs: Places
    # Those with a character from U+0300 on, other than the symbols of U+2000 to U+2FFF.
    beyond_latin: Places


def survey_of(texts: pl.Series) -> Survey:
    packed = texts.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    bounds = np.frombuffer(packed.buffers()[1], np.int64)[packed.offset :][: len(texts) + 1]
    # With room to look two bytes ahead.
    raw = b"".join([packed.buffers()[2], b"\0\0"])
    content = np.frombuffer(raw, np.uint8)

    def texts_at(places: NDArray[np.intp]) -> Places:
        return np.flatnonzero(np.diff(np.searchsorted(places, bounds))).astype(np.uint32)

    # Where the characters beyond ASCII begin.
    places = np.empty(0, np.intp) if raw.isascii() else np.flatnonzero(content >= 0xC2)
    leading = content[places]
    paired = (leading == 0xC3) & (content[places + 1] <= 0xB0) & (content[places + 2] >= 0xC2)
    first = content[bounds[:-1]]
    may_be_blank = np.flatnonzero((first <= 0x20) | (first >= 0x7F) | (np.diff(bounds) == 0))
    blank = len(may_be_blank) - int(texts.gather(may_be_blank).str.contains(r"\S").sum())
    return Survey(
        absent={character for character in _RARE_CHARACTERS if ord(character) not in raw},
        filled=len(texts) - blank,
        beyond_ascii=len(texts_at(places)),
        with_accent_pairs=texts_at(places[paired]),
        beyond_latin=texts_at(places[(leading >= 0xCC) & (leading != 0xE2)]),
    )
