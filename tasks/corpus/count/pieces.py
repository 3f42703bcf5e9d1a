"""Pieces: stretches of one file, or groups of small ones, whose counts stay in the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tallygram.command.runner import in_batches
from tallygram.corpus.document_reader import record_sources
from tallygram.corpus.ngram_counter import CountedText, count_ngrams
from tallygram.corpus.settings.counting import CountSettings
from tallygram.inputs.formats.plain import PlainText
from tallygram.store.cache import note_growth
from tallygram.store.cache_entries import read_note, write_note
from tallygram.store.files import file_checksum, key_of, replacing
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile

# Counting a piece takes about 100 bytes for each window.
_PIECE_WINDOWS = 2_300_000


@dataclass(frozen=True)
class Piece:
    file: str
    blocks: Sequence[TokenBlock]
    source: str | None  # None where a column gives it
    sources_by_line: Path
    # In prose, lines mean nothing, so each sentence is taken as a row.
    is_prose: bool
    counts: Path
    by_file: bool = False  # whether each file of its group is a source

    @property
    def windows(self) -> int:
        return sum(block.windows for block in self.blocks)

    def facts(self) -> dict[str, Any] | None:
        """Read its `rows` of each order and its `sources`, unless it is uncounted or damaged."""
        if not self.counts.exists():
            return None
        return read_note(self.counts.with_suffix(".json"), file_checksum(self.counts))


def pieces_of(
    settings: CountSettings, corpus_file: CorpusFile, blocks: Sequence[TokenBlock], scratch: Path
) -> Iterator[Piece]:
    name = corpus_file.source.name
    source = None
    if not settings.column:
        source = name if settings.by else "all"
    plain = corpus_file.shards[0].format == PlainText.__name__
    how: list[Any] = [source, settings.order, settings.column]
    how.append(settings.documents == "files" and name)
    # The names of a file's folders may give the column.
    how.append(corpus_file.source.partitions if settings.column else None)
    by_file = bool(settings.by and blocks and blocks[0].group)
    how += blocks[0].group if by_file else ()
    for own in in_batches(blocks, lambda block: block.windows, _PIECE_WINDOWS):
        key = key_of([how, [block.path.parts[-2:] for block in own]])
        yield Piece(
            name,
            own,
            source,
            scratch / f"sources-{key_of(name)}.parquet",
            plain and corpus_file.shards[0].prose,
            own[0].path.with_name(f"counts-{key}.parquet"),
            by_file,
        )


def read_sources(settings: CountSettings, work: tuple[CorpusFile, Path]) -> None:
    """Save each record's value of the --by column."""
    corpus_file, target = work
    parts = [
        rows.cast({"source": pl.Categorical})
        for shard in corpus_file.shards
        for rows in record_sources(settings, shard)
    ]
    save_parquet(pl.concat(parts).cast({"source": pl.String, "line": pl.Int64}), target)


def count_piece(settings: CountSettings, piece: Piece) -> dict[str, Any]:
    """Count a piece into the cache. Returns its facts."""
    text, sources = _read(piece)
    rows = [0] * settings.order
    with replacing(piece.counts) as draft:
        writer = None
        for table in count_ngrams(text, range(1, settings.order + 1)):
            rows[table["n"][0].as_py() - 1] += len(table)
            if settings.documents == "files":
                name = pa.scalar(piece.file, pa.large_string())
                table = table.append_column("file", pa.repeat(name, len(table)))
            writer = writer or pq.ParquetWriter(
                draft,
                table.schema,
                compression="lz4",
                use_dictionary=["source", "n", "count", "documents", "file"],
                write_statistics=["source", "n"],
                store_schema=False,
                write_batch_size=1 << 16,
                max_rows_per_page=1 << 17,
            )
            writer.write_table(table)
        assert writer is not None  # no piece is empty
        writer.close()
    note_growth(piece.counts)
    facts = {"rows": rows, "sources": sources.to_dict(as_series=False)}
    write_note(piece.counts.with_suffix(".json"), file_checksum(piece.counts), facts)
    return facts


def _read(piece: Piece) -> tuple[CountedText, pl.DataFrame]:
    """Load the piece's text, and add up each source's words and documents."""
    blocks = [block.load() for block in piece.blocks]
    lengths = np.concatenate([block.tokens.lengths for block in blocks])
    lines = np.concatenate([block.lines for block in blocks])
    sentences = pl.DataFrame({"line": lines, "words": lengths}).cast(pl.Int64)
    if piece.source is None:
        own = scan_parquet(piece.sources_by_line).filter(pl.col("line").is_between(*lines[[0, -1]]))
        sentences = sentences.join(own.collect(), "line", "left", maintain_order="left")
    elif piece.by_file:
        sentences = sentences.with_columns(source=piece.blocks[0].with_files(sentences)["file"])
    else:
        sentences = sentences.with_columns(source=pl.lit(piece.source))
    document = pl.int_range(pl.len()) if piece.is_prose else pl.col("line").rle_id()
    sentences = sentences.with_columns(document=document)
    sources = sentences.group_by("source").agg(pl.sum("words"), documents=pl.n_unique("document"))
    return CountedText.of([block.tokens for block in blocks], sentences), sources.sort("source")
