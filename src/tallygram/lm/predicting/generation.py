"""Choosing next words: ranking them, and continuing a sentence. <unk> is never generated."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.settings.using import Decoding
from tallygram.lm.vocabulary import EOS_ID, UNK_ID

_BLOCK = 512

# The words added, and their log10 probability, that of </s> included if it was reached.
Continuation = tuple[list[int], float]


def continue_sentence(
    model: Ensemble, history: Sequence[int], how: Decoding, random: np.random.Generator
) -> Continuation:
    if how.strategy == "beam":
        return _beam_search(model, history, how)
    sentence, log10_prob = list(history), 0.0
    for _ in range(how.max_words):
        prob = _next_words(model, sentence)
        if not prob.any():  # a context that maximum likelihood never saw
            break
        greedy = how.strategy == "greedy" or how.temperature == 0
        word = int(prob.argmax()) if greedy else _sample(prob, how, random)
        log10_prob += math.log10(prob[word])
        if word == EOS_ID:
            break
        sentence.append(word)
    return sentence[len(history) :], log10_prob


def _next_words(model: Ensemble, sentence: Sequence[int]) -> Floats:
    prob = model.distribution(sentence)
    prob[UNK_ID] = 0
    return prob


def _sample(prob: Floats, how: Decoding, random: np.random.Generator) -> int:
    """Draw a word, after temperature, then top-k, then top-p."""
    words = top(prob, how.top_k) if how.top_k else None
    weights = prob if words is None else prob[words]
    if how.temperature != 1:
        weights = (weights / weights.max()) ** (1 / how.temperature)
    if how.top_p is not None and how.top_p < 1:
        wanted, size = how.top_p * weights.sum() * (1 - 1e-12), 256
        best = top(weights, size)
        while weights[best].cumsum()[-1] < wanted and size < len(weights):
            size *= 8
            best = top(weights, size)
        best = best[: weights[best].cumsum().searchsorted(wanted) + 1]
        words, weights = best if words is None else words[best], weights[best]
    # By block and then within it, since a running sum over a whole vocabulary is slow.
    start = _BLOCK * _draw(np.add.reduceat(weights, np.arange(0, len(weights), _BLOCK)), random)
    place = start + _draw(weights[start : start + _BLOCK], random)
    return place if words is None else int(words[place])


def _draw(weights: Floats, random: np.random.Generator) -> int:
    running = weights.cumsum()
    return int(running.searchsorted((1 - random.random()) * running[-1]))


def _beam_search(model: Ensemble, history: Sequence[int], how: Decoding) -> Continuation:
    """The likeliest finished sentence that the beam meets, or else its best unfinished one."""
    beam: list[Continuation] = [([], 0.0)]
    finished: Continuation | None = None
    for _ in range(how.max_words):
        extended = []
        for words, score in beam:
            prob = _next_words(model, [*history, *words])
            for word in top(prob, how.beam_width).tolist():
                extended.append(([*words, word], score + math.log10(prob[word])))
        best = sorted(extended, key=lambda candidate: -candidate[1])[: how.beam_width]
        for words, score in best:
            if words[-1] == EOS_ID and (finished is None or score > finished[1]):
                finished = words[:-1], score
        # A longer sentence is never likelier, so those behind a finished one are lost.
        floor = finished[1] if finished else -math.inf
        ahead = [(words, score) for words, score in best if words[-1] != EOS_ID and score > floor]
        if not ahead:
            break
        beam = ahead
    return finished or beam[0]


def top(prob: Floats, k: int) -> NDArray[np.intp]:
    """The places of the k greatest values above 0, greatest first. The earlier place wins a tie."""
    # Ids fall by frequency, so the first few give a floor that few other words reach.
    head = prob[: max(4 * k, 256)]
    floor = np.partition(head, -k)[-k] if k < len(head) else 0
    candidates = np.flatnonzero(prob >= floor if floor > 0 else prob > 0)
    return candidates[np.argsort(-prob[candidates], kind="stable")[:k]]


def softmax10(log10_scores: Floats) -> Floats:
    """Scores as probabilities, along the last axis. Where every score is -inf, all are 0."""
    best = log10_scores.max(axis=-1, keepdims=True)
    weights = 10 ** (log10_scores - np.where(np.isfinite(best), best, 0))
    return np.asarray(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1), np.float64)
