"""Parquet and Arrow files, and frames in memory."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tallygram.errors import InputError
from tallygram.text.compression import compression_of, open_bytes
from tallygram.text.formats.table import Table, numbered

_BATCH_BYTES = 8 << 20


class ParquetTable(Table):
    unit = "row"

    @cached_property
    def columns(self) -> list[str]:
        with self._file() as file:
            return _field_names(pq.ParquetFile(file).schema_arrow)

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._frames(wanted, whole=False)

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._frames(wanted, whole=True)

    def _frames(self, wanted: Mapping[str, str], whole: bool) -> Iterator[pl.DataFrame]:
        line, columns = 1, None if whole else list(dict.fromkeys(wanted.values()))
        with self._file() as file:
            for batch in self._arrow_batches(file, columns):
                batch.validate(full=True)  # Parquet does not promise that text is UTF-8
                for wide in (field for field in batch.schema if "decimal256" in str(field.type)):
                    raise InputError(
                        f"{self.source.name}: column {wide.name!r} holds 256-bit decimals, which "
                        "cannot be read; save it as text"
                    )
                flat = _flattened(pa.Table.from_batches([batch]))
                frame = pl.DataFrame({name: pl.Series(flat[wanted[name]]) for name in wanted})
                if whole:
                    frame = frame.with_columns(record=pl.DataFrame(batch).to_struct())
                yield numbered(frame, line)
                line += frame.height

    def _arrow_batches(self, file: Any, columns: list[str] | None) -> Iterator[Any]:
        parquet = pq.ParquetFile(file, page_checksum_verification=True)
        metadata = parquet.metadata
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        rows = _batch_rows(metadata.num_rows, size)
        yield from parquet.iter_batches(rows, columns=columns, use_threads=False)

    @contextmanager
    def _file(self) -> Iterator[Any]:
        with open_bytes(self.source) as stream:
            try:
                packed = compression_of(self.source)
                yield (
                    io.BytesIO(stream.read())
                    if packed
                    else pa.OSFile(os.fsencode(self.source.path))
                )
            except (
                pa.ArrowException,
                OSError,
                UnicodeDecodeError,
                KeyError,
                pl.exceptions.PolarsError,
            ) as error:
                if isinstance(error, OSError) and error.errno is not None:
                    raise  # a fault of the disk, not of the data
                reason = str(error).partition("\n")[0]
                raise InputError(
                    f"{self.source.name} is truncated or damaged ({reason}); write it again"
                ) from None


class ArrowTable(ParquetTable):
    @cached_property
    def columns(self) -> list[str]:
        with self._file() as file:
            return _field_names(_open_arrow(file).schema)

    def _arrow_batches(self, file: Any, columns: list[str] | None) -> Iterator[Any]:
        reader = _open_arrow(file)
        if isinstance(reader, pa.ipc.RecordBatchFileReader):
            reader = map(reader.get_batch, range(reader.num_record_batches))
        for batch in reader:
            rows = _batch_rows(batch.num_rows, batch.get_total_buffer_size())
            yield from (batch.slice(start, rows) for start in range(0, batch.num_rows, rows))


class FrameTable(Table):
    unit = "row"

    @property
    def columns(self) -> list[str]:
        return list(self.source.frame.columns)

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        frame = pl.DataFrame({name: self.source.frame[column] for name, column in wanted.items()})
        rows = _batch_rows(frame.height, int(frame.estimated_size()))
        for start in range(0, frame.height, rows):
            yield numbered(frame.slice(start, rows), start + 1)


def _open_arrow(file: Any) -> Any:
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    return pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)


def _flattened(table: pa.Table) -> pa.Table:
    """With a struct's fields as columns, under names such as meta.id."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _field_names(schema: pa.Schema) -> list[str]:
    return list(_flattened(pa.Table.from_batches([], schema)).column_names)


def _batch_rows(rows: int, size: int) -> int:
    return min(max(_BATCH_BYTES * rows // max(size, 1), 1), 1 << 18)
