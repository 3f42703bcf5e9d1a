"""Smoothing methods, by the names that users give them."""

from tallygram.lm.smoothing.absolute import AbsoluteDiscounting
from tallygram.lm.smoothing.add_delta import AddDelta
from tallygram.lm.smoothing.imported import Imported
from tallygram.lm.smoothing.katz import Katz
from tallygram.lm.smoothing.kneser_ney import KneserNey
from tallygram.lm.smoothing.method import Method
from tallygram.lm.smoothing.mle import MaximumLikelihood
from tallygram.lm.smoothing.stupid_backoff import StupidBackoff
from tallygram.lm.smoothing.witten_bell import WittenBell

METHODS: dict[str, type[Method]] = {
    "kneser-ney": KneserNey,
    "witten-bell": WittenBell,
    "absolute": AbsoluteDiscounting,
    "katz": Katz,
    "stupid-backoff": StupidBackoff,
    "imported": Imported,
    "static": Imported,
    "pruned": Imported,
    "add-delta": AddDelta,
    "mle": MaximumLikelihood,
}
