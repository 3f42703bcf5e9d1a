"""Counting the n-grams of one piece, in integers, and then spelling them out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tallygram.corpus.settings.counting import CountSettings
from tallygram.store.files import replacing
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.count.pieces import Piece

_GROUP_ROWS = 1 << 17

Numbers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class _Text:
    words: pa.Array  # in alphabetical order
    sources: pa.Array
    # For each token:
    word: Numbers
    source: Numbers
    document: Numbers
    left: Numbers  # the tokens from it to its sentence's end


def count_pieces(settings: CountSettings, pieces: Sequence[Piece]) -> list[dict[str, Any]]:
    """Returns each one's facts."""
    return [_count(settings, piece) for piece in pieces]


def _count(settings: CountSettings, piece: Piece) -> dict[str, Any]:
    text, sources = _read(piece)
    rows = [0] * settings.order
    with replacing(piece.counts) as draft:
        writer = None
        for n, counted in _counts(text, settings.order):
            rows[n - 1] += (size := len(counted["n"]))
            if settings.documents == "files":
                counted["file"] = _arrow(pl.repeat(piece.file, size, eager=True))
            table = pa.table(counted)
            writer = writer or pq.ParquetWriter(
                draft,
                table.schema,
                compression="lz4",
                use_dictionary=["source", "n", "count", "documents", "file"],
                write_statistics=["source", "n"],
                store_schema=False,
            )
            writer.write_table(table)
        assert writer is not None  # no piece is empty
        writer.close()
    facts = {"rows": rows, "sources": sources.to_dict(as_series=False)}
    piece.save_facts(facts)
    return facts


def _read(piece: Piece) -> tuple[_Text, pl.DataFrame]:
    """The text, and each source's words and documents."""
    blocks = [block.load() for block in piece.blocks]
    words = pl.concat(block.tokens.words for block in blocks).unique().sort()
    word = np.concatenate(
        [words.search_sorted(each.tokens.words).to_numpy()[each.tokens.ids] for each in blocks]
    )
    lengths = np.concatenate([block.tokens.lengths for block in blocks]).astype(np.int32)
    lines = np.concatenate([block.lines for block in blocks])
    sentences = pl.DataFrame({"line": lines, "words": lengths}).cast(pl.Int64)
    if piece.source is None:
        own = scan_parquet(piece.sources_by_line).filter(pl.col("line").is_between(*lines[[0, -1]]))
        sentences = sentences.join(own.collect(), "line", "left", maintain_order="left")
    elif piece.by_file:
        sentences = sentences.with_columns(source=piece.blocks[0].with_files(sentences)["file"])
    else:
        sentences = sentences.with_columns(source=pl.lit(piece.source))
    document = (
        pl.int_range(pl.len(), dtype=pl.UInt32) if piece.is_prose else pl.col("line").rle_id()
    )
    sentences = sentences.with_columns(document=document, place=pl.col("source").rank("dense") - 1)
    sources = sentences.group_by("source").agg(pl.sum("words"), documents=pl.n_unique("document"))
    sources = sources.sort("source")
    source, documents = (np.repeat(sentences[c].to_numpy(), lengths) for c in ("place", "document"))
    # They are looked up at random, which is quicker the less room they take.
    word, source, documents = (
        a.astype(np.min_scalar_type(a.max())) for a in (word, source, documents)
    )
    left = np.repeat(np.cumsum(lengths, dtype=np.int32), lengths)
    left -= np.arange(len(word), dtype=np.int32)
    return _Text(_arrow(words), _arrow(sources["source"]), word, source, documents, left), sources


def _counts(text: _Text, order: int) -> Iterator[tuple[int, dict[str, pa.Array]]]:
    """An n-gram is keyed by the number of its first n - 1 words, or its source, and its last."""
    prefix = text.source.astype(np.uint32)
    for n in range(1, order + 1):
        fits = text.left >= n
        starts: Numbers = np.arange(len(fits), dtype=np.int32)[fits]
        if not len(starts):
            return
        keys: Numbers = np.multiply(prefix[fits], len(text.words), dtype=np.int64)
        keys += text.word[n - 1 :][fits[: len(fits) - n + 1]]
        keys, starts = _sorted(keys, starts)
        tokens = pl.DataFrame(
            {"key": keys, "start": starts, "document": text.document.take(starts)}
        )
        del keys
        tokens = tokens.select(
            "start", ngram=pl.col("key").rle_id(), fresh=_changes("key") | _changes("document")
        )
        if n < order:
            prefix[starts] = tokens["ngram"].to_numpy()
        counted = (
            tokens.set_sorted("ngram")
            .group_by("ngram", maintain_order=True)
            .agg(pl.first("start"), count=pl.len(), documents=pl.sum("fresh"))
        )
        for rows in counted.iter_slices(_GROUP_ROWS):
            yield n, _spelled(text, n, rows)


def _spelled(text: _Text, n: int, rows: pl.DataFrame) -> dict[str, pa.Array]:
    """In Arrow, whose strings the Parquet writer takes as they are."""
    first = rows["start"].to_numpy().astype(np.intp)
    words = (text.words.take(_arrow(text.word[k:].take(first))) for k in range(n))
    return {
        "source": pa.DictionaryArray.from_arrays(_arrow(text.source.take(first)), text.sources),
        "n": _arrow(np.full(len(first), n, np.int32)),
        "ngram": pc.binary_join_element_wise(*words, _arrow([" "])[0]),
        **{name: rows[name].cast(pl.Int64).to_arrow() for name in ("count", "documents")},
    }


def _arrow(values: Any) -> pa.Array:
    return pl.Series(values).rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def _changes(column: str) -> pl.Expr:
    return pl.col(column).ne_missing(pl.col(column).shift())


def _sorted(keys: Numbers, starts: Numbers) -> tuple[Numbers, Numbers]:
    """By key and then by start. Sorting both as one number is ten times as fast, where they fit."""
    bits = int(starts[-1]).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], starts[order]
    keys <<= bits
    keys |= starts
    keys.sort()
    starts = (keys & ((1 << bits) - 1)).astype(np.int32)
    keys >>= bits
    return keys, starts
