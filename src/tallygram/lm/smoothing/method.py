"""What a smoothing method provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats, Level, Mask


@dataclass(frozen=True)
class Discounts:
    """What a method estimated for one order."""

    values: list[float] = field(default_factory=list)
    fallback: str | None = None  # why fixed values stand in, if any do


@dataclass(frozen=True)
class Evidence:
    """One level, with all that a method may use to smooth it.

    The unigram level lists every word, those with a count of 0 too, and its `lower` is uniform.
    """

    order: int
    level: Level
    lower: Floats  # each n-gram's probability given its shorter context
    discounts: list[float]
    pruned: Mask | None  # the n-grams that will not be stored


# Each n-gram's probability, and each context's backoff weight.
LevelProbs = tuple[Floats, Floats | None]


@dataclass(frozen=True)
class Method(ABC):
    outcomes: int  # the kept words, </s> and <unk>; with --vocab-size, unlisted words too
    delta: float | None = None

    # A method that does not back off scores by the whole context alone, through `unseen`.
    backs_off: ClassVar[bool] = True
    # Whether its values are probabilities, which sum to 1.
    normalized: ClassVar[bool] = True
    unseen_context_backoff: ClassVar[float] = 1.0

    @property
    def unseen_context_weight(self) -> float:
        """After a context that is not stored: the backoff, or else any word's probability."""
        return self.unseen_context_backoff if self.backs_off else float(self.unseen(np.zeros(1))[0])

    def discounts(self, raw: NDArray[np.int64], adjusted: NDArray[np.int64]) -> Discounts:
        """From one order's counts of counts: `raw[r]` n-grams occur r times."""
        return Discounts()

    @abstractmethod
    def estimate(self, seen: Evidence) -> LevelProbs: ...

    def unseen(self, totals: Floats) -> Floats:
        """The probability of a word never seen after contexts with these totals."""
        return np.zeros_like(totals)


def interpolate(seen: Evidence, kept: Floats, freed: Floats, totals: Floats) -> LevelProbs:
    """P(w | h) = (kept(hw) + freed(h) P(w | h')) / totals(h).

    As in KenLM, what a pruned n-gram would have kept is freed too.
    """
    if seen.pruned is not None:
        freed = freed + seen.level.sum_by_context(kept * seen.pruned)
    context = seen.level.context_index
    prob = freed[context]
    prob *= seen.lower
    prob += kept
    prob /= totals[context]
    return prob, freed / totals
