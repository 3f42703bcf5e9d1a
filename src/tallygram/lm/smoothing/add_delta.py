"""Add-δ (Lidstone): P(w | h) = (δ + c(hw)) / (δ U + c(h)), for U outcomes."""

from tallygram.lm.levels import Floats, Level
from tallygram.lm.smoothing.method import Method


class AddDelta(Method):
    backs_off = False

    def estimate(self, level: Level, lower: Floats, discounts: list[float]) -> tuple[Floats, None]:
        assert self.delta is not None
        totals = level.totals[level.context]
        return (self.delta + level.count) / (self.delta * self.outcomes + totals), None

    def unseen(self, totals: Floats) -> Floats:
        assert self.delta is not None
        return self.delta / (self.delta * self.outcomes + totals)
