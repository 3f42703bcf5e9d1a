"""Writing the kept or the dropped documents of some shards to a file that lacks them.

A block's *decisions* have a row for each of its documents. `dropped` is its reason for going, or
null if it is kept. All rows gain the columns before it, and dropped rows gain the rest too.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.corpus.settings.shared import WholeRecords
from tallygram.inputs.formats.columnar import ParquetTable
from tallygram.inputs.names import INDEX
from tallygram.store.cache_entries import cache_entry, finished_note, forget_entry, install
from tallygram.store.document_files import write_documents
from tallygram.store.files import checksum
from tallygram.store.outputs import link_or_copy
from tallygram.store.record_types import as_json_lines, as_table
from tallygram.store.shard_folders import Content
from tallygram.store.table_files import (
    load_frame,
    refuse_lost_numbers,
    refuse_unfit_columns,
    save_frame,
)
from tallygram.tasks.corpus.clean.plan_outputs import SOURCE_COLUMNS, InputShard, OutputFile
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock


@dataclass(frozen=True)
class Decisions:
    folder: Path
    schema: Mapping[str, type[pl.DataType]]

    def save(self, block: DocumentBlock, rows: pl.DataFrame) -> dict[str, int]:
        """Save a block's decisions. Returns the number dropped for each reason."""
        decisions = rows.select(pl.col(name).cast(kind) for name, kind in self.schema.items())
        save_frame(block.file_in(self.folder), decisions)
        return dict(decisions["dropped"].drop_nulls().value_counts().rows())

    def of_side(self, block: DocumentBlock, side: str) -> tuple[pl.Series, pl.DataFrame]:
        """Say which documents are on this side, kept or dropped, and what those gain."""
        decisions = load_frame(block.file_in(self.folder))
        chosen = decisions["dropped"].is_null() == (side == "kept")
        return chosen, decisions.filter(chosen).select(self.columns(side))

    def columns(self, side: str) -> list[str]:
        names = [*self.schema]
        return names[: names.index("dropped")] if side == "kept" else names


@dataclass(frozen=True)
class Writing:
    decisions: Decisions
    names: Mapping[str, str]  # of our columns in the output


def look_at_output(writing: Writing, file: OutputFile) -> tuple[Path, Content | None]:
    """Find the cache's entry for what is to be written, and the file's content if it is that."""
    parts = []
    for shard in file.inputs:
        for block in shard.blocks:
            chosen, added = writing.decisions.of_side(block, file.side)
            decided = added.hash_rows() if added.width else pl.Series([], dtype=pl.UInt64)
            decisions = checksum(chosen.to_numpy().tobytes() + decided.to_numpy().tobytes())
            parts.append(
                [shard.name, file.folder_columns(shard), block.folder.parts[-2:], decisions]
            )
    hashes = [shard.file.fingerprint["sha256"] for shard in file.inputs]
    layout = [file.side, file.format, file.codec, repr(file.types), [*writing.names.items()]]
    entry = cache_entry("written", [hashes, *layout], parts)
    note = finished_note(entry)
    if note:
        with suppress(FileNotFoundError):
            found = Content.of(file.path)
            if found.checksum == note["file"]:
                return entry, found
    return entry, None


def write_output(writing: Writing, work: tuple[OutputFile, Path, Content | None, Path]) -> Content:
    file, entry, unchanged, draft = work
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)  # a link to the published file, if this task ran before
    if unchanged:
        with suppress(FileNotFoundError):
            link_or_copy(file.path, draft)
            if Content.of(draft) == unchanged:  # someone may have edited it since the look
                return unchanged
            draft.unlink()
    frames: Iterator[Any] = _frames(writing, file)
    if isinstance(file.original, ParquetTable):
        frames = _untouched_rows(writing, file, file.original)
    write_documents(frames, file.format, file.codec, file.path, draft)
    forget_entry(entry)
    note_draft = Path(tempfile.mkdtemp(dir=writing.decisions.folder))
    content = Content.of(draft)
    install(note_draft, entry, {"file": content.checksum})
    return content


