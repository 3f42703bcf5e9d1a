"""Sources that are numbers or dates, such as years, and so have places on an axis."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from tallygram.text.spellings import spelling_key

MISSING = "(missing)"
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")


def number_of(source: str) -> float | None:
    plain = spelling_key(source)
    return float(plain) if _NUMBER.fullmatch(plain) and math.isfinite(float(plain)) else None


def time_of(source: str) -> float | None:
    """The seconds since 1970 of an ISO month, day or time. One without a zone is in UTC."""
    if _MONTH.match(source):
        with suppress(ValueError):
            time = datetime.fromisoformat(f"{source}-01" if _MONTH.fullmatch(source) else source)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None


def in_order(sources: Iterable[str]) -> list[str]:
    """Numbers by their value, and then the others by their spelling, which suits ISO dates."""

    def key(source: str) -> tuple[float, str]:
        number = number_of(source)
        return math.inf if number is None else number, source

    return sorted(sources, key=key)
