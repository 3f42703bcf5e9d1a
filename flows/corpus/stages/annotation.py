"""The first stage of every cleaning flow: annotating the documents, once for each content."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from tallygram.command.errors import DamagedCache, InputError
from tallygram.command.runner import Runner, in_batches
from tallygram.command.urls import url_of
from tallygram.command.values import Input
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.flows.corpus.stages.corpus import fingerprint_corpus, map_batches, some_warnings
from tallygram.inputs.shard_names import named_sources
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source
from tallygram.remote.staging import copies_of, shared_prefix
from tallygram.store.cache import cache_area, scratch_folder
from tallygram.store.cache_entries import entry_name
from tallygram.store.exchange import Exchange
from tallygram.store.record_types import common_types
from tallygram.store.shared_files import SharedFiles, SharedFolder
from tallygram.store.table_files import load_frame, save_frame
from tallygram.tasks.corpus.clean.annotate import (
    Annotating,
    Annotations,
    Annotator,
    annotate_pieces,
    fetch_annotations,
)
from tallygram.tasks.corpus.clean.pieces import Block, InputShard, Piece
from tallygram.tasks.corpus.clean.reread import Reducer, Rereading, reread_pieces
from tallygram.tasks.corpus.read.tokenize import CorpusFile

Item = TypeVar("Item")
Result = TypeVar("Result")

# Small files share a task. Each counts as at least this large, for the cost of opening it.
_FILE_BYTES = 32 << 10
_LEAST_TASK_BYTES, _MOST_TASK_BYTES = 4 << 20, 64 << 20
_BLOCKS_A_TASK = 4


@dataclass(frozen=True)
class Cleaning:
    """Where one command's work is done. Deciding needs every annotation, so the driver does it."""

    scratch: Path
    workers: Runner
    driver: Runner
    store: SharedFiles  # of annotations
    exchange: Exchange

    def in_tasks(self, items: Sequence[Item], size: Callable[[Item], int]) -> list[list[Item]]:
        """Gather items of so many bytes into tasks, several for each worker."""
        share = sum(size(item) + _FILE_BYTES for item in items) // (4 * self.workers.workers)
        limit = min(max(share, _LEAST_TASK_BYTES), _MOST_TASK_BYTES)
        return in_batches(items, lambda item: size(item) + _FILE_BYTES, limit)


@contextmanager
def cleaning(runner: Runner) -> Iterator[Cleaning]:
    with scratch_folder() as scratch:
        store: SharedFiles = SharedFolder(cache_area("tokens"))
        exchange = Exchange()
        if runner.scratch:
            store = _shared(runner.scratch / "tallygram-annotations")
        if runner.scratch and runner.is_cluster:
            exchange = Exchange(_shared(runner.scratch / "tallygram-passing"), secrets.token_hex(8))
        try:
            yield Cleaning(scratch, runner, runner.local(), store, exchange)
        finally:
            exchange.close()


def _shared(place: Path) -> SharedFiles:
    return shared_prefix(place) if url_of(place) else SharedFolder(place.absolute())


@dataclass(frozen=True)
class AnnotatedCorpus:
    work: Cleaning
    reader: DocumentReader
    shards: list[InputShard]
    skips: list[Skip]
    files_read: int  # the others had their annotations already

    @property
    def blocks(self) -> list[Block]:
        return [block for shard in self.shards for block in shard.blocks]

    def __len__(self) -> int:
        return sum(block.size for block in self.blocks)

    @property
    def called(self) -> str:
        first, *others = self.shards
        return first.source.name + (f" and {len(others)} more" if others else "")

    def warnings(self) -> list[str]:
        return some_warnings([shard.facts.warnings for shard in self.shards], self.skips)

    def without_text(self) -> InputError:
        return InputError(f"{self.called}: every document is empty; check --text-column")

    def map_blocks(self, stage: str, task: Callable[[Block], Result]) -> list[Result]:
        """Do some of the deciding for each block."""
        batches = in_batches(self.blocks, lambda _: 1, _BLOCKS_A_TASK)
        return map_batches(self.work.driver, stage, task, batches)

    def reread(self, stage: str, lines: Mapping[Block, pl.Series], reducer: Reducer) -> list[Path]:
        """Read these lines of some blocks again. Returns the reducer's file for each, in order."""
        work, folder, chosen = self.work, self.work.scratch / stage, []
        for piece in (piece for shard in self.shards for piece in shard.pieces):
            own = [(block, lines[block]) for block in piece.blocks if block in lines]
            if own:
                chosen.append((piece, own))
        task = partial(reread_pieces, Rereading(self.reader, reducer, work.exchange, folder))
        work.workers.map(stage, task, work.in_tasks(chosen, lambda each: each[0].size))
        files = [block.file_in(folder) for _, own in chosen for block, _ in own]
        if work.exchange.files:
            work.driver.map("collect", work.exchange.collect, files)
        return files

    def texts(self, stage: str, documents: pl.Series) -> pl.DataFrame:
        """The `document` and `text` of the few documents with these numbers."""
        numbers, lines = documents.cast(pl.Int64).unique().sort(), {}
        for block in self.blocks:
            places = numbers - block.documents_before - 1
            places = places.filter(places.is_between(0, block.size - 1))
            if len(places):
                lines[block] = block.annotated("line")["line"].gather(places)
        texts = map(load_frame, self.reread(stage, lines, _save_texts))
        found = pl.concat([pl.DataFrame(schema={"text": pl.String}), *texts])
        return found.with_columns(document=numbers)


