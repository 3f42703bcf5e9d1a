"""Smoothing methods, by the names that users give them."""

from tallygram.lm.smoothing.add_delta import AddDelta
from tallygram.lm.smoothing.kneser_ney import KneserNey
from tallygram.lm.smoothing.method import Method
from tallygram.lm.smoothing.mle import MaximumLikelihood

METHODS: dict[str, type[Method]] = {
    "kneser-ney": KneserNey,
    "add-delta": AddDelta,
    "mle": MaximumLikelihood,
}
