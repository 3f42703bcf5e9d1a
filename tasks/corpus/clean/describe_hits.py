"""What the hits of a search say of each test item, and of each document."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.corpus.ngram_index import covered_words
from tallygram.corpus.settings.items import DecontaminateSettings
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.decisions import Decisions, reason_or_empty
from tallygram.tasks.corpus.clean.pieces import Block
from tallygram.tasks.corpus.clean.search_items import Items

STATUSES = ("contaminated", "clean", "too_short")
_MATCH = {"item": pl.String, "item_file": pl.String, "item_line": pl.Int64, "match": pl.String}
DECISION_COLUMNS = {"dropped": pl.String, **_MATCH}
# An instruction that all items share would otherwise list them all for every document.
_MOST_ITEMS_AN_NGRAM = 100


def describe_items(items: Items, hit_files: list[Path], min_coverage: float) -> pl.DataFrame:
    """Give a row for each item, about its most covered text."""
    hits = scan_parquet(*hit_files)
    ngrams = hits.group_by("ngram").agg(pl.sum("occurrences"), pl.min("document"))
    matched = items.table("patterns").join(ngrams, on="ngram").sort("start").collect()
    covered = covered_words(matched["start"].to_numpy(), matched["length"].to_numpy())
    by_text = (
        matched.with_columns(covered=covered)
        .group_by("text")
        .agg(
            pl.len().cast(pl.Int64).alias("matched_ngrams"),
            pl.sum("covered"),
            pl.first("start", "occurrences", "document"),
        )
    )
    places = hits.join(by_text.lazy(), "document", "semi").select("document", "file", "line")
    by_text = by_text.join(places.unique().collect(), "document")
    by_text = by_text.with_columns(match=items.spelled(by_text["start"].to_numpy()))

    words, coverage = pl.col("words"), pl.col("coverage")
    texts = items.table("texts").collect().join(by_text, on="text", how="left")
    texts = texts.with_columns(
        coverage=pl.when(words > 0).then(pl.col("covered").fill_null(0) / words)
    )
    best = texts.sort(-coverage, "text", nulls_last=True).unique("row", keep="first")

    rows = items.table("items").drop("item_file", "item_line").collect()
    contaminated = (coverage > 0) & (coverage >= min_coverage)
    status = (
        pl.when(contaminated).then(pl.lit("contaminated")).when(words > 0).then(pl.lit("clean"))
    )
    return rows.join(best, on="row", how="left", maintain_order="left").select(
        *rows.columns,
        status.otherwise(pl.lit("too_short")).alias("status"),
        "coverage",
        "words",
        pl.max_horizontal(words - items.order + 1, words.clip(0, 1)).alias("ngrams"),
        pl.col("matched_ngrams").fill_null(0),
        *("file", "line", "occurrences", "match"),
    )


@dataclass(frozen=True)
class Matching:
    settings: DecontaminateSettings
    items: Items
    hits: Path
    matches: Path
    decisions: Decisions


def decide_matches(plan: Matching, block: Block) -> dict[str, int]:
    """Save the block's matches and decisions. Returns the number dropped for each reason."""
    hits = scan_parquet(block.file_in(plan.hits, ".parquet")).select("document", "line", "ngram")
    matches = _matches(plan.items, hits.unique()).sort("document", -pl.col("matched_ngrams"), "row")
    listed = matches.select(
        pl.lit(block.shard_name).alias("file"), "line", *_MATCH, "matched_ngrams"
    )
    save_parquet(listed, block.file_in(plan.matches, ".parquet"), fast=True)
    best = matches.unique("document", keep="first").with_columns(dropped=pl.lit("contaminated"))
    decided = block.rows("line", "blank").join(
        best.drop("line"), "document", "left", maintain_order="left"
    )
    return plan.decisions.save(block, decided.with_columns(reason_or_empty(plan.settings)))


def _matches(items: Items, hits: pl.LazyFrame) -> pl.DataFrame:
    """Give a row for each document and item that have an n-gram in common."""
    owners = items.table("owners").join(hits, "ngram", "semi")
    owners = owners.filter(pl.col("row").rank().over("ngram") <= _MOST_ITEMS_AN_NGRAM)
    pairs = hits.join(owners, "ngram").group_by("document", "line", "row")
    counted = pairs.agg(pl.min("ngram"), matched_ngrams=pl.len().cast(pl.Int64))
    named = items.table("items")
    ids = pl.col("id") if "id" in named.collect_schema() else pl.lit(None)
    item = pl.coalesce(ids.cast(pl.String), pl.col("row").cast(pl.String))
    rows = counted.join(named.select("row", "item_file", "item_line", item=item), "row").collect()
    return rows.with_columns(match=items.spelled(rows["ngram"].to_numpy()))


def describe_matches(block: Block, decided: pl.DataFrame) -> pl.DataFrame:
    return decided.select(detail=pl.format("item {} of {}: {}", "item", "item_file", "match"))


def item_figures(rows: pl.DataFrame) -> dict[str, Any]:
    counts = {status: int((rows["status"] == status).sum()) for status in STATUSES}
    # Of the checked items, so that blank lines cannot thin it out.
    checked = rows.height - counts["too_short"]
    rate = counts["contaminated"] / checked if checked else None
    return {"items": rows.height, **counts, "contaminated_rate": rate}
