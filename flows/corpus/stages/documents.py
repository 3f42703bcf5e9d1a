"""The first stages of the flows that compare or score documents, and write none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from tallygram.command.errors import InputError
from tallygram.command.runner import Runner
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
from tallygram.lm.scoring.scorer import NgramScorer, Scorer
from tallygram.tasks.corpus.read.document_blocks import (
    BlockReducer,
    DocumentBlock,
    ReadFile,
    read_blocks,
)
from tallygram.tasks.corpus.read.tokenize import CorpusFile

Label = TypeVar("Label")


@dataclass(frozen=True)
class Documents:
    corpus_files: list[CorpusFile]
    blocks_by_file: list[list[DocumentBlock]]
    skips: list[Skip]

    @property
    def blocks(self) -> list[DocumentBlock]:
        return list(chain(*self.blocks_by_file))

    def labelled(self, labels: Sequence[Label]) -> list[tuple[Label, DocumentBlock]]:
        """Pair each block with the label of its file."""
        by_file = zip(labels, self.blocks_by_file, strict=True)
        return [(label, block) for label, blocks in by_file for block in blocks]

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
        files = score_documents(scorer, prepared, scratch, runner)
        if isinstance(scorer, NgramScorer):
            scorer.ensemble.lookups.release()
        return files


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
