"""The search for test items in a corpus, behind `overlap` and `decontaminate`.

Here the whole of a short item counts as an n-gram, and an n-gram is named by the place where it
first occurs among the items' words. A *hit* is an `ngram` and a document that it touches, with the
number of its `occurrences` that begin there.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.corpus.document_reader import other_texts
from tallygram.corpus.ngram_index import Ids, ItemIndex, Matches, Patterns, Places
from tallygram.store.arrays import Array, load_array, load_arrays, save_arrays
from tallygram.store.exchange import Parcel
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.pieces import Block, InputShard
from tallygram.text.tokenizers import Tokenizer
from tallygram.text.tokens import Tokens

_OTHER_WORD = -1


@dataclass(frozen=True)
class Items:
    """The test items and their index, as files."""

    folder: Path
    order: int
    min_words: int

    def save(self, **tables: pl.DataFrame) -> None:
        for name, rows in tables.items():
            save_parquet(rows, self.folder / f"{name}.parquet", fast=True)

    def table(self, name: str) -> pl.LazyFrame:
        """Scan `items`, `texts`, `words`, `patterns`, or `owners`: the items with each n-gram."""
        return scan_parquet(self.folder / f"{name}.parquet")

    @cached_property
    def words(self) -> pl.Series:
        """The items' distinct words, sorted. A word's id is its place here."""
        return self.table("words").collect().to_series()

    @cached_property
    def index(self) -> ItemIndex:
        index: ItemIndex = pickle.loads(load_array(self.folder / "index.bin", 0).tobytes())
        return index

    def ids_of(self, tokens: Tokens) -> Ids:
        places = self.words.search_sorted(tokens.words).clip(0, len(self.words) - 1)
        known = (self.words.gather(places) == tokens.words).to_numpy()
        return np.where(known, places.to_numpy().astype(np.int32), _OTHER_WORD)[tokens.ids]

    def spelled(self, ngrams: Places) -> pl.Series:
        if not len(ngrams):
            return pl.Series(dtype=pl.String)
        ids, lengths = load_arrays(self.folder / "tokens.bin")
        ends = np.cumsum(lengths)
        places = ngrams[:, None] + np.arange(self.order)
        inside = places < ends[ends.searchsorted(ngrams, side="right"), None]
        own = pl.Series(ids[places * inside].ravel()).set(pl.Series(~inside.ravel()), None)
        return self.words.gather(own).reshape((-1, self.order)).arr.join(" ")


def index_items(items: Items, tokenizer: Tokenizer, texts: pl.DataFrame) -> Array:
    """Save the tables and the index of the items' texts. Returns each item's longest length."""
    tokens = tokenizer.encode_documents(texts["text"])
    # Sorted, so that the ids in the cache mean the same in every run.
    words = tokens.words.gather(np.unique(tokens.ids)).sort()
    ids = words.search_sorted(tokens.words).to_numpy().astype(np.int32)[tokens.ids]
    patterns = Patterns.of(tokens.lengths, items.order)
    index, ngrams = ItemIndex.of(ids, patterns, items.order, items.min_words)
    save_arrays(items.folder / "index.bin", [np.frombuffer(pickle.dumps(index), np.uint8)])
    save_arrays(items.folder / "tokens.bin", [ids, tokens.lengths])
    listed = pl.DataFrame({"ngram": ngrams, "start": patterns.starts, "length": patterns.lengths})
    listed = listed.with_columns(text=patterns.texts, row=texts["row"].gather(patterns.texts))
    texts = texts.select("row", text=pl.int_range(pl.len()), words=tokens.lengths)
    owners = listed.select("ngram", "row").unique().sort("ngram", "row")
    items.save(texts=texts, words=words.to_frame(), patterns=listed, owners=owners)
    return texts.group_by("row").agg(pl.max("words"))["words"].to_numpy()


@dataclass(frozen=True)
class ItemAnnotator:
    items: Items
    parcel: Parcel  # of the items' folder
    tokenizer: Tokenizer
    all_columns: bool

    def __call__(self, batches: Iterator[pl.DataFrame], scratch: Path) -> Iterator[pl.DataFrame]:
        folder = self.parcel.unpacked()
        items = self.items if folder == self.items.folder else replace(self.items, folder=folder)
        for batch in batches:
            yield search_block(items, self.tokenizer, self.all_columns, batch)


def search_block(
    items: Items, tokenizer: Tokenizer, all_columns: bool, batch: pl.DataFrame
) -> pl.DataFrame:
    """Give each document its `hits`, and its `edge`.

    That is its share of the block's first and last words, where a match may run into another block.
    """
    tokens = tokenizer.encode_documents(batch["text"])
    ids, places = items.ids_of(tokens), np.repeat(np.arange(batch.height), tokens.lengths)
    hits = _hits(items.index.find(ids, tokens.lengths), places)
    # The record of a paragraph of prose is only its text, as it was wrapped.
    if all_columns and "record" in batch and not batch["is_prose"].any():
        texts = other_texts(batch)
        if texts.height:
            hits = pl.concat([hits, _hits_in_other_texts(items, tokenizer, texts)])
    if len(ids) > 2 * items.order:
        ends = np.r_[: items.order, -items.order : 0]
        ids, places = ids[ends], places[ends]
        ids[items.order] = _OTHER_WORD  # so that nothing matches across the words left out
    own_hits = hits.sort(pl.all()).group_by("place").agg(hits=pl.struct(pl.exclude("place")))
    edges = pl.DataFrame({"place": places, "edge": ids}).group_by("place").agg("edge")
    rows = pl.select(place=pl.int_range(batch.height))
    for found in (own_hits, edges):
        rows = rows.join(found.cast({"place": pl.Int64}), "place", "left", maintain_order="left")
    return rows.drop("place")


def _listed(block: Block, column: str) -> pl.DataFrame:
    """A row for each element of an annotation's lists, with its document's `place`."""
    rows = block.annotated(column).with_columns(place=pl.int_range(pl.len()))
    return rows.drop_nulls(column).explode(column)


def has_words(block: Block) -> bool:
    return not _listed(block, "edge").is_empty()


def list_hits(items: Items, folder: Path, shards: Sequence[InputShard]) -> None:
    """Save each block's hits, with their `document`, `file` and `line`."""
    for shard in shards:
        # A match may cross the lines of plain text, but stays within a record.
        is_plain = shard.format == "txt"
        crossing = _hits_across(items, shard.blocks) if is_plain and shard.blocks[1:] else None
        for block in shard.blocks:
            hits = _listed(block, "hits").unnest("hits")
            if crossing is not None:
                own = crossing.with_columns(pl.col("place") - block.documents_before)
                own = own.filter(pl.col("place").is_between(0, block.size - 1))
                hits = pl.concat([hits, own], how="diagonal_relaxed")
            if not is_plain:
                hits = hits.filter("within_one")
            documents = block.rows("line")[hits["place"]]
            listed = documents.hstack(hits.select("ngram", "occurrences"))
            save_parquet(listed, block.file_in(folder, ".parquet"), fast=True)


