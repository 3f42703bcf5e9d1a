"""What a smoothing method provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.levels import Floats, Level


@dataclass(frozen=True)
class Discounts:
    """What a method estimated for one order."""

    values: list[float] = field(default_factory=list)
    fallback: str | None = None  # why fixed values stand in, if they do


@dataclass(frozen=True)
class Method(ABC):
    outcomes: int  # the kept words, </s> and <unk>
    delta: float | None = None

    # A method that does not back off scores by the whole context alone, through `unseen`.
    backs_off: ClassVar[bool] = True

    def discounts(self, raw: NDArray[np.int64], adjusted: NDArray[np.int64]) -> Discounts:
        """From one order's counts of counts: `raw[r]` n-grams occur r times."""
        return Discounts()

    @abstractmethod
    def estimate(
        self, level: Level, lower: Floats, discounts: list[float]
    ) -> tuple[Floats, Floats | None]:
        """Each n-gram's probability and each context's backoff weight.

        `lower` is each n-gram's probability given its shorter context. The unigram level lists
        every word, those with a count of 0 too, and its `lower` is uniform.
        """

    def unseen(self, totals: Floats) -> Floats:
        """The probability of a word never seen after contexts with these totals."""
        return np.zeros_like(totals)
