"""Parquet and Arrow files, and frames in memory."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import polars as pl
import pyarrow as pa

from tallygram.command.errors import InputError
from tallygram.inputs import lines, names
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.formats.table import Table, numbered
from tallygram.inputs.joined_texts import WholeCells
from tallygram.inputs.list_paths import follow, list_path

_BATCH_BYTES = 8 << 20
_PROBED_ROWS = 256
_DATA_ERRORS = (pa.ArrowException, pl.exceptions.PolarsError, UnicodeDecodeError, KeyError)
_UUID_DASHES = "^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"


class _TypedTable(Table):
    """Its columns may hold lists and structs."""

    def nested_cells(self, column: str) -> Iterator[Any]:
        for batch in self.batches({"cells": column}):
            if not batch["cells"].dtype.is_nested():
                return
            for some in batch.iter_slices(1000):  # a caller may want only the first
                yield from some["cells"].to_list()

    def _holder(self, name: str) -> str:
        """The column that has the cells of this name."""
        path = list_path(name, self.own_columns)
        return path.column if path else name

    def _chosen(self, columns: Any, wanted: Mapping[str, str]) -> pl.DataFrame:
        chosen = {}
        for name, column in wanted.items():
            cells = pl.Series(columns[self._holder(column)])
            if path := list_path(column, self.own_columns):
                found = [follow(cell, path.steps) for cell in cells.to_list()]
                kind = pl.Object if isinstance(column, WholeCells) else None
                cells = pl.Series(found, dtype=kind, strict=False)
            chosen[name] = cells
        return pl.DataFrame(chosen)


class ParquetTable(_TypedTable):
    format = "parquet"
    unit = "row"

    @cached_property
    def own_columns(self) -> list[str]:
        with self._file() as file:
            schema = self._schema(file)
        return [*_field_names(schema), *_range_indexes(schema)]

    def codec(self) -> str:
        """Its compression, as Arrow's writer calls it."""
        with self._file() as file:
            metadata = _parquet_file(file).metadata
        name = metadata.row_group(0).column(0).compression if metadata.num_row_groups else "ZSTD"
        return {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}.get(name, name.lower())

    def untouched_batches(self) -> Iterator[pa.Table]:
        """With the file's own types and notes, some of which Polars lacks. The first is empty."""
        with self._file() as file:
            schema, done = self._schema(file), 0
            indexes = {k: v for k, v in _range_indexes(schema).items() if k != names.INDEX}
            notes = dict(schema.metadata or {})
            if pandas := schema.pandas_metadata:  # a range of numbers no longer fits some rows
                stored = [each for each in pandas.get("index_columns", ()) if isinstance(each, str)]
                notes[b"pandas"] = json.dumps(pandas | {"index_columns": stored})
            for batches in chain([[]], ([batch] for batch in self._arrow_batches(file, None))):
                table = _with_indexes(pa.Table.from_batches(batches, schema), indexes, done)
                yield table.replace_schema_metadata(notes)
                done += table.num_rows

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._frames(wanted, whole=False)

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._with_derived_columns(partial(self._frames, whole=True), wanted)

    def _frames(self, wanted: Mapping[str, str], whole: bool) -> Iterator[pl.DataFrame]:
        line = 1
        with self._file() as file:
            indexes = _range_indexes(self._schema(file))
            holders = dict.fromkeys(map(self._holder, wanted.values()))
            columns = [column for column in holders if column not in indexes]
            for batch in self._arrow_batches(file, None if whole or not columns else columns):
                table = _with_indexes(self._checked(batch, line), indexes, line - 1)
                frame = self._chosen(_flattened(table), wanted)
                if whole:
                    record = pl.DataFrame(table).drop(indexes.keys() & {names.INDEX})
                    frame = frame.with_columns(record=record.to_struct())
                yield numbered(frame, line)
                line += frame.height

    def _checked(self, batch: Any, line: int) -> pa.Table:
        batch.validate(full=True)  # Parquet does not promise that text is UTF-8
        table = pa.Table.from_batches([batch])
        for place, field in enumerate(batch.schema):
            if "decimal256" in str(field.type):
                raise InputError(
                    f"{self.source.name}: column {field.name!r} holds 256-bit decimals, which "
                    "cannot be read; save it as text"
                )
            if (cells := batch.column(place)).nbytes > lines.MOST_LINE_BYTES:
                for row in range(len(cells)):
                    self._refuse_huge_cell(field.name, cells.slice(row, 1).nbytes, line + row)
            if pa.types.is_timestamp(field.type) and (field.type.tz or " ")[0] in "+-":
                same_instants = cells.cast(pa.timestamp(field.type.unit, "UTC"))
                table = table.set_column(place, field.name, same_instants)  # Polars has no +05:30
            if field.type == pa.uuid():
                spelled = pl.Series(cells.storage).bin.encode("hex").str.replace(*_UUID_DASHES)
                table = table.set_column(place, field.name, spelled.to_arrow())
        return table

    def _refuse_huge_cell(self, column: str, size: float, line: int) -> None:
        if size > lines.MOST_LINE_BYTES:
            limit = f"the limit of {lines.MOST_LINE_BYTES >> 20} MiB"
            raise self.fault(line, f"{column!r} is longer than {limit}; cut it into several rows")

    def _schema(self, file: Any) -> pa.Schema:
        return _parquet_file(file).schema_arrow

    def _arrow_batches(self, file: Any, columns: list[str] | None) -> Iterator[Any]:
        parquet = _parquet_file(file, page_checksum_verification=True)
        metadata, line, size = parquet.metadata, 1, 0
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                if columns is None or chunk.path_in_schema in columns:
                    mean = chunk.total_uncompressed_size / max(group.num_rows, 1)
                    self._refuse_huge_cell(chunk.path_in_schema, mean, line)
            line, size = line + group.num_rows, size + group.total_byte_size
        rows = _batch_rows(metadata.num_rows, size)
        # The stated sizes count a repeated text once, so some rows are read and measured.
        for group in range(0, metadata.num_row_groups, metadata.num_row_groups // 4 + 1):
            if rows > _PROBED_ROWS:
                for probe in islice(parquet.iter_batches(_PROBED_ROWS, [group], columns), 1):
                    rows = min(rows, _batch_rows(probe.num_rows, probe.nbytes))
        for batch in parquet.iter_batches(rows, columns=columns, use_threads=False):
            yield from _slices(batch, batch.nbytes // 2)

    @contextmanager
    def _file(self) -> Iterator[Any]:
        with open_bytes(self.source) as stream:
            try:
                yield (self.source.for_arrow() if stream.seekable() else io.BytesIO(stream.read()))
            except (*_DATA_ERRORS, OSError) as error:
                if isinstance(error, OSError) and error.errno is not None:
                    raise  # a fault of the disk, not of the data
                reason = str(error).partition("\n")[0]
                raise InputError(
                    f"{self.source.name} is truncated or damaged ({reason}); write it again"
                ) from None


class ArrowTable(ParquetTable):
    format = "arrow"

    def _schema(self, file: Any) -> pa.Schema:
        return _open_arrow(file).schema

    def _arrow_batches(self, file: Any, columns: list[str] | None) -> Iterator[Any]:
        reader = _open_arrow(file)
        if isinstance(reader, pa.ipc.RecordBatchFileReader):
            reader = map(reader.get_batch, range(reader.num_record_batches))
        for batch in reader:
            yield from _slices(batch, batch.get_total_buffer_size())


class FrameTable(_TypedTable):
    format = "frame"
    unit = "row"

    @property
    def own_columns(self) -> list[str]:
        return list(self.source.frame.columns)

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        frame = self._chosen(self.source.frame, wanted)
        rows = _batch_rows(frame.height, int(frame.estimated_size()))
        for start in range(0, frame.height, rows):
            yield numbered(frame.slice(start, rows), start + 1)


def _open_arrow(file: Any) -> Any:
    file.seek(0)
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    return pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)


def _slices(batch: Any, size: int) -> Iterator[Any]:
    rows = _batch_rows(batch.num_rows, size)
    return (batch.slice(start, rows) for start in range(0, batch.num_rows, rows))


def _range_indexes(schema: pa.Schema) -> dict[str, range]:
    """pandas stores an index of evenly spaced numbers as a note, and not as a column."""
    try:
        notes = (schema.pandas_metadata or {}).get("index_columns", ())
        found = {
            note["name"] or names.INDEX: range(note["start"], note["stop"], note["step"])
            for note in notes
            if isinstance(note, dict)
            and (note["name"], note["start"], note["step"]) != (None, 0, 1)
        }
    except (ValueError, KeyError, TypeError):
        return {}
    return {name: index for name, index in found.items() if name not in schema.names}


def _with_indexes(table: pa.Table, indexes: Mapping[str, range], rows_before: int) -> pa.Table:
    for name, index in indexes.items():
        part = index[rows_before : rows_before + table.num_rows]
        table = table.append_column(name, pa.arange(part.start, part.stop, part.step))
    return table


def _flattened(table: pa.Table) -> pa.Table:
    """With a struct's fields as columns, under names such as meta.id."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _field_names(schema: pa.Schema) -> list[str]:
    return list(_flattened(pa.Table.from_batches([], schema)).column_names)


def _batch_rows(rows: int, size: int) -> int:
    return min(max(_BATCH_BYTES * rows // max(size, 1), 1), 1 << 18)


def _parquet_file(file: Any, **options: Any) -> Any:
    # Imported here, so that text and JSON do not wait for Arrow's file systems.
    import pyarrow.parquet as pq

    return pq.ParquetFile(file, **options)
