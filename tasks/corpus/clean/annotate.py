"""Annotating pieces where they lie, and storing their annotations under their keys."""

import base64
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tallygram.corpus.document_reader import DocumentReader
from tallygram.inputs.formats.columnar import ParquetTable
from tallygram.inputs.skips import Skip
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import read_note, write_note
from tallygram.store.document_files import holds_lines
from tallygram.store.files import file_checksum
from tallygram.store.record_types import Types, column_names, common_types, types_of
from tallygram.store.shared_files import SharedFiles
from tallygram.tasks.corpus.clean.pieces import WRITTEN_AS, FileFacts, Piece
from tallygram.text.scripts import COUNTED_WORD

# Given batches of documents and an empty folder, yields for each batch a frame with a row for each
# document. It may read ahead. The column `is_prose` says whether sentences cross lines.
Annotator = Callable[[Iterator[pl.DataFrame], Path], Iterator[pl.DataFrame]]

_ROWS, _NOTE = "annotations.parquet", "done.json"


@dataclass(frozen=True)
class EachBatch:
    """The annotator that needs to see only one batch at a time."""

    annotate: Callable[[pl.DataFrame], pl.DataFrame]

    def __call__(self, batches: Iterator[pl.DataFrame], scratch: Path) -> Iterator[pl.DataFrame]:
        return map(self.annotate, batches)


@dataclass(frozen=True)
class Annotating:
    reader: DocumentReader
    annotator: Annotator
    store: SharedFiles
    # Finding the types of JSON is slow, and only a table needs them.
    with_json_types: bool
    # So is counting words, and only an account needs them.
    with_words: bool


@dataclass(frozen=True)
class Annotations:
    file: Path
    block_sizes: list[int]
    facts: FileFacts
    columns: list[str]
    types: Types
    skipped: list[tuple[int, str]]


def annotate_pieces(plan: Annotating, pieces: Sequence[Piece]) -> None:
    drafts: deque[_Draft] = deque()
    waiting: deque[tuple[_Draft, pl.DataFrame]] = deque()

    def batches(scratch: Path) -> Iterator[pl.DataFrame]:
        for piece in pieces:
            with piece.fetched(plan.reader.reading) as local:
                draft = _Draft(piece.key, scratch / piece.key, _facts(plan.reader, piece, local))
                drafts.append(draft)
                for batch in plan.reader.batches(local.shard, draft.skips):
                    if plan.reader.with_records:
                        draft.describe(batch["record"], plan.with_json_types)
                    rows = batch.drop("text", "record", strict=False)
                    if plan.with_words:
                        words = batch["text"].str.count_matches(COUNTED_WORD)
                        rows = rows.with_columns(counted_words=words)
                    waiting.append((draft, rows))
                    yield batch.with_columns(is_prose=local.shard.prose)

    with scratch_folder() as scratch:
        for found in plan.annotator(batches(scratch), scratch / "annotator"):
            draft, rows = waiting.popleft()
            while drafts[0] is not draft:
                drafts.popleft().store(plan.store)
            draft.add(rows.hstack(found))
        for draft in drafts:
            draft.store(plan.store)


def fetch_annotations(store: SharedFiles, folder: Path, key: str) -> Annotations | None:
    """Copy them into the folder. None if they are missing or damaged."""
    file, note_file = folder / f"{key}.parquet", folder / f"{key}.json"
    note = read_note(note_file, key) if store.get(f"{key}/{_NOTE}", note_file) else None
    if note is None:
        return None
    if note["blocks"]:
        is_there = store.get(f"{key}/{_ROWS}", file)
        if not is_there or file_checksum(file) != note["checksum_of_rows"]:
            return None
    facts, types = FileFacts(**note["facts"]), _decoded(note["types"])
    return Annotations(file, note["blocks"], facts, note["columns"], types, note["skipped"])


def _facts(reader: DocumentReader, piece: Piece, local: Piece) -> FileFacts:
    shard, format = local.shard, WRITTEN_AS.get(local.shard.format)
    # The driver has the fingerprint of a file on its own disk.
    fingerprint = {} if local is piece else local.source.fingerprint()
    if not (reader.with_records and format) or holds_lines(format):
        return FileFacts(shard.format, shard.warnings, fingerprint)
    table = shard.open(reader.reading)
    codec = table.codec() if isinstance(table, ParquetTable) else "zstd"
    return FileFacts(shard.format, shard.warnings, fingerprint, codec, table.own_columns)


class _Draft:
    """One piece's annotations, as they are written."""

    def __init__(self, key: str, folder: Path, facts: FileFacts) -> None:
        self.skips: list[Skip] = []
        self._key, self._folder, self._facts = key, folder, facts
        self._sizes: list[int] = []
        self._columns: dict[str, None] = {}
        self._types: Types = {}
        self._writer: pq.ParquetWriter | None = None
        folder.mkdir()

    def describe(self, records: pl.Series, with_json_types: bool) -> None:
        if with_json_types or records.dtype != pl.String:
            self._types = common_types([self._types, types_of(records)])
            self._columns = dict.fromkeys(self._types)
        else:
            self._columns |= dict.fromkeys(column_names(records))

    def add(self, rows: pl.DataFrame) -> None:
        table = rows.to_arrow()
        if self._writer is None:
            file = pa.OSFile(bytes(self._folder / _ROWS), "wb")
            # Hashes neither repeat nor compress, and trying costs more than all else here.
            self._writer = pq.ParquetWriter(
                file, table.schema, compression="lz4", use_dictionary=False, write_statistics=False
            )
        self._writer.write_table(table, row_group_size=rows.height)
        self._sizes.append(rows.height)

    def store(self, store: SharedFiles) -> None:
        note = {
            "blocks": self._sizes,
            "facts": asdict(self._facts),
            "columns": [*self._columns],
            "types": _encoded(self._types),
            "skipped": [skip[1:] for skip in self.skips],
        }
        if self._writer:
            self._writer.close()
            self._writer.where.close()
            note["checksum_of_rows"] = file_checksum(self._folder / _ROWS)
            store.put(self._folder / _ROWS, f"{self._key}/{_ROWS}")
        write_note(self._folder / _NOTE, self._key, note)
        store.put(self._folder / _NOTE, f"{self._key}/{_NOTE}")


def _encoded(types: Types) -> list[tuple[str, str | None]]:
    def text_of(kind: Any) -> str:
        return base64.b64encode(pa.schema({"value": kind}).serialize()).decode()

    return [(name, None if kind is None else text_of(kind)) for name, kind in types.items()]


def _decoded(types: list[tuple[str, str | None]]) -> Types:
    def kind_of(text: str) -> Any:
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text))).types[0]

    return {name: None if text is None else kind_of(text) for name, text in types}
