"""Probabilities from a stored model, by walking down one partition's tree of contexts."""

import functools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import is_large_batch
from tallygram.lm.counting.levels import Floats
from tallygram.lm.counting.partitions import is_terminal, split_by_segment
from tallygram.lm.counting.sorting import Keys, pair, sorting_order
from tallygram.lm.counting.window_kernels import find_rows
from tallygram.lm.counting.windows import columns_in_order, context_column
from tallygram.lm.model_tables import contexts_file, ngrams_file
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, NO_WORD, Ids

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

    def __init__(self, model: StoredModel, kept_layers: int = 0, compiled: bool = False) -> None:
        self.model, self._compiled = model, compiled
        # Through a proxy, so that the cache does not keep the model and its lock alive.
        read = functools.partial(type(self).read_layer, weakref.proxy(self))
        self._load = functools.lru_cache(kept_layers)(read)
        self._backs_off, self._unseen = model.method.backs_off, model.method.unseen_context_weight

    @functools.cached_property
    def unigrams(self) -> Floats:
        return self.model.unigrams.astype(np.float64)

    def read_layer(self, order: int, partition: int) -> Layer:
        model = self.model
        weight = "backoff" if self._backs_off else "total"
        layer = Layer.of_contexts(model, order, partition, weight)
        if not self._backs_off:
            layer = replace(layer, weights=model.method.unseen(layer.weights.astype(np.float64)))
        names = ["context", f"w{order}", "prob"]
        ngrams = model.read(ngrams_file(order, partition), names)
        context, word, prob = (ngrams[name].to_numpy() for name in names)
        return replace(layer, ngram_keys=pair(context, word), prob=prob)

    def forget_layers(self) -> None:
        self._load.cache_clear()

    def layer(self, order: int, partition: int) -> Layer:
        return self._load(order, self.model.layout.holder(partition, order))

    def score_partition(self, partition: int, windows: Ids) -> tuple[Floats, Orders]:
        """Each window's probability, and the length of the stored n-gram that gave it."""
        self.model.require_sentence_marks()
        # In the order of their contexts, searches run through memory instead of jumping about.
        distances = range(1, min(self.model.order, 4))
        rows = sorting_order([context_column(windows, each) for each in distances or [0]])
        columns = columns_in_order(windows, rows, self._compiled)
        prob, matched = np.empty(len(rows)), np.empty(len(rows), np.uint8)
        prob[rows], matched[rows] = self._walk(partition, columns)
        return prob, matched

    def _walk(self, partition: int, columns: Ids) -> tuple[Floats, Orders]:
        top, start = self.model.order, self.model.layout.starts[partition]
        words, *nearest_first = columns[: -top - 1 : -1]
        orders = range(2, (len(start) if is_terminal(start, top) else top) + 1)
        chain, context = [], np.zeros(len(words), np.int32)
        for order, column in zip(orders, nearest_first, strict=False):
            layer = self.layer(order, partition)
            context = self._find(layer.context_keys, context, column)
            chain.append((order, layer, context))
        return self._longest_matches(chain, words, nearest_first)

    def _longest_matches(
        self, chain: list[tuple[int, Layer, Ids]], words: Ids, nearest_first: list[Ids]
    ) -> tuple[Floats, Orders]:
        """Back off to each word's match, multiplying as a lookup table does, for the same bits."""
        prob, matched = np.ones(len(words)), np.zeros(len(words), np.uint8)
        unmatched, lengths = np.arange(len(words)), _whole_orders(nearest_first, len(words))
        for order, layer, context in reversed(chain):
            rows = self._find(layer.ngram_keys, context[unmatched], words[unmatched])
            hits, unmatched = unmatched[rows >= 0], unmatched[rows < 0]
            prob[hits] *= layer.prob[rows[rows >= 0]]
            matched[hits] = order
            contexts, reaching = context[unmatched], lengths[unmatched] >= order
            prob[unmatched[contexts >= 0]] *= layer.weights[contexts[contexts >= 0]]
            prob[unmatched[reaching & (contexts < 0)]] *= self._unseen
            unmatched = unmatched if self._backs_off else unmatched[~reaching]
        prob[unmatched] *= self.unigrams[words[unmatched]]
        matched[unmatched] = 1
        return prob, matched

    def score(self, windows: Ids) -> tuple[Floats, Orders]:
        """As `score_partition`, for windows of any partitions."""
        partitions = self.model.layout.route(windows)
        prob, matched = np.empty(len(windows)), np.empty(len(windows), np.uint8)
        count = len(self.model.layout)
        segments, origins = split_by_segment(windows, partitions, count, self._compiled)
        for partition, segment in enumerate(segments):
            rows, origins = origins[: len(segment)], origins[len(segment) :]
            if len(segment):
                prob[rows], matched[rows] = self.score_partition(partition, segment)
        return prob, matched

    def distribution(self, history: Sequence[int]) -> Floats:
        """The probability of every word after `history`, which is in reading order."""
        chain, start, last_factor = self._distribution_parts(history)
        prob = self.unigrams.copy() if start is None else np.full(len(self.unigrams), start)
        for layer, context in chain:
            if self._backs_off:
                prob *= float(layer.weights[context])
            first, end = layer.ngram_keys.searchsorted([context << 32, (context + 1) << 32])
            prob[layer.ngram_keys[first:end] & 0xFFFFFFFF] = layer.prob[first:end]
        prob[BOS_ID] = 0
        return prob if last_factor == 1 else prob * last_factor

    def context_rows(self, partition: int, contexts: Ids) -> tuple[Ids, Floats]:
        """For each row of words, its row among the stored contexts or -1; and their backoffs."""
        row, layout = np.zeros(len(contexts), np.int32), self.model.layout
        for order in range(2, contexts.shape[1] + 2):
            holder = layout.holder(partition, order)
            if not layout.holds(holder, order):
                return np.full(len(contexts), -1, np.int32), np.empty(0)
            layer = Layer.of_contexts(self.model, order, holder, "backoff")
            row = self._find(layer.context_keys, row, np.ascontiguousarray(contexts[:, 1 - order]))
        return row, layer.weights

    def ngram_rows(self, partition: int, ids: Ids) -> Ids:
        """For each row of two or more words, its row among the stored n-grams or -1."""
        context, _ = self.context_rows(partition, ids[:, :-1])
        keys = self.layer(ids.shape[1], partition).ngram_keys
        return self._find(keys, context, np.ascontiguousarray(ids[:, -1]))

    def _find(self, keys: Keys, parents: Ids, words: Ids) -> Ids:
        """The row of each (parent, word), or -1."""
        if not len(keys):
            return np.full(len(words), -1, np.int32)
        if self._compiled and is_large_batch(len(words)):
            return find_rows(keys, parents, words)
        wanted = pair(parents, words)
        rows = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return np.where(keys[rows] == wanted, rows, -1).astype(np.int32)

    def _distribution_parts(
        self, history: Sequence[int]
    ) -> tuple[list[tuple[Layer, int]], float | None, float]:
        """The contexts to apply, what a word starts from if not its unigram, and a last factor."""
        nearest_first = tuple(history[: -self.model.order : -1])
        chain = self._chain(nearest_first)
        if self._backs_off or not nearest_first:
            return chain, None, self._unseen ** (len(nearest_first) - len(chain))
        whole = chain[len(nearest_first) - 1 :]
        return whole, whole[0][0].weights.item(whole[0][1]) if whole else self._unseen, 1

    def _chain(self, nearest_first: tuple[int, ...]) -> list[tuple[Layer, int]]:
        """The stored ends of a context, shortest first, each as a layer and a row in it."""
        partition = self.model.layout.find(nearest_first)
        chain, context = [], 0
        for order, word in enumerate(nearest_first, 2):
            layer = self.layer(order, partition)
            key = context << 32 | word
            context = int(layer.context_keys.searchsorted(key))
            if context == len(layer.context_keys) or layer.context_keys.item(context) != key:
                break
            chain.append((layer, context))
        return chain


def _whole_orders(nearest_first: list[Ids], rows: int) -> NDArray[np.int8]:
    """The order of each window without its padding."""
    orders, open_ended = np.ones(rows, np.int8), np.ones(rows, bool)
    for column in nearest_first:
        open_ended &= column != NO_WORD
        orders += open_ended
        open_ended &= column != BOS_ID
    return orders
