"""What is decided once all rows are read: the slices' spellings, and each kind's own readings."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tallygram.metrics.units import slice_column
from tallygram.settings.evaluation import EvalSettings
from tallygram.tasks.evaluate.plan_sides import Plan
from tallygram.tasks.evaluate.side import ReadSide
from tallygram.text.spellings import respellings


def settle_sides(plan: Plan, sides: Sequence[ReadSide]) -> tuple[EvalSettings, list[ReadSide]]:
    """The run's final settings and sides. `sides` are the gold and then the systems."""
    sides = plan.reader.settle_rows(sides)
    if not plan.settings.keeps_spellings_apart:
        for by in dict.fromkeys(plan.settings.by):
            sides = _with_one_spelling(sides, slice_column(by), plan.scratch)
    return plan.reader.settings, sides


def _with_one_spelling(sides: Sequence[ReadSide], column: str, scratch: Path) -> list[ReadSide]:
    names: set[str] = set()
    for read in sides:
        if column in read.columns:
            for frame in read.rows.frames([column]):
                names.update(frame[column].drop_nulls().unique())
    changes = respellings(names)
    if not changes:
        return list(sides)

    def respelled(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(pl.col(column).replace(changes))

    return [
        read.rewritten(scratch, respelled) if column in read.columns else read for read in sides
    ]
