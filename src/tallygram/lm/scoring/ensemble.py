"""One model, or several weighted ones, on one vocabulary.

A model that lacks some of the others' words shares its probability of <unk> evenly between those
and <unk> itself. Otherwise each would get the whole of it, and a small vocabulary would always win.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.compiling import is_enough
from tallygram.command.errors import InputError
from tallygram.command.resources import VOCABULARY_BYTES_A_WORD, available_cores
from tallygram.command.urls import as_named
from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.lookup import Lookup, Orders
from tallygram.lm.scoring.lookup_table import LookupTable, is_cached, open_table, table_bytes
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import NO_WORD, UNK_ID, Ids, ids_of
from tallygram.text.tokenizers import WhitespaceTokenizer


@dataclass(frozen=True)
class Component:
    name: str
    weight: float
    model: StoredModel


def components_of(folder: Path) -> list[Component]:
    stored = StoredModel.open(folder)
    if "components" not in stored.manifest:
        return [Component(as_named(folder), 1.0, stored)]
    components = []
    for number, entry in enumerate(stored.manifest["components"]):
        listing = stored.listing.under(str(number))
        model = replace(stored, manifest=entry["model"], listing=listing)
        components.append(Component(entry["name"], entry["weight"], model))
    return components


class Ensemble:
    def __init__(self, components: Sequence[Component]) -> None:
        self.components = list(components)
        first, *others = self.components
        self.tokenizer = first.model.tokenizer
        for other in others:
            if other.model.tokenizer != self.tokenizer:
                raise InputError(
                    f"{first.name} and {other.name} have different tokenizers, so their "
                    "probabilities do not compare; train them with the same --tokenizer "
                    "or --tokenizer-file"
                )
        self.order = max(each.model.order for each in self.components)
        # The loops that a scored word passes: it is cut out, shuffled, and sought in most orders.
        self.loops = 2 + 3 * self.order
        self.normalized = all(each.model.method.normalized for each in self.components)
        self.weights = np.array([each.weight for each in self.components])
        self.lookups = Lookups([each.model for each in self.components])

    @classmethod
    def open(cls, folder: Path) -> "Ensemble":
        return cls(components_of(folder))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ensemble, (self.components,)

    @cached_property
    def vocabulary(self) -> pl.DataFrame:
        """`id` and `word`. The first model's words keep their ids."""
        if len(self.components) == 1:
            return self.components[0].model.vocabulary
        words = pl.concat(each.model.vocabulary["word"] for each in self.components)
        distinct = words.unique(maintain_order=True).to_frame()
        return distinct.with_columns(id=pl.int_range(pl.len(), dtype=pl.Int32))

    @cached_property
    def unknown_shares(self) -> Floats:
        sizes = np.array([each.model.vocabulary.height for each in self.components])
        return np.asarray(1 / (1 + self.vocabulary.height - sizes), np.float64)

    @cached_property
    def _own_ids(self) -> list[Ids]:
        """For each model, its id of each word. An extra last entry maps NO_WORD (-1) to itself."""
        words = self.vocabulary["word"]
        own = (ids_of(words, each.model.vocabulary.lazy()) for each in self.components)
        return [np.append(ids, np.int32(NO_WORD)) for ids in own]

    def joint_ids(self, component: int) -> Ids:
        """The id here of each of a model's own ids."""
        own = self._own_ids[component][:-1]
        ids = np.empty(self.components[component].model.vocabulary.height, np.int32)
        ids[own] = np.arange(len(own))
        ids[UNK_ID] = UNK_ID
        return ids

    def own_windows(self, component: int, windows: Ids) -> Ids:
        own = np.ascontiguousarray(windows[:, -self.components[component].model.order :])
        return self._own_ids[component][own] if len(self.components) > 1 else own

    def component_scores(self, windows: Ids) -> tuple[Floats, Orders]:
        """By component and window: the probability, and the length of the n-gram that gave it."""
        results = []
        for number in range(len(self.components)):
            own = self.own_windows(number, windows)
            prob, matched = self.lookups.score(number, own)
            results.append((self.shared_out(number, prob, own[:, -1]), matched))
        probs, orders = zip(*results, strict=True)
        return np.stack(probs), np.stack(orders)

    def shared_out(self, component: int, prob: Floats, own_ids: Ids) -> Floats:
        share = self.unknown_shares[component]
        if share == 1:
            return prob
        return np.where(own_ids == UNK_ID, prob * share, prob)

    def score(self, windows: Ids) -> tuple[Floats, Orders]:
        if len(self.components) == 1:
            return self.lookups.score(0, self.own_windows(0, windows))
        probs, orders = self.component_scores(windows)
        return self.weights @ probs, orders.max(axis=0)

    def sentence_scorer(self) -> Callable[[bytes], float]:
        """From packed ids, the first being <s> or NO_WORD, to the others' log10 probability."""
        if self.lookups.use_tables() and len(self.components) == 1:
            return self.lookups.tables[0].score_sentence
        return self.score_sentence

    def line_scorer(self) -> Callable[[bytes], float] | None:
        """From a whole sentence in UTF-8, where a compiled loop can also cut and number it."""
        plain = len(self.components) == 1 and isinstance(self.tokenizer, WhitespaceTokenizer)
        return self.lookups.tables[0].line_scorer() if plain and self.lookups.use_tables() else None

    def score_sentence(self, packed: bytes) -> float:
        ids = np.frombuffer(packed, np.int32)
        places = np.arange(1, len(ids))[:, None] + np.arange(1 - self.order, 1)
        with np.errstate(divide="ignore"):
            return float(np.log10(self.score(ids[places.clip(0)])[0]).sum())

    def distribution(self, history: Sequence[int]) -> Floats:
        """The probability of every word after `history`."""
        history = list(history[max(len(history) - self.order + 1, 0) :])
        if len(self.components) == 1:
            return self.lookups.by_partition[0].distribution(history)
        mixed = np.zeros(self.vocabulary.height)
        for number, lookup in enumerate(self.lookups.by_partition):
            own = self._own_ids[number][:-1]
            prob = lookup.distribution(own[history].tolist())[own]
            mixed += self.weights[number] * self.shared_out(number, prob, own)
        return mixed


