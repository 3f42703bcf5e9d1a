"""What dropping an n-gram costs a backoff model (Stolcke 1998).

With p = P(w | h) and q = P(w | h'), let N and D be what h and h' leave for the words that are not
stored after h. The backoff is b = N / D, and without hw it is b' = (N + p) / (D + q). The model's
relative entropy is then H = -P(h) (p ln(q b' / p) + N ln(b' / b)).
"""

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats
from tallygram.lm.smoothing.backoffs import unseen_mass
from tallygram.lm.vocabulary import Ids

Losses = NDArray[np.float32]

# Positive floats sort as their bits do. Without the last 11, a level is 0.02% wide.
_FINE_BITS = 11
LEVELS = 1 << 31 - _FINE_BITS


def losses(history: Floats, p: Floats, q: Floats, context: Ids) -> Losses:
    """For each n-gram, exp(H) - 1: the share by which dropping it raises the perplexity."""
    left, lower_left = unseen_mass(context, p)[context], unseen_mass(context, q)[context]
    with np.errstate(all="ignore"):
        own = np.where(p > 0, p * np.log(q * (left + p) / (lower_left + q) / p), 0)
        others = left * (np.log1p(p / left) - np.log1p(q / lower_left))
        loss = np.expm1(-history * (own + others))
        return np.asarray(np.abs(np.nan_to_num(loss).clip(0)), np.float32)


def histogram(values: Losses) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The levels that occur, and how often."""
    return np.unique(values.view(np.int32) >> _FINE_BITS, return_counts=True)


def threshold_for(counts: NDArray[np.int64], most: int) -> float:
    """The least at which so many values remain at most, given their number at every level."""
    level = int(np.count_nonzero(counts[::-1].cumsum() > most))
    return float(np.int32(level << _FINE_BITS).view(np.float32))
