"""Scoring text: send its windows to the model's partitions, look them up, and collect them.

A *round* is a few batches of text that are looked up together, so that a partition is read once
a round while a task's memory stays bounded.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.lm.counting.levels import Floats
from tallygram.lm.counting.partitions import split_by_segment, target_windows
from tallygram.lm.counting.sorting import sorting_order
from tallygram.lm.counting.windows import windows_of
from tallygram.lm.predicting.generation import top
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.scoring.lookup import Lookup, Orders
from tallygram.lm.scoring.scores import ScoredSentences, Totals, add_up
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, UNK_ID, Ids
from tallygram.store.arrays import gathered, load_array, save_arrays
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.read.token_blocks import TokenBlock, windows_of_blocks, word_ids
from tallygram.tasks.lm.score.excerpts import unknown_words, worst_lines

Batch = tuple[int, Sequence[TokenBlock]]

_ROWS: dict[str, Callable[[ScoredSentences], pl.DataFrame]] = {
    "line": ScoredSentences.line_rows,
    "token": ScoredSentences.token_rows,
    "worst": worst_lines,
    "unknown": unknown_words,
}


@dataclass(frozen=True)
class LookupPlan:
    model: StoredModel
    scratch: Path
    batches: int
    compiled: bool

    @property
    def round_size(self) -> int:
        return min(len(self.model.layout), 32)

    def round_of(self, batch: int) -> range:
        first = batch - batch % self.round_size
        return range(first, min(first + self.round_size, self.batches))

    def shuffled_file(self, batch: int) -> Path:
        return self.scratch / "shuffled" / f"{batch}.bin"

    def scored_file(self, batches: range, partition: int) -> Path:
        return self.scratch / "scored" / f"{batches.start}-{partition}.bin"


def shuffle_batch(plan: LookupPlan, batch: Batch) -> list[tuple[range, int]]:
    """Send a batch's windows to their partitions. Returns the rounds and partitions with work."""
    number, blocks = batch
    model = plan.model
    windows = windows_of_blocks(blocks, model.vocabulary.lazy(), model.order, plan.compiled)
    partitions = model.layout.route(windows)
    segments, origins = split_by_segment(windows, partitions, len(model.layout), plan.compiled)
    busy = np.flatnonzero([len(segment) for segment in segments])
    save_arrays(plan.shuffled_file(number), [*segments, origins.astype(np.uint32), busy])
    return [(plan.round_of(number), partition) for partition in busy.tolist()]


def look_up_partition(plan: LookupPlan, work: tuple[range, int]) -> None:
    batches, partition = work
    lookup = Lookup(plan.model, plan.model.order, plan.compiled)
    size = target_windows(plan.model.order)
    segments = (load_array(plan.shuffled_file(batch), partition) for batch in batches)
    prob: list[Floats] = []
    matched: list[Orders] = []
    for group in gathered(segments, size):
        windows = np.concatenate(group)
        chunks = np.array_split(windows, len(windows) // (2 * size) + 1)
        results = zip(*(lookup.score_partition(partition, chunk) for chunk in chunks), strict=True)
        cuts = np.cumsum([len(segment) for segment in group])[:-1]
        found = [np.split(np.concatenate(result), cuts) for result in results]
        prob, matched = prob + found[0], matched + found[1]
    save_arrays(plan.scored_file(batches, partition), [*prob, *matched])


@dataclass(frozen=True)
class CollectPlan:
    ensemble: Ensemble
    lookups: Sequence[LookupPlan]  # one for each of its components, or none if it has lookup tables
    rows: Set[str]  # some of the keys of _ROWS
    top_k: int | None
    scratch: Path


def collect_batch(plan: CollectPlan, batch: Batch) -> Totals:
    number, blocks = batch
    ensemble = plan.ensemble
    looked_up, done = _mixed(plan, batch) if plan.lookups else None, 0
    totals = []
    frames: dict[str, list[pl.DataFrame]] = {kind: [] for kind in plan.rows}
    for block, ids in zip(blocks, word_ids(blocks, ensemble.vocabulary.lazy()), strict=True):
        sentences = block.load()
        words = ids.take(sentences.tokens.ids)
        if looked_up:
            own = slice(done, done + block.windows)
            done = own.stop
            prob, matched = looked_up[0][own], looked_up[1][own]
        else:
            windows = windows_of(words, sentences.tokens.lengths, ensemble.order, compiled=True)
            prob, matched = ensemble.score(windows)
        scored = ScoredSentences(sentences, words == UNK_ID, prob, matched, ensemble.normalized)
        totals.append(scored.totals())
        if plan.top_k:
            windows = block.windows_in(ids, ensemble.order)
            totals.append({"top_k": _top_k_hits(ensemble, windows, plan.top_k)})
        for kind in plan.rows:
            frames[kind].append(block.with_files(_ROWS[kind](scored)))
    for kind, rows in frames.items():
        save_parquet(pl.concat(rows), plan.scratch / kind / f"{number:09d}.parquet", fast=True)
    return add_up(totals)


def rows_files(scratch: Path, kind: str) -> list[Path]:
    return sorted((scratch / kind).glob("[0-9]*.parquet"))


def _mixed(plan: CollectPlan, batch: Batch) -> tuple[Floats, Orders]:
    probs, orders = zip(*(_in_reading_order(s, batch[0]) for s in plan.lookups), strict=True)
    if len(probs) == 1:
        return probs[0], orders[0]
    shared = []
    for number, (lookup, prob) in enumerate(zip(plan.lookups, probs, strict=True)):
        own_ids = windows_of_blocks(batch[1], lookup.model.vocabulary.lazy(), 1)[:, 0]
        shared.append(plan.ensemble.shared_out(number, prob, own_ids))
    return plan.ensemble.weights @ np.stack(shared), np.max(orders, axis=0)


def _in_reading_order(plan: LookupPlan, number: int) -> tuple[Floats, Orders]:
    partitions, batches = len(plan.model.layout), plan.round_of(number)
    origins, busy = (load_array(plan.shuffled_file(number), partitions + i) for i in (0, 1))
    files = [plan.scored_file(batches, partition) for partition in busy.tolist()]
    place, origins = number - batches.start, origins.astype(np.intp)
    prob, matched = np.empty(len(origins)), np.empty(len(origins), np.uint8)
    prob[origins] = np.concatenate([load_array(file, place) for file in files])
    matched[origins] = np.concatenate([load_array(file, len(batches) + place) for file in files])
    return prob, matched


def _top_k_hits(ensemble: Ensemble, windows: Ids, k: int) -> int:
    """Count the words among the model's first k. An unknown word never is, though <unk> may be."""
    windows = windows[windows[:, -1] != UNK_ID]
    # In this order, equal contexts come together and each partition is read once.
    rows = windows[sorting_order([*windows.T[-2::-1], windows[:, -1]])].tolist()
    hits = 0
    for context, group in groupby(rows, key=lambda row: row[:-1]):
        history = context[max(context.count(BOS_ID) - 1, 0) :]
        best = set(top(ensemble.distribution(history), k).tolist())
        hits += sum(row[-1] in best for row in group)
    return hits
