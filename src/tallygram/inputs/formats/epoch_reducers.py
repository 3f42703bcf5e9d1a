"""Inspect's ways of making one score from those of a sample's epochs."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from functools import partial

Reducer = Callable[[Sequence[float]], float]

_PLAIN: dict[str, Reducer] = {"max": max, "median": statistics.median, "mode": statistics.mode}


def epoch_reducer(name: str) -> Reducer | None:
    """The reducer that a log names, or None if it is a task's own."""
    counted = re.fullmatch(r"(at_least|pass_at)_([0-9]+)", name)
    if not counted:
        return _PLAIN.get(name)
    return partial(_at_least if counted[1] == "at_least" else _pass_at, int(counted[2]))


def _at_least(k: int, scores: Sequence[float]) -> float:
    return float(sum(score >= 1 for score in scores) >= k)


def _pass_at(k: int, scores: Sequence[float]) -> float:
    """The chance that k of the epochs hold a right one (Chen et al., 2021). NaN with fewer."""
    if len(scores) < k:
        return math.nan
    wrong = sum(score < 1 for score in scores)
    return 1 - math.comb(wrong, k) / math.comb(len(scores), k)
