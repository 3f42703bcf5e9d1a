"""Questions about all the texts of one side: its references, or a system's predictions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tallygram.evaluation.sides.side import ReadSide, flattened
from tallygram.evaluation.sides.text_survey import Places, Survey, survey_of
from tallygram.text.scripts import UNSPACED_BUT_HAN, UNSPACED_CHARACTER, WORD_PART

# A lower-case letter outside such tokens as <unk> and [noise].
_LOWER_CASE = r"(?:^|\s)[^\s<\[]*\p{Ll}"
# In a larger test set, fewer texts than this share are stray names or quotations.
_STRAY_SHARE = 1 / 200
# Words cut by a segmenter have no more characters than this on average, and clauses have.
_LONGEST_MEAN_WORD = 5
# Few enough that their bytes stay in the processor's cache, and that a search can end early.
_SLICE_TEXTS = 4096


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
        return any(
            survey.absent.isdisjoint(clue) and (clue.isascii() or survey.beyond_ascii)
            for survey in self._surveys
        )

    def _slices(self, clues: Sequence[str] = ()) -> Iterator[pl.Series]:
        for texts in self.batches(clues):
            for start in range(0, len(texts), _SLICE_TEXTS):
                yield texts.slice(start, _SLICE_TEXTS)

    @cached_property
    def _surveys(self) -> list[Survey]:
        return [survey_of(texts) for texts in self._slices()]

    def surveyed(self, wanted: Callable[[Survey], Places]) -> Iterator[pl.Series]:
        """The texts that the survey of their bytes has singled out."""
        if any(len(wanted(survey)) for survey in self._surveys):
            for texts, places in zip(self._slices(), map(wanted, self._surveys), strict=True):
                if len(places):
                    yield texts.gather(places)

    @cached_property
    def beyond_ascii(self) -> int:
        """How many texts are not all ASCII."""
        return sum(survey.beyond_ascii for survey in self._surveys)

    def count(self, pattern: str, clues: Sequence[str] = ()) -> int:
        """How many texts match. Each match must hold one of the `clues`, which save time."""
        return sum(int(texts.str.contains(pattern).sum()) for texts in self.batches(clues))

    def example(self, pattern: str, clues: Sequence[str] = ()) -> str | None:
        """The first match, if any text has one."""
        for texts in self._slices(clues):
            place = texts.str.contains(pattern).arg_true().head(1)
            if len(place):
                return str(texts.gather(place).str.extract(pattern, 0).item())
        return None

    def all_match(self, pattern: str) -> bool:
        return all(texts.str.contains(pattern).all() for texts in self._slices())

    def has(self, pattern: str) -> bool:
        return self.example(pattern) is not None

    @cached_property
    def filled(self) -> int:
        """How many texts are not blank."""
        return sum(survey.filled for survey in self._surveys)

    @cached_property
    def is_in_capitals(self) -> bool:
        with_lower_case = 0
        for texts in self._slices():
            with_lower_case += int(texts.str.contains(_LOWER_CASE).sum())
            if 10 * with_lower_case >= self.filled:
                return False
        return self.filled < 2 * self.count(r"\p{Lu}")

    @cached_property
    def unspaced(self) -> UnspacedTexts | None:
        """Count what is written in a script without spaces. None if there is little or none."""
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
        for texts in self.surveyed(lambda survey: survey.beyond_latin):
            some = texts.filter(texts.str.contains(UNSPACED_CHARACTER))
            if len(some):
                found = some.to_frame().filter(mainly).select(**counts).row(0, named=True)
                totals = {name: totals[name] + found[name] for name in totals}
        if totals["texts"] and totals["texts"] >= _STRAY_SHARE * self.filled:
            return UnspacedTexts(**totals)
        return None
