"""Add-δ (Lidstone): P(w | h) = (δ + c(hw)) / (δ U + c(h)), for U outcomes."""

from tallygram.lm.counting.levels import Floats
from tallygram.lm.smoothing.method import Evidence, LevelProbs, Method


class AddDelta(Method):
    backs_off = False

    def estimate(self, seen: Evidence) -> LevelProbs:
        assert self.delta is not None
        totals = seen.level.totals[seen.level.context_index]
        return (self.delta + seen.level.count) / (self.delta * self.outcomes + totals), None

    def unseen(self, totals: Floats) -> Floats:
        assert self.delta is not None
        return self.delta / (self.delta * self.outcomes + totals)