def fit_weights(probs: Floats) -> Floats:
    """The mixture weights of greatest likelihood, by EM, from probabilities by model and token."""
    probs = probs[:, probs.any(axis=0)]
    weights = np.full(len(probs), 1 / len(probs))
    if not probs.size:
        return weights
    for _ in range(10_000):
        gradient = probs @ (1 / (weights @ probs)) / probs.shape[1]
        weights *= gradient
        # The likelihood is concave, so this bounds what is left to gain, in nats a token.
        if gradient.max() - 1 < 1e-6:
            break
    return weights


# A layer takes a few megabytes.
_KEPT_LAYERS = 512
# Costs, as the number of windows that partitions score in the same time.
_LOADING_NUMBA = 2_000_000
_VISITING_A_PARTITION = 3_000
_BUILDING_AN_NGRAM, _LOADING_AN_NGRAM, _WALKING_AN_NGRAM = 0.35, 0.04, 0.15


class Lookups:
    """Scores from partitions until lookup tables would be quicker. Both give the same bits."""

    def __init__(self, models: Sequence[StoredModel]) -> None:
        self._models, self._spent, self._opening = models, 0, Lock()
        self.by_partition = [Lookup(model, _KEPT_LAYERS) for model in models]
        self.tables: list[LookupTable] = []
        self.memory = 0  # for tables and vocabularies; a copy that is sent to a worker has none
        self.neighbours: Sequence[Lookups] = ()  # of the other models that share that memory

    def score(self, component: int, windows: Ids) -> tuple[Floats, Orders]:
        if not self.tables:
            visits = min(len(windows), len(self._models[component].layout))
            self._spent += len(windows) + visits * _VISITING_A_PARTITION
            if self._fit() and self.tables_repay(self._spent):
                self.use_tables()
        return (self.tables or self.by_partition)[component].score(windows)

    def tables_repay(self, windows: int) -> bool:
        ngrams = [sum(model.manifest["ngrams"]) for model in self._models]
        # All but a few windows reach every partition, which is then read.
        saved = windows + min(sum(ngrams) * _WALKING_AN_NGRAM, 20 * windows) - _LOADING_NUMBA
        cost = sum(
            size * (_LOADING_AN_NGRAM if is_cached(model) else _BUILDING_AN_NGRAM)
            for size, model in zip(ngrams, self._models, strict=True)
        )
        return is_enough(saved, cost)

    def use_tables(self, workers: int | None = None) -> bool:
        """Open the lookup tables if they fit, and say whether they do."""
        with self._opening:
            if not self.tables and self._fit():
                for lookup in self.by_partition:
                    lookup.model.require_sentence_marks()
                    lookup.forget_layers()
                self.tables = [open_table(m, workers or available_cores()) for m in self._models]
        return bool(self.tables)

    def release(self) -> None:
        """Free the tables and the partitions that were read, for another model's sake."""
        self.tables.clear()
        for lookup in self.by_partition:
            lookup.forget_layers()

    def _fit(self) -> bool:
        """Whether its tables fit beside all the vocabularies and the neighbours' open tables."""
        everyone = [self, *self.neighbours]
        words = sum(model.manifest["ngrams"][0] for each in everyone for model in each._models)
        holders = [self, *(each for each in self.neighbours if each.tables)]
        tables = sum(table_bytes(model) for each in holders for model in each._models)
        return bool(tables + words * VOCABULARY_BYTES_A_WORD <= self.memory)
