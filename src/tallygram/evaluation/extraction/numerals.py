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
_SCALES |= {"천": 10**3, "만": 10**4, "억": 10**8}
_SCALES |= {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
CURRENCY = r"(?:\\?[$€£¥₹₽฿৳]|(?:US|R)\$|Rs\.? ?|USD ?)"
NUMERAL = re.compile(
    r"(?=[-−–NnMm\d.\\¼-¾⅐-⅞])"  # spares the search most places
    # A hyphen after a word or a number is no sign.
    rf"(?P<minus>(?<![A-Za-z\d)}}])[-−–]{CURRENCY}?|(?<=[$€£])-"
    rf"|(?<!\d )(?<!or )\b(?:[Nn]egative|[Mm]inus) {CURRENCY}?)?(?P<price>(?<=[$€£]))?(?:"
    r"(?:(?P<whole>\d+)(?: ?(?=[\\¼-¾⅐-⅞])| (?=\d{1,2}/)))?(?:"
    r"\\[dt]?frac ?(?:\{(?P<over>-?[\d.]+)\}|(?P<over_digit>\d)) ?"
    r"(?:\{(?P<under>[\d.]+)\}|(?P<under_digit>\d))"
    r"|(?P<top>\d+) ?[/⁄] ?(?P<bottom>\d+)(?![.,]?\d)|(?P<vulgar>[¼-¾⅐-⅞]))"
    rf"|(?P<digits>{_DIGITS})"
    r"(?:(?:[eE]| ?(?:\\times|\\cdot|[×x*]) ?10\^\{?)(?P<power>[-+]?\d{1,3})(?!\d)(?:\}(?=.))?"
    r"| ?(?P<scale>(?:thousand|million|billion)\b|[万萬亿億천억]|만(?!큼)|千(?![克米瓦卡])"
    # A letter is a scale only in a price: 1.5M may be molar, and $2k$ is algebra.
    r"|(?(price)(?<! )(?:bn|[kKmMB])(?![\w$^])|(?!)))"
    r"(?:(?<=[万萬만]) ?(?:(?P<rest>\d{4})(?!\d)|(?P<thousands>\d)[千천]))?)?)"
)
_MARKS = re.compile(rf"\\[,;! ]|[{{}}]|{_SPACE}")
_THOUSANDS_BY_COMMAS = re.compile(r"(?!0)\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_ONE_MARK = re.compile(r"(?!0)\d{1,3}[.,]\d{3}")
# Numbers that can be read in one way only, and so show the writer's decimal mark.
_SHOWS_POINT = re.compile(r"\d\.\d\d?(?![\d.]?\d)|\b0\.\d|\d,\d\d0\b|,\d{3}[.,]\d")
_SHOWS_COMMA = re.compile(r"\d,\d\d?(?![\d,]?\d)|\b0,\d|\d\.000\b|\.\d{3}[.,]\d")
# Common words of the languages in which 70.000 is seventy thousand.
_GROUPS_BY_STOPS = regex.compile(
    r"\b(?:antwort|ist|und|sind|insgesamt|beträgt|hat(?= \w+ \d)|respuesta|resposta|risposta"
    r"|réponse|antwoord|jawaban\w*|cevap|que|tiene|tanto|dólares|donc|(?-i:est)(?!\.)|une|una)\b",
    regex.IGNORECASE,
)
# In "4 100-gram bars", the space may part a count from a size, or group thousands.
_MAY_BE_TWO, _COMPOUND = re.compile(r"[\d ]+ [1-9][\d.,]+"), re.compile(r"[-‐‑][^\W\d]")
_LONGEST = 400


def value_of(numeral: re.Match[str]) -> str | None:
    """Give a numeral's value in its shortest form, or None if it has none, like 1/0."""
    if len(numeral[0]) > _LONGEST:
        return None
    if numeral[0].isascii() and numeral[0].isdigit():
        return numeral[0].lstrip("0") or "0"
    if _MAY_BE_TWO.fullmatch(numeral["digits"] or "") and _COMPOUND.match(
        numeral.string, numeral.end()
    ):
        return None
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
    if _ONE_MARK.fullmatch(digits):
        is_english = not _has_decimal_comma(numeral, digits)
    else:
        is_english = bool(_THOUSANDS_BY_COMMAS.fullmatch(digits)) or (
            "," not in digits and digits.count(".") < 2
        )
    grouping = "," if is_english else "."
    digits = digits.replace(grouping, "").replace(",", ".")
    scale = _SCALES.get((numeral["scale"] or "").lower(), 1) * Fraction(10) ** int(
        numeral["power"] or 0
    )
    rest = int(numeral["rest"] or 0) + 1000 * int(numeral["thousands"] or 0)
    return Fraction(digits) * scale + rest


def _has_decimal_comma(numeral: re.Match[str], digits: str) -> bool:
    """Judge 1,125 or 1.125 by the language near it, and by how the other numbers are written."""
    text, (start, end) = numeral.string, numeral.span()
    if not _GROUPS_BY_STOPS.search(text, max(start - 300, 0), end + 50):
        return False
    # A decimal seldom ends in zero, so these are thousands in any language.
    if digits.endswith("0") and "," in digits:
        return False
    if digits.endswith("00"):
        return True
    nearby = text[max(start - 2000, 0) : end + 200]
    if re.sub("[.,]", "", digits) in re.findall(r"\d+", nearby):
        return "." in digits
    if _SHOWS_COMMA.search(nearby):
        return True
    return not _SHOWS_POINT.search(nearby) and not (numeral["price"] == "" and "," in digits)
