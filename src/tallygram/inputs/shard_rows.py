"""Shards of any format as files that a query engine reads, which are copies only where needed."""

import shutil
import tempfile
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow.parquet as pq

from tallygram.command.errors import InputError
from tallygram.command.values import Input
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.columnar import ParquetTable
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.json_lines import JsonLines
from tallygram.inputs.formats.table import Table
from tallygram.inputs.settings import TextReading
from tallygram.inputs.sources import find_sources, printable
from tallygram.inputs.typed_copy import save_as_texts, save_typed

# How a file begins that the engine, which goes by its suffix, unpacks rightly.
_OPENINGS = {".gz": b"\x1f\x8b", ".zst": b"\x28\xb5\x2f\xfd"}


@dataclass(frozen=True)
class RowFile:
    path: Path
    format: Literal["parquet", "jsonl"]
    folder_columns: dict[str, str | None] = field(default_factory=dict)


class ShardRows:
    """The copies among its `files` are deleted once nothing refers to this object."""

    def __init__(self, named: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="tallygram-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.files: list[RowFile] = []
        self.warnings: list[str] = []
        untyped: list[Path] = []
        for place, source in enumerate(find_sources([Input(str(named))], self._folder)):
            table, copy = open_table(source, TextReading()), self._folder / str(place)
            if isinstance(table, JsonLines):
                self._add_json(table, copy)
            elif isinstance(table, ParquetTable):
                self._add_parquet(table, copy)
            elif table.columns:
                parts = save_as_texts(table, copy)
                if isinstance(table, Grid):
                    untyped += parts
                else:
                    self.files += [RowFile(part, "parquet") for part in parts]
            self.warnings += table.warnings
        if untyped:  # together, since 1.10 is no number beside another shard's 1.10b
            save_typed(untyped, self._folder / "typed.parquet")
            self.files.append(RowFile(self._folder / "typed.parquet", "parquet"))
        if not self.files:
            if named.is_file():
                raise InputError(f"{printable(named)} is empty; give a table with a header")
            pl.DataFrame(schema={"text": pl.String}).write_parquet(self._folder / "none.parquet")
            self.files.append(RowFile(self._folder / "none.parquet", "parquet"))

    def _add_json(self, table: JsonLines, copy: Path) -> None:
        if not next(table.records(1 << 16), None):
            return
        if type(table) is JsonLines and _is_plain_json(table):
            self.files.append(RowFile(table.source.path, "jsonl", table.folder_columns))
            return
        with copy.open("w", encoding="utf-8") as file:
            for batch in table.whole_batches({}):
                file.write(batch["record"].str.join("\n").item() + "\n")
        self.files.append(RowFile(copy, "jsonl", table.folder_columns))

    def _add_parquet(self, table: ParquetTable, copy: Path) -> None:
        if table.columns and table.format == "parquet" and _begins_with(table, b"PAR1"):
            self.files.append(RowFile(table.source.path, "parquet", table.folder_columns))
        elif table.columns:
            batches = table.untouched_batches()
            with pq.ParquetWriter(copy, next(batches).schema) as writer:
                for batch in batches:
                    writer.write_table(batch)
            self.files.append(RowFile(copy, "parquet", table.folder_columns))


def _is_plain_json(table: Table) -> bool:
    """Whether it is UTF-8 without a mark, packed as its name says. A cut archive is an error."""
    packed = _OPENINGS.get(table.source.path.suffix)
    if not _begins_with(table, packed or b"{"):
        return False
    with open_bytes(table.source) as stream:
        opening = stream.read(2)
        while packed and stream.read(1 << 20):  # the engine may stop at a cut in silence
            pass
    return opening == b'{"'


def _begins_with(table: Table, mark: bytes) -> bool:
    with table.source.open() as file:
        return file.read(len(mark)) == mark
