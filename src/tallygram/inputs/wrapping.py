"""Telling prose whose lines were wrapped at a margin from text with a sentence on each line."""

import re
from collections.abc import Callable, Sequence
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
    cuts = list(map(_cuts_at_margin, stretches))
    wrapped = [stretch for stretch, count in zip(stretches, cuts, strict=True) if count]
    if not are_many(len(wrapped), len(stretches)):
        return Wrapping.NONE
    margin = _margin([line for stretch in wrapped for line in stretch])
    # Now that the margin is known, it may show in a stretch that also has longer lines.
    others = [s for s in stretches if s not in wrapped and _cuts(s, margin) < _CONVINCING_CUTS]
    # Dialogue and verse have too few long lines to tell, and count neither way.
    unwrapped = sum(_is_unwrapped(other, margin) for other in others)
    if unwrapped >= len(stretches) - len(others):
        return Wrapping.PARTIAL
    return Wrapping.THROUGHOUT if sum(cuts) >= _CONVINCING_CUTS else Wrapping.SLIGHT


def _is_unwrapped(stretch: Sequence[str], margin: int) -> bool:
    """Whether lines run past the margin, or follow each other with no blank line and no cut."""
    lines = [line.rstrip() for line in stretch]
    if 10 * sum(_width(line) > 1.2 * margin for line in lines) > len(lines):
        return True
    return all(lines) and not _cuts(lines, margin)


def _margin(lines: Sequence[str], width: Callable[[str], int] | None = None) -> int:
    """The width that nine in ten of the lines that are not blank keep within."""
    widths = sorted((width or _width)(line.rstrip()) for line in lines if line.strip())
    return widths[len(widths) * 9 // 10]


def _cuts_at_margin(stretch: Sequence[str]) -> int:
    """Count the lines whose sentence goes on with a word that had no room; 0 if those are rare."""
    lines = [line.rstrip() for line in stretch]
    filled = [line for line in lines if line]
    if not any(_SENTENCE_END.search(line[-8:]) for line in filled):
        return 0
    margin = _margin(filled)
    # A program may have wrapped Chinese by its characters, each of which is two columns wide.
    if margin not in _MARGINS and _margin(filled, len) not in _MARGINS:
        return 0
    cuts = _cuts(lines, margin)
    # Only beside capitals does a small letter show that a sentence goes on.
    has_capitals = any(line != line.lower() for line in filled)
    enough = 1 if has_capitals and any(line.lstrip()[0].islower() for line in filled) else 4
    return cuts if cuts >= enough and 4 * cuts >= len(filled) else 0


def _cuts(lines: Sequence[str], margin: int) -> int:
    """Count the unfinished lines that stop at the margin; 0 unless nearly all of them do."""
    cuts = unfinished = 0
    for line, following in pairwise(lines):
        line, word = line.rstrip(), _FIRST_WORD.match(following.lstrip())
        if word and word[0][0].isalpha() and not word[0][0].isupper() and _is_unfinished(line):
            unfinished += 1
            had_no_room = _width(line) + 1 + len(word[0]) > 0.9 * margin
            cuts += had_no_room and _width(line) <= 1.1 * margin
    # Of ragged lines, as transcripts have, some reach any margin by chance.
    return cuts if 4 * cuts >= 3 * unfinished else 0


def _is_unfinished(line: str) -> bool:
    return bool(line) and not _ANY_END.search(line[-8:])


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line[:200]))
