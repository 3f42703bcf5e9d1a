"""Giving a model more words, as if it had been trained with them in its vocabulary.

If <unk> never occurred, its probability is that of any one unseen word: the uniform share that
interpolation gives all U outcomes. With U' outcomes that share shrinks by U / U', so every stored
probability loses (1 - U / U') P(<unk> | h), and the backoff weights stay.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import (
    VOCAB_FILE,
    change_columns,
    contexts_file,
    ngrams_file,
    write_file,
)
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, UNK_ID
from tallygram.store.listing import FileEntries, Listing

# ARPA files are often written with 4 decimals.
_ROUNDING = 1.001


def can_widen(model: StoredModel) -> bool:
    """Whether <unk> has only an unseen word's probability, and stands for no rare words."""
    if model.has_counts:
        return not model.vocabulary["count"][UNK_ID]
    unigrams = Lookup(model).unigrams
    return bool(unigrams[UNK_ID] <= unigrams[EOS_ID:].min() * _ROUNDING)


def widen_unigrams(model: StoredModel, words: pl.Series, tables: Path) -> StoredModel:
    """A copy with these words added, whose higher orders are still the model's own."""
    model.listing.verify()
    model.listing.link_into(tables)
    old, size = model.vocabulary, model.vocabulary.height + len(words)
    ids = np.arange(size, dtype=np.int32)
    counts = pl.lit(0 if model.has_counts else None, pl.Int64)
    added = pl.DataFrame({"id": ids[old.height :], "word": words}).with_columns(count=counts)
    manifest = model.manifest | {"ngrams": [size, *model.manifest["ngrams"][1:]]}
    wide = replace(model, manifest=manifest, listing=Listing(tables, model.listing.entries))
    prob, _ = _narrower_probs(model, wide, 1, 0)

    def widened(columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        zeros = {name: np.pad(own[: old.height], (0, len(words))) for name, own in columns.items()}
        return zeros | {"w1": ids, "prob": np.append(prob, np.full(len(words), prob[UNK_ID]))}

    files = write_file(tables, VOCAB_FILE, pl.concat([old, added]).rechunk().to_arrow())
    return wide.with_files(files | change_columns(tables, ngrams_file(1, 0), widened))


def widen_partition(
    model: StoredModel, wide: StoredModel, work: tuple[int, int]
) -> tuple[FileEntries, bool]:
    """Rewrite a partition's probabilities. Returns its file, and whether the backoffs hold."""
    prob, interpolated = _narrower_probs(model, wide, *work)
    name, tables = ngrams_file(*work), wide.listing.folder
    return change_columns(tables, name, lambda _: {"prob": prob}), interpolated


def _narrower_probs(
    model: StoredModel, wide: StoredModel, order: int, partition: int
) -> tuple[Floats, bool]:
    ids, prob, context = model.ngrams(order, partition)
    if model.settings["smoothing"] == "add-delta":
        totals = model.read(contexts_file(order, partition), ["total"])["total"].to_numpy()
        return prob * (wide.method.unseen(totals) / model.method.unseen(totals))[context], True
    if not model.method.backs_off or (order > 1 and model.settings["smoothing"] == "katz"):
        return prob, not model.method.backs_off
    unknown = np.column_stack([ids[:, :-1], np.full(len(ids), UNK_ID, np.int32)])
    share, _ = Lookup(model.cut_to(order)).score_partition(partition, unknown)
    has_share = prob * _ROUNDING >= share
    less = prob - has_share * share * (1 - model.method.outcomes / wide.method.outcomes)
    regular = has_share[ids[:, -1] != BOS_ID].all() and (ids[:, -1] != UNK_ID).all()
    least = prob * model.method.outcomes / wide.method.outcomes / _ROUNDING
    return np.maximum(less, least), regular