def _frames(writing: Writing, file: OutputFile) -> Iterator[pl.DataFrame]:
    """Yield the file's rows. A table begins with an empty frame, which gives it its columns."""
    empty = as_table(pl.Series([], dtype=pl.String), file.types)
    empty = empty.with_columns(_no_gains(writing, file).drop(empty.columns, strict=False))
    # pandas leaves the cell above its index empty.
    is_grid = not file.format.startswith("parquet")
    header = {INDEX: ""} if is_grid and [*file.types][:1] == [INDEX] else {}
    if file.is_table:
        yield empty.rename(header)
    for shard, block, chosen, gains in _gains(writing, file):
        records = block.records().filter(chosen)
        sourced = [name for name in SOURCE_COLUMNS if name in gains and name in shard.columns]
        if file.format.startswith("txt"):
            yield records.struct.unnest()
        elif file.is_table:
            rows = as_table(records, file.types)
            rows = rows.with_columns(gains.drop(sourced)).with_columns(
                pl.col(name).fill_null(gains[name].cast(rows[name].dtype, strict=False))
                for name in sourced
            )
            if file.original:  # so that an empty cell stays empty, and is not written as ""
                rows = rows.with_columns(pl.col(pl.String).replace("", None))
            rows = pl.concat([empty, rows], how="diagonal_relaxed")
            yield rows.select(pl.nth(range(empty.width))).rename(header)
        else:
            if isinstance(records.dtype, pl.Struct):
                refuse_unfit_columns(records.dtype.to_schema(), file.path)
                refuse_lost_numbers(records.struct.unnest(), file.path)
            lines = as_json_lines(records, gains.drop(sourced))
            if sourced:
                named = lines.str.contains(f'"{sourced[0]}"\\s*:')
                if not named.all():
                    lines = lines.zip_with(named, as_json_lines(records, gains))
            yield lines.to_frame()


def _untouched_rows(writing: Writing, file: OutputFile, original: ParquetTable) -> Iterator[Any]:
    """Copy Parquet rows from the input, and not from the cache, so that their types stay exact."""
    own = [
        (block.rows()["line"].filter(chosen), gains)
        for _, block, chosen, gains in _gains(writing, file)
    ]
    rows = pl.concat([pl.Series([], dtype=pl.Int64), *(lines - 1 for lines, _ in own)]).to_numpy()
    empty, done = _no_gains(writing, file), 0
    gains = pl.concat([empty, *(each.select(empty.columns) for _, each in own)])
    for table in original.untouched_batches():
        first, end = rows.searchsorted([done, done + table.num_rows]).tolist()
        kept = table.take(pl.Series(rows[first:end] - done).to_arrow())
        for column in gains[first:end].drop(table.column_names, strict=False):
            kept = kept.append_column(column.name, column.to_arrow())
        yield kept
        done += table.num_rows


def _no_gains(writing: Writing, file: OutputFile) -> pl.DataFrame:
    folders = {key: pl.String for shard in file.inputs for key in file.folder_columns(shard)}
    kinds = {name: writing.decisions.schema[name] for name in writing.decisions.columns(file.side)}
    kinds |= dict(zip(SOURCE_COLUMNS, (pl.String, pl.Int64), strict=True))
    ours = {writing.names[name]: kind for name, kind in kinds.items() if name in writing.names}
    return pl.DataFrame(schema=folders | ours)


def _gains(
    writing: Writing, file: OutputFile
) -> Iterator[tuple[InputShard, DocumentBlock, pl.Series, pl.DataFrame]]:
    """Yield each block with rows in the file, which those are, and the columns that they gain."""
    for shard in file.inputs:
        folders = {k: pl.lit(v, pl.String) for k, v in file.folder_columns(shard).items()}
        for block in shard.blocks:
            chosen, decisions = writing.decisions.of_side(block, file.side)
            if not chosen.any():
                continue
            source = pl.lit(shard.name), pl.col("line").cast(pl.Int64)
            ours = decisions.to_dict() | dict(zip(SOURCE_COLUMNS, source, strict=True))
            named = {writing.names[name]: ours[name] for name in ours if name in writing.names}
            yield shard, block, chosen, block.rows().filter(chosen).select(**folders, **named)


def reason_or_empty(settings: WholeRecords) -> pl.Expr:
    """Give `dropped` the reason `empty` for a blank document, if --textless says to drop those."""
    unwanted = pl.col("blank") & (settings.textless == "drop")
    return pl.when(unwanted).then(pl.lit("empty")).otherwise("dropped").alias("dropped")
