"""What the hits of a search say of each test item, and of each document."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.corpus.item_templates import SHINGLE_WORDS, sums_within
from tallygram.corpus.ngram_index import covered_words
from tallygram.corpus.settings.items import DecontaminateSettings
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.decisions import Decisions, reason_or_empty
from tallygram.tasks.corpus.clean.pieces import Block
from tallygram.tasks.corpus.clean.search_items import COPIES_FILE, HITS_FILE, Items

STATUSES = ("contaminated", "clean", "too_short")
_MATCH = {"item": pl.String, "item_file": pl.String, "item_line": pl.Int64, "match": pl.String}
_MATCH |= {"match_kind": pl.String}
DECISION_COLUMNS = {"dropped": pl.String, **_MATCH}
# With --with-template, an instruction would otherwise list all items for every document.
_MOST_ITEMS_AN_NGRAM = 100


def describe_items(
    items: Items, folder: Path, blocks: Sequence[Block], min_coverage: float
) -> pl.DataFrame:
    """Give a row for each item, about its most covered text."""
    hits, copies = (
        scan_parquet(*(block.file_in(folder, kind) for block in blocks))
        for kind in (HITS_FILE, COPIES_FILE)
    )
    found = pl.concat([_exact(items, hits), _edited(items, copies)], how="diagonal_relaxed")
    by_text = found.with_columns(pl.max("covered").over("text")).unique("text", keep="first")
    sought = items.table("patterns").group_by("text").agg(ngrams=pl.len().cast(pl.Int64))

    words, own, coverage = pl.col("words"), pl.col("own"), pl.col("coverage")
    texts = items.table("texts").join(sought, "text", "left").collect()
    texts = texts.join(by_text, on="text", how="left").with_columns(
        coverage=pl.when(words > 0).then(pl.col("covered").fill_null(0) / own)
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
        pl.col("ngrams", "matched_ngrams").fill_null(0),
        *("file", "line", "occurrences", "match", "match_kind"),
        template_words=words - own,
    )


def _exact(items: Items, hits: pl.LazyFrame) -> pl.DataFrame:
    """Give a row for each text that an n-gram proves."""
    ngrams = hits.group_by("ngram").agg(pl.sum("occurrences"), pl.min("document"))
    matched = items.table("patterns").join(ngrams, on="ngram").sort("start").collect()
    matched = matched.filter(pl.col("proves").any().over("text"))
    starts = matched["start"].to_numpy()
    new_words = covered_words(starts, matched["length"].to_numpy())
    by_text = (
        matched.with_columns(covered=sums_within(items.own_words(), starts, new_words))
        .group_by("text")
        .agg(
            pl.len().cast(pl.Int64).alias("matched_ngrams"),
            pl.sum("covered"),
            pl.col("start", "occurrences", "document").filter("proves").first(),
        )
    )
    places = hits.join(by_text.lazy(), "document", "semi").select("document", "file", "line")
    return _with_match(items, by_text.join(places.unique().collect(), "document"), "exact")


def _edited(items: Items, copies: pl.LazyFrame) -> pl.DataFrame:
    """Give a row for each text that has a copy."""
    first = pl.col("start", "file", "line").sort_by("document", "start").first()
    by_text = copies.group_by("text").agg(first, pl.max("covered"), occurrences=pl.len())
    return _with_match(items, by_text.collect(), "edited")


def _with_match(items: Items, rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    order = items.order if kind == "exact" else SHINGLE_WORDS
    match = items.spelled(rows["start"].to_numpy(), order)
    return rows.with_columns(match=match, match_kind=pl.lit(kind))


@dataclass(frozen=True)
class Matching:
    settings: DecontaminateSettings
    items: Items
    hits: Path
    matches: Path
    decisions: Decisions


def decide_matches(plan: Matching, block: Block) -> dict[str, int]:
    """Save the block's matches and decisions. Returns the number dropped for each reason."""
    hits = scan_parquet(block.file_in(plan.hits, HITS_FILE)).select("document", "line", "ngram")
    copies = scan_parquet(block.file_in(plan.hits, COPIES_FILE))
    matches = _matches(plan.items, hits.unique(), copies)
    listed = matches.select(
        pl.lit(block.shard_name).alias("file"), "line", *_MATCH, "matched_ngrams"
    )
    save_parquet(listed, block.file_in(plan.matches, ".parquet"), fast=True)
    best = matches.unique("document", keep="first").with_columns(dropped=pl.lit("contaminated"))
    decided = block.rows("line", "blank").join(
        best.drop("line"), "document", "left", maintain_order="left"
    )
    return plan.decisions.save(block, decided.with_columns(reason_or_empty(plan.settings)))


def _matches(items: Items, hits: pl.LazyFrame, copies: pl.LazyFrame) -> pl.DataFrame:
    """Give a row for each document and item that it has, each document's best match first."""
    pair = ["document", "line", "row"]
    owners = items.table("owners").join(hits, "ngram", "semi")
    owners = owners.filter(pl.col("row").rank().over("ngram") <= _MOST_ITEMS_AN_NGRAM)
    exact = hits.join(owners, "ngram").group_by(pair)
    counted = exact.agg(start=pl.min("ngram"), matched_ngrams=pl.len().cast(pl.Int64)).collect()

    texts = items.table("texts").filter(pl.col("row").rank().over("text") <= _MOST_ITEMS_AN_NGRAM)
    edited = copies.join(texts, "text").join(counted.lazy(), pair, "anti").group_by(pair)
    copied = edited.agg(pl.min("start"), matched_ngrams=pl.max("shingles")).collect()
    rows = pl.concat([_with_match(items, counted, "exact"), _with_match(items, copied, "edited")])

    named = items.table("items")
    ids = pl.col("id") if "id" in named.collect_schema() else pl.lit(None)
    item = pl.coalesce(ids.cast(pl.String), pl.col("row").cast(pl.String))
    rows = rows.join(named.select("row", "item_file", "item_line", item=item).collect(), "row")
    return rows.sort("document", pl.col("match_kind") == "edited", -pl.col("matched_ngrams"), "row")


def describe_matches(block: Block, decided: pl.DataFrame) -> pl.DataFrame:
    parts = "item", "item_file", "match_kind", "match"
    return decided.select(detail=pl.format("item {} of {}, {}: {}", *parts))


def item_figures(rows: pl.DataFrame) -> dict[str, Any]:
    counts = {status: int((rows["status"] == status).sum()) for status in STATUSES}
    # Of the checked items, so that blank lines cannot thin it out.
    checked = rows.height - counts["too_short"]
    rate = counts["contaminated"] / checked if checked else None
    return {"items": rows.height, **counts, "contaminated_rate": rate}
