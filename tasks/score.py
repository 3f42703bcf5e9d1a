"""Scoring text: deal its windows to the model's partitions, look them up, and collect them.

A *round* is a few batches of text that are looked up together, so that a partition is read once
a round while a step's memory stays bounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.lm.lookup import Lookup
from tallygram.lm.partitions import deal, target_windows
from tallygram.lm.scores import ScoredSentences, Totals
from tallygram.lm.stored import StoredModel
from tallygram.store.arrays import load_array, save_arrays
from tallygram.store.tables import save_parquet, scan_parquet, write_table
from tallygram.tasks.tokenize import Piece
from tallygram.tasks.vocabulary import encode_pieces, windows_of_pieces

Batch = tuple[int, Sequence[Piece]]


@dataclass(frozen=True)
class Scoring:
    model: StoredModel
    scratch: Path
    batches: int

    @property
    def round_size(self) -> int:
        return min(len(self.model.layout), 32)

    def round_of(self, batch: int) -> range:
        first = batch - batch % self.round_size
        return range(first, min(first + self.round_size, self.batches))

    def dealt_file(self, batch: int) -> Path:
        return self.scratch / "dealt" / f"{batch}.bin"

    def scored_file(self, batches: range, partition: int) -> Path:
        return self.scratch / "scored" / f"{batches.start}-{partition}.bin"

    def rows_file(self, batch: int) -> Path:
        return self.scratch / f"rows-{batch}.parquet"


def deal_batch(scoring: Scoring, batch: Batch) -> list[tuple[range, int]]:
    """Returns the rounds and partitions that now have work."""
    number, pieces = batch
    model = scoring.model
    windows = windows_of_pieces(pieces, model.vocabulary.lazy(), model.order)
    piles, origins = deal(windows, model.layout.route(windows), len(model.layout))
    busy = np.flatnonzero([len(pile) for pile in piles])
    save_arrays(scoring.dealt_file(number), [*piles, origins.astype(np.uint32), busy])
    return [(scoring.round_of(number), partition) for partition in busy.tolist()]


def look_up_partition(scoring: Scoring, work: tuple[range, int]) -> None:
    batches, partition = work
    piles = [load_array(scoring.dealt_file(batch), partition) for batch in batches]
    ends = np.cumsum([len(pile) for pile in piles])
    windows = np.concatenate(piles)
    del piles
    lookup = Lookup(scoring.model, kept_layers=scoring.model.order)
    parts = np.array_split(windows, len(windows) // (2 * target_windows(scoring.model.order)) + 1)
    results = zip(*(lookup.score_partition(partition, part) for part in parts), strict=True)
    prob, matched = (np.split(np.concatenate(result), ends[:-1]) for result in results)
    save_arrays(scoring.scored_file(batches, partition), [*prob, *matched])


def collect_batch(scoring: Scoring, rows: str | None, batch: Batch) -> Totals:
    """Put a batch's scores back in reading order. `rows` is `line`, `token` or None."""
    number, pieces = batch
    partitions, batches = len(scoring.model.layout), scoring.round_of(number)
    origins, busy = (load_array(scoring.dealt_file(number), partitions + i) for i in (0, 1))
    files = [scoring.scored_file(batches, partition) for partition in busy.tolist()]
    place = number - batches.start
    prob, matched = np.empty(len(origins)), np.empty(len(origins), np.uint8)
    prob[origins] = np.concatenate([load_array(file, place) for file in files])
    matched[origins] = np.concatenate([load_array(file, len(batches) + place) for file in files])

    totals, frames = [], []
    encoded = encode_pieces(pieces, scoring.model.vocabulary.lazy())
    for piece, (sentences, ids) in zip(pieces, encoded, strict=True):
        scored = ScoredSentences(sentences, ids, prob[: piece.windows], matched[: piece.windows])
        prob, matched = prob[piece.windows :], matched[piece.windows :]
        totals.append(scored.totals())
        if rows:
            frame = scored.token_rows() if rows == "token" else scored.line_rows()
            frames.append(frame.select(pl.lit(piece.source_name).alias("file"), pl.all()))
    if frames:
        save_parquet(pl.concat(frames), scoring.rows_file(number), fast=True)
    return Totals.sum(totals)


def write_scores(scoring: Scoring, output: Path) -> None:
    write_table(scan_parquet(*map(scoring.rows_file, range(scoring.batches))), output)
