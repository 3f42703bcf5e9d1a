"""Finding test items in a corpus: index the items, search each block, and describe each item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.corpus.item_index import ItemIndex, Patterns
from tallygram.corpus.ngram_index import Ids, NgramIndex, Places, covered_words
from tallygram.corpus.settings.curation import OverlapSettings
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.small_files import LINE_BITS
from tallygram.store.arrays import Array, load_array, load_arrays, save_arrays
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile
from tallygram.text.tokenizers import Tokenizer

_NO_ITEM_HAS_IT = -1
_HITS = {"ngram": pl.Int64, "occurrences": pl.Int64, "block": pl.Int64, "line": pl.Int64}


@dataclass(frozen=True)
class Items:
    """The test items and their index, as files that any worker can read."""

    folder: Path
    order: int
    min_words: int

    def save(self, items: pl.DataFrame, texts: pl.DataFrame) -> None:
        save_parquet(items, self.folder / "items.parquet", fast=True)
        save_parquet(texts, self.folder / "texts.parquet", fast=True)

    def table(self, name: str) -> pl.LazyFrame:
        """`items`, `texts`, `words`, or `patterns`, where `ngram` is a pattern's name."""
        return scan_parquet(self.folder / f"{name}.parquet")

    def words(self) -> pl.DataFrame:
        return self.table("words").collect()

    def ids(self) -> Ids:
        """The words of all the texts in a row."""
        return load_array(self.folder / "tokens.bin", 0)

    def text_lengths(self) -> Places:
        return load_array(self.folder / "tokens.bin", 1)

    def save_index(self, index: ItemIndex) -> None:
        parts = index.by_length | ({0: index.openings} if index.openings else {})
        for key, part in parts.items():
            arrays = [np.array([part.order, part.seed]), part.hashes, part.starts]
            save_arrays(self.folder / "index" / str(key), arrays)

    def index(self) -> ItemIndex:
        ids, parts = self.ids(), {}
        for path in (self.folder / "index").iterdir():
            (order, seed), hashes, starts = load_arrays(path)
            parts[int(path.name)] = NgramIndex(int(order), int(seed), ids, hashes, starts)
        openings = parts.pop(0, None)
        return ItemIndex(self.order, self.min_words, parts, openings)

    def spelled(self, starts: Places) -> pl.Series:
        """The patterns that begin at these places among the items' words."""
        if not len(starts):
            return pl.Series(dtype=pl.String)
        ends = np.cumsum(self.text_lengths())
        places = starts[:, None] + np.arange(self.order)
        inside = places < ends[ends.searchsorted(starts, side="right"), None]
        ids = pl.Series(self.ids()[places * inside].ravel()).set(pl.Series(~inside.ravel()), None)
        return self.words()["word"].gather(ids).reshape((-1, self.order)).arr.join(" ")


@dataclass(frozen=True)
class SearchedBlock:
    """A block to search. In plain text a match may run on into the blocks that follow."""

    number: int
    block: TokenBlock
    following: Sequence[TokenBlock] | None  # None for records, which a match stays within


def index_items(items: Items, tokenizer: Tokenizer) -> Array:
    """Save the items' words, patterns and index. Returns the length of each one's longest text."""
    texts = items.table("texts").collect()
    tokens = tokenizer.encode_documents(texts["text"])
    ids, patterns = tokens.ids.astype(np.int32), Patterns.of(tokens.lengths, items.order)
    index, names = ItemIndex.of(ids, patterns, items.order, items.min_words)
    items.save_index(index)
    save_arrays(items.folder / "tokens.bin", [ids, tokens.lengths])
    words = tokens.words.to_frame().with_columns(id=pl.int_range(pl.len(), dtype=pl.Int32))
    save_parquet(words, items.folder / "words.parquet", fast=True)
    listed = {"ngram": names, "start": patterns.starts, "length": patterns.lengths}
    listed |= {"text": patterns.texts, "row": texts["row"].to_numpy()[patterns.texts]}
    save_parquet(pl.DataFrame(listed), items.folder / "patterns.parquet", fast=True)
    by_item = texts.with_columns(length=tokens.lengths).group_by("row", maintain_order=True)
    return by_item.agg(pl.max("length"))["length"].to_numpy()


def search_blocks(items: Items, batch: Sequence[SearchedBlock]) -> Path:
    """Saves a row for each pattern that is found, with its count and its first place."""
    index, words = items.index(), items.words()
    hits = [pl.DataFrame(schema=_HITS)]
    for searched in batch:
        ids, ends, lines = _ids_in(searched.block, words)
        more = [_ids_in(block, words, index.order - 1)[0] for block in searched.following or ()]
        document_ends = ends[np.append(lines[1:] != lines[:-1], True)]
        matches = index.find(np.concatenate([ids, *more]), np.diff(document_ends, prepend=0))
        first, last = (
            lines[ends.searchsorted(places, side="right").clip(max=len(ends) - 1)]
            for places in (matches.starts, matches.lasts)
        )
        member, line = np.divmod(first, 1 << LINE_BITS)
        counts = first == last if searched.following is None else member == last >> LINE_BITS
        found = {"ngram": matches.patterns, "occurrences": 1, "block": searched.number + member}
        rows = pl.DataFrame(found | {"line": line}, _HITS)
        hits.append(_first_hits(rows.filter(counts & (matches.starts < len(ids))).lazy()).collect())
    path = items.folder / f"hits-{batch[0].number}.parquet"
    save_parquet(pl.concat(hits), path, fast=True)
    return path


def describe_items(
    settings: OverlapSettings, items: Items, hit_files: Sequence[Path], files: pl.Series
) -> pl.DataFrame:
    """A row for each item, about its most covered text. `files` has all the blocks' `names`."""
    hits = _first_hits(scan_parquet(*hit_files))
    matched = items.table("patterns").join(hits, on="ngram").sort("start").collect()
    covered = covered_words(matched["start"].to_numpy(), matched["length"].to_numpy())
    by_text = (
        matched.with_columns(covered=covered)
        .group_by("text")
        .agg(
            pl.len().cast(pl.Int64).alias("matched_ngrams"),
            pl.sum("covered"),
            pl.first("start", "occurrences", "block", "line"),
        )
    )
    spelled = items.spelled(by_text["start"].to_numpy())
    by_text = by_text.with_columns(match=spelled, file=files.gather(by_text["block"]))

    words, coverage = pl.col("words"), pl.col("coverage")
    texts = items.table("texts").select("row", text=pl.int_range(pl.len())).collect()
    texts = texts.with_columns(words=items.text_lengths()).join(by_text, on="text", how="left")
    texts = texts.with_columns(
        coverage=pl.when(words > 0).then(pl.col("covered").fill_null(0) / words)
    )
    ranked = texts.sort(-coverage, "text", nulls_last=True)
    best = ranked.unique("row", keep="first", maintain_order=True)

    rows = items.table("items").drop("item_file", "item_line").collect()
    contaminated = (coverage > 0) & (coverage >= settings.min_coverage)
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
            number += len(block.names)  # each file of a group has a number
