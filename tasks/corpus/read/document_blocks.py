"""Blocks: a few megabytes of documents with a folder each, cached by their file's content."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import DamagedCache
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.shared import WholeRecords
from tallygram.inputs.shards import Shard
from tallygram.inputs.skips import Skip
from tallygram.lm.scoring.scorer import NgramScorer, Scorer
from tallygram.store.arrays import load_array, save_arrays
from tallygram.store.cache_entries import cache_entry, finished_note, forget_entry, install
from tallygram.store.record_types import Types, column_names, types_of
from tallygram.store.table_files import load_frame, save_frame, scan_parquet
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile
from tallygram.tasks.lm.score.score_texts import TextBlock
from tallygram.text.prose import sentences_of_documents

# Text in the form that its scorer takes.
Prepared = TokenBlock | TextBlock
# Given documents and a folder, saves there what a command needs of them. Returns any text to be
# scored, by the name of its model. The column `is_prose` says whether sentences cross lines.
BlockReducer = Callable[[pl.DataFrame, Path], Mapping[str, Prepared] | None]


@dataclass(frozen=True)
class DocumentBlock:
    folder: Path
    size: int
    source_name: str
    has_ids: bool
    prepared: Mapping[str, Prepared] = field(default_factory=dict)
    documents_before: int = 0  # in all the inputs
    columns: Sequence[str] = ()  # of its records, if those are kept

    def rows(self) -> pl.DataFrame:
        """Load `document` (its number, from 1), `file`, `line`, and any `id` and `group`."""
        rows = load_frame(self.folder / "rows.bin")
        return rows.select(
            pl.int_range(1, pl.len() + 1).add(self.documents_before).alias("document"),
            pl.lit(self.source_name).alias("file"),
            pl.all(),
        )

    def records(self) -> pl.Series:
        return load_frame(self.folder / "records.bin").to_series()

    def types(self) -> Types:
        """Find the types of its records' columns, and keep them, as that is slow for JSON."""
        path = self.folder / "types.bin"
        if not path.exists():
            save_arrays(path, [np.frombuffer(pickle.dumps(types_of(self.records())), np.uint8)])
        return dict(pickle.loads(load_array(path, 0).tobytes()))

    def file_in(self, folder: Path, suffix: str = ".bin") -> Path:
        """Name its file in one run's folder. Its own folder may serve many runs."""
        return folder / f"{self.documents_before}{suffix}"

    def scores(self, model: str, files: dict[Path, Path]) -> pl.DataFrame:
        """Load the scores that this model gave it. `files` is from `score_documents`."""
        first, last = self.documents_before + 1, self.documents_before + self.size
        lines = scan_parquet(files[self.prepared[model].path]).rename({"line": "document"})
        return lines.filter(pl.col("document").is_between(first, last)).drop("file").collect()


ReadFile = tuple[list[DocumentBlock], list[Skip]]


def read_blocks(
    reader: DocumentReader,
    reducer: BlockReducer,
    scratch: Path,
    work: tuple[int, Sequence[tuple[CorpusFile, Shard]]],
) -> list[ReadFile]:
    results = []
    for place, (_, shard) in enumerate(work[1]):
        blocks: list[DocumentBlock] = []
        skips: list[Skip] = []
        for batch in reader.batches(shard, skips):
            folder = scratch / f"{work[0]}-{place}-{len(blocks)}"
            rows = batch.drop("text", "record", strict=False)
            save_frame(folder / "rows.bin", rows)
            columns = []
            if reader.with_records:
                save_frame(folder / "records.bin", batch.select("record"))
                columns = column_names(batch["record"])
            prepared = reducer(batch.with_columns(is_prose=shard.prose), folder) or {}
            name = shard.source.name
            blocks.append(
                DocumentBlock(folder, rows.height, name, "id" in rows, prepared, columns=columns)
            )
        results.append((blocks, skips))
    return results


def block_to_score(
    texts: pl.Series,
    scorer: Scorer,
    path: Path,
    chosen: pl.Series | None = None,
    prose: bool = False,
) -> Prepared | None:
    """Save the `chosen` texts, prepared for scoring. None if all of them are blank."""
    if not isinstance(scorer, NgramScorer):
        return TextBlock.save(path, texts, chosen)
    if prose:
        texts = sentences_of_documents(texts.str.replace_all("\r\n?", "\n"))
    sentences = scorer.prepare(texts, chosen)
    if not len(sentences.lines):
        return None
    TokenBlock.save(path, sentences)
    return TokenBlock(path, len(sentences.tokens.ids) + len(sentences.lines), "")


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
    note = finished_note(entry)
    if note is None:
        return False
    # Whoever finds a damaged file removes its block.
    whole = all((entry / str(n)).is_dir() for n in range(len(note["blocks"])))
    if not whole:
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
    note = finished_note(entry)
    if note is None:
        raise DamagedCache(f"{entry} was removed from the cache while in use; run again")
    name = corpus_file.source.name
    blocks = [
        DocumentBlock(entry / str(number), size, name, has_ids, columns=columns)
        for number, (size, has_ids, columns) in enumerate(note["blocks"])
    ]
    return blocks, [Skip(name, *skipped) for skipped in note["skipped"]]
