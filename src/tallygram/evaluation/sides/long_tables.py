"""A long table has a row for each example and system."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.sides.side import SYSTEM, ReadSide
from tallygram.runs.cells import SHOWN
from tallygram.store.row_files import RowFiles

MOST_SYSTEMS = 500


def split_by_system(read: ReadSide, folder: Path, prefix: str) -> list[ReadSide]:
    """Make a side of each system's rows, in the order in which the systems first occur."""
    parts: dict[str, list[RowFiles]] = {}
    for batch, frame in enumerate(read.rows.frames(read.columns)):
        if len({*parts, *frame[SYSTEM].unique()}) > MOST_SYSTEMS:
            raise InputError(
                f"{read.side.shown}: {read.side.extras[SYSTEM]!r} names more than {MOST_SYSTEMS} "
                "systems; choose another --system-column"
            )
        groups = frame.partition_by(SYSTEM, as_dict=True, include_key=False)
        for place, ((name,), rows) in enumerate(groups.items()):
            parts.setdefault(name, []).append(RowFiles.write(folder / f"{batch}-{place}", [rows]))
    sides = {name: replace(read.side, name=prefix + name, system=name) for name in parts}
    return [replace(read, side=sides[name], rows=RowFiles.joined(parts[name])) for name in parts]


def once_for_each_id(read: ReadSide, folder: Path, has_samples: bool) -> ReadSide:
    """Keep one gold row for each id, where a table repeats it for every system or sample."""
    columns = [column for column in read.columns if column not in ("id", "line")]
    if has_samples:  # what is only shown may be a sample's own
        columns = [column for column in columns if not column.startswith(SHOWN)]
    ids = pl.struct(a=pl.col("id").hash(1), b=pl.col("id").hash(2))
    hashes = pl.concat(
        frame.select(ids.alias("id"), *(pl.col(column).hash() for column in columns))
        for frame in read.rows.frames(["id", *columns])
    )
    for column in columns:
        unlike = hashes.select(pl.col(column) != pl.col(column).first().over("id")).to_series()
        if unlike.any():
            [(id, line)] = read.rows.take(unlike.arg_true()[:1].to_numpy(), ["id", "line"]).rows()
            raise read.side.table.fault(
                line,
                f"{read.side.extras.get(column, read.side.value)!r} differs from an earlier row of "
                f"id {id!r}, but must be the same for every {'sample' if has_samples else 'system'}"
                "; check --id, and this column",
            )
    first = hashes["id"].is_first_distinct()

    def frames() -> Iterator[pl.DataFrame]:
        for rows in read.rows.row_ranges(1 << 17):
            yield read.rows.row_range(rows, read.columns).filter(first[rows.start : rows.stop])

    return replace(read, rows=RowFiles.write(folder, frames()))
