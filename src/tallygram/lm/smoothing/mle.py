"""Maximum likelihood: P(w | h) = c(hw) / c(h)."""

from tallygram.lm.levels import Floats, Level
from tallygram.lm.smoothing.method import Method


class MaximumLikelihood(Method):
    backs_off = False

    def estimate(self, level: Level, lower: Floats, discounts: list[float]) -> tuple[Floats, None]:
        return level.count / level.totals[level.context], None
