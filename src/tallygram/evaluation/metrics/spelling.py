"""Labels that may be one label, spelled in two ways."""

import re
import unicodedata
from decimal import Context, Decimal
from fractions import Fraction

# A comma before exactly three digits groups thousands, in the Western or the Indian way.
_GROUPED_BY_COMMAS = r"[-+]?[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]*)?"
# One stop alone is a decimal point. It groups only beside another stop, or a decimal comma.
_GROUPED_BY_STOPS = r"[-+]?[1-9][0-9]{0,2}((\.[0-9]{3}){2,}|(\.[0-9]{3})+,[0-9]+)"
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_NUMBER = r"[-+]?(\d+/\d+|(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?)"


def tidy(label: str) -> str:
    """The label without a terminal's colour codes or outer spaces, and composed."""
    return unicodedata.normalize("NFC", _COLOUR_CODE.sub("", label).strip())


def plain_spelling(label: str) -> str:
    """Lower case, one separator, no last stop, and numbers and truth values at their shortest."""
    bare = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    label = " ".join(re.split(r"[\s_]+|(?<=\w)-(?=\w)", bare)).strip() or label
    if re.fullmatch(r"-?[0-9]\.[0-9]+e[-+][0-9]{2}", bare):  # as numpy.savetxt writes
        label = f"{Decimal(repr(float(bare))):f}"
    if re.fullmatch(_GROUPED_BY_COMMAS, label):
        label = label.replace(",", "")
    elif re.fullmatch(_GROUPED_BY_STOPS, label):
        label = label.replace(".", "")
    if number := re.fullmatch(r"\+?(-?)0*([0-9]+?)(?:[.,]0*|([.,][0-9]*[1-9])0*)?", label):
        return number[1] + (number[2].lstrip("0") or "0") + (number[3] or "").replace(",", ".")
    return {"true": "1", "false": "0"}.get(label, label)


def plain_number(text: str) -> str:
    """A text that is one number, in the shortest form of its value. Any other stays as it is."""
    bare = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2044", "/")
    bare = re.sub(r"\\?[$€£¥₹%]", "", bare).strip().removesuffix(".")
    if re.fullmatch(_GROUPED_BY_COMMAS, bare):
        bare = bare.replace(",", "")
    # NFKC would make 1½ read as 11/2, and 2² as 22.
    is_plain = all(unicodedata.category(each) != "No" for each in text) or len(text.strip()) == 1
    if not (is_plain and len(bare) < 500 and re.fullmatch(_NUMBER, bare)):
        return text
    try:
        return shortest(Fraction(bare))
    except ZeroDivisionError:
        return text


def shortest(value: Fraction) -> str:
    """Write a value in decimals if they end, and otherwise as a fraction."""
    if pow(10, 2000, value.denominator):  # its decimals never end
        return str(value)
    exact = Context(prec=4000)
    return f"{exact.divide(value.numerator, value.denominator).normalize(exact):f}"
