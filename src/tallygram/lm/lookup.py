"""Probabilities from a stored model, by walking down one partition's tree of contexts."""

import functools
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.levels import Floats, Mask
from tallygram.lm.partitions import deal, is_terminal
from tallygram.lm.sorting import Keys, pair, sorting_order
from tallygram.lm.stored import StoredModel
from tallygram.lm.tables import contexts_file, ngrams_file
from tallygram.lm.vocabulary import BOS_ID
from tallygram.lm.windows import NO_WORD, Ids, context_column

Orders = NDArray[np.uint8]


@dataclass(frozen=True)
class Layer:
    """The stored n-grams of one order in one partition."""

    context_keys: Keys  # (row of the shorter context, earliest word)
    weights: Floats  # each context's backoff, or the probability that it gives an unseen word
    ngram_keys: Keys  # (row of the context, word)
    prob: Floats

    @classmethod
    def of_contexts(cls, model: StoredModel, order: int, partition: int, weight: str) -> "Layer":
        """The contexts alone, with this column as their weights."""
        names = ["parent", "w1", weight]
        contexts = model.read(contexts_file(order, partition), names)
        parent, earliest, weights = (contexts[name].to_numpy() for name in names)
        return cls(pair(parent, earliest), weights, np.empty(0, np.int64), np.empty(0))


