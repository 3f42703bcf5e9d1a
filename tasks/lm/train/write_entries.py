"""Writing a model that has probabilities but no counts: an imported, mixed or pruned one.

Its n-grams come as *entries* (`lm/arpa/imported_tree.py`), in numbered files in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.lm.arpa.imported_tree import imported_levels, summed_entries
from tallygram.lm.counting.levels import Floats, Level
from tallygram.lm.counting.partitions import Layout, is_terminal
from tallygram.lm.counting.windows import context_column
from tallygram.lm.model_tables import (
    VOCAB_FILE,
    PartitionWriter,
    change_columns,
    contexts_file,
    write_file,
)
from tallygram.lm.smoothing.backoffs import shorter_probs, unseen_mass
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import Ids
from tallygram.store.arrays import load_array, save_arrays
from tallygram.store.listing import FileEntries
from tallygram.tasks.lm.train.shuffle import Partition, Routing, Sizes
from tallygram.text.tokenizers import Tokenizer

# Below this, a probability does not fit in 32 bits.
_LEAST_FLOAT32 = 1e-37


@dataclass(frozen=True)
class EntryFile:
    path: Path
    # The last words of its entries' contexts, and how many entries each has.
    words: Ids
    masses: NDArray[np.int64]

    @classmethod
    def save(cls, path: Path, entries: Ids) -> "EntryFile":
        save_arrays(path, [entries])
        return cls(path, *np.unique(context_column(entries, 1), return_counts=True))


@dataclass(frozen=True)
class Uncounted:
    """All of such a model but its n-grams of order 2 and up."""

    order: int
    words: pl.Series
    unigrams: Floats
    tokenizer: Tokenizer
    smoothing: str
    # Whether an n-gram has an entry for each part of a mixture, and is their sum.
    summed: bool = False
    extreme: bool = False  # whether any value is beyond 32 bits

    @property
    def precision(self) -> type[np.floating[Any]]:
        tiny = (self.unigrams[self.unigrams > 0] < _LEAST_FLOAT32).any()
        return np.float64 if self.extreme or tiny else np.float32

    def facts(self) -> dict[str, Any]:
        settings = {"order": self.order, "smoothing": self.smoothing, **self.tokenizer.spec}
        return {
            "settings": settings | {"delta": None},
            "backs_off": True,
            "counts": "absent",
            "unknown_mapping": None,
            "inputs": [],
            "read": {},
            "discounts": [[]] * self.order,
            "warnings": [],
        }


@dataclass(frozen=True)
class EntryWriter:
    order: int
    precision: type[np.floating[Any]]
    summed: bool
    layout: Layout
    tables: Path


def shuffle_entries(order: int, routing: Routing, batch: tuple[int, Sequence[Path]]) -> Sizes:
    files = [load_array(path, 0) for path in batch[1]]
    return routing.save(batch[0], np.concatenate([np.empty((0, order + 3), np.int32), *files]))


def write_unigrams(model: Uncounted, tables: Path) -> FileEntries:
    ids, none = np.arange(len(model.words), dtype=np.int32), np.zeros(len(model.words), np.uint8)
    writer = PartitionWriter(tables, 0, model.precision, has_counts=False)
    writer.write_shared(Level.of_one_context(ids, none, none), (model.unigrams, np.ones(1)))
    vocabulary = pl.DataFrame({"id": ids, "word": model.words})
    vocabulary = vocabulary.with_columns(count=pl.lit(None, pl.Int64))
    return writer.files | write_file(tables, VOCAB_FILE, vocabulary.to_arrow())


def write_partition(plan: EntryWriter, partition: Partition) -> FileEntries:
    """Write a partition's tables. Padding with -1 has sent it the shared orders that it holds."""
    start, number = partition.start, plan.layout.find(partition.start)
    top = len(start) if is_terminal(start, plan.order) else plan.order
    writer = PartitionWriter(plan.tables, number, plan.precision, has_counts=False)
    rows = next(partition.batches())
    levels = imported_levels(summed_entries(rows) if plan.summed else rows, start, top, plan.order)
    for order, (level, prob, backoff) in enumerate(levels, 2):
        if plan.layout.holds(number, order):
            writer.write_next(level, (prob, backoff))
        else:
            writer.begin_under(start[: order - 1])
    return writer.files


def fit_backoffs(model: StoredModel, order: int, partition: int) -> FileEntries:
    """Make each context's distribution sum to 1, once those of the shorter contexts do."""
    ids, prob, context = model.ngrams(order, partition)
    shorter = shorter_probs(model, partition, ids)

    def backoffs(contexts: dict[str, NDArray[Any]]) -> dict[str, Floats]:
        size = len(contexts["parent"])
        return {"backoff": unseen_mass(context, prob, size) / unseen_mass(context, shorter, size)}

    return change_columns(model.listing.folder, contexts_file(order, partition), backoffs)
