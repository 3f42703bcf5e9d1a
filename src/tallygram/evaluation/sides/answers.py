"""Taking the answer out of a free text, with a regular expression."""

import math
import time
from collections.abc import Sequence

import polars as pl
import regex

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.additions import NO_MATCH
from tallygram.evaluation.metrics.spelling import plain_number
from tallygram.evaluation.settings.shared import AnswerSettings
from tallygram.evaluation.sides.side import Side, each_text, flattened
from tallygram.inputs.columns import as_text
from tallygram.inputs.formats.table import Table
from tallygram.runs.cells import SHOWN, spelled_out

_LETTER = r"(?:([A-J])(?![\w'’-])|(?<=\()([a-j])(?=\)))"
_OPENING = (
    r"(?:[\s*_$\"'`(\[{]|\\(?:boxed|text|textbf|mathrm|mathbf)\b|\\[(\[]|(?i:option|choice)\b)*+"
)
# Each name's patterns, from the surest. The first that matches at all decides.
READY = {
    "choice": (
        r"(?:(?i:\b(?:answer|(?:correct|right|best) (?:option|choice)))[*_\"']*"
        r"(?:\s+(?:is|was|would be|should be|must be)\b:?|\s*[:=>])|\\boxed)"
        # Not the pronoun or the article, as in "Answer: I think that it is (B)", and no hedge.
        rf"{_OPENING}(?!I [a-z]|A (?!because|since|as |but |given|which|is )[a-z]){_LETTER}"
        r"(?!\)? or \(?[A-J]\b)",
        r"\A[\s*(\[]*+([A-Ja-j])[\s*)\].:]*+\Z",
        # A text that opens with a letter, unless it goes through the options.
        r"\A[\s*]*+\(?([A-J])(?:[).:]\**\s|\n)(?![\s\S]*(?:\n[\s*]*+\(?|\()[A-J][).:])",
        r"\(([A-J])\)|\b(?i:option|choice)\s+([A-J])\b|\*\*([A-J])[.)]?\*\*|\bis ([A-J])\.?\s*\Z",
    ),
    "number": (
        # A hyphen after a word or a number is no sign, and commas group only threes.
        r"(?:(?<![\w)])[-−]\p{Sc}?)?(?:\\sqrt\{?)?(?<!\^\{?-?|\d)"
        r"(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
        # A root or a power stays whole, so that no part of it passes for the answer.
        r"(?:[eE][-+]?\d{1,3}\b|/\d+|\^\{?-?\d+\}?)?",
    ),
}
# How LaTeX writes numbers, and how `number` reads them.
_LATEX = {
    r"\{,\}|,\\!": ",",
    r"\\\$": "$$",
    r"\\[dt]?frac\{(-?[0-9]+)\}\{([0-9]+)\}": "${1}/${2}",
}
# The engine writes out a counted repeat, so nested ones could fill the memory.
_MOST_REPEATS = 100_000
_SECONDS, _SECONDS_A_CHARACTER = 2, 2e-5


def _without_latex(text: pl.Expr) -> pl.Expr:
    for written, plain in _LATEX.items():
        text = text.str.replace_all(written, plain)
    return text


class Extractor:
    def __init__(self, pattern: str, flag: str) -> None:
        self.flag, self.pattern = flag, pattern
        counts = regex.findall(r"\{\s*([0-9]+)", pattern)
        if math.prod(max(int(count[:9]), 1) for count in counts) > _MOST_REPEATS:
            raise InputError(f"{flag} has counted repeats beyond {_MOST_REPEATS:,}; use + or *")
        try:
            self._patterns = [regex.compile(each) for each in READY.get(pattern, [pattern])]
        except (regex.error, RecursionError) as error:
            raise InputError(f"{flag} {pattern!r} is no regular expression: {error}") from None

    def answers(self, texts: pl.Series) -> pl.Series:
        """Extract each text's answer, or null. A list of texts gives the list of their answers."""
        if self.pattern == "number":
            texts = each_text(texts, _without_latex)
        budget = _SECONDS + _SECONDS_A_CHARACTER * int(flattened(texts).str.len_chars().sum())
        deadline = time.process_time() + budget
        if texts.dtype != pl.List:
            return pl.Series(texts.name, self._each(texts.to_list(), deadline), pl.String)
        rows = (self._each(row or (), deadline) for row in texts.to_list())
        lists = [row or None for row in rows]
        return pl.Series(texts.name, lists, pl.List(pl.String))

    def span(self, text: str) -> tuple[int, int] | None:
        """Find where the answer starts and ends in a response, in characters."""
        answer = self.answers(pl.Series([text]))[0]
        start = text.rfind(answer) if answer else -1
        return (start, start + len(answer)) if start >= 0 else None

    def _each(self, texts: Sequence[str | None], deadline: float) -> list[str | None]:
        return [self._last_match(text, deadline) if text else None for text in texts]

    def _last_match(self, text: str, deadline: float) -> str | None:
        # The limit is on the process's time, which counts its other threads too.
        allowed = min(
            deadline - time.process_time(), 5 * _SECONDS + _SECONDS_A_CHARACTER * len(text)
        )
        for pattern in self._patterns:
            answer = None
            try:
                for match in pattern.finditer(text, timeout=max(allowed, 0)):
                    found = next(filter(None, match.groups()), "") if pattern.groups else match[0]
                    answer = found.strip() or answer
            except TimeoutError:
                raise InputError(
                    f"{self.flag} {self.pattern!r} takes too long on {text[:40]!r}; "
                    "write it without a repeat inside a repeat, such as (a+)+"
                ) from None
            if answer:
                return answer.upper() if self.pattern == "choice" else answer
        return None


RESPONSE = f"{SHOWN}full_prediction"
# Until the rows are joined, this tells a text without an answer from a missing one.
NO_ANSWER = "(no match)"


def with_answers(
    settings: AnswerSettings, side: Side, table: Table, batch: pl.DataFrame
) -> pl.DataFrame:
    pattern, flag = settings.extract, "--extract"
    if side.role == "gold":
        pattern, flag = settings.gold_extract, "--gold-extract"
    by_value = "number" in (settings.extract, settings.gold_extract)
    if side.role == "slices" or not (pattern or by_value):
        return batch
    texts = as_text(table, side.value, batch["value"])
    answers = Extractor(pattern, flag).answers(texts) if pattern else texts
    if by_value:
        plain = {answer: plain_number(answer) for answer in flattened(answers).unique()}
        answers = each_text(answers, lambda answer: answer.replace(plain))
    batch, lost = batch.with_columns(value=answers), answers.is_null() & texts.is_not_null()
    shown = spelled_out(texts.to_frame()).to_series()
    if side.role == "gold" or not pattern:
        return table.without(
            batch,
            lost,
            "no gold answer",
            lambda row: f"{flag} finds nothing in {shown[row][-60:]!r}; mend the pattern",
        )
    no_answer = pl.lit([NO_ANSWER] if answers.dtype == pl.List else NO_ANSWER)
    return batch.with_columns(
        pl.when(lost).then(no_answer).otherwise("value").alias("value"),
        lost.alias(NO_MATCH),
        shown.alias(RESPONSE),
    )
