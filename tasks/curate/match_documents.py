"""Which documents overlap which test items.

An n-gram is named by the place where it first occurs among the items' words, since that is the same
in every run. A *hit* is such an n-gram and the place, in its block, of a document that it touches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.curation.ngram_index import NgramIndex, ngram_starts
from tallygram.store.arrays import Array, load_array, load_arrays, save_arrays
from tallygram.store.files import checksum
from tallygram.store.frames import load_frame, save_frame
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.document_blocks import DocumentBlock
from tallygram.tasks.corpus.token_blocks import TokenBlock
from tallygram.tasks.curate.plan_outputs import InputShard
from tallygram.tasks.curate.search_items import Items
from tallygram.tasks.curate.write_outputs import Fates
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


def list_owners(items: Items) -> tuple[str, Array]:
    """Save the items that have each n-gram. Returns a key of their texts, and their lengths."""
    lengths, numbers = load_arrays(items.folder / "ngrams.bin")
    owners = ngram_starts(lengths, items.order)[1] + 1
    rows = pl.DataFrame({"ngram": items.index().starts[numbers], "row": owners})
    save_parquet(rows.unique().sort("ngram", "row"), items.folder / "owners.parquet")
    texts = scan_parquet(items.folder / "items.parquet").collect()["text"]
    return checksum(texts.hash().to_numpy().tobytes()), lengths


def find_hits(
    items: Items, tokenizer: Tokenizer, batch: pl.DataFrame, folder: Path
) -> dict[str, TokenBlock]:
    """Save its hits, and its first and last words, where a match may run on into another block."""
    tokens = tokenizer.encode_documents(batch["text"])
    own = tokens.words.to_frame("word").join(items.words(), "word", "left", maintain_order="left")
    index = items.index()
    ids = own["id"].fill_null(_NO_WORD).to_numpy()[tokens.ids]
    places = np.repeat(np.arange(batch.height), tokens.lengths)
    save_frame(folder / "hits.bin", _hits(index, ids, places))
    ends = np.arange(len(ids))
    if len(ids) > 2 * items.order:
        ends = np.concatenate([ends[: items.order], ends[-items.order :]])
        ids[items.order - 1] = _NO_WORD  # nothing matches across the words left out
        ids[-items.order] = _NO_WORD
    # Ids differ from run to run, so a word too is named by where it first occurs in the items.
    firsts = np.full(items.words().height + 1, _NO_WORD)
    firsts[index.ids[::-1]] = np.arange(len(index.ids))[::-1]
    save_arrays(folder / "ends.bin", [firsts[ids[ends]], places[ends]])
    save_arrays(folder / "blank.bin", [np.array([(batch["text"].str.strip_chars() == "").sum()])])
    return {}


def blank_warnings(shards: Sequence[InputShard]) -> list[str]:
    """A blank line of plain text is usual, but a record may have its text under another name."""
    blocks = (block for shard in shards if shard.format != "txt" for block in shard.blocks)
    blank = sum(int(load_array(block.folder / "blank.bin", 0)[0]) for block in blocks)
    warning = f"{blank:,} record(s) have no text, and are kept unchecked; check --text-column"
    return [warning] if blank else []


def find_seams(items: Items, files: Sequence[Sequence[DocumentBlock]], folder: Path) -> None:
    """Save the hits of matches that run from one block of a plain text into the next."""
    index = items.index()
    for blocks in files:
        ends = [load_arrays(block.folder / "ends.bin") for block in blocks]
        ids = np.append(index.ids, np.int32(_NO_WORD))[np.concatenate([own for own, _ in ends])]
        numbers = [own + b.documents_before for b, (_, own) in zip(blocks, ends, strict=True)]
        hits = _hits(index, ids, np.concatenate(numbers))
        for block in blocks:
            own = hits.with_columns(pl.col("place") - block.documents_before)
            own = own.filter(pl.col("place").is_between(0, block.size - 1))
            save_frame(block.file_in(folder), own)


@dataclass(frozen=True)
class Matching:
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
    rows = block.rows().select("line", place=pl.int_range(pl.len()))
    matches = _described(plan.items, hits).join(rows, "place")
    matches = matches.sort("place", -pl.col("matched_ngrams"), "row")
    listed = matches.select(pl.lit(name).alias("file"), "line", *[*FATES][1:], "matched_ngrams")
    save_parquet(listed, block.file_in(plan.folder / "matches", ".parquet"), fast=True)
    best = matches.unique("place", keep="first").with_columns(dropped=pl.lit("contaminated"))
    return plan.fates.save(block, rows.join(best, "place", "left", maintain_order="left"))


def count_found(plan: Matching, blocks: Sequence[DocumentBlock]) -> int:
    """The items that some document overlaps."""
    found = scan_parquet(*(block.file_in(plan.folder / "found", ".parquet") for block in blocks))
    owners = scan_parquet(plan.items.folder / "owners.parquet").join(found, "ngram", "semi")
    return int(owners.select(pl.col("row").n_unique()).collect().item())


def _hits(index: NgramIndex, ids: Array, places: Array) -> pl.DataFrame:
    """`places` has each word's document. A match is `whole` if it lies within one."""
    starts, numbers = index.find(ids) if len(ids) >= index.order else (places[:0], places[:0])
    ngrams, whole = index.starts[numbers], places[starts] == places[starts + index.order - 1]
    touched = places[starts[~whole, None] + np.arange(index.order)]
    frames = [
        {"place": places[starts[whole]], "ngram": ngrams[whole], "whole": whole[whole]},
        {
            "place": touched.ravel(),
            "ngram": ngrams[~whole].repeat(index.order),
            "whole": np.zeros(touched.size, bool),
        },
    ]
    return pl.concat(pl.DataFrame(frame) for frame in frames).unique()


def _described(items: Items, hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each document and item that have an n-gram in common."""
    owners = scan_parquet(items.folder / "owners.parquet").join(hits.lazy(), "ngram", "semi")
    owners = owners.filter(pl.col("row").rank().over("ngram") <= _MOST_ITEMS_AN_NGRAM)
    pairs = hits.lazy().join(owners, "ngram").group_by("place", "row")
    counted = pairs.agg(pl.min("ngram"), matched_ngrams=pl.len().cast(pl.Int64))
    named = scan_parquet(items.folder / "items.parquet").with_columns(
        row=pl.int_range(1, pl.len() + 1)
    )
    ids = pl.col("id") if "id" in named.collect_schema() else pl.lit(None)
    item = pl.coalesce(ids.cast(pl.String), pl.col("row").cast(pl.String))
    named = named.select("row", "item_file", "item_line", item=item)
    rows = counted.join(named, "row").collect()
    return rows.with_columns(match=items.spelled(rows["ngram"].to_numpy()))
