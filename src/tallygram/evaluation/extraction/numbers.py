"""Reading a number whole, and not as half of a hedge or a part of an expression."""

import re
from dataclasses import replace
from fractions import Fraction

import regex

from tallygram.evaluation.extraction.numerals import CURRENCY, NUMERAL, value_of
from tallygram.evaluation.extraction.reading import (
    OR,
    OR_BEYOND,
    PERHAPS,
    WRAPPING,
    AnswerKind,
    Reading,
)

_ABOUT = r"(?:about|approximately|around|roughly|exactly|equal to|etwa|environ|约|約|\\approx|[≈~])"
_OPENING = re.compile(rf"(?:{CURRENCY}|{WRAPPING}|[{{:、]|\\[,;! ]|{_ABOUT}|[A-Za-z] ?=|\+)*+")
_OPERATOR = r"(?:[-+*/×÷−–·x]|minus|\\(?:times|cdot|div|pm))"
_GOES_ON = re.compile(
    rf" ?{_OPERATOR} ?[$(]?\d| ?(?:π|√|pi\b|\\(?:pi|sqrt|[dt]?frac|sin|cos|tan|log|ln)(?![a-z]))"
    r"|\^(?!\{?\\circ)|[²³]|[:,.]\d|[abiknxyz](?![A-Za-zÀ-ɏ]|\.m)"
    r"| ?[+/] ?(?:\\(?!text)|[a-z]\b(?<![shlmgd]))"
    r"|(?<=[万萬亿億千])\d|(?<=[만억천]) ?\d|[万萬亿億억]|만(?!큼)|!\}"
)
_CONTINUES = re.compile(
    rf"(?:[\dπ)}}]%? ?{_OPERATOR} ?\$?|(?<![A-Za-z])[a-z] ?[+*/] ?|\d[a-z] ?- ?"
    rf"|\\pi ?{_OPERATOR} ?|\^[{{(]?|_\{{|√\(?"
    r"|sqrt ?[{(]?|frac\{|\}\{|\d[:,.万萬亿億千]|\d[만억천] ?|[(\[]-?[\d.]+, ?)\Z"
)
_UNIT = r"(?P<unit> ?[^\s\d.,]{1,15})?"
_SECOND = rf"[*$]* ?,? ?\(?{OR} ?{PERHAPS}[*$\\]*(?=-?\d)"
_OR = re.compile(OR)
_ALTERNATIVE = re.compile(rf"{_UNIT}{_SECOND}")
BOUND = re.compile(rf"(?:[\s*$%,]|\\[%,; )]|\\(?:text|mbox)[a-z]* ?\{{)*(?:[a-z]+ )?{OR_BEYOND}")
_PRECISION = r"\d+ ?(?:decimal|place|digit|sig|d\.?p\b|s\.?f\b)"
_ROUNDS_TO = re.compile(
    r"[^\d\n]{0,40}?\b(?:rounds?(?: it| this)? (?:up|down|off|to)|rounded|rounding)\b"
    rf"(?:nearest \d+|{_PRECISION}|[^\d\n.]){{0,60}}+(?=\d)",
    re.IGNORECASE,
)
_RANGE_OR_LIST = re.compile(r"(?: (?:to|and)|,) \$?\d[\d.]*(?: ?[$}.\n,]|\s*\Z| [a-z]+\.?\s*\Z)")
_BETWEEN = re.compile(r"between \$?[\d.,]+ and \$?\Z")
_DENIED = re.compile(r"\bnot [*$]*\Z")
_RESULT = re.compile(r"(?:[^=\n.,;]|[.,]\d){0,80}?(?:=|≈|\\approx)(?:<<[^>]*>>|\$<<[^>]*>>)?")
_LAST_DIGIT = regex.compile(r"[\d¼-¾⅐-⅞]", regex.REVERSE)
_IN_NAME = re.compile(
    r"(?:[A-Za-z_](?<!Rs)(?<!USD)(?<!\\approx)(?<!\dx)(?<!sqrt)|\b[cmk]?m\^\{?|(?:ft|in|\})\^\{?)\Z"
)
_WORDS = re.compile(r"\\(?:text|mbox|mathrm)[a-z]* ?\{[^{}\d]*\}(?:\^\{?\d\}?)?|\^\{?\\circ\}?")
_ONLY_UNITS = re.compile(r"(?:[^\d\\()\[\]^=<>+!]|\\[%$,;! ])*")
_NUMBERED_STEP = re.compile(r"\s*1[.)] +\S")
_FIRST_STEP = re.compile(r"\s*(.*?)(?:\. |\n)")
_OPENS_WITH_CLAUSE = re.compile(r"\S+ (?:\w+ ){1,3}(?:is|are|was|were|has|have) [^,(\n]*?\. .*\d")
_PAIR = re.compile(r"[(\[]-?\d+,\d\d?[)\]]")
_PERIOD = re.compile(
    r"\b(?:in|after|over|per|every|during|within) \**(?P<count>\d+)\** "
    r"(?:second|minute|hour|day|week|month|year)s?\b[^\d\n]{0,20}"
)
# A number that follows a verb, and so is neither a subject nor a circumstance.
_OBJECT = re.compile(r"\b(?!(?:the|with|at|for|of|if|all|by|so)\b)[a-z]+ [*$]*\d", re.IGNORECASE)
_PROSE = re.compile(r"\n|(?<![\\\w])[^\W\d]{3}.*[.!。।]\Z")
_GOLD_WRAPPING = re.compile(r"\\[()\[\]]|\A\s*\+|\([^\d()]+\)|\A\(\)\Z|(?<=[mtn])(?:\^[23])")
_REMARK = re.compile(r"\((?:[^()\n]{0,80})\)[\s.*]*\Z")


