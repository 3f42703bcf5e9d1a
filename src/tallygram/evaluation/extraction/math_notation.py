"""Rewriting an answer into the LaTeX that Math-Verify reads as its author meant it."""

import re

_SIGNS = {"−": "-", "–": "-", "×": r"\times ", "·": r"\cdot ", "÷": r"\div ", "±": r"\pm "}
_SIGNS |= {"π": r"\pi ", "∞": r"\infty ", "≤": r"\le ", "≥": r"\ge ", "∪": r"\cup "}
_SIGNS |= {"°": r"^\circ "}
_PLAIN_PI = re.compile(r"(?<![A-Za-z\\])pi(?![A-Za-z])")
_ROOT = re.compile(r"√ ?(?:\(((?:[^()]|\([^()]*\))*)\)|(\d+(?:\.\d+)?|[A-Za-z]|\\pi))|√(?=\{)")
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_REPEATING = re.compile(r"(?<!\d)(\d{0,99})\.(\d{0,99})\\(?:overline|bar) ?(?:\{(\d{1,99})\}|(\d))")
# Without a decimal point, as in 2e-1, the e may be Euler's number.
_SCIENTIFIC = re.compile(r"(\d\.\d+)[eE]\+?(-?\d+)")

_TEXT = r"\\(?:text(?:rm|bf|it|normal)?|mbox|mathrm) ?"
_GAP = r"(?:\s|~|\\[,;: ])"
_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALE = re.compile(
    rf"(?<=[\d}}]){_GAP}*(?P<text>{_TEXT}\{{{_GAP}*)?(?P<word>{'|'.join(_POWERS)})s?\b",
    re.IGNORECASE,
)
_EXPONENT = r"(?:\^(?:\d|\{-?\d\}))?"
# Upright e and i are constants.
_UNIT_IN_TEXT = re.compile(
    rf"(?:{_GAP}|/|\\cdot){{0,5}}{_TEXT}\{{(?! ?[ei] ?\}})"
    rf"(?:[^{{}}]|\{{[^{{}}]*\}})*\}}{_EXPONENT}\Z"
)
_BARE_UNIT = re.compile(
    rf"(?<=[\d}}]){_GAP}*(?:(?:square|cubic|sq\.?) )?(?:[ckm]m|[km]g|m[lL]|km/h|m/s|mph|ft|lb|oz|hr"
    r"|min|sec|deg|feet|foot|(?:centi|kilo|milli)?(?:met(?:er|re)|lit(?:er|re)|gram)|inch|yard|mile"
    r"|acre|pound|ounce|gallon|second|minute|hour|day|week|month|year|degree|unit|dollar|cent)"
    rf"(?:e?s)?{_EXPONENT}\Z"
)
_MOST_UNITS = 4


def as_latex(answer: str) -> str:
    """Spell out plain and Unicode signs, repeating decimals and scale words, and drop the unit."""
    answer = _PLAIN_PI.sub("π", answer).translate(str.maketrans(_SIGNS))
    answer = _SUPERSCRIPT.sub(lambda raised: f"^{{{raised[0].translate(_LOWERED)}}}", answer)
    answer = _ROOT.sub(_root, answer)
    answer = _REPEATING.sub(_fraction, answer)
    answer = _SCIENTIFIC.sub(r"\1 \\times 10^{\2}", answer)
    answer = _SCALE.sub(_power_of_ten, answer)
    return _without_unit(answer.strip())


def _root(root: re.Match[str]) -> str:
    radicand = root[1] or root[2]
    return rf"\sqrt{{{radicand}}}" if radicand else r"\sqrt"


def _fraction(decimal: re.Match[str]) -> str:
    whole, fixed, period = decimal[1], decimal[2], decimal[3] or decimal[4]
    numerator = int(whole + fixed + period) - int(whole + fixed or 0)
    return rf"\frac{{{numerator}}}{{{'9' * len(period)}{'0' * len(fixed)}}}"


def _power_of_ten(scale: re.Match[str]) -> str:
    return rf" \times 10^{{{_POWERS[scale['word'].lower()]}}}{scale['text'] or ''}"


def _without_unit(answer: str) -> str:
    """Drop a unit that is set as text or named. Math-Verify's own list takes `4t` for 4 tons."""
    for _ in range(_MOST_UNITS):
        rest = _UNIT_IN_TEXT.sub("", answer).rstrip()
        if not rest or rest.endswith(("=", ",", "_", "^", "+", "-")):
            break
        answer = rest
    return _BARE_UNIT.sub("", answer)
