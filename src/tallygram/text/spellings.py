"""Names of labels, slices and sources that are one name, written in several ways."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal

# Keyboards type one kind, and books are set with the other.
STRAIGHT_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}

# A leading zero, as in 007, marks a code. An exponent has its sign, since 1e5 may be a hash.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[-+][0-9]{1,3})?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(0|[1-9][0-9]*),[0-9]+")


def spelling_key(name: str) -> str:
    """What names share if they differ only in case or in a number's form, as 1 and 1.0 do."""
    folded = unicodedata.normalize("NFC", name.casefold())
    number = folded.replace("\u2212", "-")
    if _THOUSANDS.fullmatch(number):
        number = number.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(number):
        number = number.replace(",", ".")
    if not _NUMBER.fullmatch(number):
        return folded
    # numpy.savetxt writes more digits than a float has, so 0.1 ends in ...056e-01.
    value = Decimal(repr(float(number)) if "e" in number else number)
    digits = f"{value:f}"
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return "0" if digits == "-0" else digits


def twins(names: Iterable[str]) -> list[list[str]]:
    """The groups of names that share a key. Each begins with its plainest form."""
    groups: dict[str, list[str]] = {}
    for name in sorted(set(names), key=_plainest_first):
        groups.setdefault(spelling_key(name), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def respellings(names: Iterable[str], preferred: Collection[str] = ()) -> dict[str, str]:
    """For each name that is another's twin: the one form that all of them take.

    That is the `preferred` form if there is one, or else the plainest. It never depends on the
    order of the rows or on their counts.
    """
    changes: dict[str, str] = {}
    for group in twins([*names, *preferred]):
        form = next((name for name in group if name in preferred), group[0])
        changes |= {name: form for name in group if name != form and name not in preferred}
    return changes


def _plainest_first(name: str) -> tuple[int, int, str]:
    return len(name), sum(character.isupper() for character in name), name
