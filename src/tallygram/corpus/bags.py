"""Texts as bags of terms. A term is a word, or an n-gram with spaces between its words."""

from dataclasses import dataclass

import mmh3
import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.corpus.ngram_index import first_places
from tallygram.text.parts import split_parts
from tallygram.text.tokenizers import Tokenizer
from tallygram.text.tokens import Tokens, encode


@dataclass(frozen=True)
class Bags:
    """A sparse matrix of counts, with its cells in the order of text, then term."""

    terms: pl.Series  # distinct and sorted: texts, or with hashing their columns' numbers
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]  # places in `terms`
    counts: NDArray[np.int32]


@dataclass(frozen=True)
class Bagger:
    tokenizer: Tokenizer
    lengths: tuple[int, ...]
    hash_size: int | None

    def __call__(self, texts: pl.Series) -> Bags:
        parts, owners = split_parts(texts)
        tokens, _ = self.tokenizer.encode(parts)
        each = [_ngrams_of(tokens, n) for n in sorted({*self.lengths})]
        keys = pl.concat([ngrams.words for ngrams in each])
        keys = hashed(keys, self.hash_size) if self.hash_size else keys
        places = keys.rank("dense").to_numpy().astype(np.int64) - 1
        cells, first = [], 0
        for ngrams in each:
            rows = np.repeat(owners << 32, ngrams.lengths)
            cells.append(rows | places[first:][ngrams.ids])
            first += len(ngrams.words)
        distinct, counts = np.unique(np.concatenate(cells), return_counts=True)
        return Bags(
            keys.unique().sort().alias("term"),
            (distinct >> 32).astype(np.int32),
            distinct.astype(np.int32),
            counts.astype(np.int32),
        )


def _ngrams_of(tokens: Tokens, n: int) -> Tokens:
    """Give each text's n-grams as its tokens."""
    if n == 1:
        return tokens
    counts = np.maximum(tokens.lengths - n + 1, 0)
    starts, _ = first_places(tokens.lengths, counts)
    words = pl.DataFrame({str(i): tokens.words.gather(tokens.ids[starts + i]) for i in range(n)})
    spelled = words.select(pl.concat_str(pl.all(), separator=" ")).to_series()
    return encode(spelled, counts)


def hashed(terms: pl.Series, size: int) -> pl.Series:
    """Give the columns that scikit-learn's HashingVectorizer gives, on any machine."""
    hashes = np.fromiter(map(mmh3.hash, terms.to_list()), np.int64, len(terms))
    return pl.Series(np.abs(hashes) % size)
