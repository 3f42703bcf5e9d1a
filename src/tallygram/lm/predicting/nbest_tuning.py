"""The weight and bonus at which n-best lists have the fewest errors.

Along one setting each hypothesis's total is a line, and an id's winner changes only where lines
cross, so that setting is searched exactly (Och 2003).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats

Integers = NDArray[np.int64]

# Weights to start from, as multiples of that at which the model counts as much as the decoder.
_STARTS = 2.0 ** np.arange(-7, 5.1, 0.5)
_ROUNDS = 3
_FOLDS = 5
DEFAULT_WEIGHT, DEFAULT_BONUS = 1.0, 0.0


@dataclass(frozen=True)
class Hypotheses:
    """Those of one id stand together, in the list's order."""

    owner: Integers  # the id's number, from 0
    score: Floats
    log_prob: Floats
    words: Integers
    errors: Integers

    @cached_property
    def starts(self) -> Integers:
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    def winners(self, totals: Floats) -> Integers:
        best = np.flatnonzero(totals == np.maximum.reduceat(totals, self.starts)[self.owner])
        return np.asarray(best[np.diff(self.owner[best], prepend=-1) != 0])

    def totals(self, weight: float, bonus: float) -> Floats:
        return self.score + (weight * self.log_prob if weight else 0) + bonus * self.words

    def errors_at(self, weight: float, bonus: float) -> int:
        return int(self.errors[self.winners(self.totals(weight, bonus))].sum())

    def fewest_errors(self) -> int:
        return int(np.minimum.reduceat(self.errors, self.starts).sum())

    def only(self, kept: NDArray[np.bool_]) -> "Hypotheses":
        """The lists of some ids, given a truth value for each hypothesis."""
        owner = np.unique(self.owner[kept], return_inverse=True)[1]
        return Hypotheses(
            owner, self.score[kept], self.log_prob[kept], self.words[kept], self.errors[kept]
        )

    def spread(self, values: Floats) -> float:
        return float(np.abs(values - values[self.starts][self.owner]).mean())


def tune(lists: Hypotheses, weight: float | None, bonus: float | None) -> tuple[float, float]:
    """Find the weight and bonus, where None. Of equally good ones, the default or first stays."""

    def with_bonus(at: float) -> tuple[float, float]:
        if bonus is not None:
            return at, bonus
        words = lists.words.astype(np.float64)
        return at, _line_search(lists, lists.totals(at, 0), words, -math.inf)

    if weight is not None:
        tried = [(weight, bonus or 0.0), with_bonus(weight)]
        return min(tried, key=lambda each: lists.errors_at(*each))
    tried = [(DEFAULT_WEIGHT, bonus or 0.0), (0.0, bonus or 0.0)]
    balance = (lists.spread(lists.score) or 1) / (lists.spread(lists.log_prob) or 1)
    if bonus is None:
        tried += [with_bonus(float(f"{at:.3g}")) for at in balance * _STARTS]
    best = min(tried, key=lambda each: lists.errors_at(*each))
    for _ in range(_ROUNDS):
        at = _line_search(lists, lists.totals(0, best[1]), lists.log_prob, 0)
        best = min([best, (at, best[1]), with_bonus(at)], key=lambda each: lists.errors_at(*each))
    return best


def or_defaults(weight: float | None, bonus: float | None) -> tuple[float, float]:
    return DEFAULT_WEIGHT if weight is None else weight, DEFAULT_BONUS if bonus is None else bonus


def cross_validated_errors(lists: Hypotheses, weight: float | None, bonus: float | None) -> int:
    """The errors when each fifth of the ids is rescored with settings tuned on the others.

    Neighbours share a fold, since they often share a speaker or a document.
    """
    ids = len(lists.starts)
    if ids == 1:
        return lists.errors_at(*or_defaults(weight, bonus))
    folds = lists.owner * min(_FOLDS, ids) // ids
    return sum(
        lists.only(folds == fold).errors_at(*tune(lists.only(folds != fold), weight, bonus))
        for fold in np.unique(folds)
    )


def _line_search(lists: Hypotheses, intercepts: Floats, slopes: Floats, least: float) -> float:
    """The x from `least` up at which the winners by intercept + x slope have the fewest errors."""
    owner = lists.owner
    flattest = slopes == np.minimum.reduceat(slopes, lists.starts)[owner]
    winners = lists.winners(np.where(flattest, intercepts, -np.inf))
    places, changes = [np.array([least])], [np.zeros(1, np.int64)]
    while (steeper := slopes > slopes[winners][owner]).any():
        with np.errstate(all="ignore"):
            crossing = (intercepts[winners][owner] - intercepts) / (slopes - slopes[winners][owner])
        crossing[~steeper] = np.inf
        following = lists.winners(-crossing)
        moved = steeper[following]
        places.append(crossing[following[moved]].clip(least))
        changes.append((lists.errors[following] - lists.errors[winners])[moved])
        winners = np.where(moved, following, winners)
    # Crossings that differ only by rounding are one, since no setting lies between them.
    bounds, where = np.unique(np.concatenate(places).astype(np.float32), return_inverse=True)
    errors = np.bincount(where, np.concatenate(changes)).cumsum()
    lows, highs = bounds.astype(np.float64), np.append(bounds[1:], np.inf)
    best = np.flatnonzero(errors == errors.min())
    widest = best[np.argmax((highs - lows)[best])]
    return _round_number_between(float(lows[widest]), float(highs[widest]))


def _round_number_between(low: float, high: float) -> float:
    """Near the middle, and short enough to type."""
    if math.isinf(low):
        low = -1 if math.isinf(high) else high - max(abs(high), 1)
        high = 1 if math.isinf(high) else high
    high = low + max(abs(low), 1) if math.isinf(high) else high
    return round((low + high) / 2, 1 - math.floor(math.log10(high - low))) + 0.0
