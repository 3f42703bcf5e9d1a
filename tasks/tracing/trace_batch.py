"""Tracing one batch of a system's texts, and storing their figures and copies."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.index.tracing import trace_texts
from tallygram.evaluation.sides.join import SystemJoin
from tallygram.evaluation.sides.side import ReadSide
from tallygram.runs.new_run import schema_of
from tallygram.store.table_files import save_parquet
from tallygram.tracing.figures import histogram, spelled_copies, text_figures
from tallygram.tracing.mismatch import habits_of_texts

# The search takes some 50 bytes of memory for each of these.
BATCH_BYTES = 2 << 20
_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class TracedBatch:
    examples: Path
    lengths: Counter[int]  # texts, by their words
    matches: Counter[int]  # words, by the longest match that starts there
    habits: Counter[str]


def batches_of(system: ReadSide) -> list[tuple[int, range]]:
    """Numbered stretches of its rows, each with about as much text."""
    batches = []
    for rows in system.rows.row_ranges(_BATCH_ROWS):
        sizes = system.rows.row_range(rows, ["pred"])["pred"].str.len_bytes().to_numpy()
        turns = (np.cumsum(sizes, dtype=np.int64) - sizes) // BATCH_BYTES
        starts = np.flatnonzero(np.diff(turns, prepend=-1)).tolist()
        batches += [rows[start:end] for start, end in pairwise([*starts, len(rows)])]
    return list(enumerate(batches))


def trace_batch(
    index: Index, min_words: int, join: SystemJoin, work: tuple[int, range]
) -> TracedBatch:
    part, batch = work
    rows = join.system.rows.row_range(batch, join.system.columns)
    traced = trace_texts(index, rows["pred"])
    figures = text_figures(index, rows["pred"], traced, min_words)
    # Runs are of the same examples if their ids and `gold` are equal, and here only the ids can be.
    examples = rows.hstack(figures).with_columns(gold=pl.lit(""), missing=False)
    examples = join.evaluation.evaluator.score(join.labelled(examples, pl.Categorical))
    target = join.file("examples", part)
    save_parquet(examples, target, fast=True, lasting=True)
    if figures["copied_words"].sum():
        copies, schema = spelled_copies(index, rows, traced, min_words), schema_of("copies")
        save_parquet(join.labelled(copies).select(*schema).cast(schema), join.file("copies", part))
    lengths, matches = histogram(traced.tokens.lengths), histogram(traced.longest)
    return TracedBatch(target, lengths, matches, habits_of_texts(traced))
