"""Pieces: stretches of one file, or groups of small ones, whose counts stay in the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.runner import in_batches
from tallygram.corpus.settings.counting import CountSettings
from tallygram.inputs.formats.plain import PlainText
from tallygram.store.cache_entries import read_note, write_note
from tallygram.store.files import file_checksum, key_of
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.read.record_sources import record_sources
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
        """Its `rows` of each order and its `sources`, unless it is uncounted or damaged."""
        if not self.counts.exists():
            return None
        return read_note(self.counts.with_suffix(".json"), file_checksum(self.counts))

    def save_facts(self, facts: dict[str, Any]) -> None:
        write_note(self.counts.with_suffix(".json"), file_checksum(self.counts), facts)


def pieces_of(
    settings: CountSettings, corpus_file: CorpusFile, blocks: Sequence[TokenBlock], scratch: Path
) -> Iterator[Piece]:
    name = corpus_file.source.name
    source = None if settings.column else name if settings.by else "all"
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