def _whole(numeral: re.Match[str], start: int, end: int) -> Reading:
    """Read a numeral, unless it is only a part of what is stated."""
    text, value = numeral.string, value_of(numeral)
    before = max(numeral.start() - 14, start)
    if (
        _GOES_ON.match(text, numeral.end(), end)
        or _CONTINUES.search(text, before, numeral.start())
        or _is_hedge(numeral, end)
        or BOUND.match(text, numeral.end(), end)
        or _PAIR.match(text, max(numeral.start() - 1, 0))
    ):
        value = None
    return Reading(value, *numeral.span())


def _is_hedge(numeral: re.Match[str], end: int) -> bool:
    """Say whether "or" and another value follow. "120 minutes or 2 hours" is no hedge."""
    text = numeral.string
    if not _OR.search(text, numeral.end(), min(numeral.end() + 30, end)):
        return False
    alternative = _ALTERNATIVE.match(text, numeral.end(), end)
    other = NUMERAL.match(text, alternative.end(), end) if alternative else None
    if not alternative or not other or value_of(other) == value_of(numeral):
        return False
    unit = (alternative["unit"] or "").strip("*$ ")
    following = text[other.end() : other.end() + 20].lstrip("*$ ")
    return following.startswith(unit) if unit else not following.startswith(("%", "\\%"))


def _first(text: str, start: int, end: int) -> re.Match[str] | None:
    opening = _OPENING.match(text, start, end)
    return NUMERAL.match(text, opening.end() if opening else start, end)


def _leading(text: str, start: int, end: int) -> Reading | None:
    numeral = _first(text, start, end)
    # In "3 + 4 = 7", the answer is the result.
    while numeral and _GOES_ON.match(text, numeral.end(), end):
        equals = _RESULT.match(text, numeral.end(), end)
        result = _first(text, equals.end(), end) if equals else None
        if not result:
            break
        numeral = result
    if not numeral:
        return None
    if _RANGE_OR_LIST.match(text, numeral.end(), end):
        return Reading(None, *numeral.span())
    return rounded(text, *numeral.span(), end) or _whole(numeral, numeral.start(), end)


def rounded(text: str, start: int, stop: int, end: int) -> Reading | None:
    """Read what the decimal between `start` and `stop` is then rounded to, if it is."""
    words = _ROUNDS_TO.match(text, stop, end)
    exact = NUMERAL.fullmatch(text, start, stop) if words else None
    if not (words and exact and exact["digits"]):
        return None
    result = NUMERAL.search(text, words.end() - 2, end)
    values = [value_of(each) for each in (exact, result) if each]
    if not (result and values[0] and values[1]):
        return None
    before, after = Fraction(values[0]), Fraction(values[1])
    # Not 17.2 in "18, rounded up from 17.2", nor a number that has nothing to do with it.
    steps = (Fraction(10) ** power for power in range(-9, len(values[0].partition(".")[0])))
    is_rounding = any(after % step == 0 and 0 < abs(after - before) < step for step in steps)
    return _whole(result, result.start(), end) if is_rounding else None


