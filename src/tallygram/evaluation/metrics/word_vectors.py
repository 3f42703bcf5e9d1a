"""Word vectors, from a vector set or from a text file as word2vec, fastText and GloVe write."""

import functools
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.values import Input
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source, printable
from tallygram.runs.statistics.measure import Floats, ratio
from tallygram.store.folders import MANIFEST, VECTOR_SET
from tallygram.store.table_sets import hold_tables

_READING = threading.Lock()


@dataclass(frozen=True)
class WordVectors:
    name: str  # from their content
    rows: pl.DataFrame  # word, vector

    def of(self, words: pl.Series) -> Floats:
        """A vector of length 1 for each word, or zeros where it has none."""
        found = words.to_frame("word").join(self.rows, "word", "left", maintain_order="left")
        vectors = np.nan_to_num(found["vector"].to_numpy().astype(np.float64))
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return ratio(vectors, lengths * (lengths > 1e-10), 0)


def read_word_vectors(given: Input) -> WordVectors:
    path = given.path / MANIFEST if given.path.is_dir() else given.path
    if not path.is_file():
        raise InputError(
            f"--word-vectors: {printable(given.path)} is no file, and no folder from `vectors`"
        )
    with _READING:
        source = Source(given.path.absolute(), printable(given.path))
        return _read(source, Source(path, source.name).stamp())


@functools.lru_cache(1)
def _read(source: Source, stamp: tuple[int, int]) -> WordVectors:
    name, rows = _from_folder(source.path) if source.path.is_dir() else _from_text(source)
    # Texts are compared in lower case, so a word in lower case goes before its other forms.
    word = pl.col("word").str.to_lowercase().str.normalize("NFC")
    ranked = rows.with_row_index().sort(word != pl.col("word"), "index")
    return WordVectors(name[:12], ranked.select(word, "vector").unique("word", keep="first"))


def _from_folder(folder: Path) -> tuple[str, pl.DataFrame]:
    manifest, listing, _lock = hold_tables(folder, VECTOR_SET)
    if not manifest["settings"]["rank"] or manifest["settings"]["hash_size"]:
        raise InputError(f"{folder} has no word vectors; make it with --rank, and no --hash-size")
    [name] = (name for name in listing.entries if name.startswith("word_vectors/"))
    rows = pl.read_parquet(listing.read(name)).select(word="term", vector="vector")
    return listing.entries[name]["checksum"], rows


def _from_text(source: Source) -> tuple[str, pl.DataFrame]:
    frames, width = [], None
    for batch in PlainText(source, Reading()).batches({"text": "text"}):
        header = (pl.col("line") == 1) & pl.col("text").str.contains(r"^[0-9]+ [0-9]+\s*$")
        cells = pl.col("text").str.extract_all("[^ \t]+")
        batch = batch.filter(~header).with_columns(cells).filter(pl.col("text").list.len() > 0)
        if batch.is_empty():
            continue
        width = width or max(len(batch["text"][0]) - 1, 1)
        numbers = batch["text"].list.slice(1).cast(pl.List(pl.Float32), strict=False)
        finite = numbers.list.eval(pl.element().is_finite().fill_null(False)).list.all()
        for line in batch["line"].filter(~finite | (numbers.list.len() != width)):
            raise InputError(
                f"{source.name}, line {line}: expected a word and {width} number(s), with spaces "
                "between; save the vectors as word2vec or GloVe text"
            )
        frames.append(
            pl.select(word=batch["text"].list.first(), vector=numbers.list.to_array(width))
        )
    if not frames:
        raise InputError(
            f"{source.name} holds no vectors; write a word and its numbers on each line"
        )
    return source.fingerprint()["sha256"], pl.concat(frames)
