"""What a model's tables hold about one context."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import contexts_file, ngrams_file
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID


@dataclass(frozen=True)
class ContextCounts:
    model: StoredModel
    context: tuple[int, ...]  # in reading order

    @property
    def order(self) -> int:
        return len(self.context) + 1

    @property
    def has_counts(self) -> bool:
        return bool(self.model.manifest["counts"] != "absent")

    @property
    def discounts(self) -> list[float]:
        return list(self.model.manifest["discounts"][self.order - 1])

    def threshold(self, order: int) -> int:
        """N-grams of this order with at most this count were pruned."""
        thresholds = self.model.settings.get("prune") or [0]
        return int(thresholds[min(order, len(thresholds)) - 1])

    @cached_property
    def followers(self) -> pl.DataFrame:
        """`word`, `prob` and any `count` of the stored n-grams that begin with the context."""
        columns = [f"w{self.order}", "prob", *["count"] * self.has_counts]
        rows = self._rows(ngrams_file(self.order, self._partition), columns)
        return rows.rename({columns[0]: "word"})

    def own(self, column: str) -> Any:
        """The context's `total` or `backoff`, or None if it is not stored."""
        return self._rows(contexts_file(self.order, self._partition), [column])[column].first()

    def of_word(self, column: str, word: int) -> Any:
        return self.followers.filter(word=word)[column].first()

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """For each word of the vocabulary."""
        counts = np.zeros(self.model.vocabulary.height, np.int64)
        counts[self.followers["word"].to_numpy()] = self.followers["count"].to_numpy()
        return counts

    @property
    def can_be_extended(self) -> bool:
        """Whether the model holds words that stand before the context."""
        return self.order < self.model.order and self.context[:1] != (BOS_ID,)

    def continuation_counts(self) -> NDArray[np.int64]:
        """For each word, how many distinct words stand before the context and it."""
        layout, longer, nearest_first = self.model.layout, self.order + 1, self.context[::-1]
        counts = np.zeros(self.model.vocabulary.height, np.int64)
        first, last = layout.find(nearest_first), layout.find((*nearest_first, len(counts)))
        for partition in {layout.holder(each, longer) for each in range(first, last + 1)}:
            rows = self._rows(ngrams_file(longer, partition), [f"w{longer}"], first_word=2)
            counts += np.bincount(rows.to_series().to_numpy(), minlength=len(counts))
        return counts

    def lower_probs(self) -> Floats:
        """Every word's probability after the context without its first word."""
        return Lookup(self.model).distribution(self.context[1:])

    @property
    def _partition(self) -> int:
        layout = self.model.layout
        return layout.holder(layout.find(self.context[::-1]), self.order)

    def _rows(self, file: str, columns: list[str], first_word: int = 1) -> pl.DataFrame:
        words = {f"w{place}": id for place, id in enumerate(self.context, first_word)}
        rows = self.model.read(file, [*words, *columns])
        return (rows.filter(**words) if words else rows).select(columns)