def _boxed(text: str, start: int, end: int) -> Reading | None:
    if not _LAST_DIGIT.search(text, start, end):
        return None
    start = max(start, text.rfind("=", start, end) + 1)
    words = _WORDS.match(text, start, end)
    numeral = _first(text, words.end() if words else start, end)
    if not numeral or not _ONLY_UNITS.fullmatch(_WORDS.sub("", text[numeral.end() : end])):
        return Reading(None, start, end)
    return _whole(numeral, numeral.start(), end)


def _last(text: str, start: int, end: int) -> Reading | None:
    """Read the last number that is neither denied nor part of a name, such as CO2 or m^2."""
    limit = end
    while digit := _LAST_DIGIT.search(text, start, limit):
        window = _window_start(text, start, digit.start())
        numerals = [
            numeral
            for numeral in NUMERAL.finditer(text, window, min(digit.end() + 12, end))
            if numeral.start() < digit.end()
        ]
        if not numerals:
            return None
        last = numerals[-1]
        before = max(last.start() - 10, start)
        if _IN_NAME.search(text, before, last.start()) or _DENIED.search(
            text, before, last.start()
        ):
            limit = last.start()
            continue
        is_hedge = len(numerals) > 1 and _is_hedge(numerals[-2], end)
        if is_hedge or _BETWEEN.search(text, window, last.start()):
            return Reading(None, *last.span())
        return _whole(last, start, end)
    return None


def _window_start(text: str, start: int, last_digit: int) -> int:
    """Find a place before the last two numbers that is inside neither."""
    space = text.rfind(" ", max(start, last_digit - 500), max(start, last_digit - 32))
    return space if space >= 0 else max(start, last_digit - 500)


def _unmarked(text: str, start: int, end: int) -> Reading | None:
    """Read the last number, before any closing remark in brackets."""
    remark = _REMARK.search(text, max(start, end - 90), end)
    if remark and text[max(remark.start() - 1, 0)] == " ":
        line = max(start, text.rfind("\n", start, remark.start()))
        if reading := _last(text, line, remark.start()):
            return reading
    return _last(text, start, end)


def _in_sentence(text: str, start: int, end: int) -> Reading | None:
    """Read a sentence's last number, but 18 in "she has 18 eggs after 3 days"."""
    reading = _unmarked(text, start, end)
    for period in _PERIOD.finditer(text, start, end):
        is_last = reading and reading.start == period.start("count")
        if is_last and _OBJECT.search(text, start, period.start()):
            return _unmarked(text, start, period.start())
    return reading


def _bold(text: str, start: int, end: int) -> Reading | None:
    """Read a bold number, unless it is the period in which an earlier bold one came about."""
    before = max(start - 80, 0)
    for period in _PERIOD.finditer(text, before, end + 12):
        if period.start("count") == start:
            sentence = text[before : period.start()].rpartition("\n")[2].rpartition(". ")[2]
            if "**" in sentence and _OBJECT.search(sentence):
                return None
    return _in_sentence(text, start, end)


def _unmarked_gold(text: str, start: int, end: int) -> Reading | None:
    """Read a solution's last number. Any shorter gold value must be one number, with its unit."""
    reading = _unmarked(text, start, end)
    if not reading or _PROSE.search(text[start:end].strip()):
        return reading
    around = text[start : reading.start].rpartition("=")[2] + text[reading.end : end]
    return (
        reading if _ONLY_UNITS.fullmatch(_GOLD_WRAPPING.sub("", _WORDS.sub("", around))) else None
    )


def _opens_steps(text: str, start: int, end: int) -> bool:
    """Say whether a numbered step follows, or a sentence of working and then more working."""
    if _NUMBERED_STEP.match(text, start, end) and text.find("\n2", start, end) >= 0:
        return True
    step = _FIRST_STEP.match(text, start, end)
    if not step or len(step[1].split()) <= 4:
        return False
    if _OPENS_WITH_CLAUSE.match(text, step.start(1), end):
        return True
    return "=" in step[1] and bool(_LAST_DIGIT.search(text, step.end(), end))


NUMBERS = AnswerKind(_boxed, _leading, _in_sentence, _bold, _unmarked, _opens_steps)
GOLD_NUMBERS = replace(NUMBERS, unmarked=_unmarked_gold)
