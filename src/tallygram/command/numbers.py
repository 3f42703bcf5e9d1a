"""Numbers as people read them: on the terminal, in notebooks, in summaries and on pages."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

_MOST_DECIMALS = 8


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def table_number(value: float) -> str:
    """Format a table's cell with four decimals, unless it is a count or they would hide it."""
    if isinstance(value, int) or (value.is_integer() and abs(value) > 100):
        return f"{int(value):,}"
    return f"{value:.3e}" if 0 < abs(value) < 0.0009 else f"{value:,.4f}"


def figure(value: float | None, signed: bool = False, decimals: int | None = None) -> str:
    """Format a number for a page or a sentence, by default with the decimals that suit its size."""
    if value is None:
        return "–"
    if isinstance(value, int):
        decimals = 0
    if decimals is None:
        size = abs(value)
        whole = size >= 1000 or (size >= 10 and value.is_integer())
        decimals = 0 if whole else 2 if size >= 10 else max(4, _decimals(size, significant=2))
    return f"{value:{'+' if signed else ''},.{decimals}f}".replace("-", "−")


def interval_decimals(*rows: Mapping[str, Any]) -> int | None:
    """Enough for two digits of the narrowest interval's width. None if no row has one."""
    widths = (row["ci_high"] - row["ci_low"] for row in rows if row["ci_low"] is not None)
    usable = [width for width in widths if 1e-12 < width < math.inf]
    return _decimals(min(usable), significant=2) if usable else None


def column_decimals(values: Iterable[float | None]) -> int:
    """One number of decimals for a column, by its median, so that the points line up."""
    sizes = [abs(value) for value in values if value and math.isfinite(value)]
    typical = sorted(sizes)[(len(sizes) - 1) // 2] if sizes else 1
    return _decimals(typical, significant=3 if typical < 1 else 4)


def p_value(value: float | None) -> str:
    if value is None:
        return "–"
    if value < 0.001:
        return "< 0.001"
    # Rounding must not hide on which side of 0.05 it lies.
    significant = 4 if 0.0495 <= value < 0.05 else 2
    return f"{value:.{max(2, _decimals(value, significant))}f}"


def _decimals(size: float, significant: int) -> int:
    if not 0 < size < math.inf:
        return 0
    return min(max(significant - 1 - math.floor(math.log10(size)), 0), _MOST_DECIMALS)
