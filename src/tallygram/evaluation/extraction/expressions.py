"""Finding where a mathematical answer stands. Math-Verify parses it later."""

import re

from tallygram.evaluation.extraction.numbers import BOUND, NUMBERS, rounded
from tallygram.evaluation.extraction.reading import AnswerKind, Reading

_FORMULA = re.compile(
    r"\$\$([^$]{1,2000})\$\$|(?<!\\)\$(?! ?\d[\d,.]* [a-z]{2})((?:\\.|[^$\n\\]){1,2000})\$(?!\d)"
    r"|\\\((.{1,2000}?)\\\)|\\\[([\s\S]{1,2000}?)\\\]"
)
_OPENING = re.compile(r"[\s*:]*")
_CLAUSE = re.compile(r".*?(?=\.\s|\.?\**\s*\Z|\*\*[\s.]|\n|</|,? (?:because|since|which|so)\b)")
_COMMAND = re.compile(r"\\(?:text\w*|mbox|mathrm|begin|end|operatorname) ?\{[^{}]*\}|\\[A-Za-z]+")
_WORD = re.compile(
    r"\b(?!sqrt|sin|cos|tan|log|exp|and\b)[A-Za-z]{3,}|\b(?:is|or|[Ss]o)\b|[Ѐ-ῼぁ-힣]"
)
_OR = re.compile(r",? or (?:maybe |perhaps )?(?=[$\\\d-])")
_OR_BEFORE = re.compile(r"[$)\d],? or (?:maybe |perhaps )?\Z")
_DIGIT = re.compile(r"\d")
_ENDING = 4000
# A box, and what joins it to the next one of a list, up to that one's opening brace.
_BOX_BEFORE = re.compile(
    r"\\boxed ?\{(?P<answer>(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})+)\}"
    r"(?:[\s$]|\\[)\], ]|\\q?quad){0,9}(?:,? ?(?:and|\\text\{ ?and ?\})|,)"
    r"(?:[\s$]|\\[(\[, ]|\\q?quad){0,9}(?:[a-z](?:_\{?\d\}?)? ?= ?)?\\boxed ?\{\Z"
)
_MOST_BOXES, _LONGEST_BOX = 20, 300
# Not any word, since "the answer is correct" states none.
_WORD_ANSWER = re.compile(
    r"even|odd|neither|yes|no|true|false|circle|ellipse|parabola|hyperbola"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day",
    re.IGNORECASE,
)


def _all(text: str, start: int, end: int) -> Reading | None:
    answer = text[start:end].strip()
    return Reading(answer, start, end) if answer else None


def _boxes(text: str, start: int, end: int) -> Reading | None:
    """Read a box, with those before it that commas or "and" join to it, as one list."""
    answers = [text[start:end].strip()]
    while len(answers) < _MOST_BOXES:
        box = _BOX_BEFORE.search(text, max(start - _LONGEST_BOX, 0), start)
        if not box:
            break
        answers.insert(0, box["answer"].strip())
        start = box.start("answer")
    return Reading(", ".join(dict.fromkeys(answers)), start, end) if answers[-1] else None


def _formula(found: re.Match[str]) -> Reading | None:
    text, (start, end) = found.string, found.span(found.lastindex or 0)
    before = max(found.start() - 20, 0)
    if _OR.match(text, found.end()) or _OR_BEFORE.search(text, before, found.start()):
        return Reading(None, start, end)
    return Reading(None, start, end) if BOUND.match(text, found.end()) else _all(text, start, end)


def _bare(text: str, start: int, end: int) -> Reading | None:
    """Read a stretch that has no prose, such as `x^2 + 1`."""
    stretch = text[start:end].strip().removesuffix(".")
    if "$" in stretch.replace("\\$", "") or _WORD.search(_COMMAND.sub("", stretch)):
        return None
    return Reading(stretch, start, end) if stretch else None


def _leading(text: str, start: int, end: int) -> Reading | None:
    opening = _OPENING.match(text, start, end)
    start = opening.end() if opening else start
    if formula := _FORMULA.match(text, start, end):
        return rounded(text, *formula.span(formula.lastindex or 0), end) or _formula(formula)
    clause = _CLAUSE.match(text, start, end)
    if clause and (result := rounded(text, *clause.span(), end)):
        return result
    if clause and _WORD_ANSWER.fullmatch(clause[0]) and text.find("\\boxed", 0, start) < 0:
        return _all(text, *clause.span())
    return (_bare(text, *clause.span()) if clause else None) or NUMBERS.leading(text, start, end)


def _last(text: str, start: int, end: int) -> Reading | None:
    """Read the last formula, or a number that follows it."""
    formulas = list(_FORMULA.finditer(text, max(start, end - _ENDING), end))
    if not formulas:
        return _bare(text, start, end) or NUMBERS.unmarked(text, start, end)
    return NUMBERS.unmarked(text, formulas[-1].end(), end) or _formula(formulas[-1])


def _bold(text: str, start: int, end: int) -> Reading | None:
    return _last(text, start, end) if _DIGIT.search(text, start, end) else None


EXPRESSIONS = AnswerKind(_boxes, _leading, _last, _bold, _last, NUMBERS.opens_working)
