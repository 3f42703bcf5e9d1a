"""Which documents overlap which test items.

Here the whole of a short item counts as an n-gram.

An n-gram is named by the place where it first occurs among the items' words, since that is the same
in every run. A *hit* is such an n-gram and the place, in its block, of a document that it touches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.corpus.item_index import Matches
from tallygram.corpus.settings.curation import DecontaminateSettings
from tallygram.corpus.textless import reason_or_empty
from tallygram.store.arrays import Array, load_arrays, save_arrays
from tallygram.store.files import checksum
from tallygram.store.table_files import load_frame, save_frame, save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.search_items import Items
from tallygram.tasks.corpus.clean.write_outputs import Fates
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.text.tokenizers import Tokenizer

FATES = {
    "dropped": pl.String,
    "item": pl.String,
    "item_file": pl.String,
    "item_line": pl.Int64,
    "match": pl.String,
}
# An instruction that all items share would otherwise list them all for every document.
_MOST_ITEMS_AN_NGRAM = 100
_NO_WORD = -1
_HITS = {"place": pl.Int64, "ngram": pl.Int64}


def list_owners(items: Items) -> str:
    """Save the items that have each n-gram. Returns a key of their texts."""
    owners = items.table("patterns").select("ngram", "row").unique().sort("ngram", "row")
    save_parquet(owners.collect(), items.folder / "owners.parquet")
    texts = items.table("texts").collect()["text"]
    return checksum(texts.hash().to_numpy().tobytes())


def find_hits(
    items: Items, tokenizer: Tokenizer, batch: pl.DataFrame, folder: Path
) -> dict[str, TokenBlock]:
    """Save its hits, and its first and last words, where a match may run on into another block."""
    tokens = tokenizer.encode_documents(batch["text"])
    own = tokens.words.to_frame("word").join(items.words(), "word", "left", maintain_order="left")
    index = items.index()
    ids = own["id"].fill_null(_NO_WORD).to_numpy()[tokens.ids]
    places = np.repeat(np.arange(batch.height), tokens.lengths)
    save_frame(folder / "hits.bin", _hits(index.find(ids, tokens.lengths), places))
    ends = np.arange(len(ids))
    if len(ids) > 2 * items.order:
        ends = np.concatenate([ends[: items.order], ends[-items.order :]])
        ids[items.order - 1] = _NO_WORD  # nothing matches across the words left out
        ids[-items.order] = _NO_WORD
    # Ids differ from run to run, so a word too is named by where it first occurs in the items.
    firsts = np.full(items.words().height + 1, _NO_WORD)
    item_ids = items.ids()
    firsts[item_ids[::-1]] = np.arange(len(item_ids))[::-1]
    save_arrays(folder / "ends.bin", [firsts[ids[ends]], places[ends]])
    return {}


def find_seams(items: Items, files: Sequence[Sequence[DocumentBlock]], folder: Path) -> None:
    """Save the hits of matches that run from one block of a plain text into the next."""
    index, item_ids = items.index(), np.append(items.ids(), np.int32(_NO_WORD))
    for blocks in files:
        ends = [load_arrays(block.folder / "ends.bin") for block in blocks]
        ids = item_ids[np.concatenate([own for own, _ in ends])]
        numbers = [own + b.documents_before for b, (_, own) in zip(blocks, ends, strict=True)]
        hits = _hits(index.find(ids), np.concatenate(numbers))
        for block in blocks:
            own = hits.with_columns(pl.col("place") - block.documents_before)
            own = own.filter(pl.col("place").is_between(0, block.size - 1))
            save_frame(block.file_in(folder), own)


@dataclass(frozen=True)
class Matching:
    settings: DecontaminateSettings
    items: Items
    seams: Path
    fates: Fates
    folder: Path


def decide_matches(plan: Matching, work: tuple[str, bool, DocumentBlock]) -> dict[str, int]:
    """Save its fates, its matches, and the n-grams found. Only plain text's lines run on."""
    name, plain, block = work
    hits = load_frame(block.folder / "hits.bin")
    if (seams := block.file_in(plan.seams)).exists():
        hits = pl.concat([hits, load_frame(seams)])
    hits = (hits if plain else hits.filter("whole")).select(*_HITS).unique()
    found = hits.select("ngram").unique()
    save_parquet(found, block.file_in(plan.folder / "found", ".parquet"), fast=True)
    rows = block.rows().select("line", "blank", place=pl.int_range(pl.len()))
    matches = _described(plan.items, hits).join(rows, "place")
    matches = matches.sort("place", -pl.col("matched_ngrams"), "row")
    listed = matches.select(pl.lit(name).alias("file"), "line", *[*FATES][1:], "matched_ngrams")
    save_parquet(listed, block.file_in(plan.folder / "matches", ".parquet"), fast=True)
    best = matches.unique("place", keep="first").with_columns(dropped=pl.lit("contaminated"))
    decided = rows.join(best, "place", "left", maintain_order="left")
    return plan.fates.save(block, decided.with_columns(reason_or_empty(plan.settings)))


def count_found(plan: Matching, blocks: Sequence[DocumentBlock]) -> int:
    """The items that some document overlaps."""
    found = scan_parquet(*(block.file_in(plan.folder / "found", ".parquet") for block in blocks))
    owners = scan_parquet(plan.items.folder / "owners.parquet").join(found, "ngram", "semi")
    return int(owners.select(pl.col("row").n_unique()).collect().item())


def _hits(matches: Matches, places: Array) -> pl.DataFrame:
    """`places` has each word's document. A match is `whole` if it lies within one."""
    whole = places[matches.starts] == places[matches.lasts]
    spans = pl.DataFrame(
        {"start": matches.starts, "length": matches.lengths, "ngram": matches.patterns}
    ).with_columns(whole=whole)
    # One word is enough to name the document of a whole match.
    end = pl.col("start") + pl.when("whole").then(1).otherwise("length")
    words = spans.with_columns(word=pl.int_ranges("start", end)).explode("word")
    return words.select("ngram", "whole", place=places[words["word"].to_numpy()]).unique()


def _described(items: Items, hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each document and item that have an n-gram in common."""
    owners = scan_parquet(items.folder / "owners.parquet").join(hits.lazy(), "ngram", "semi")
    owners = owners.filter(pl.col("row").rank().over("ngram") <= _MOST_ITEMS_AN_NGRAM)
    pairs = hits.lazy().join(owners, "ngram").group_by("place", "row")
    counted = pairs.agg(pl.min("ngram"), matched_ngrams=pl.len().cast(pl.Int64))
    named = items.table("items")
    ids = pl.col("id") if "id" in named.collect_schema() else pl.lit(None)
    item = pl.coalesce(ids.cast(pl.String), pl.col("row").cast(pl.String))
    named = named.select("row", "item_file", "item_line", item=item)
    rows = counted.join(named, "row").collect()
    return rows.with_columns(match=items.spelled(rows["ngram"].to_numpy()))
