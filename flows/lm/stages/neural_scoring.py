"""Scoring a corpus with a neural model or a KenLM file: each line or record is one text."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.runner import Runner
from tallygram.command.urls import as_named
from tallygram.corpus.document_reader import DocumentReader
from tallygram.flows.corpus.stages.corpus import recorded_input
from tallygram.flows.corpus.stages.documents import every_document_is_empty, read_documents
from tallygram.flows.lm.stages.scoring import ScoredCorpus
from tallygram.inputs.sources import Source
from tallygram.lm.scoring.kenlm_scorer import PREPARING_FLAGS, KenlmScorer
from tallygram.lm.scoring.scorer import Scorer
from tallygram.lm.scoring.scores import add_up
from tallygram.lm.settings.using import ScoreSettings
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock, Prepared, block_to_score
from tallygram.tasks.lm.score.excerpts import worst_of
from tallygram.tasks.lm.score.score_texts import LINE_COLUMNS, WITH_PERPLEXITY

_MODEL = "model"
_SUMS = ("tokens", "oov", "log10_prob", "known_log10_prob", "spelling_bits", "bytes")


def score_whole_texts(
    scorer: Scorer,
    sources: Sequence[Source],
    settings: ScoreSettings,
    scratch: Path,
    runner: Runner,
) -> ScoredCorpus:
    reader = DocumentReader(settings)
    documents = read_documents(sources, reader, partial(_prepare, scorer), scratch, runner)
    files = documents.score(_MODEL, scorer, scratch / "scores", runner)
    blocks = [block for block in documents.blocks if block.prepared]
    totals = add_up(runner.map("collect", partial(_collect, files, scratch), blocks))
    if not totals.get("tokens"):
        raise every_document_is_empty(documents)
    if isinstance(scorer, KenlmScorer):
        share = totals["oov"] / max(totals["words"], totals["oov"], 1)
        if share > settings.unknown_limit:
            raise InputError(
                f"{as_named(scorer.path)} does not know {share:.0%} of the words, so a perplexity "
                f"would say little; {PREPARING_FLAGS}, or pass --max-unknown 1"
            )
    read = {name: int(totals[name]) for name in ("sentences", "bytes")}
    read |= {"lines": len(documents), "blank_lines": len(documents) - int(totals["texts"])}
    text = recorded_input("text", "text", documents.corpus_files, len(documents))
    return ScoredCorpus(scratch, totals, read, text, documents.skips, documents.warnings())


def _prepare(scorer: Scorer, batch: pl.DataFrame, folder: Path) -> dict[str, Prepared]:
    block = block_to_score(
        batch["text"], scorer, folder / "text.bin", prose=batch["is_prose"].any()
    )
    return {_MODEL: block} if block else {}


def _collect(files: dict[Path, Path], scratch: Path, block: DocumentBlock) -> dict[str, float]:
    texts = block.rows().join(block.scores(_MODEL, files), "document", maintain_order="left")
    # Several sentences of prose may begin on one line.
    lines = texts.group_by("file", "line", maintain_order=True).agg(pl.sum(*_SUMS))
    rows = {
        "line": lines.with_columns(WITH_PERPLEXITY).select(LINE_COLUMNS),
        "worst": worst_of(texts.lazy()).select(*LINE_COLUMNS, "text"),
    }
    for kind, frame in rows.items():
        save_parquet(frame, scratch / kind / f"{block.documents_before:012d}.parquet", fast=True)
    sums = texts.select(pl.sum(*_SUMS), texts=pl.len(), sentences=pl.len(), zeros=0)
    counts = texts.select(pl.selectors.by_name("sentences", "words", require_all=False)).sum()
    return sums.row(0, named=True) | {column.name: column.item() for column in counts}
