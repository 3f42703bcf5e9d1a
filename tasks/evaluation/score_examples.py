"""Putting gold rows beside their predictions, and computing each example's own statistics."""

from pathlib import Path

import numpy as np
import polars as pl

from tallygram.evaluation.sides.join import SystemJoin
from tallygram.store.table_files import save_parquet
from tallygram.tasks.evaluation.word_errors import save_word_errors


def example_ranges(join: SystemJoin) -> list[tuple[int, range]]:
    evaluation = join.evaluation
    return list(enumerate(evaluation.gold.rows.row_ranges(evaluation.evaluator.batch_rows)))


def score_examples(join: SystemJoin, work: tuple[int, range]) -> Path:
    part, rows = work
    evaluation, system = join.evaluation, join.system
    matches = np.load(join.matches, mmap_mode="r")[rows.start : rows.stop]
    predicted = system.rows.take(matches, [c for c in system.columns if c not in ("id", "line")])
    examples = evaluation.gold.rows.row_range(rows, evaluation.gold.columns).hstack(predicted)
    examples = examples.with_columns(missing=examples["pred"].is_null())

    examples = evaluation.evaluator.completed(examples, evaluation.majority)
    # Rows are dropped after scoring, so that no metric meets an empty batch.
    scored, word_errors = evaluation.evaluator.scored(join.labelled(examples, pl.Categorical))
    if evaluation.settings.missing == "drop":
        scored = scored.filter(~pl.col("missing"))
    target = join.file("examples", part)
    save_parquet(scored, target, fast=True, lasting=True)
    if word_errors is not None:
        save_word_errors(evaluation, target, word_errors)
    return target
