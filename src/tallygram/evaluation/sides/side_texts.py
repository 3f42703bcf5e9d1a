"""Questions about all the texts of one side: its references, or a system's predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.evaluation.sides.side import ReadSide, flattened
from tallygram.text.scripts import UNSPACED_BUT_HAN, UNSPACED_CHARACTER, WORD_PART

# A lower-case letter outside such tokens as <unk> and [noise].
_LOWER_CASE = r"(?:^|\s)[^\s<\[]*\p{Ll}"
# In a larger test set, fewer texts than this share are stray names or quotations.
_STRAY_SHARE = 1 / 200
# Words cut by a segmenter have no more characters than this on average, and clauses have.
_LONGEST_MEAN_WORD = 5
# Characters that clues hold and most test sets lack. One quick pass shows which do not occur.
_RARE_CHARACTERS = '<[{&@#%|_"\t\n\x1b'


@dataclass(frozen=True)
class UnspacedTexts:
    """Counts over the texts that are mainly in a script without spaces."""

    texts: int
    characters: int
    not_chinese: int  # of the characters
    runs: int  # of such characters, between spaces, punctuation or other words
    spaces: int  # between two runs

    @property
    def are_segmented(self) -> bool:
        """Whether someone has already put spaces between the words."""
        mostly_spaces = 2 * self.spaces >= self.runs
        # Single characters are no words, and need no segmenter.
        return mostly_spaces and 1.1 < self.characters / self.runs <= _LONGEST_MEAN_WORD


@dataclass(frozen=True)
class SideTexts:
    read: ReadSide

    @property
    def shown(self) -> str:
        side = self.read.side
        column = f", column {side.value!r}," if side.table.columns[1:] else ""
        return side.called.removesuffix(",") + column

    def batches(self, clues: Sequence[str] = ()) -> Iterator[pl.Series]:
        """All texts or, given `clues`, those that hold one of them."""
        possible = [clue for clue in clues if self._may_hold(clue)]
        if clues and not possible:
            return
        any_clue = "|".join(map(pl.escape_regex, possible))
        for texts in map(flattened, self.read.values()):
            yield texts.filter(texts.str.contains(any_clue)) if clues else texts

    def _may_hold(self, clue: str) -> bool:
        absent, is_ascii = self._byte_survey
        return absent.isdisjoint(clue) and (clue.isascii() or not is_ascii)

    @cached_property
    def _byte_survey(self) -> tuple[set[str], bool]:
        """Find the rare characters that no text has, and whether all texts are ASCII."""
        absent, is_ascii = set(_RARE_CHARACTERS), True
        for texts in self.batches():
            content = _utf8(texts)[0].tobytes()
            absent = {character for character in absent if ord(character) not in content}
            is_ascii = is_ascii and content.isascii()
        return absent, is_ascii

    @cached_property
    def beyond_ascii(self) -> int:
        """How many texts are not all ASCII."""
        _, is_ascii = self._byte_survey
        if is_ascii:
            return 0
        return sum(int((t.str.len_bytes() > t.str.len_chars()).sum()) for t in self.batches())

    def count(self, pattern: str, clues: Sequence[str] = ()) -> int:
        """How many texts match. Each match must hold one of the `clues`, which save time."""
        return sum(int(texts.str.contains(pattern).sum()) for texts in self.batches(clues))

    def example(self, pattern: str, clues: Sequence[str] = ()) -> str | None:
        """The first match, if any text has one."""
        for texts in self.batches(clues):
            place = texts.str.contains(pattern).arg_true().head(1)
            if len(place):
                return str(texts.gather(place).str.extract(pattern, 0).item())
        return None

    def has(self, pattern: str) -> bool:
        return self.example(pattern) is not None

    @cached_property
    def filled(self) -> int:
        """How many texts are not blank."""
        return self.count(r"\S")

    @cached_property
    def is_in_capitals(self) -> bool:
        with_lower_case = self.count(_LOWER_CASE)
        return 10 * with_lower_case < self.filled < 2 * self.count(r"\p{Lu}")

    @cached_property
    def unspaced(self) -> UnspacedTexts | None:
        """Count what is written in a script without spaces. None if there is little or none."""
        if not self.beyond_ascii:
            return None
        text, run = pl.first(), f"(?:{UNSPACED_CHARACTER})+"
        characters = text.str.count_matches(UNSPACED_CHARACTER)
        mainly = (characters > 1) & (characters > text.str.count_matches(f"{WORD_PART}+"))
        counts = {
            "texts": pl.len(),
            "characters": characters.sum(),
            "not_chinese": text.str.count_matches(UNSPACED_BUT_HAN).sum(),
            "runs": text.str.count_matches(run).sum(),
            # Matches cannot overlap, so each run becomes two characters: one for each neighbour.
            "spaces": text.str.replace_all(run, "字字").str.count_matches("字 +字").sum(),
        }
        totals = dict.fromkeys(counts, 0)
        for texts in map(beyond_latin, self.batches()):
            some = texts.filter(texts.str.contains(UNSPACED_CHARACTER))
            if len(some):
                found = some.to_frame().filter(mainly).select(**counts).row(0, named=True)
                totals = {name: totals[name] + found[name] for name in totals}
        if totals["texts"] and totals["texts"] >= _STRAY_SHARE * self.filled:
            return UnspacedTexts(**totals)
        return None


def _utf8(texts: pl.Series) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """All the texts' bytes, and the bounds of each text in them."""
    packed = texts.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    bounds = np.frombuffer(packed.buffers()[1], np.int64)[packed.offset :][: len(texts) + 1]
    return np.frombuffer(packed.buffers()[2], np.uint8), bounds


def with_accent_pairs(texts: pl.Series) -> pl.Series:
    """The texts in which one of À to ð stands before another character beyond ASCII."""
    content, bounds = _utf8(texts)
    places = np.flatnonzero(content[:-2] == 0xC3)
    places = places[(content[places + 1] <= 0xB0) & (content[places + 2] >= 0xC2)]
    return texts.filter(np.diff(np.searchsorted(places, bounds)) > 0)


def beyond_latin(texts: pl.Series) -> pl.Series:
    """The texts with a character from U+0300 on, other than the symbols of U+2000 to U+2FFF.

    The first bytes of UTF-8 show those several times as fast as a search for scripts would.
    """
    content, bounds = _utf8(texts)
    places = np.flatnonzero(content >= 0xCC)
    places = places[content[places] != 0xE2]
    return texts.filter(np.diff(np.searchsorted(places, bounds)) > 0)