def _hits_in_other_texts(items: Items, tokenizer: Tokenizer, texts: pl.DataFrame) -> pl.DataFrame:
    tokens = tokenizer.encode_documents(texts["text"])
    # A single word is an id or a label, which equals a one-word item only by chance.
    tokens = tokens.keep(np.repeat(tokens.lengths > 1, tokens.lengths))
    matches = items.index.find(items.ids_of(tokens), tokens.lengths)
    hits = _hits(matches, np.repeat(np.arange(texts.height), tokens.lengths)).filter("within_one")
    return hits.with_columns(texts["place"].gather(hits["place"]))


def _hits_across(items: Items, blocks: Sequence[Block]) -> pl.DataFrame:
    """Find the matches that run from one block into another. Places count from the first file."""
    ids, places = [], []
    for block in blocks:
        own_ids, own_places = (column.to_numpy() for column in _listed(block, "edge"))
        ids.append(own_ids)
        places.append(own_places + block.documents_before)
    found = items.index.find(np.concatenate(ids))
    block_of = np.repeat(np.arange(len(blocks)), [len(own) for own in ids])
    crosses = block_of[found.starts] != block_of[found.lasts]
    matches = Matches(found.starts[crosses], found.lengths[crosses], found.patterns[crosses])
    return _hits(matches, np.concatenate(places))


def _hits(matches: Matches, places: Array) -> pl.DataFrame:
    """Turn matches into hits, given the `place` of each word's document."""
    spans = pl.DataFrame(
        {"start": matches.starts, "length": matches.lengths, "ngram": matches.patterns},
        schema=dict.fromkeys(("start", "length", "ngram"), pl.Int64),
    ).with_columns(within_one=places[matches.starts] == places[matches.lasts])
    # One word is enough to name the document of a match that lies within one.
    end = pl.col("start") + pl.when("within_one").then(1).otherwise("length")
    words = spans.with_columns(word=pl.int_ranges("start", end)).explode("word")
    words = words.with_columns(place=places[words["word"].to_numpy()])
    begins = pl.col("word") == pl.col("start")
    return words.group_by("ngram", "place", "within_one").agg(
        occurrences=begins.sum().cast(pl.Int64)
    )
