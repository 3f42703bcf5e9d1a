"""The ways to write one number, and its value."""

import re
from fractions import Fraction

import regex

from tallygram.evaluation.metrics.spelling import plain_number, shortest

_COMMA = r"(?:,\\!|\{,\}|[,，٬])"
_SPACE = r"(?:\\[,;! ]|[ '’\u00a0\u2009\u202f])"
_DIGITS = (
    rf"(?:(?!0)\d{{1,3}}(?:(?:{_COMMA}\d\d)*(?:{_COMMA}\d{{3}})+(?!\d)(?:\.\d+)?"
    rf"|(?:{_SPACE}\d{{3}})+(?![\d/])(?:[.,]\d+)?|(?:\.\d{{3}})+(?:,\d+|\.\d{{3}}(?![\d.]\d)))"
    r"|\d+(?:(?:[.,٫]|\{,\})\d+)?|(?<![\w.])\.\d+)"
)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
CURRENCY = r"(?:\\?[$€£¥₹₽฿৳]|(?:US|R)\$|Rs\.? ?|USD ?)"
NUMERAL = re.compile(
    r"(?=[-−–\d.\\¼-¾⅐-⅞])"  # spares the search most places
    # A hyphen after a word or a number is no sign.
    rf"(?P<minus>(?<![A-Za-z\d)}}])[-−–]{CURRENCY}?|(?<=[$€£])-)?(?:"
    r"(?:(?P<whole>\d+)(?: ?(?=[\\¼-¾⅐-⅞])| (?=\d{1,2}/)))?(?:"
    r"\\[dt]?frac ?(?:\{(?P<over>-?[\d.]+)\}|(?P<over_digit>\d)) ?"
    r"(?:\{(?P<under>[\d.]+)\}|(?P<under_digit>\d))"
    r"|(?P<top>\d+) ?[/⁄] ?(?P<bottom>\d+)(?![.,]?\d)|(?P<vulgar>[¼-¾⅐-⅞]))"
    rf"|(?P<digits>{_DIGITS})"
    r"(?:(?:[eE]| ?(?:\\times|\\cdot|[×x*]) ?10\^\{?)(?P<power>[-+]?\d{1,3})(?!\d)(?:\}(?=.))?"
    r"| ?(?P<scale>(?:thousand|million|billion)\b|[万萬亿億]|千(?![克米瓦卡]))"
    r"(?P<rest>(?<=[万萬])\d{4}(?!\d))?)?)"
)
_MARKS = re.compile(rf"\\[,;! ]|[{{}}]|{_SPACE}")
_THOUSANDS_BY_COMMAS = re.compile(r"(?!0)\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_ONE_STOP = re.compile(r"(?!0)\d{1,3}\.\d{3}")
# Common words of the languages in which 70.000 is seventy thousand.
_GROUPS_BY_STOPS = regex.compile(
    r"\b(?:antwort|ist|und|sind|insgesamt|beträgt|hat(?= \w+ \d)|respuesta|resposta|risposta"
    r"|réponse|antwoord|jawaban\w*|cevap|que|tiene|tanto|dólares|donc|est|une|una)\b",
    regex.IGNORECASE,
)
_LONGEST = 400


def value_of(numeral: re.Match[str]) -> str | None:
    """Give a numeral's value in its shortest form, or None if it has none, like 1/0."""
    if len(numeral[0]) > _LONGEST:
        return None
    if numeral[0].isascii() and numeral[0].isdigit():
        return numeral[0].lstrip("0") or "0"
    try:
        value = _decimal(numeral) if numeral["digits"] else _fraction(numeral)
    except (ValueError, ZeroDivisionError):
        return None
    return shortest(-value if numeral["minus"] else value)


def _fraction(numeral: re.Match[str]) -> Fraction:
    whole = int(numeral["whole"] or 0)
    if numeral["vulgar"]:
        return whole + Fraction(plain_number(numeral["vulgar"]))
    top = numeral["over"] or numeral["over_digit"] or numeral["top"]
    bottom = numeral["under"] or numeral["under_digit"] or numeral["bottom"]
    return whole + Fraction(top) / Fraction(bottom)


def _decimal(numeral: re.Match[str]) -> Fraction:
    digits = _MARKS.sub("", numeral["digits"]).translate(str.maketrans("，٬٫", ",,."))
    if _THOUSANDS_BY_COMMAS.fullmatch(digits):
        digits = digits.replace(",", "")
    elif "," in digits or digits.count(".") > 1 or _has_thousands_stop(numeral):
        digits = digits.replace(".", "").replace(",", ".")
    scale = _SCALES.get(numeral["scale"], 1) * Fraction(10) ** int(numeral["power"] or 0)
    return Fraction(digits) * scale + int(numeral["rest"] or 0)


def _has_thousands_stop(numeral: re.Match[str]) -> bool:
    if not _ONE_STOP.fullmatch(numeral["digits"]):
        return False
    nearby = numeral.string[max(numeral.start() - 300, 0) : numeral.end() + 50]
    return bool(_GROUPS_BY_STOPS.search(nearby))
