"""What is decided once all rows are read: the slices' spellings, and each kind's own readings."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.misreads import as_texts
from tallygram.evaluation.sides.plan import Plan
from tallygram.evaluation.sides.side import ReadSide
from tallygram.inputs.formats.plain import PlainText
from tallygram.runs.statistics.units import slice_column
from tallygram.text.spellings import respellings


def settle_sides(plan: Plan, sides: Sequence[ReadSide]) -> tuple[EvalSettings, list[ReadSide]]:
    """The run's final settings and sides. `sides` are the gold and then the systems."""
    sides = plan.reader.settle_rows(sides)
    # For SQuAD's metric, an empty answer to a question without one is a right answer.
    if "squad" not in getattr(plan.settings, "metrics", ()):
        sides = _without_blank_lines(sides, plan.scratch)
    if not plan.settings.keeps_spellings_apart:
        for by in dict.fromkeys(plan.settings.by):
            sides = _with_one_spelling(sides, slice_column(by), plan.scratch)
    return plan.reader.settings, sides


def _without_blank_lines(sides: Sequence[ReadSide], scratch: Path) -> list[ReadSide]:
    """Leave out the lines that are blank in every file: they end it or part its documents."""
    if not all(isinstance(read.side.table, PlainText) for read in sides):
        return list(sides)
    blank = _blank_ids(sides[0])
    for read in sides[1:]:
        if len(blank):
            blank = blank.filter(blank.is_in(_blank_ids(read).implode()))
    if len(blank) in (0, len(sides[0].rows)):
        return list(sides)
    kept = ~pl.col("id").is_in(blank.implode())
    return [read.rewritten(scratch, lambda rows: rows.filter(kept)) for read in sides]


def _blank_ids(read: ReadSide) -> pl.Series:
    role = read.side.role
    return pl.concat(
        rows["id"].filter(~as_texts(rows[role]).str.contains(r"\S"))
        for rows in read.rows.frames(["id", role])
    )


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
