"""Writing the kept or the dropped documents of some shards to one file, unless it has them.

A block's *fates* have a row for each of its documents. `dropped` is the reason, or null for one
that is kept. All rows gain the columns before it, and dropped rows gain the rest too.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.store.cache_entries import cache_entry, finished_note, forget_entry, install
from tallygram.store.document_files import write_documents
from tallygram.store.files import checksum, file_checksum
from tallygram.store.frames import load_frame, save_frame
from tallygram.store.outputs import link_or_copy
from tallygram.store.record_types import as_json_lines, as_table
from tallygram.store.table_files import refuse_unfit_columns
from tallygram.tasks.corpus.document_blocks import DocumentBlock
from tallygram.tasks.curate.plan_outputs import SOURCE_COLUMNS, InputShard, OutputFile


@dataclass(frozen=True)
class Fates:
    folder: Path
    schema: Mapping[str, type[pl.DataType]]

    def save(self, block: DocumentBlock, rows: pl.DataFrame) -> dict[str, int]:
        """Returns the number dropped for each reason."""
        fates = rows.select(pl.col(name).cast(kind) for name, kind in self.schema.items())
        save_frame(block.file_in(self.folder), fates)
        return dict(fates["dropped"].drop_nulls().value_counts().rows())

    def of_side(self, block: DocumentBlock, side: str) -> tuple[pl.Series, pl.DataFrame]:
        """Which of the documents are on it, and what those gain."""
        fates = load_frame(block.file_in(self.folder))
        chosen = fates["dropped"].is_null() == (side == "kept")
        return chosen, fates.filter(chosen).select(self.columns(side))

    def columns(self, side: str) -> list[str]:
        names = [*self.schema]
        return names[: names.index("dropped")] if side == "kept" else names


@dataclass(frozen=True)
class Writing:
    fates: Fates
    names: Mapping[str, str]  # of our columns in the output


def look_at_output(writing: Writing, file: OutputFile) -> tuple[Path, bool]:
    """The cache's entry for this content, and whether the file has that content already."""
    parts = []
    for shard in file.inputs:
        for block in shard.blocks:
            chosen, added = writing.fates.of_side(block, file.side)
            decided = added.hash_rows() if added.width else pl.Series([], dtype=pl.UInt64)
            fates = checksum(chosen.to_numpy().tobytes() + decided.to_numpy().tobytes())
            parts.append([shard.name, file.folder_columns(shard), block.folder.parts[-2:], fates])
    layout = [file.side, file.format, file.codec, repr(file.types), [*writing.names.items()]]
    entry = cache_entry("written", layout, parts)
    note = finished_note(entry)
    with suppress(FileNotFoundError):
        return entry, note is not None and note["file"] == file_checksum(file.path)
    return entry, False


def write_output(writing: Writing, work: tuple[OutputFile, Path, bool, Path]) -> None:
    file, entry, unchanged, draft = work
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)  # a link to the published file, if this task ran before
    if unchanged:
        with suppress(FileNotFoundError):
            link_or_copy(file.path, draft)
            # Another run may have replaced it since the look.
            if (note := finished_note(entry)) and note["file"] == file_checksum(draft):
                return
            draft.unlink()
    write_documents(_frames(writing, file), file.format, file.codec, file.path, draft)
    forget_entry(entry)
    note_draft = Path(tempfile.mkdtemp(dir=writing.fates.folder))
    install(note_draft, entry, {"file": file_checksum(draft)})


def _frames(writing: Writing, file: OutputFile) -> Iterator[pl.DataFrame]:
    """A table has at least one, which gives it its columns."""
    more = {key: pl.String for shard in file.inputs for key in file.folder_columns(shard)}
    kinds = {name: writing.fates.schema[name] for name in writing.fates.columns(file.side)}
    kinds |= dict(zip(SOURCE_COLUMNS, (pl.String, pl.Int64), strict=True))
    added_types = more | {writing.names[n]: kind for n, kind in kinds.items() if n in writing.names}
    empty = as_table(pl.Series([], dtype=pl.String), file.types).with_columns(
        pl.Series(name, [], kind) for name, kind in added_types.items() if name not in file.types
    )
    if file.is_table:
        yield empty
    for shard in file.inputs:
        for block in shard.blocks:
            chosen, added = writing.fates.of_side(block, file.side)
            if not chosen.any():
                continue
            records = block.records().filter(chosen)
            gained = _gained(writing, file, shard, block, chosen, added)
            if file.format.startswith("txt"):
                yield records.struct.unnest()
            elif file.is_table:
                rows = as_table(records, file.types).with_columns(gained)
                yield pl.concat([empty, rows], how="diagonal_relaxed").select(empty.columns)
            else:
                if isinstance(records.dtype, pl.Struct):
                    refuse_unfit_columns(records.dtype.to_schema(), file.path)
                yield as_json_lines(records, pl.DataFrame(gained)).to_frame()


def _gained(
    writing: Writing,
    file: OutputFile,
    shard: InputShard,
    block: DocumentBlock,
    chosen: pl.Series,
    added: pl.DataFrame,
) -> list[pl.Series]:
    def repeated(name: str, value: str | None) -> pl.Series:
        return pl.repeat(value, int(chosen.sum()), dtype=pl.String, eager=True).alias(name)

    columns = [repeated(*each) for each in file.folder_columns(shard).items()]
    columns += [column.alias(writing.names[column.name]) for column in added]
    file_column, line_column = (writing.names.get(name) for name in SOURCE_COLUMNS)
    if file_column and line_column and file_column not in shard.columns:
        lines = block.rows()["line"].filter(chosen).cast(pl.Int64)
        columns += [repeated(file_column, shard.name), lines.alias(line_column)]
    return columns
