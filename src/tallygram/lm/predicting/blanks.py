"""Filling a blank, by the probability of the whole sentence."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, NO_WORD, SPECIAL_WORDS

# The ids before a blank, of each option, and after it.
Around = tuple[list[int], list[list[int]], list[int]]


def option_scores(model: Ensemble, blanks: Sequence[Around]) -> Floats:
    """The log10 score of each option of each blank, up to a constant for the blank."""
    windows = [
        _affected_windows(model.order, before, option, after)
        for before, options, after in blanks
        for option in options
    ]
    prob, _ = model.score(np.array([*chain(*windows)], np.int32).reshape(-1, model.order))
    owners = np.repeat(np.arange(len(windows)), [*map(len, windows)])
    with np.errstate(divide="ignore"):
        return np.bincount(owners, np.log10(prob), len(windows)).astype(np.float64)


def vocabulary_scores(model: Ensemble, before: list[int], after: list[int]) -> Floats:
    """The log10 score of every word as the filling; -inf for the three special ones."""
    words = np.arange(model.vocabulary.height, dtype=np.int32)
    with np.errstate(divide="ignore"):
        scores = np.log10(model.distribution(before))
        later_windows = _affected_windows(model.order, before, [0], after)[1:]
        for distance, window in enumerate(later_windows, 1):
            windows = np.tile(np.array(window, np.int32), (len(words), 1))
            windows[:, -1 - distance] = words
            scores += np.log10(model.score(windows)[0])
    scores[: len(SPECIAL_WORDS)] = -np.inf
    return scores


def _affected_windows(
    order: int, before: list[int], filling: list[int], after: list[int]
) -> list[list[int]]:
    """The windows that hold any of the filling."""
    padding = [BOS_ID if before[:1] == [BOS_ID] else NO_WORD] * (order - 1)
    stream = [*padding, *before, *filling, *[*after, EOS_ID][: order - 1]]
    return [stream[start : start + order] for start in range(len(before), len(stream) - order + 1)]
