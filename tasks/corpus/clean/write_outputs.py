"""Writing the kept or the dropped documents of some shards, which are read again for it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from tallygram.corpus.document_reader import DocumentReader
from tallygram.inputs.formats.columnar import ParquetTable
from tallygram.inputs.names import INDEX
from tallygram.store.cache import scratch_folder
from tallygram.store.document_files import write_documents
from tallygram.store.exchange import Exchange
from tallygram.store.record_types import as_json_lines, as_table
from tallygram.store.shard_folders import Content
from tallygram.store.table_files import refuse_lost_numbers, refuse_unfit_columns
from tallygram.tasks.corpus.clean.cut_records import LineCutter
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.pieces import InputShard, Piece
from tallygram.tasks.corpus.clean.plan_outputs import SOURCE_COLUMNS, OutputFile

if TYPE_CHECKING:
    from tallygram.remote.handles import Upload

    # Files with the same inputs, and for each its draft: on the driver's disk, or in a store.
    Drafts = Sequence[tuple[OutputFile, Path | Upload]]


@dataclass(frozen=True)
class Writing:
    reader: DocumentReader
    decisions: Decisions
    names: Mapping[str, str]  # of our columns in the output
    exchange: Exchange


def write_drafts(writing: Writing, work: Sequence["Drafts"]) -> dict[Path, Content]:
    """Returns the content of each file that is not in a store."""
    contents = {}
    with scratch_folder() as scratch:
        for drafts in work:
            first, *others = drafts[0][0].inputs
            # A shard's kept and dropped rows share one download.
            with nullcontext(first) if others else first.fetched(writing.reader.reading) as shard:
                for planned, target in drafts:
                    file = replace(planned, inputs=[shard, *others])
                    if isinstance(target, Path):
                        with writing.exchange.returning(target, scratch) as draft:
                            _write(writing, file, draft, scratch)
                            contents[file.path] = Content.of(draft)
                    else:
                        _write(writing, file, scratch / "draft", scratch)
                        target.send(scratch / "draft")
    return contents


def _write(writing: Writing, file: OutputFile, draft: Path, scratch: Path) -> None:
    is_parquet = file.is_like_its_table and file.format == "parquet"
    frames = (_untouched_rows if is_parquet else _frames)(writing, file, scratch)
    write_documents(frames, file.format, file.codec, file.path, draft)


def _frames(writing: Writing, file: OutputFile, scratch: Path) -> Iterator[pl.DataFrame]:
    """Yield the file's rows. A table begins with an empty frame, which gives it its columns."""
    empty = as_table(pl.Series([], dtype=pl.String), file.types)
    empty = empty.with_columns(_no_gains(writing, file).drop(empty.columns, strict=False))
    # pandas leaves the cell above its index empty.
    is_grid = not file.format.startswith("parquet")
    header = {INDEX: ""} if is_grid and [*file.types][:1] == [INDEX] else {}
    if file.is_table:
        yield empty.rename(header)
    for shard, records, gains in _records(writing, file, scratch):
        sourced = [name for name in SOURCE_COLUMNS if name in gains and name in shard.columns]
        if file.format.startswith("txt"):
            yield records.struct.unnest()
        elif file.is_table:
            rows = as_table(records, file.types)
            rows = rows.with_columns(gains.drop(sourced)).with_columns(
                pl.col(name).fill_null(gains[name].cast(rows[name].dtype, strict=False))
                for name in sourced
            )
            if (
                file.is_like_its_table
            ):  # so that an empty cell stays empty, and is not written as ""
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


def _untouched_rows(writing: Writing, file: OutputFile, scratch: Path) -> Iterator[Any]:
    """Copy Parquet rows as Arrow has them, so that their types stay exact."""
    [shard] = file.inputs
    [piece] = shard.pieces
    original = piece.shard.open(writing.reader.reading)
    assert isinstance(original, ParquetTable)
    decided = _decided(writing, file, piece, scratch)
    empty, cutter = _no_gains(writing, file), LineCutter(piece.shard, writing.reader.reading)
    # Decisions that are loaded, for rows that are still to come.
    waiting, done = next(decided, pl.DataFrame(schema={"line": pl.Int64})), 0
    for table in original.untouched_batches():
        end = done + table.num_rows
        while waiting.height and waiting["line"][-1] <= end:
            if (more := next(decided, None)) is None:
                break
            waiting = pl.concat([waiting, more])
        own = waiting.filter(pl.col("line") <= end)
        waiting = waiting[own.height :]
        kept = cutter.table(table.take((own["line"] - 1 - done).to_arrow()), own)
        gains = _gains(writing, file, shard, own).select(empty.columns) if own.height else empty
        for column in gains.drop(table.column_names, strict=False):
            kept = kept.append_column(column.name, column.to_arrow())
        yield kept
        done = end


def _no_gains(writing: Writing, file: OutputFile) -> pl.DataFrame:
    folders = {key: pl.String for shard in file.inputs for key in file.folder_columns(shard)}
    kinds = {name: writing.decisions.schema[name] for name in writing.decisions.columns(file.side)}
    kinds |= dict(zip(SOURCE_COLUMNS, (pl.String, pl.Int64), strict=True))
    ours = {writing.names[name]: kind for name, kind in kinds.items() if name in writing.names}
    return pl.DataFrame(schema=folders | ours)


def _records(
    writing: Writing, file: OutputFile, scratch: Path
) -> Iterator[tuple[InputShard, pl.Series, pl.DataFrame]]:
    """Yield the file's records a block at a time, with the columns that they gain."""
    for shard in file.inputs:
        for piece in shard.pieces:
            lines = _lines(writing, file, piece, scratch)
            if lines.is_empty():
                continue
            with piece.fetched(writing.reader.reading) as local:
                batches = writing.reader.read_again(local.shard, lines, only_records=True)
                cutter = LineCutter(local.shard, writing.reader.reading)
                for rows, batch in zip(
                    _decided(writing, file, piece, scratch), batches, strict=True
                ):
                    assert batch["line"].equals(rows["line"])
                    records = cutter.records(batch["record"], rows)
                    yield shard, records, _gains(writing, file, shard, rows)


def _decided(
    writing: Writing, file: OutputFile, piece: Piece, scratch: Path
) -> Iterator[pl.DataFrame]:
    """Yield the decisions for the file, of each block that has rows in it."""
    for block in piece.blocks:
        decisions = writing.exchange.received(writing.decisions.file_of(block), scratch)
        rows = writing.decisions.of_side(decisions, file.side)
        if rows.height:
            yield rows


def _lines(writing: Writing, file: OutputFile, piece: Piece, scratch: Path) -> pl.Series:
    lines = (rows["line"] for rows in _decided(writing, file, piece, scratch))
    return pl.concat([pl.Series("line", [], pl.Int64), *lines], rechunk=True)


def _gains(
    writing: Writing, file: OutputFile, shard: InputShard, decided: pl.DataFrame
) -> pl.DataFrame:
    folders = {key: pl.lit(value, pl.String) for key, value in file.folder_columns(shard).items()}
    ours = {name: pl.col(name) for name in writing.decisions.columns(file.side)}
    ours |= dict(zip(SOURCE_COLUMNS, (pl.lit(shard.name), pl.col("line")), strict=True))
    named = {writing.names[name]: ours[name] for name in ours if name in writing.names}
    return decided.select(**folders, **named)
