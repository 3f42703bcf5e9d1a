"""Bags of terms: count each block, merge the blocks' terms, and weigh each block's cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from glob import escape
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.corpus.bags import Bagger
from tallygram.corpus.ngram_counter import narrowed
from tallygram.corpus.settings.vectors import VectorsSettings
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import find_sources
from tallygram.inputs.word_lists import read_terms
from tallygram.sql.engine import select
from tallygram.sql.views import create_view
from tallygram.sql.working import frame_of, save_query, working_database
from tallygram.store.arrays import load_arrays, save_arrays
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock
from tallygram.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class VectorPlan:
    settings: VectorsSettings
    scratch: Path
    tables: Path

    @property
    def term_ids(self) -> Path:
        return self.scratch / "term_ids.parquet"

    def file(self, table: str, block: int = 0) -> Path:
        return self.tables / table / f"{block:06d}.parquet"


def count_terms(bagger: Bagger, batch: pl.DataFrame, folder: Path) -> None:
    bags = bagger(batch["text"])
    totals = bags.terms.to_frame().with_columns(
        count=np.bincount(bags.columns, bags.counts, len(bags.terms)).astype(np.int64),
        documents=np.bincount(bags.columns, minlength=len(bags.terms)),
    )
    save_parquet(totals, folder / "terms.parquet", fast=True)
    # Every block waits on disk for the merge, so a cell takes some 3 bytes there and not 12.
    cells = np.bincount(bags.rows, minlength=batch.height), bags.columns, bags.counts
    save_arrays(folder / "cells.bin", [narrowed(array) for array in cells])


def merge_terms(
    plan: VectorPlan, blocks: Sequence[DocumentBlock], fixed: Path | None
) -> tuple[int, int]:
    """Write the table of terms, and each block's ids. Returns the terms, and their occurrences."""
    settings, hashed = plan.settings, bool(plan.settings.hash_size)
    files = [block.folder / "terms.parquet" for block in blocks]
    views = {"block_terms": files} | ({"listed": [fixed]} if fixed else {})
    limits = {
        "min_documents": 0 if fixed else settings.min_documents,
        "max_vocab": settings.max_vocab,
        "documents": sum(block.size for block in blocks),
        "hashed": hashed,
    }
    with working_database(settings, "merging the terms", views) as database:
        database.execute(create_view("totals", select("corpus/term_totals")))
        candidates = select("corpus/listed_terms" if fixed else "corpus/term_totals")
        database.execute(create_view("candidates", candidates))
        database.execute(f"create table kept_terms as\n{select('corpus/kept_terms')}", limits)
        save_query(database, "corpus/terms", plan.file("terms"), hashed=hashed)
        patterns = [escape(str(file)) for file in files]
        save_query(database, "corpus/term_ids", plan.term_ids, files=patterns)
        terms, occurrences = frame_of(database, select("corpus/term_count")).row(0)
    return terms, occurrences


def weigh_block(plan: VectorPlan, numbered: tuple[int, DocumentBlock]) -> tuple[int, int]:
    """Write its documents and cells. Returns how many cells it has, and documents with none."""
    number, block = numbered
    sizes, columns, counts = load_arrays(block.folder / "cells.bin")
    rows = np.repeat(np.arange(block.size), sizes)
    columns, counts = columns.astype(np.intp), counts.astype(np.int32)
    known = scan_parquet(plan.term_ids).filter(block=number).collect()
    size = int(columns.max(initial=0)) + 1
    ids, idf = np.full(size, -1, np.int32), np.zeros(size)
    places = known["place"].to_numpy()
    ids[places], idf[places] = known["term_id"].to_numpy(), known["idf"].to_numpy()
    kept = ids[columns] >= 0
    if not kept.all():
        rows, columns, counts = rows[kept], columns[kept], counts[kept]

    tfidf = plan.settings.weighting == "tfidf"
    weights = counts * idf[columns] if tfidf else counts.astype(np.float64)
    norms = np.sqrt(np.bincount(rows, weights**2, block.size))
    documents = block.rows()
    cells = pl.DataFrame(
        {"document": documents["document"].gather(rows), "term_id": ids[columns], "count": counts}
    )
    if tfidf:
        cells, norms = cells.with_columns(weight=weights / norms[rows]), np.sign(norms)
    named = pl.col("id" if block.has_ids else "document").cast(pl.String).alias("id")
    lengths = np.bincount(rows, counts, block.size).astype(np.int64)
    documents = documents.select("document", named, "file", "line", length=lengths, norm=norms)
    save_parquet(documents, plan.file("documents", number))
    save_parquet(cells, plan.file("cells", number), lasting=True)
    return cells.height, int((lengths == 0).sum())


def fixed_terms(settings: VectorsSettings, tokenizer: Tokenizer, scratch: Path) -> Path | None:
    if not settings.vocab:
        return None
    reading = Reading(encoding=settings.encoding)
    given = pl.concat(read_terms(each, reading) for each in find_sources(settings.vocab, scratch))
    words = pl.Series("term", tokenizer.cut_each(given), pl.List(pl.String))
    unfit = given.filter(~words.list.len().is_in(settings.ngrams))
    if len(unfit):
        raise InputError(
            f"--vocab has terms that can never occur, as the {tokenizer.name} tokenizer cuts them "
            f"into a number of words that is not in --ngrams: {some_of(unfit.to_list())}; "
            "remove them, or change either setting"
        )
    save_parquet(words.list.join(" ").unique().to_frame(), scratch / "fixed.parquet", fast=True)
    return scratch / "fixed.parquet"


def vector_warnings(empty: int, singular_values: list[float]) -> list[str]:
    warnings = []
    if empty:
        warnings.append(f"{empty:,} document(s) have no term; they are kept, as vectors of zeros")
    zeros = singular_values.count(0)
    if zeros:
        warnings.append(f"the last {zeros:,} dimension(s) are 0, as the data has a lower rank")
    return warnings
