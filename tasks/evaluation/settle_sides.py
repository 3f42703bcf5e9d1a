"""What is done once all rows are read: adding slices, and settling spellings and readings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.settings.text import TextSettings
from tallygram.evaluation.sides.join import match_rows
from tallygram.evaluation.sides.misreads import as_texts
from tallygram.evaluation.sides.plan import Plan
from tallygram.evaluation.sides.samples import gather_samples
from tallygram.evaluation.sides.side import ReadSide
from tallygram.inputs.formats.plain import PlainText
from tallygram.runs.statistics.units import slice_column
from tallygram.store.row_files import RowFiles
from tallygram.text.spellings import respellings


def settle_sides(plan: Plan, sides: Sequence[ReadSide]) -> tuple[EvalSettings, list[ReadSide]]:
    """The run's final settings and sides. `sides` are the gold and then the systems."""
    sides = plan.reader.settle_rows(sides)
    # For SQuAD's metric, an empty answer to a question without one is a right answer.
    if not (isinstance(plan.settings, TextSettings) and plan.settings.uses(["squad"])):
        sides = _without_blank_lines(sides, plan.scratch)
    sides = with_one_spelling_of_slices(plan.settings, sides, plan.scratch)
    return plan.reader.settings, gather_samples(plan.reader.settings, sides, plan.scratch)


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


def with_one_spelling_of_slices(
    settings: EvalSettings, sides: Sequence[ReadSide], scratch: Path
) -> list[ReadSide]:
    if not settings.keeps_spellings_apart:
        for by in dict.fromkeys(settings.by):
            sides = _with_one_spelling(sides, slice_column(by), scratch)
    return list(sides)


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


def with_slices(settings: EvalSettings, gold: ReadSide, slices: ReadSide, folder: Path) -> ReadSide:
    if slices.side.ids:
        matches, _, _ = match_rows(settings, gold, slices)
        absent = np.flatnonzero(matches < 0)
        if len(absent):
            ids = gold.rows.take(absent[:5], ["id"])["id"].to_list()
            raise InputError(
                f"{slices.side.shown} lacks {len(absent):,} of the gold ids: "
                f"{some_of(ids, len(absent))}; make it from the same items"
            )
    elif len(slices.rows) == len(gold.rows):
        matches = np.arange(len(gold.rows), dtype=np.int32)
    else:
        raise InputError(
            f"{slices.side.shown} has {len(slices.rows):,} rows and the gold data "
            f"{len(gold.rows):,}; they pair by position, so make it from the same items, "
            "or give both ids"
        )

    def frames() -> Iterator[pl.DataFrame]:
        for rows in gold.rows.row_ranges(1 << 17):
            more = slices.rows.take(matches[rows.start : rows.stop], [*slices.side.extras])
            yield gold.rows.row_range(rows, gold.columns).hstack(more)

    return replace(gold, rows=RowFiles.write(folder, frames()))
