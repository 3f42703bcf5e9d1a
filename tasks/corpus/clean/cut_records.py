"""Rewriting the records of a shard without the lines that its decisions cut."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import pyarrow as pa

from tallygram.command.errors import InputError
from tallygram.inputs.formats.json_lines import JsonLines
from tallygram.inputs.list_paths import list_path
from tallygram.inputs.settings import TextReading
from tallygram.inputs.shards import Shard
from tallygram.store.record_texts import Cuts, NotOneText, cut_json, cut_table
from tallygram.tasks.corpus.clean.decisions import CUT_LINES


@dataclass(frozen=True)
class LineCutter:
    """Its methods take the decisions for just the records that they are given."""

    shard: Shard
    reading: TextReading

    def records(self, records: pl.Series, decided: pl.DataFrame) -> pl.Series:
        if not (cuts := _cuts(decided)):
            return records
        with self._refusing():
            if records.dtype == pl.String:
                return cut_json(records, self._path, cuts)
            table = cut_table(records.struct.unnest().to_arrow(), self._path, cuts)
            return pl.DataFrame(table).to_struct(records.name)

    def table(self, table: pa.Table, decided: pl.DataFrame) -> pa.Table:
        if not (cuts := _cuts(decided)):
            return table
        with self._refusing():
            return cut_table(table, self._path, cuts)

    @cached_property
    def _path(self) -> list[str]:
        table, name = self.shard.open(self.reading), str(self.shard.column)
        column, steps = list_path(name, table.own_columns) or (name, ())
        if isinstance(table, JsonLines):
            return [*table.fields.get(column, [column]), *steps]
        return [*column.split("."), *steps]

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except NotOneText:
            raise InputError(
                f"{self.shard.source.name}: --lines rewrites one field of plain text in each "
                f"record, which {self.shard.column!r} is not; name one with --text-column, or "
                "leave out --lines"
            ) from None


def _cuts(decided: pl.DataFrame) -> Cuts:
    if CUT_LINES not in decided.columns:
        return {}
    return dict(decided.select(CUT_LINES).with_row_index().drop_nulls().iter_rows())
