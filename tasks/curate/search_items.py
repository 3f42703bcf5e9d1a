"""Finding test items in a corpus: index the items, search each block, and describe each item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.curation.ngram_index import Ids, NgramIndex, Places, covered_words, ngram_starts
from tallygram.errors import InputError
from tallygram.inputs import names
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.records import Wanted, read_records
from tallygram.inputs.shards import text_column
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source
from tallygram.settings.curation import ItemSearch, OverlapSettings
from tallygram.store.arrays import load_array, load_arrays, save_arrays
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.token_blocks import TokenBlock
from tallygram.tasks.corpus.tokenize import CorpusFile
from tallygram.text.tokenizers import Tokenizer

_ITEM_NAMES = ("question", "prompt", "source", "input", *names.GOLD)

_NO_ITEM_HAS_IT = -1
_HITS = {"ngram": pl.Int64, "occurrences": pl.Int64, "block": pl.Int64, "line": pl.Int64}


@dataclass(frozen=True)
class Items:
    folder: Path
    order: int

    def words(self) -> pl.DataFrame:
        return scan_parquet(self.folder / "words.parquet").collect()

    def index(self) -> NgramIndex:
        seed, ids, hashes, starts = load_arrays(self.folder / "index.bin")
        return NgramIndex(self.order, int(seed[0]), ids, hashes, starts)

    def spelled(self, starts: Places) -> pl.Series:
        """The n-grams that begin at these places among the items' words."""
        if not len(starts):
            return pl.Series(dtype=pl.String)
        ids = load_array(self.folder / "index.bin", 1)[starts[:, None] + np.arange(self.order)]
        return self.words()["word"].gather(ids.ravel()).reshape((-1, self.order)).arr.join(" ")


@dataclass(frozen=True)
class SearchedBlock:
    """A block to search. In plain text a match may run on into the blocks that follow."""

    number: int
    block: TokenBlock
    following: Sequence[TokenBlock] | None  # None for records, which a match stays within


def index_items(items: Items, tokenizer: Tokenizer) -> None:
    texts = scan_parquet(items.folder / "items.parquet").select("text").collect().to_series()
    tokens, _ = tokenizer.encode(texts)
    starts, _ = ngram_starts(tokens.lengths, items.order)
    index, numbers = NgramIndex.of(tokens.ids.astype(np.int32), starts, items.order)
    words = tokens.words.to_frame().with_columns(id=pl.int_range(pl.len(), dtype=pl.Int32))
    save_parquet(words, items.folder / "words.parquet", fast=True)
    arrays = [np.array([index.seed]), index.ids, index.hashes, index.starts]
    save_arrays(items.folder / "index.bin", arrays)
    save_arrays(items.folder / "ngrams.bin", [tokens.lengths, numbers])


def search_blocks(items: Items, batch: Sequence[SearchedBlock]) -> Path:
    """Saves a row for each n-gram that is found, with its count and its first place."""
    index, words = items.index(), items.words()
    hits = [pl.DataFrame(schema=_HITS)]
    for searched in batch if len(index.hashes) else ():
        ids, ends, lines = _ids_in(searched.block, words)
        more = [_ids_in(block, words, index.order - 1)[0] for block in searched.following or ()]
        places, numbers = index.find(np.concatenate([ids, *more])[: len(ids) + index.order - 1])
        first = lines[ends.searchsorted(places, side="right")]
        found = pl.DataFrame(
            {"ngram": numbers, "occurrences": 1, "block": searched.number, "line": first}, _HITS
        )
        if searched.following is None:
            found = found.filter(first == lines[ends.searchsorted(places + index.order)])
        hits.append(_first_hits(found.lazy()).collect())
    path = items.folder / f"hits-{batch[0].number}.parquet"
    save_parquet(pl.concat(hits), path, fast=True)
    return path


