"""The geometry of our plots. The templates draw it as SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]
    length: float

    @classmethod
    def over(cls, values: Iterable[float | None], length: float) -> "Axis":
        """An axis between round numbers that covers the finite values."""
        finite = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        span = (high - low) or abs(high) / 10 or 1
        power = 10 ** math.floor(math.log10(span / 4))
        step = power * next(factor for factor in (1, 2, 5, 10) if power * factor >= span / 5)
        first, last = math.floor(low / step), math.ceil(high / step)
        first, last = (first - 1, last + 1) if first == last else (first, last)
        return cls(
            first * step, last * step, [round(n * step, 12) for n in range(first, last + 1)], length
        )

    def at(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(share * self.length, 1)
