"""Documents with identical texts, and what becomes of every duplicate once all are known."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from tallygram.corpus.settings.cleaning import DedupSettings
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, save_query, working_database
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.decisions import Decisions, reason_or_empty
from tallygram.tasks.corpus.clean.pieces import Block

DECISION_COLUMNS = {
    "dropped": pl.String,
    "duplicate_of_file": pl.String,
    "duplicate_of_line": pl.Int64,
    "jaccard": pl.Float64,
}
NEAR_DUPLICATES = {"document": pl.Int64, "original": pl.Int64, "jaccard": pl.Float64}


def hash_texts(batch: pl.DataFrame) -> pl.DataFrame:
    digests = b"".join(map(xxhash.xxh3_128_digest, batch["text"].cast(pl.Binary).to_list()))
    high, low = np.frombuffer(digests, np.int64).reshape(-1, 2).T
    if "framing" in batch:
        low = low ^ batch["framing"].to_numpy().view(np.int64)
    return pl.DataFrame({"high": high, "low": low})


def list_documents(folder: Path, block: Block) -> tuple[Path, int]:
    """Save the documents that have a text to compare. Returns the file, and their number."""
    rows = block.rows("line", "blank", "id", "high", "low").filter(~pl.col("blank"))
    ids = pl.col("id") if "id" in rows else pl.lit(None)
    listed = rows.with_columns(file=pl.lit(block.shard_name), id=ids.cast(pl.String))
    path = block.file_in(folder, ".parquet")
    save_parquet(listed.select("document", "file", "line", "id", "high", "low"), path, fast=True)
    return path, rows.height


def find_copies(settings: DedupSettings, listed: Sequence[Path], target: Path) -> Path:
    with working_database(settings, "finding copies", {"documents": listed}) as database:
        save_query(database, "corpus/copies", target)
    return target


def gather_duplicates(
    settings: DedupSettings, listed: Sequence[Path], copies: Path, near: Path | None
) -> int:
    """Save duplicates.parquet and any clusters.parquet beside `copies`, and count the clusters."""
    folder = copies.parent
    if near is None:
        near = folder / "none.parquet"
        save_parquet(pl.DataFrame(schema=NEAR_DUPLICATES), near)
    views = {"documents": listed, "copies": [copies], "near_duplicates": [near]}
    with working_database(settings, "gathering duplicates", views) as database:
        save_query(database, "corpus/duplicates", folder / "duplicates.parquet")
    views = {"documents": listed, "duplicates": [folder / "duplicates.parquet"]}
    with working_database(settings, "listing clusters", views) as database:
        if settings.clusters:
            save_query(database, "corpus/clusters", folder / "clusters.parquet")
        return int(frame_of(database, select("corpus/cluster_count")).item())


def decide_duplicates(
    settings: DedupSettings,
    folder: Path,
    decisions: Decisions,
    amend: Callable[[pl.DataFrame], pl.DataFrame] | None,
    block: Block,
) -> dict[str, int]:
    first, last = block.documents_before + 1, block.documents_before + block.size
    duplicates = scan_parquet(folder / "duplicates.parquet")
    own = duplicates.filter(pl.col("document").is_between(first, last))
    rows = block.rows("line", "blank").join(
        own.collect(), "document", "left", maintain_order="left"
    )
    rows = rows.with_columns(reason_or_empty(settings))
    return decisions.save(block, amend(rows) if amend else rows)


def describe_copies(block: Block, decided: pl.DataFrame) -> pl.DataFrame:
    original = pl.format("a copy of line {} of {}", "duplicate_of_line", "duplicate_of_file")
    emptied = pl.when(pl.col("dropped") == "repeated_lines").then(
        pl.lit("earlier documents have all its lines")
    )
    return decided.select(score="jaccard", detail=pl.coalesce(original, emptied))