class Lookup:
    """Loads layers as they are needed, and keeps the last `kept_layers` of them."""

    def __init__(self, model: StoredModel, kept_layers: int = 0) -> None:
        self.model = model
        # Through a proxy, so that the cache does not keep the model and its lock alive.
        read = functools.partial(type(self).read_layer, weakref.proxy(self))
        self._load: Callable[[int, int], Layer] = functools.lru_cache(kept_layers)(read)
        self._unseen_backoff = model.method.unseen_context_backoff
        self._backs_off = model.method.backs_off
        # Without backoff, what any word gets after a context that was never seen.
        self._after_unseen = float(model.method.unseen(np.zeros(1))[0])

    @functools.cached_property
    def unigrams(self) -> Floats:
        return self.model.read(ngrams_file(1, 0), ["prob"])["prob"].to_numpy().astype(np.float64)

    def read_layer(self, order: int, partition: int) -> Layer:
        model = self.model
        layer = Layer.of_contexts(
            model, order, partition, "backoff" if self._backs_off else "total"
        )
        if not self._backs_off:
            layer = replace(layer, weights=model.method.unseen(layer.weights.astype(np.float64)))
        names = ["context", f"w{order}", "prob"]
        ngrams = model.read(ngrams_file(order, partition), names)
        context, word, prob = (ngrams[name].to_numpy() for name in names)
        return replace(layer, ngram_keys=pair(context, word), prob=prob)

    def layer(self, order: int, partition: int) -> Layer:
        return self._load(order, self.model.layout.holder(partition, order))

    def score_partition(self, partition: int, windows: Ids) -> tuple[Floats, Orders]:
        """Each window's probability, and the length of the stored n-gram that gave it."""
        top = self.model.order
        columns = [np.ascontiguousarray(context_column(windows, d)) for d in (*range(1, top), 0)]
        # Sorted searches run through memory in order, which more than pays for the sort.
        rows = sorting_order(columns)
        *nearest_first, words = (column[rows] for column in columns)
        prob, matched = self.unigrams[words], np.ones(len(words), np.uint8)
        if not self._backs_off or self._unseen_backoff != 1:
            whole_order = _whole_orders(nearest_first, len(words))
        if not self._backs_off:
            prob[whole_order > 1], matched[whole_order > 1] = self._after_unseen, 0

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
                whole = whole_order[walking] == order
                scored, scored_context = walking[whole], context[whole]
                prob[scored] = layer.weights[scored_context]
            places, found = _find(layer.ngram_keys, pair(scored_context, words[scored]))
            hits = scored[found]
            prob[hits] = layer.prob[places[found]]
            matched[hits] = order
            if self._unseen_backoff != 1:
                whole_order[walking] -= 1
        if self._unseen_backoff != 1:
            prob *= self._unseen_backoff ** (whole_order - 1.0)

        unsorted_prob, unsorted_matched = np.empty_like(prob), np.empty_like(matched)
        unsorted_prob[rows], unsorted_matched[rows] = prob, matched
        return unsorted_prob, unsorted_matched

    def score(self, windows: Ids) -> tuple[Floats, Orders]:
        """As `score_partition`, for windows of any partitions."""
        partitions = self.model.layout.route(windows)
        prob, matched = np.empty(len(windows)), np.empty(len(windows), np.uint8)
        piles, origins = deal(windows, partitions, len(self.model.layout))
        for partition, pile in enumerate(piles):
            rows, origins = origins[: len(pile)], origins[len(pile) :]
            if len(pile):
                prob[rows], matched[rows] = self.score_partition(partition, pile)
        return prob, matched

    def distribution(self, history: Sequence[int]) -> Floats:
        """The probability of every word after `history`, which is in reading order."""
        chain, start, last_factor = self._recipe(history)
        prob = self.unigrams.copy() if start is None else np.full(len(self.unigrams), start)
        for layer, context in chain:
            if self._backs_off:
                prob *= float(layer.weights[context])
            first, end = layer.ngram_keys.searchsorted([context << 32, (context + 1) << 32])
            prob[layer.ngram_keys[first:end] & 0xFFFFFFFF] = layer.prob[first:end]
        prob[BOS_ID] = 0
        return prob if last_factor == 1 else prob * last_factor

    def sentence_probs(self, ids: Sequence[int]) -> list[float]:
        """For each id after the first, its probability given those before."""
        probs = []
        for place, word in enumerate(ids[1:], 1):
            chain, start, last_factor = self._recipe(
                ids[max(place - self.model.order + 1, 0) : place]
            )
            prob = self.unigrams.item(word) if start is None else start
            for layer, context in chain:
                if (row := _row_of(layer.ngram_keys, context << 32 | word)) is not None:
                    prob = layer.prob.item(row)
                elif self._backs_off:
                    prob *= layer.weights.item(context)
            probs.append(prob * last_factor)
        return probs

    def context_weights(self, partition: int, contexts: Ids) -> Floats:
        """The backoff of each row of words, or 1 if it is no stored context."""
        length = contexts.shape[1]
        weights = np.ones(len(contexts))
        walking, row = np.arange(len(contexts)), np.zeros(len(contexts), np.intp)
        for order in range(2, length + 2):
            holder = self.model.layout.holder(partition, order)
            if not self.model.layout.holds(holder, order):
                return weights
            layer = Layer.of_contexts(self.model, order, holder, "backoff")
            row, found = _find(layer.context_keys, pair(row, contexts[walking, 1 - order]))
            walking, row = walking[found], row[found]
        weights[walking] = layer.weights[row]
        return weights

    def _recipe(
        self, history: Sequence[int]
    ) -> tuple[list[tuple[Layer, int]], float | None, float]:
        """The contexts to apply, what a word starts from if not its unigram, and a last factor."""
        nearest_first = tuple(history[: -self.model.order : -1])
        chain = self._chain(nearest_first)
        if self._backs_off or not nearest_first:
            return chain, None, self._unseen_backoff ** (len(nearest_first) - len(chain))
        whole = chain[len(nearest_first) - 1 :]
        return whole, whole[0][0].weights.item(whole[0][1]) if whole else self._after_unseen, 1

    def _chain(self, nearest_first: tuple[int, ...]) -> list[tuple[Layer, int]]:
        """The stored ends of a context, shortest first, each as a layer and a row in it."""
        partition = self.model.layout.find(nearest_first)
        chain, context = [], 0
        for order, word in enumerate(nearest_first, 2):
            layer = self.layer(order, partition)
            if (row := _row_of(layer.context_keys, context << 32 | word)) is None:
                break
            chain.append((layer, context := row))
        return chain


def _whole_orders(nearest_first: list[Ids], rows: int) -> NDArray[np.int8]:
    """The order of each window without its padding."""
    orders, open_ended = np.ones(rows, np.int8), np.ones(rows, bool)
    for column in nearest_first:
        open_ended &= column != NO_WORD
        orders += open_ended
        open_ended &= column != BOS_ID
    return orders


def _row_of(keys: Keys, key: int) -> int | None:
    row = int(keys.searchsorted(key))
    return row if row < len(keys) and keys.item(row) == key else None


def _find(keys: Keys, wanted: Keys) -> tuple[NDArray[np.intp], Mask]:
    places = keys.searchsorted(wanted)
    if len(keys) == 0:
        return places, np.zeros(len(wanted), bool)
    return places, keys.take(places, mode="clip") == wanted
