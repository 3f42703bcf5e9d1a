"""Building one *part* of an index: the segments of some shards, which one task reads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tallygram.corpus.index.segment import TEXTS
from tallygram.corpus.index.sorting import Sentences, save_segment
from tallygram.corpus.index.stored_index import FIELDS, LINE_ENDS
from tallygram.corpus.settings.index import IndexSettings
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.shards import Shard, record_lines, sentences_with_words
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import finished_note, install
from tallygram.store.listing import list_files
from tallygram.tasks.corpus.index.record_fields import FieldReader
from tallygram.text.prose import placed_sentences, visible_sizes
from tallygram.text.spellings import STRAIGHT_QUOTES
from tallygram.text.tokenizers import Tokenizer

# Sorting this many words keeps to one task's memory.
SEGMENT_WORDS = 9_000_000
# To quote one sentence, about this much text is unpacked.
_TEXT_GROUP_BYTES = 1 << 19

# What a manifest says of a part.
Part = dict[str, Any]


@dataclass(frozen=True)
class Building:
    settings: IndexSettings
    tokenizer: Tokenizer
    folder: Path  # of the finished parts


def build_part(plan: Building, work: tuple[str, Sequence[Shard]]) -> Part:
    name, shards = work
    if (finished := finished_note(plan.folder / name)) is not None:
        return finished
    with scratch_folder() as scratch:
        with ExitStack() as files:
            writer = _PartWriter(plan, scratch / name, files)
            read = [writer.add_shard(number, shard) for number, shard in enumerate(shards)]
            writer.end_segment()
        part = {
            "name": name,
            "segments": writer.segments,
            "columns": [*writer.fields.columns],
            "unstored": sorted(writer.fields.unstored),
            "read": read,
            "files": list_files(scratch / name),
        }
        install(scratch / name, plan.folder / name, part)
    return part


class _PartWriter:
    def __init__(self, plan: Building, folder: Path, files: ExitStack) -> None:
        self.segments, self.fields = 0, FieldReader()
        self._plan, self._folder, self._files = plan, folder, files
        self._waiting: list[Sentences] = []
        self._writers: dict[str, pq.ParquetWriter] = {}
        folder.mkdir()

    def add_shard(self, number: int, shard: Shard) -> dict[str, Any]:
        """Returns its counts, and the records that were skipped."""
        tally: Counter[str] = Counter()
        table = shard.open(self._plan.settings)
        for rows in self._sentences(number, shard, table) if shard.column else ():
            tokens, rows = sentences_with_words(rows, self._plan.tokenizer, tally)
            if rows.is_empty():
                continue
            if self._plan.settings.fold != "none":
                tokens = replace(tokens, words=tokens.words.str.replace_many(STRAIGHT_QUOTES))
            if sum(len(each.tokens.ids) for each in self._waiting) >= SEGMENT_WORDS:
                self.end_segment()
            size = int(rows["text"].str.len_bytes().sum())
            in_group = _TEXT_GROUP_BYTES * rows.height // size + 1
            self._append(f"{self.segments}/{TEXTS}", rows.select("text"), in_group)
            listed = rows.select("line", "before", "document", shard=pl.lit(number))
            self._waiting.append(Sentences(tokens, listed.cast(pl.Int64)))
        skipped = [skip[1:] for skip in table.skips]
        return {"words": tally["words"], "sentences": tally["sentences"], "skipped": skipped}

    def end_segment(self) -> None:
        if self._waiting:
            save_segment(self._waiting, self._folder / str(self.segments))
            self.segments, self._waiting = self.segments + 1, []

    def _sentences(self, number: int, shard: Shard, table: Table) -> Iterator[pl.DataFrame]:
        """Yield rows of `text`, `line`, `before` and `document`."""
        column, place = str(shard.column), pl.lit(number, pl.Int64).alias("shard")
        if not isinstance(table, PlainText):
            for batch in table.whole_batches({"text": column}):
                self._append(FIELDS, self.fields.read(table, column, batch).select(place, pl.all()))
                rows = record_lines(table, column, batch["line", "text"], shard.prose)
                yield rows.with_columns(before=0, document="line")
            return
        lines = self._noted_lines(number, table, shard)
        if shard.prose:
            yield from (rows.with_columns(document=0) for rows in placed_sentences(lines))
        else:
            yield from (rows.with_columns(before=0, document="line") for rows in lines)

    def _noted_lines(self, number: int, table: Table, shard: Shard) -> Iterator[pl.DataFrame]:
        """Read plain text, and store what its folders' names say and where prose was wrapped."""
        column, place, end = str(shard.column), pl.lit(number, pl.Int64).alias("shard"), 0
        for batch in table.batches({"text": column}):
            if table.folder_columns:
                records = batch.with_columns(record=pl.struct(pl.col("text").alias(column)))
                fields = self.fields.read(table, column, records)
                self._append(FIELDS, fields.select(place, pl.all()))
            if shard.prose and batch.height:
                ends = end + visible_sizes(batch["text"]).cumsum()
                self._append(LINE_ENDS, batch.select(place, "line", end=ends))
                end = ends[-1]
            yield batch

    def _append(self, name: str, rows: pl.DataFrame, in_group: int | None = None) -> None:
        if rows.is_empty():
            return
        table = rows.to_arrow()
        if name not in self._writers:
            (self._folder / name).parent.mkdir(exist_ok=True)
            file = self._files.enter_context(pa.OSFile(bytes(self._folder / name), "wb"))
            writer = pq.ParquetWriter(
                file,
                table.schema,
                compression="zstd",
                use_dictionary=["column", "shard"],
                write_statistics=False,
            )
            self._writers[name] = self._files.enter_context(writer)
        self._writers[name].write_table(table, row_group_size=in_group)
