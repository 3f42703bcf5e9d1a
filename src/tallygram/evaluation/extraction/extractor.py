"""Extracting the answers of a column of responses."""

from collections.abc import Callable
from copy import copy
from itertools import islice

import polars as pl

from tallygram.evaluation.extraction.cues import cue_ends
from tallygram.evaluation.extraction.expressions import EXPRESSIONS
from tallygram.evaluation.extraction.letters import LETTERS
from tallygram.evaluation.extraction.math_answers import require_math
from tallygram.evaluation.extraction.numbers import GOLD_NUMBERS, NUMBERS
from tallygram.evaluation.extraction.reading import Reading
from tallygram.evaluation.extraction.stated_answers import stated_answer
from tallygram.evaluation.extraction.user_patterns import UserPattern

READY = {"choice": LETTERS, "number": NUMBERS, "math": EXPRESSIONS}


class Extractor:
    """Reads answers of a kind in `READY`, or else the matches of a regular expression."""

    def __init__(self, pattern: str, flag: str) -> None:
        if pattern == "math":
            require_math()
        self._reader = READY.get(pattern) or UserPattern(pattern, flag)

    def answers(self, texts: pl.Series) -> pl.Series:
        """Extract each text's answer, or null. A list of texts gives a list of as many."""
        return _over_lists(texts, self._answers)

    def gold_answers(self, texts: pl.Series) -> pl.Series:
        """Extract each gold text's answer, or null. An expression needs no mark, and stays."""
        if self._reader is EXPRESSIONS:
            return _over_lists(texts, lambda flat: self._answers(flat).fill_null(flat))
        gold = copy(self)
        if self._reader is NUMBERS:
            gold._reader = GOLD_NUMBERS
        return gold.answers(texts)

    def span(self, text: str) -> tuple[int, int] | None:
        """Find where the answer starts and ends in a response, in characters."""
        [reading] = self._readings(pl.Series([text]))
        return (reading.start, reading.end) if reading and reading.answer else None

    def _answers(self, texts: pl.Series) -> pl.Series:
        distinct = texts.drop_nulls().unique(maintain_order=True)
        answers = [reading.answer if reading else None for reading in self._readings(distinct)]
        found = pl.Series(texts.name, answers, pl.String)
        if len(distinct) == len(texts):
            return found
        return texts.replace_strict(distinct, found, default=None, return_dtype=pl.String)

    def _readings(self, texts: pl.Series) -> list[Reading | None]:
        if isinstance(self._reader, UserPattern):
            return self._reader.last_matches(texts.to_list())
        return [
            stated_answer(self._reader, text, ends or [])
            for text, ends in zip(texts.to_list(), cue_ends(texts), strict=True)
        ]


def _over_lists(texts: pl.Series, extract: Callable[[pl.Series], pl.Series]) -> pl.Series:
    if texts.dtype != pl.List:
        return extract(texts.cast(pl.String))
    lengths = texts.list.len()
    answers = iter(extract(texts.filter(lengths > 0).explode().cast(pl.String)).to_list())
    rows = [list(islice(answers, length)) if length else None for length in lengths]
    return pl.Series(texts.name, rows, pl.List(pl.String))
