"""The search for test items in a corpus, behind `overlap` and `decontaminate`.

Here the whole of a short item counts as an n-gram, and an n-gram is named by the place where it
first occurs among the items' words. A *hit* is an `ngram` and a document that it touches, with the
number of its `occurrences` that begin there. A *copy* is a text and a document that has most of it.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.corpus.document_reader import other_texts
from tallygram.corpus.edited_copies import COPIES, ShingleIndex
from tallygram.corpus.item_templates import (
    FEWEST_SHARERS,
    SHINGLE_WORDS,
    Mask,
    own_words,
    sums_within,
)
from tallygram.corpus.ngram_index import Ids, ItemIndex, Matches, Patterns, Places
from tallygram.store.arrays import Array, load_array, load_arrays, save_arrays
from tallygram.store.exchange import Parcel
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.pieces import Block, InputShard
from tallygram.text.parts import split_parts
from tallygram.text.tokenizers import Tokenizer
from tallygram.text.tokens import Tokens

HITS_FILE, COPIES_FILE = "-hits.parquet", "-copies.parquet"
_OTHER_WORD = -1


@dataclass(frozen=True)
class Items:
    """The test items and their index, as files."""

    folder: Path
    order: int
    min_words: int
    finds_edits: bool
    ignores_template: bool

    def save(self, **tables: pl.DataFrame) -> None:
        for name, rows in tables.items():
            save_parquet(rows, self.folder / f"{name}.parquet", fast=True)

    def table(self, name: str) -> pl.LazyFrame:
        """Scan `items`, `texts`, `words`, `patterns`, or `owners`: the items each n-gram proves."""
        return scan_parquet(self.folder / f"{name}.parquet")

    @cached_property
    def words(self) -> pl.Series:
        """The items' distinct words, sorted. A word's id is its place here."""
        return self.table("words").collect().to_series()

    @cached_property
    def index(self) -> ItemIndex:
        index: ItemIndex = pickle.loads(load_array(self.folder / "index.bin", 0).tobytes())
        return index

    @cached_property
    def shingles(self) -> ShingleIndex | None:
        saved = load_array(self.folder / "index.bin", 1)
        index: ShingleIndex | None = pickle.loads(saved.tobytes())
        return index

    def own_words(self) -> Mask:
        return load_array(self.folder / "tokens.bin", 2)

    def copies_in(self, ids: Ids, places: Places) -> pl.DataFrame:
        return self.shingles.find(ids, places) if self.shingles else pl.DataFrame(schema=COPIES)

    def ids_of(self, tokens: Tokens) -> Ids:
        places = self.words.search_sorted(tokens.words).clip(0, len(self.words) - 1)
        known = (self.words.gather(places) == tokens.words).to_numpy()
        return np.where(known, places.to_numpy().astype(np.int32), _OTHER_WORD)[tokens.ids]

    def spelled(self, starts: Places, order: int) -> pl.Series:
        """Spell so many of the items' words from each start, or those up to its text's end."""
        if not len(starts):
            return pl.Series(dtype=pl.String)
        ids, lengths, _ = load_arrays(self.folder / "tokens.bin")
        ends = np.cumsum(lengths)
        places = starts[:, None] + np.arange(order)
        inside = places < ends[ends.searchsorted(starts, side="right"), None]
        own = pl.Series(ids[places * inside].ravel()).set(pl.Series(~inside.ravel()), None)
        return self.words.gather(own).reshape((-1, order)).arr.join(" ")


def index_items(items: Items, tokenizer: Tokenizer, texts: pl.DataFrame) -> Array:
    """Save the tables and the index of the items' texts. Returns each item's longest length."""
    texts = texts.with_columns(group=pl.struct("item_file", "column").rle_id())
    texts = texts.with_columns(pl.min("group").over("item_file", "column"))
    distinct = texts.select("group", "text").unique(maintain_order=True)
    tokens = tokenizer.encode_documents(distinct["text"])
    lengths = tokens.lengths
    # Sorted, so that the ids in the cache mean the same in every run.
    words = tokens.words.gather(np.unique(tokens.ids)).sort()
    ids = words.search_sorted(tokens.words).to_numpy().astype(np.int32)[tokens.ids]
    own = np.ones(len(ids), bool)
    if items.ignores_template:
        own = own_words(ids, lengths, distinct["group"].cast(pl.Int64).to_numpy())

    numbered = distinct.with_columns(
        number=pl.int_range(pl.len()),
        words=lengths,
        own=sums_within(own, np.cumsum(lengths) - lengths, lengths),
    )
    texts = texts.join(numbered, ["group", "text"], maintain_order="left")
    if items.ignores_template:
        texts = _without_instructions(texts, items.min_words)
    texts = texts.select("row", "words", "own", text="number").unique(maintain_order=True)
    is_sought = np.isin(np.arange(len(lengths)), texts["text"].to_numpy())
    own = own & np.repeat(is_sought, lengths)

    index, patterns = _index_patterns(items, ids, lengths, own)
    shingles = None
    # With a lower order, one shared shingle is a match already.
    if items.finds_edits and items.order > SHINGLE_WORDS:
        shingles = ShingleIndex.of(ids, lengths, own, items.order, items.min_words)
    pickled = [np.frombuffer(pickle.dumps(each), np.uint8) for each in (index, shingles)]
    save_arrays(items.folder / "index.bin", pickled)
    save_arrays(items.folder / "tokens.bin", [ids, lengths, own])
    owners = patterns.filter("proves").join(texts, "text").select("ngram", "row").unique()
    items.save(texts=texts, words=words.to_frame(), patterns=patterns, owners=owners.sort(pl.all()))
    return texts.group_by("row").agg(pl.max("words"))["words"].to_numpy()


def _without_instructions(texts: pl.DataFrame, min_words: int) -> pl.DataFrame:
    """Leave out a text that most items of a file have whole, where an item has one of its own."""
    sharers, items = pl.n_unique("row").over("number"), pl.n_unique("row").over("item_file")
    texts = texts.with_columns(is_shared=(2 * sharers > items) & (sharers >= FEWEST_SHARERS))
    is_telling = ~pl.col("is_shared") & (pl.col("words") >= min_words)
    return texts.filter(~(pl.col("is_shared") & is_telling.any().over("row")))


def _index_patterns(
    items: Items, ids: Ids, lengths: Places, own: Mask
) -> tuple[ItemIndex, pl.DataFrame]:
    """Index the patterns that have an own word.

    One `proves` its item if most of its words are own, or if none of its text has more. So every
    text has such a pattern.
    """
    every = Patterns.of(lengths, items.order)
    inside = sums_within(own, every.starts, every.lengths)
    kept = inside > 0
    patterns = Patterns(every.starts[kept], every.lengths[kept], every.texts[kept])
    index, ngrams = ItemIndex.of(ids, patterns, items.order, items.min_words)
    listed = pl.DataFrame({"ngram": ngrams, "start": patterns.starts, "length": patterns.lengths})
    listed = listed.with_columns(text=patterns.texts, own=inside[kept])
    count = pl.col("own")
    proves = (2 * count > items.order) | (count == count.max().over("text"))
    return index, listed.with_columns(proves=proves).drop("own")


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
    """Give each document its `hits`, its `copies`, and its `edge`.

    The last is its share of the block's first and last words, where a match may run on.
    """
    parts, owners = split_parts(batch["text"])
    tokens = tokenizer.encode_documents(parts)
    ids, in_part = items.ids_of(tokens), np.repeat(np.arange(len(parts)), tokens.lengths)
    found_in_parts = (
        _hits(items.index.find(ids, tokens.lengths), in_part),
        items.copies_in(ids, in_part),
    )
    hits, copies = (
        rows.with_columns(place=owners[rows["place"].to_numpy()]) for rows in found_in_parts
    )
    places = owners[in_part]
    # The record of a paragraph of prose is only its text, as it was wrapped.
    if all_columns and "record" in batch and not batch["is_prose"].any():
        texts = other_texts(batch)
        if texts.height:
            more_hits, more_copies = _search_other_texts(items, tokenizer, texts)
            hits, copies = pl.concat([hits, more_hits]), pl.concat([copies, more_copies])
    if len(ids) > 2 * items.order:
        ends = np.r_[: items.order, -items.order : 0]
        ids, places = ids[ends], places[ends]
        ids[items.order] = _OTHER_WORD  # so that nothing matches across the words left out
    own_hits = hits.sort(pl.all()).group_by("place").agg(hits=pl.struct(pl.exclude("place")))
    own_copies = copies.sort(pl.all()).group_by("place").agg(copies=pl.struct(pl.exclude("place")))
    edges = pl.DataFrame({"place": places, "edge": ids}).group_by("place").agg("edge")
    rows = pl.select(place=pl.int_range(batch.height))
    for found in (own_hits, own_copies, edges):
        rows = rows.join(found.cast({"place": pl.Int64}), "place", "left", maintain_order="left")
    return rows.drop("place")


def _listed(block: Block, column: str) -> pl.DataFrame:
    """A row for each element of an annotation's lists, with its document's `place`."""
    rows = block.annotated(column).with_columns(place=pl.int_range(pl.len()))
    return rows.drop_nulls(column).explode(column)


def has_words(block: Block) -> bool:
    return not _listed(block, "edge").is_empty()


def list_hits(items: Items, folder: Path, shards: Sequence[InputShard]) -> None:
    """Save each block's hits and copies, with their `document`, `file` and `line`."""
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
            save_parquet(listed, block.file_in(folder, HITS_FILE), fast=True)
            copies = _listed(block, "copies").unnest("copies")
            listed = block.rows("line")[copies["place"]].hstack(copies.drop("place"))
            save_parquet(listed, block.file_in(folder, COPIES_FILE), fast=True)


def _search_other_texts(
    items: Items, tokenizer: Tokenizer, texts: pl.DataFrame
) -> list[pl.DataFrame]:
    """Find the hits and the copies, each at the place of its record."""
    tokens = tokenizer.encode_documents(texts["text"])
    # A single word is an id or a label, which equals a one-word item only by chance.
    tokens = tokens.keep(np.repeat(tokens.lengths > 1, tokens.lengths))
    ids, places = items.ids_of(tokens), np.repeat(np.arange(texts.height), tokens.lengths)
    hits = _hits(items.index.find(ids, tokens.lengths), places).filter("within_one")
    found = hits, items.copies_in(ids, places)
    return [rows.with_columns(texts["place"].gather(rows["place"])) for rows in found]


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
