"""Soft cosine: a'Sb / sqrt(a'Sa b'Sb) for word counts a and b, where S says how alike words are."""

import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from tallygram.command.errors import InputError
from tallygram.command.values import Input
from tallygram.evaluation.metrics.distances import PairValue
from tallygram.evaluation.metrics.pairs import Pairs, Places, bounds_of
from tallygram.evaluation.metrics.words import words_hints, words_of, words_signature
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source, printable
from tallygram.runs.statistics.measure import Floats, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.store.folders import MANIFEST, VECTOR_SET
from tallygram.store.table_sets import hold_tables

# Given two lists of word ids, the similarity of every two words, from 0 to 1.
Similarity = Callable[[Places, Places], Floats]

_CELLS_AT_ONCE = 1 << 22


class SoftCosine(PairValue):
    example_score = "soft_cosine"
    declarations = (Metric("soft_cosine", "higher", "fraction", headline=True),)

    def signature(self) -> dict[str, str]:
        given = self.settings.word_vectors
        alike = f"vectors-{read_word_vectors(given).name}" if given else "levenshtein"
        power = self.settings.similarity_power
        return words_signature(self.settings) | {"similarity": f"{alike}^{power:g}"}

    def values(self, pairs: Pairs) -> Floats:
        tokens = words_of(pairs.texts, self.settings)
        pairs.refuse_huge(tokens.lengths, "soft cosine", "words")
        texts = np.split(tokens.ids.astype(np.int64), bounds_of(tokens.lengths)[1:-1])
        of_pair = partial(self._of_pair, self._similarity(tokens.words))
        return np.array(
            [of_pair(texts[r], texts[p]) for r, p in zip(pairs.refs, pairs.preds, strict=True)]
        )

    def hints(self, sample: pl.Series) -> Iterator[str]:
        yield from words_hints(sample, self.settings)
        if self.settings.word_vectors:
            tokens = words_of(sample, self.settings)
            vectors = read_word_vectors(self.settings.word_vectors).of(tokens.words)
            known = np.count_nonzero(vectors, axis=1)[tokens.ids] > 0
            if known.sum() < 0.9 * len(known):
                yield (
                    f"{1 - known.mean():.0%} of the words have no vector, and match only "
                    "themselves; check that the vectors are for this language"
                )

    def _of_pair(self, similarity: Similarity, first: Places, second: Places) -> float:
        if not (len(first) and len(second)):
            return 0.0
        words, places = np.unique(np.concatenate([first, second]), return_inverse=True)
        sides = np.split(places, [len(first)])
        counts = np.stack([np.bincount(side, minlength=len(words)) for side in sides])
        products = np.zeros((2, 2))
        step = max(_CELLS_AT_ONCE // len(words), 1)
        for start in range(0, len(words), step):
            alike = similarity(words[start : start + step], words) ** self.settings.similarity_power
            np.fill_diagonal(alike[:, start:], 1)
            products += counts[:, start : start + step] @ alike @ counts.T
        # S need not be positive definite, so the quotient can pass 1.
        return min(float(products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])), 1.0)

    def _similarity(self, words: pl.Series) -> Similarity:
        if self.settings.word_vectors:
            vectors = read_word_vectors(self.settings.word_vectors).of(words)
            return lambda rows, columns: (vectors[rows] @ vectors[columns].T).clip(0, 1)
        spelled = words.to_numpy()
        compare = partial(cdist, scorer=Levenshtein.normalized_similarity, dtype=np.float64)
        return lambda rows, columns: np.asarray(compare(spelled[rows], spelled[columns]))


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
        bad = batch["line"].filter(~finite | (numbers.list.len() != width))
        if len(bad):
            raise InputError(
                f"{source.name}, line {bad[0]}: expected a word and {width} number(s), with spaces "
                "between; save the vectors as word2vec or GloVe text"
            )
        words = batch["text"].list.first()
        frames.append(pl.select(word=words, vector=numbers.list.to_array(width)))
    if not frames:
        raise InputError(
            f"{source.name} holds no vectors; write a word and its numbers on each line"
        )
    return source.fingerprint()["sha256"], pl.concat(frames)
