"""Probabilities that come without counts: from an ARPA file, a static mixture or pruning."""

from tallygram.lm.smoothing.method import Evidence, LevelProbs, Method


class Imported(Method):
    def estimate(self, seen: Evidence) -> LevelProbs:
        raise AssertionError("an imported model has no counts to smooth")
