"""Writing documents to one file, a block at a time, in any format that they can go out in."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from xopen import xopen

from tallygram.store.arrays import gathered
from tallygram.store.faults import naming_faults
from tallygram.store.table_files import flattened, refuse_lost_numbers, refuse_unfit_columns

_ROW_GROUP_BYTES = 16 << 20


def holds_lines(format: str) -> bool:
    return format.partition(".")[0] in ("jsonl", "txt")


def write_documents(
    frames: Iterable[Any], format: str, codec: str, target: Path, draft: Path
) -> None:
    """A format that `holds_lines` takes frames of one column. Parquet takes Arrow tables too."""
    name, _, compression = format.partition(".")
    draft.parent.mkdir(parents=True, exist_ok=True)
    with (
        naming_faults(target, draft),
        draft.open("wb") as plain,
        xopen(plain, "wb", threads=0, format=compression)
        if compression
        else nullcontext(plain) as file,
    ):
        if holds_lines(name):
            for frame in frames:
                file.write((frame.to_series() + "\n").str.join("").cast(pl.Binary).item())
        elif name == "parquet":
            tables = (f if isinstance(f, pa.Table) else f.to_arrow() for f in frames)
            _write_parquet(tables, codec, file)
        elif name == "xlsx":
            from tallygram.store.workbooks import write_workbook

            write_workbook(pl.concat(_as_cells(frames, target)), file, target)
        else:
            separator = "\t" if name == "tsv" else ","
            for place, cells in enumerate(_as_cells(frames, target)):
                text = cells.collect().write_csv(separator=separator, include_header=not place)
                file.write(text.encode())
    if compression == "zst" and not draft.stat().st_size:  # its writer begins no frame for nothing
        draft.write_bytes(pa.compress(b"", "zstd", asbytes=True))


def _as_cells(frames: Iterable[pl.DataFrame], target: Path) -> Iterator[pl.LazyFrame]:
    for frame in frames:
        refuse_unfit_columns(frame.schema, target)
        nested = [name for name, kind in frame.schema.items() if kind.is_nested()]
        refuse_lost_numbers(frame[nested], target)
        yield flattened(frame.lazy())


def _write_parquet(tables: Iterator[pa.Table], codec: str, file: BinaryIO) -> None:
    """Row groups go by bytes, since a fixed number of long documents would not fit in memory."""
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression=codec) as writer:
        for group in gathered(chain([first], tables), _ROW_GROUP_BYTES, lambda part: part.nbytes):
            writer.write_table(pa.concat_tables(group))