def describe_items(
    settings: OverlapSettings, items: Items, hit_files: Sequence[Path], files: pl.Series
) -> pl.DataFrame:
    """A row for each item. `files` has the name of each block's file."""
    lengths, numbers = load_arrays(items.folder / "ngrams.bin")
    starts, owners = ngram_starts(lengths, items.order)
    ngrams = pl.LazyFrame({"ngram": numbers, "start": starts, "row": owners + 1})
    matched = ngrams.join(_first_hits(scan_parquet(*hit_files)), on="ngram").sort("start").collect()
    matched = matched.with_columns(covered=covered_words(matched["start"].to_numpy(), items.order))
    by_item = matched.group_by("row").agg(
        pl.len().cast(pl.Int64).alias("matched_ngrams"),
        pl.sum("covered"),
        pl.first("start", "occurrences", "block", "line"),
    )
    texts = items.spelled(by_item["start"].to_numpy())
    by_item = by_item.with_columns(match=texts, file=files.gather(by_item["block"]))

    rows = scan_parquet(items.folder / "items.parquet").drop("text", "^item_.*$").collect()
    rows = rows.with_columns(row=pl.int_range(1, pl.len() + 1), words=lengths)
    checked = pl.col("words") >= items.order
    coverage = pl.when(checked).then(pl.col("covered").fill_null(0) / pl.col("words"))
    contaminated = (coverage > 0) & (coverage >= settings.min_coverage)
    status = pl.when(contaminated).then(pl.lit("contaminated")).when(checked).then(pl.lit("clean"))
    return rows.join(by_item, on="row", how="left", maintain_order="left").select(
        *rows.drop("words").columns,
        status.otherwise(pl.lit("too_short")).alias("status"),
        coverage.alias("coverage"),
        "words",
        (pl.col("words") - items.order + 1).clip(0).alias("ngrams"),
        pl.col("matched_ngrams").fill_null(0),
        *("file", "line", "occurrences", "match"),
    )


def _ids_in(
    block: TokenBlock, words: pl.DataFrame, most: int | None = None
) -> tuple[Ids, Places, Places]:
    """Its words in the items' ids, and each sentence's end and line."""
    sentences = block.load()
    tokens = sentences.tokens
    own = tokens.words.to_frame("word").join(words, on="word", how="left", maintain_order="left")
    ids = own["id"].fill_null(_NO_ITEM_HAS_IT).to_numpy()
    return ids[tokens.ids[:most]], np.cumsum(tokens.lengths), sentences.lines


def _first_hits(hits: pl.LazyFrame) -> pl.LazyFrame:
    place = pl.col("block").cast(pl.Int128) * 2**62 + pl.col("line")
    firsts = hits.group_by("ngram").agg(pl.sum("occurrences"), place.min().alias("place"))
    unpacked = {"block": pl.col("place") // 2**62, "line": pl.col("place") % 2**62}
    return firsts.with_columns(**unpacked).select(*_HITS).cast(pl.Schema(_HITS))


def read_items(
    settings: ItemSearch, called: Sequence[str], sources: list[Source], target: Path
) -> tuple[list[str], list[Skip]]:
    """Save the items. Returns notes on the columns that they came from, and the skipped records."""
    reading = replace(settings, text_column=settings.item_column, input_format=None)
    frames, notes = [], {}
    skips: list[Skip] = []
    extras = {"id": Wanted(settings.id, "--id", ("id",), names.ID)}
    try:
        for table, batch in read_records(sources, reading, _ITEM_NAMES, extras, skips):
            name = pl.lit(called[sources.index(table.source)])
            frames.append(batch.rename({"line": "item_line"}).with_columns(item_file=name))
            if len(table.columns) > 1:
                column = text_column(table, reading, _ITEM_NAMES)
                notes[table.source] = f"Items: {table.source.name}, column {column!r}"
    except InputError as error:
        raise InputError(str(error).replace("--text-column", "--item-column")) from None
    if not frames:
        raise InputError(f"{sources[0].name} is empty; give a test item on each line or row")
    if isinstance(settings, OverlapSettings) and len({frame.width for frame in frames}) > 1:
        raise InputError("only some files of items have ids; give them all an id column, or none")
    save_parquet(pl.concat(frames, how="diagonal"), target, fast=True)
    return [*notes.values()], skips


def shared_file_warnings(tests: Sequence[Source], sources: Sequence[Source]) -> list[str]:
    shared = [test.name for test in tests if test.path in {source.path for source in sources}]
    return [
        f"{name} is also part of the corpus, so its items are found there" for name in shared[:1]
    ]


def blocks_to_search(
    corpus_files: Sequence[CorpusFile], blocks_by_file: Sequence[Sequence[TokenBlock]], order: int
) -> Iterator[SearchedBlock]:
    number = 0
    for corpus_file, blocks in zip(corpus_files, blocks_by_file, strict=True):
        for place, block in enumerate(blocks, 1):
            # Take enough blocks for order - 1 more words; at least half of the windows are words.
            end, windows = place, 0
            while end < len(blocks) and windows < 2 * (order - 1):
                end, windows = end + 1, windows + blocks[end].windows
            plain = corpus_file.shards[0].format == PlainText.__name__
            yield SearchedBlock(number, block, blocks[place:end] if plain else None)
            number += 1
