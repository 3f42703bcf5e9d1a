"""Probabilities from a stored model, by walking down one partition's tree of contexts."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.levels import Floats, Mask
from tallygram.lm.partitions import is_terminal
from tallygram.lm.sorting import Keys, pair, sorting_order
from tallygram.lm.stored import StoredModel
from tallygram.lm.tables import contexts_file, ngrams_file
from tallygram.lm.vocabulary import BOS_ID
from tallygram.lm.windows import Ids, context_column

Orders = NDArray[np.uint8]


@dataclass(frozen=True)
class Layer:
    """The stored n-grams of one order in one partition."""

    context_keys: Keys  # (row of the shorter context, earliest word)
    weights: Floats  # each context's backoff, or the probability that it gives an unseen word
    ngram_keys: Keys  # (row of the context, word)
    prob: Floats

    @classmethod
    def load(cls, model: StoredModel, order: int, partition: int) -> "Layer":
        weight = "backoff" if model.method.backs_off else "total"
        contexts = model.read(contexts_file(order, partition), ["parent", "w1", weight])
        parent, earliest, weights = (contexts[name].to_numpy() for name in ("parent", "w1", weight))
        if not model.method.backs_off:
            weights = model.method.unseen(weights.astype(np.float64))
        names = ["context", f"w{order}", "prob"]
        ngrams = model.read(ngrams_file(order, partition), names)
        context, word, prob = (ngrams[name].to_numpy() for name in names)
        return cls(pair(parent, earliest), weights, pair(context, word), prob)


class Lookup:
    """Loads layers as they are needed, and keeps the last `kept_layers` of them."""

    def __init__(self, model: StoredModel, kept_layers: int = 0) -> None:
        self.model = model
        self._load: Callable[[int, int], Layer] = functools.lru_cache(kept_layers)(
            functools.partial(Layer.load, model)
        )
        self._backs_off = model.method.backs_off
        # Without backoff, what any word gets after a context that was never seen.
        self._after_unseen = float(model.method.unseen(np.zeros(1))[0])

    @functools.cached_property
    def unigrams(self) -> Floats:
        return self.model.read(ngrams_file(1, 0), ["prob"])["prob"].to_numpy().astype(np.float64)

    def layer(self, order: int, partition: int) -> Layer:
        return self._load(order, self.model.layout.holder(partition, order))

    def score_partition(self, partition: int, windows: Ids) -> tuple[Floats, Orders]:
        """Each window's probability, and the length of the stored n-gram that gave it."""
        top = self.model.order
        columns = [np.ascontiguousarray(context_column(windows, d)) for d in (*range(1, top), 0)]
        # Sorted searches run through memory in order, which more than pays for the sort.
        rows = sorting_order(columns)
        *nearest_first, words = (column[rows] for column in columns)
        if self._backs_off or top == 1:
            prob, matched = self.unigrams[words], np.ones(len(words), np.uint8)
        else:
            prob, matched = np.full(len(words), self._after_unseen), np.zeros(len(words), np.uint8)

        walking = np.arange(len(words))  # the windows whose context has been found so far
        context = np.zeros(len(words), np.intp)
        start = self.model.layout.starts[partition]
        orders = range(2, (len(start) if is_terminal(start, top) else top) + 1)
        for order, column in zip(orders, nearest_first, strict=False):
            layer = self.layer(order, partition)
            context, found = _find(layer.context_keys, pair(context, column[walking]))
            if not found.all():
                walking, context = walking[found], context[found]
            if self._backs_off:
                scored, scored_context = walking, context
                prob[scored] *= layer.weights[context]
            else:
                whole = (column[walking] == BOS_ID) | (order == top)
                scored, scored_context = walking[whole], context[whole]
                prob[scored] = layer.weights[scored_context]
            places, found = _find(layer.ngram_keys, pair(scored_context, words[scored]))
            hits = scored[found]
            prob[hits] = layer.prob[places[found]]
            matched[hits] = order

        unsorted_prob, unsorted_matched = np.empty_like(prob), np.empty_like(matched)
        unsorted_prob[rows], unsorted_matched[rows] = prob, matched
        return unsorted_prob, unsorted_matched

    def score(self, windows: Ids) -> tuple[Floats, Orders]:
        """As `score_partition`, for windows of any partitions."""
        partitions = self.model.layout.route(windows)
        prob, matched = np.empty(len(windows)), np.empty(len(windows), np.uint8)
        for partition in np.unique(partitions).tolist():
            rows = np.flatnonzero(partitions == partition)
            prob[rows], matched[rows] = self.score_partition(partition, windows[rows])
        return prob, matched

    def distribution(self, history: Sequence[int]) -> Floats:
        """The probability of every word after `history`, which is in reading order."""
        nearest_first = tuple(reversed(history))[: self.model.order - 1]
        chain = self._chain(nearest_first)
        if self._backs_off or not nearest_first:
            prob = self.unigrams.copy()
        else:
            prob = np.full(len(self.unigrams), self._after_unseen)
            chain = chain[len(nearest_first) - 1 :]
        for layer, context in chain:
            if self._backs_off:
                prob *= float(layer.weights[context])
            else:
                prob[:] = layer.weights[context]
            start, end = layer.ngram_keys.searchsorted([context << 32, (context + 1) << 32])
            prob[layer.ngram_keys[start:end] & 0xFFFFFFFF] = layer.prob[start:end]
        prob[BOS_ID] = 0
        return prob

    def _chain(self, nearest_first: tuple[int, ...]) -> list[tuple[Layer, int]]:
        """The stored ends of a context, shortest first, each as a layer and a row in it."""
        partition = self.model.layout.find(nearest_first)
        chain, context = [], 0
        for order, word in enumerate(nearest_first, 2):
            layer = self.layer(order, partition)
            key = context << 32 | word
            context = int(layer.context_keys.searchsorted(key))
            if context == len(layer.context_keys) or layer.context_keys[context] != key:
                break
            chain.append((layer, context))
        return chain


def _find(keys: Keys, wanted: Keys) -> tuple[NDArray[np.intp], Mask]:
    places = keys.searchsorted(wanted)
    if len(keys) == 0:
        return places, np.zeros(len(wanted), bool)
    return places, keys.take(places, mode="clip") == wanted
