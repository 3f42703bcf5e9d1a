"""The pairs of answers that Math-Verify misjudges, since it drops or misreads a part of them."""

import re

from tallygram.evaluation.extraction.reading import OR_BEYOND

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_NUMBER = re.compile(r"-?[\d.,]+")
_MARKUP = re.compile(r"\\(?:text\w*|mbox|mathrm)|\\[,; ]|[{}~\s]")
_TIME = re.compile(r"0?(?P<clock>\d{1,2}:[0-6]\d(?::\d\d)?)(?:(?P<half>[ap])\.?m\.?)?")
_BASE = re.compile(r"(?<![\w\\])\d[\dA-F]*\}?_[{( ]*(\d+)")
_WORD = re.compile(r"[a-z]{2,}")
# Math-Verify drops these words with the units.
_BOUND = re.compile(
    rf"\b(?:{OR_BEYOND}|at (?:least|most)\b|(?:more|less|fewer|greater) than\b|up to\b"
    r"|(?<!\\)not\b)"
)
_PERCENT = re.compile(r"\\?%\Z")
_SPACED_UNIT = re.compile(r"(-?[\d.,]+) [mgshL](?:\^\{?[23]\}?)?")


def verdict_by_spelling(gold: str, answer: str) -> bool | None:
    """Judge integers, bounds, times of day, words and numerals of different bases, or give None."""
    if _INTEGER.fullmatch(gold) and _INTEGER.fullmatch(answer):
        return gold == answer
    if _BOUND.findall(gold.lower()) != _BOUND.findall(answer.lower()):
        return False
    plain_gold, plain_answer = (_MARKUP.sub("", each).lower() for each in (gold, answer))
    gold_time, time = _TIME.fullmatch(plain_gold), _TIME.fullmatch(plain_answer)
    if gold_time and time:
        halves = {gold_time["half"], time["half"]} - {None}
        return gold_time["clock"] == time["clock"] and len(halves) < 2
    if "\\text" in gold + answer and _WORD.fullmatch(plain_gold) and _WORD.fullmatch(plain_answer):
        return plain_gold == plain_answer
    gold_bases, bases = set(_BASE.findall(gold)), set(_BASE.findall(answer))
    if gold_bases and bases and gold_bases != bases:
        return False
    return None


def pairs_to_compare(gold: str, answer: str) -> list[tuple[str, str]]:
    """List the readings of two answers. They are equal if they are so in any."""
    # Only beside a gold that is a plain number is the m of `5 m` surely no variable.
    if _NUMBER.fullmatch(gold) and (measure := _SPACED_UNIT.fullmatch(answer)):
        return [(gold, measure[1])]
    if bool(_PERCENT.search(gold)) != bool(_PERCENT.search(answer)):
        return [(gold, answer), (_PERCENT.sub("", gold), _PERCENT.sub("", answer))]
    return [(gold, answer)]
