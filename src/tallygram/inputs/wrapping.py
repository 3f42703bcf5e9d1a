"""Telling prose whose lines were wrapped at a margin from text with a sentence on each line."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from tallygram.inputs.stretches import are_many

_CLOSERS = r"""["'”’»」』）)\]_*]*"""
# A tokenized corpus has a space before each stop, and its lines are as their maker wanted them.
_SENTENCE_END = re.compile(rf"\S[.!?…؟۔।॥።։。！？]{_CLOSERS}$")
_ANY_END = re.compile(rf"[.!?…؟۔।॥።։。！？]\s*{_CLOSERS}$")
_FIRST_WORD = re.compile(r"[\u2e80-\u9fff]|\S+")
_WIDE = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af\uff00-\uff60]")
_MARGINS = range(40, 133)
# So many sentences cut at one margin are no accident.
_CONVINCING_CUTS = 8


class Wrapping(Enum):
    NONE = auto()
    SLIGHT = auto()  # it looks wrapped, but has too few lines to be sure
    PARTIAL = auto()
    THROUGHOUT = auto()


def wrapping_of(stretches: Sequence[Sequence[str]]) -> Wrapping:
    cuts = [count for count in map(_cuts_at_margin, stretches) if count]
    if not are_many(len(cuts), len(stretches)):
        return Wrapping.NONE
    if 2 * len(cuts) <= len(stretches):
        return Wrapping.PARTIAL
    return Wrapping.THROUGHOUT if sum(cuts) >= _CONVINCING_CUTS else Wrapping.SLIGHT


def _cuts_at_margin(stretch: Sequence[str]) -> int:
    """Count the lines whose sentence goes on with a word that had no room; 0 if those are rare."""
    lines = [line.rstrip() for line in stretch]
    filled = [line for line in lines if line]
    if not any(_SENTENCE_END.search(line[-8:]) for line in filled):
        return 0
    margin = sorted(map(_width, filled))[len(filled) * 9 // 10]
    if margin not in _MARGINS:
        return 0
    cuts = sum(_is_cut(line, following.lstrip(), margin) for line, following in pairwise(lines))
    # Where no capital begins a sentence, a small letter does not show that one goes on.
    has_capitals = any(line != line.lower() for line in filled)
    enough = 1 if has_capitals else _CONVINCING_CUTS
    return cuts if cuts >= enough and 4 * cuts >= len(filled) else 0


def _is_cut(line: str, following: str, margin: int) -> bool:
    word = _FIRST_WORD.match(following)
    if not word or not following[0].isalpha() or following[0].isupper():
        return False
    had_no_room = _width(line) + 1 + len(word[0]) > 0.9 * margin
    return had_no_room and _width(line) <= 1.1 * margin and not _ANY_END.search(line[-8:])


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line[:200]))
