"""A corpus as the cleaning commands know it: its shards, their pieces and their annotations.

A *piece* is what one task reads: a stretch of a local file, or a whole object in a store. Its
*annotations* are a Parquet file with a row for each document, and no text. A *block* is a row
group of that file, and stands for a few megabytes of documents.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow.parquet as pq

from tallygram.command.errors import InputError
from tallygram.command.urls import URL_FOLDER, as_named
from tallygram.inputs.settings import TextReading
from tallygram.inputs.shards import Shard, whole_shard
from tallygram.inputs.sources import Source
from tallygram.store.cache import scratch_folder
from tallygram.store.record_types import Types

if TYPE_CHECKING:
    from tallygram.remote.handles import RemoteFile

# By the class that reads a file. The other formats go out as JSON Lines.
WRITTEN_AS = {
    "PlainText": "txt",
    "JsonLines": "jsonl",
    "CsvTable": "csv",
    "TsvTable": "tsv",
    "ParquetTable": "parquet",
    "Workbook": "xlsx",
}


@dataclass(frozen=True)
class Block:
    annotations: Path  # on the driver
    row_group: int
    size: int
    documents_before: int  # in all the inputs
    shard_name: str  # as outputs show it
    source_name: str  # as the user named it

    def annotated(self, *columns: str) -> pl.DataFrame:
        """Load these columns of its annotations, or all."""
        with self.annotations.open("rb") as file:
            rows = pq.ParquetFile(file).read_row_group(self.row_group, columns or None, False)
        return pl.DataFrame(rows)

    def rows(self, *columns: str) -> pl.DataFrame:
        """The same, after each one's `document` (its number, from 1) and `file`."""
        return self.annotated(*columns).select(
            pl.int_range(1, pl.len() + 1).add(self.documents_before).alias("document"),
            pl.lit(self.source_name).alias("file"),
            pl.all(),
        )

    def file_in(self, folder: Path, suffix: str = ".bin") -> Path:
        """Name its file in a folder of this run's."""
        return folder / f"{self.documents_before}{suffix}"


@dataclass(frozen=True)
class Piece:
    source: Source
    size: int  # in bytes
    place: "Shard | RemoteFile"
    key: str  # of its annotations
    blocks: Sequence[Block] = ()

    @property
    def shard(self) -> Shard:
        """Of a piece that is `fetched`."""
        assert isinstance(self.place, Shard)
        return self.place

    @contextmanager
    def fetched(self, reading: TextReading) -> Iterator["Piece"]:
        """The piece as a file on this machine."""
        if isinstance(self.place, Shard):
            if not self.source.path.exists():
                raise InputError(
                    f"a worker cannot find {self.source.name}; it was removed meanwhile or, on a "
                    "cluster without a shared disk, must be given as a URL"
                )
            yield self
            return
        with scratch_folder() as scratch:
            file = scratch / URL_FOLDER / as_named(self.source.path)
            self.place.download(file)
            source = Source(file, self.source.name, partitions=self.source.partitions)
            yield replace(self, source=source, place=whole_shard(source, reading))


@dataclass(frozen=True)
class FileFacts:
    """What the driver must know of a file, which it may never see."""

    reader: str  # the name of the class that reads it
    warnings: Sequence[str]
    fingerprint: dict[str, Any]
    codec: str = "zstd"  # of Parquet
    header: Sequence[str] = ()  # of a table


@dataclass(frozen=True)
class InputShard:
    name: str  # as outputs show it
    source: Source
    facts: FileFacts
    pieces: Sequence[Piece]
    # Of its records, if those are to be written:
    columns: Sequence[str] = ()
    types: Types = field(default_factory=dict)

    @property
    def format(self) -> str | None:
        return WRITTEN_AS.get(self.facts.reader)

    @property
    def blocks(self) -> list[Block]:
        return [block for piece in self.pieces for block in piece.blocks]

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def folder_columns(self) -> dict[str, str | None]:
        return {key: value for key, value in self.source.partitions if key not in self.columns}

    @contextmanager
    def fetched(self, reading: TextReading) -> Iterator["InputShard"]:
        # An object is one piece, and a local file's other pieces need no fetching.
        with self.pieces[0].fetched(reading) as first:
            yield replace(self, pieces=[first, *self.pieces[1:]])
