"""Giving the gold rows further columns to slice by, from a table of their own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.join import match_rows
from tallygram.evaluation.sides.side import ReadSide
from tallygram.store.row_files import RowFiles


def with_slices(settings: EvalSettings, gold: ReadSide, slices: ReadSide, folder: Path) -> ReadSide:
    if slices.side.ids:
        matches, _, _ = match_rows(settings, gold, slices)
        if len(absent := np.flatnonzero(matches < 0)):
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
