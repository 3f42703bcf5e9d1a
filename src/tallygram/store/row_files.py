"""Scratch rows in Arrow files, from which any rows can be taken without reading the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from tallygram.store.arrays import gathered
from tallygram.store.files import replacing

_FILE_BYTES = 32 << 20


@dataclass(frozen=True)
class RowFiles:
    # Rows that were given in memory stay there.
    files: list[Path | pl.DataFrame]
    ends: list[int]  # the rows up to the end of each file
    schema: pl.Schema
    _columns: dict[str, pl.Series] = field(default_factory=dict)

    @classmethod
    def write(cls, folder: Path | None, frames: Iterable[pl.DataFrame]) -> "RowFiles":
        files: list[Path | pl.DataFrame] = []
        ends, schema = [0], pl.Schema()
        if folder:
            groups = gathered(frames, _FILE_BYTES, pl.DataFrame.estimated_size)
            frames = (pl.concat(group, rechunk=True) for group in groups)
        for frame in frames:
            files.append(_saved(frame, folder / f"{len(files)}.arrow") if folder else frame)
            ends.append(ends[-1] + frame.height)
            schema = frame.schema
        return cls(files, ends[1:], schema)

    @classmethod
    def joined(cls, parts: Sequence["RowFiles"]) -> "RowFiles":
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        pairs = zip(starts, parts, strict=False)
        ends = [start + end for start, part in pairs for end in part.ends]
        return cls([file for part in parts for file in part.files], ends, parts[0].schema)

    def __len__(self) -> int:
        return self.ends[-1] if self.ends else 0

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for rows in self.row_ranges(1 << 17):
            yield self.row_range(rows, columns)

    def row_ranges(self, most: int) -> list[range]:
        """All rows, in stretches that each lie in one file."""
        files = zip([0, *self.ends], self.ends, strict=False)
        return [
            range(at, min(at + most, end)) for first, end in files for at in range(first, end, most)
        ]

    def row_range(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        file = int(np.searchsorted(self.ends, rows.start, side="right"))
        first = rows.start - [0, *self.ends][file]
        return self._frame(file, columns, slice(first, first + len(rows)))

    def take(self, rows: NDArray[np.integer], columns: Sequence[str]) -> pl.DataFrame:
        """These rows in this order, with nulls for -1."""
        if len(rows) and rows[0] >= 0 and (np.diff(rows) == 1).all():
            return self._consecutive(int(rows[0]), int(rows[-1]) + 1, columns)
        if isinstance(self.files[0], pl.DataFrame):
            wanted = pl.Series(rows).cast(pl.UInt32, strict=False)
            return pl.DataFrame([self._in_one_piece(name).gather(wanted) for name in columns])
        starts = np.array([-1, 0, *self.ends[:-1]])
        files = np.searchsorted(starts[1:].astype(rows.dtype), rows, side="right")
        order = np.argsort(files.astype(np.min_scalar_type(len(starts))), kind="stable")
        by_file = np.split(rows[order], np.cumsum(np.bincount(files))[:-1])
        frames = [pl.DataFrame(schema=self.schema).select(columns).clear(len(by_file[0]))]
        for file, own in enumerate(by_file[1:]):
            if len(own):
                frames.append(self._frame(file, columns, own - int(starts[file + 1])))
        places = np.empty(len(rows), np.uint32)
        places[order] = np.arange(len(rows), dtype=np.uint32)
        return pl.concat(frames, rechunk=True)[places]

    def _consecutive(self, start: int, stop: int, columns: Sequence[str]) -> pl.DataFrame:
        """Rows that pair by position need no gathering."""
        bounds = [start, *(end for end in self.ends if start < end < stop), stop]
        return pl.concat(self.row_range(range(*ends), columns) for ends in pairwise(bounds))

    def _in_one_piece(self, name: str) -> pl.Series:
        if name not in self._columns:
            parts = [self._frame(n, [name], slice(None))[name] for n in range(len(self.files))]
            self._columns[name] = pl.concat(parts, rechunk=True)
        return self._columns[name]

    def _frame(
        self, number: int, columns: Sequence[str], rows: slice | NDArray[np.integer]
    ) -> pl.DataFrame:
        file = self.files[number]
        if isinstance(file, pl.DataFrame):
            return file[list(columns)][rows]
        # Rows are chosen in Arrow, because Polars recodes a whole column of categories.
        mapped = pa.ipc.open_file(pa.memory_map(str(file))).read_all().select(columns)
        if isinstance(rows, slice):
            return pl.DataFrame(mapped[rows])
        # Given a NumPy array, Arrow would import pandas wherever that is installed.
        return pl.DataFrame(mapped.take(pl.Series(rows).to_arrow()))


def _saved(frame: pl.DataFrame, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Arrow cannot take rows from the newest string layout.
    with replacing(path) as draft, draft.open("wb") as file:
        frame.write_ipc(file, compat_level=pl.CompatLevel.oldest(), record_batch_size=frame.height)
    return path
