"""A file's blocks of documents, kept in the cache by the file's content."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tallygram.command.errors import DamagedCache
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.document_outputs import WholeRecords
from tallygram.inputs.skips import Skip
from tallygram.store.cache_entries import cache_entry, finished_note, forget_entry, install
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile

ReadFile = tuple[list[DocumentBlock], list[Skip]]


def documents_entry(corpus_file: CorpusFile, reader: DocumentReader, reducer_key: Any) -> Path:
    shard, how = corpus_file.shards[0], WholeRecords.declarations()
    return cache_entry(
        "documents",
        corpus_file.fingerprint["sha256"],
        [shard.format, shard.column, shard.prose, corpus_file.source.partitions],
        {name: value for name, value in vars(reader.reading).items() if name in how},
        {name: asdict(wanted) for name, wanted in reader.extras.items()},
        reader.with_records,
        reducer_key,
    )


def is_cached(entry: Path) -> bool:
    if (note := finished_note(entry)) is None:
        return False
    # Whoever finds a damaged file removes its block.
    if not (whole := all((entry / str(n)).is_dir() for n in range(len(note["blocks"])))):
        forget_entry(entry)
    return whole


def cache_blocks(
    blocks: Sequence[DocumentBlock], skips: Sequence[Skip], draft: Path, entry: Path
) -> None:
    draft = draft / entry.name
    draft.mkdir(parents=True)
    for number, block in enumerate(blocks):
        for tokens in block.prepared.values():
            tokens.path.unlink()  # they have been scored
        block.folder.rename(draft / str(number))
    listed = [[block.size, block.has_ids, block.columns] for block in blocks]
    install(draft, entry, {"blocks": listed, "skipped": [skip[1:] for skip in skips]})


def cached_blocks(entry: Path, corpus_file: CorpusFile) -> ReadFile:
    if (note := finished_note(entry)) is None:
        raise DamagedCache(f"{entry} was removed from the cache while in use; run again")
    name = corpus_file.source.name
    blocks = [
        DocumentBlock(entry / str(number), size, name, has_ids, columns=columns)
        for number, (size, has_ids, columns) in enumerate(note["blocks"])
    ]
    return blocks, [Skip(name, *skipped) for skipped in note["skipped"]]
