"""Blocks: a few megabytes of documents with a folder each, in a run's scratch space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tallygram.corpus.document_reader import DocumentReader
from tallygram.inputs.shards import Shard
from tallygram.inputs.skips import Skip
from tallygram.lm.scoring.kenlm_scorer import KenlmScorer
from tallygram.lm.scoring.scorer import NgramScorer, Scorer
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

    def rows(self) -> pl.DataFrame:
        """Load `document` (its number, from 1), `file`, `line`, and any `id` and `group`."""
        rows = load_frame(self.folder / "rows.bin")
        return rows.select(
            pl.int_range(1, pl.len() + 1).add(self.documents_before).alias("document"),
            pl.lit(self.source_name).alias("file"),
            pl.all(),
        )

    def file_in(self, folder: Path, suffix: str = ".bin") -> Path:
        """Name its file in a folder that all the blocks share."""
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
            prepared = reducer(batch.with_columns(is_prose=shard.prose), folder) or {}
            name = shard.source.name
            blocks.append(DocumentBlock(folder, rows.height, name, "id" in rows, prepared))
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
    by_lines = isinstance(scorer, KenlmScorer) and scorer.preprocess != "ccnet"
    if prose and (by_lines or isinstance(scorer, NgramScorer)):
        texts = sentences_of_documents(texts.str.replace_all("\r\n?", "\n"))
    if not isinstance(scorer, NgramScorer):
        return TextBlock.save(path, texts, chosen)
    sentences = scorer.prepare(texts, chosen)
    if not len(sentences.lines):
        return None
    TokenBlock.save(path, sentences)
    return TokenBlock(path, len(sentences.tokens.ids) + len(sentences.lines), "")
