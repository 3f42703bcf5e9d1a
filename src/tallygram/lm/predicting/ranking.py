"""Choosing among words by their probabilities."""

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats


def top(prob: Floats, k: int) -> NDArray[np.intp]:
    """The places of the k greatest values above 0, greatest first. The earlier place wins a tie."""
    # Ids fall by frequency, so the first few give a floor that few other words reach.
    head = prob[: max(4 * k, 256)]
    floor = np.partition(head, -k)[-k] if k < len(head) else 0
    candidates = np.flatnonzero(prob >= floor if floor > 0 else prob > 0)
    return candidates[np.argsort(-prob[candidates], kind="stable")[:k]]


def softmax10(log10_scores: Floats) -> Floats:
    """Along the last axis. Where every score is -inf, all are 0."""
    best = log10_scores.max(axis=-1, keepdims=True)
    weights = 10 ** (log10_scores - np.where(np.isfinite(best), best, 0))
    return np.asarray(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1), np.float64)
