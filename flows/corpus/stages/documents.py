"""The first stages of every flow that works on documents."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from tallygram.command.errors import InputError
from tallygram.command.runner import Runner, in_batches
from tallygram.corpus.document_reader import DocumentReader
from tallygram.flows.corpus.stages.corpus import (
    called,
    fingerprint_corpus,
    reading_warnings,
    shard_batches,
)
from tallygram.flows.lm.stages.scoring import score_documents
from tallygram.inputs.lines import ByteRange
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source
from tallygram.lm.scoring.scorer import Scorer
from tallygram.tasks.corpus.clean.plan_outputs import InputShard
from tallygram.tasks.corpus.read.document_blocks import (
    BlockReducer,
    DocumentBlock,
    ReadFile,
    cache_blocks,
    cached_blocks,
    documents_entry,
    is_cached,
    read_blocks,
)
from tallygram.tasks.corpus.read.tokenize import CorpusFile

Label = TypeVar("Label")

_WAVE_BYTES = 64 << 20  # of files, for each worker


@dataclass(frozen=True)
class Documents:
    corpus_files: list[CorpusFile]
    blocks_by_file: list[list[DocumentBlock]]
    skips: list[Skip]
    files_read: int = 0  # the others were in the cache

    @property
    def blocks(self) -> list[DocumentBlock]:
        return list(chain(*self.blocks_by_file))

    def labelled(self, labels: Sequence[Label]) -> list[tuple[Label, DocumentBlock]]:
        """Pair each block with the label of its file."""
        by_file = zip(labels, self.blocks_by_file, strict=True)
        return [(label, block) for label, blocks in by_file for block in blocks]

    def shards(self, names: Sequence[str]) -> list[InputShard]:
        return list(map(InputShard, names, self.corpus_files, self.blocks_by_file))

    def __len__(self) -> int:
        return sum(block.size for block in self.blocks)

    def warnings(self) -> list[str]:
        return reading_warnings(self.corpus_files, self.skips)

    def score(self, name: str, scorer: Scorer, scratch: Path, runner: Runner) -> dict[Path, Path]:
        """Score the texts prepared under this name. The result is for `DocumentBlock.scores`."""
        prepared = [
            replace(block.prepared[name], lines_before=block.documents_before)
            for block in self.blocks
            if name in block.prepared
        ]
        return score_documents(scorer, prepared, scratch, runner)


def read_documents(
    sources: Sequence[Source],
    reader: DocumentReader,
    reducer: BlockReducer,
    scratch: Path,
    runner: Runner,
) -> Documents:
    corpus_files = fingerprint_corpus(sources, reader.reading, runner)
    if reader.whole_files:
        corpus_files = [
            replace(s, shards=[replace(s.shards[0], byte_range=ByteRange())]) for s in corpus_files
        ]
    read = _read(corpus_files, reader, reducer, scratch / "blocks", runner)
    return _checked(_numbered(corpus_files, read), runner)


def cached_documents(
    sources: Sequence[Source],
    reader: DocumentReader,
    reducer: BlockReducer,
    reducer_key: Any,
    scratch: Path,
    runner: Runner,
    finish: Callable[[Documents, Path], None] = lambda documents, scratch: None,
) -> Documents:
    """As `read_documents`, but a file whose content was met before is not read again.

    `reducer_key` is whatever else decides the blocks. New ones go through `finish` to the cache.
    """
    corpus_files = fingerprint_corpus(sources, reader.reading, runner)
    entries = [documents_entry(each, reader, reducer_key) for each in corpus_files]
    by_entry = dict(zip(entries, corpus_files, strict=True))
    new = [(entry, each) for entry, each in by_entry.items() if not is_cached(entry)]
    # A wave is cached before the next begins, so that a kill loses little work.
    waves = in_batches(new, lambda each: each[1].stamp[0], _WAVE_BYTES * runner.workers)
    for wave in waves:
        files, folder = [each for _, each in wave], Path(tempfile.mkdtemp(dir=scratch))
        read = _read(files, reader, reducer, folder / "blocks", runner)
        finish(_numbered(files, read), folder)
        for (entry, _), (blocks, skips) in zip(wave, read, strict=True):
            cache_blocks(blocks, skips, folder / "draft", entry)
        shutil.rmtree(folder)
    read = [cached_blocks(*each) for each in zip(entries, corpus_files, strict=True)]
    return replace(_checked(_numbered(corpus_files, read), runner), files_read=len(new))


def every_document_is_empty(documents: Documents) -> InputError:
    files = called(documents.corpus_files)
    return InputError(f"{files}: every document is empty; check --text-column")


def _read(
    corpus_files: Sequence[CorpusFile],
    reader: DocumentReader,
    reducer: BlockReducer,
    folder: Path,
    runner: Runner,
) -> list[ReadFile]:
    shards = [(corpus_file, shard) for corpus_file in corpus_files for shard in corpus_file.shards]
    read = partial(read_blocks, reader, reducer, folder)
    results = chain(*runner.map("read", read, list(enumerate(shard_batches(shards)))))
    by_file = (zip(*islice(results, len(each.shards)), strict=True) for each in corpus_files)
    return [([*chain(*blocks)], [*chain(*skips)]) for blocks, skips in by_file]


def _numbered(corpus_files: list[CorpusFile], read: Sequence[ReadFile]) -> Documents:
    documents = Documents(corpus_files, [], [])
    done = 0
    for blocks, skips in read:
        documents.blocks_by_file.append([])
        for block in blocks:
            documents.blocks_by_file[-1].append(replace(block, documents_before=done))
            done += block.size
        documents.skips.extend(skips)
    return documents


def _checked(documents: Documents, runner: Runner) -> Documents:
    if not len(documents):
        files = called(documents.corpus_files)
        raise InputError(f"{files}: empty, so no documents; give one on each line or row")
    runner.warn(documents.warnings())
    return documents