def _save_texts(batch: pl.DataFrame, file: Path) -> None:
    save_frame(file, batch.select("text"))


def annotate(
    work: Cleaning,
    inputs: Sequence[Input],
    reader: DocumentReader,
    annotator_for: Callable[[int], Annotator],
    annotator_key: Any,
) -> AnnotatedCorpus:
    """Annotate the pieces that have no annotations yet.

    `annotator_for` is called, with their size in bytes, only if there are any. `annotator_key` is
    whatever decides the annotations, beside the documents and how they are read.
    """
    names, sources = named_sources(inputs, work.scratch)
    reading = reader.reading
    as_table = isinstance(reading, DocumentOutputs) and reading.converts_to_table
    with_words = isinstance(reading, DocumentOutputs) and reading.report is not None
    key_for = partial(_key, [reader.key, as_table, with_words, annotator_key])
    on_disk = [source for source in sources if not url_of(source.path)]
    planned = {each.source: each for each in fingerprint_corpus(on_disk, reading, work.driver)}
    by_file = [_pieces(source, planned.get(source), key_for) for source in sources]

    distinct = {piece.key: piece for piece in reversed([*chain(*by_file)])}
    found = _fetched(work, [*reversed(distinct)])
    new = [distinct[key] for key, annotations in found.items() if annotations is None]
    if new:
        annotator = annotator_for(sum(piece.size for piece in new))
        plan = Annotating(reader, annotator, work.store, as_table, with_words)
        task = partial(annotate_pieces, plan)
        work.workers.map("annotate", task, work.in_tasks(new, lambda piece: piece.size))
        found |= _fetched(work, [piece.key for piece in new])

    shards, skips, done = [], [], 0
    for name, pieces in zip(names, by_file, strict=True):
        own = [annotations for piece in pieces if (annotations := found[piece.key])]
        if len(own) < len(pieces):
            raise DamagedCache(f"the annotations of {name} were removed while in use; run again")
        shard = _shard(name, pieces, own, planned.get(pieces[0].source), done)
        shards.append(shard)
        skips += [Skip(shard.source.name, *skip) for each in own for skip in each.skipped]
        done += sum(block.size for block in shard.blocks)
    corpus = AnnotatedCorpus(work, reader, shards, skips, len({piece.source for piece in new}))
    if not done:
        raise InputError(f"{corpus.called}: empty, so no documents; give one on each line or row")
    work.workers.warn(corpus.warnings())
    return corpus


def _key(command: Any, source: Source, *content: Any) -> str:
    return entry_name("annotations", command, source.partitions, content)


def _pieces(source: Source, planned: CorpusFile | None, key_for: Callable[..., str]) -> list[Piece]:
    if planned is None:
        remote = copies_of(source.path).remote_file(source.path)
        version = remote.item.etag or secrets.token_hex(8)
        key = key_for(source, source.name, version, remote.item.size)
        return [Piece(source, remote.item.size, remote, key)]
    pieces = []
    for shard in planned.shards:
        start, end = shard.byte_range.start, shard.byte_range.end or planned.stamp[0]
        how = [shard.format, shard.column, shard.prose, start, end]
        key = key_for(source, planned.fingerprint["sha256"], how)
        pieces.append(Piece(source, end - start, shard, key))
    return pieces


def _fetched(work: Cleaning, keys: list[str]) -> dict[str, Annotations | None]:
    fetch = partial(fetch_annotations, work.store, work.scratch / "annotations")
    found = map_batches(work.driver, "fetch", fetch, in_batches(keys, lambda _: 1, 16))
    return dict(zip(keys, found, strict=True))


def _shard(
    name: str,
    pieces: Sequence[Piece],
    found: Sequence[Annotations],
    planned: CorpusFile | None,
    documents_before: int,
) -> InputShard:
    source, facts, numbered = pieces[0].source, found[0].facts, []
    for piece, annotations in zip(pieces, found, strict=True):
        blocks = []
        for group, size in enumerate(annotations.block_sizes):
            blocks.append(Block(annotations.file, group, size, documents_before, name, source.name))
            documents_before += size
        numbered.append(replace(piece, blocks=blocks))
    if planned:  # the annotations may be of the same content under another name
        facts = replace(facts, warnings=planned.shards[0].warnings, fingerprint=planned.fingerprint)
    columns = [*dict.fromkeys(column for each in found for column in each.columns)]
    types = common_types(each.types for each in found)
    return InputShard(name, source, facts, numbered, columns, types)
