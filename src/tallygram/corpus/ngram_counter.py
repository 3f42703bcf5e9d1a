"""The counter of plain n-grams, behind `count` and `drift`. It counts in integers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tallygram.text.tokens import Tokens

_GROUP_ROWS = 1 << 17


Numbers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class CountedText:
    words: pa.Array  # in alphabetical order
    sources: pa.Array
    # For each token:
    word: Numbers
    source: Numbers
    document: Numbers
    left: Numbers  # the tokens from it to its sentence's end

    @classmethod
    def of(cls, blocks: Sequence[Tokens], sentences: pl.DataFrame) -> "CountedText":
        """Join blocks of tokens, given each sentence's `source` and `document` number."""
        words = pl.concat(block.words for block in blocks).unique().sort()
        word = np.concatenate([words.search_sorted(b.words).to_numpy()[b.ids] for b in blocks])
        lengths = np.concatenate([block.lengths for block in blocks])
        source = np.repeat(sentences["source"].rank("dense").to_numpy() - 1, lengths)
        document = np.repeat(narrowed(sentences["document"].to_numpy()), lengths)
        left = np.repeat(np.cumsum(lengths, dtype=np.int32), lengths)
        left -= np.arange(len(word), dtype=np.int32)
        sources = _arrow(sentences["source"].unique().sort())
        # They are looked up at random, which is quicker the less room they take.
        return cls(_arrow(words), sources, narrowed(word), narrowed(source), document, left)


def narrowed(numbers: Numbers) -> Numbers:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def count_ngrams(text: CountedText, lengths: Collection[int]) -> Iterator[pa.Table]:
    """Count the n-grams of these lengths. Each table has some rows of one length.

    An n-gram is keyed by the number of its first n - 1 words, or its source, and by its last word.
    """
    order = max(lengths)
    prefix = text.source.astype(np.uint32)
    for n in range(1, order + 1):
        fits = text.left >= n
        starts: Numbers = np.arange(len(fits), dtype=np.int32)[fits]
        if not len(starts):
            return
        keys: Numbers = np.multiply(prefix[fits], len(text.words), dtype=np.int64)
        keys += text.word[n - 1 :][fits[: len(fits) - n + 1]]
        keys, starts = _sorted(keys, starts)
        opens = np.ones(len(keys), bool)
        np.not_equal(keys[1:], keys[:-1], out=opens[1:])
        del keys
        ngram = np.cumsum(opens, dtype=np.int32)
        ngram -= 1
        if n < order:
            prefix[starts] = ngram
        if n not in lengths:
            continue
        firsts = np.flatnonzero(opens)
        counts = np.diff(firsts, append=len(opens))
        # Few occurrences repeat one of the same document, so it is those that are counted.
        document = text.document.take(starts)
        repeats = ngram[1:][(document[1:] == document[:-1]) & ~opens[1:]]
        documents = counts - np.bincount(repeats, minlength=len(counts))
        for first in range(0, len(firsts), _GROUP_ROWS):
            own = slice(first, first + _GROUP_ROWS)
            columns = _spelled(text, n, starts.take(firsts[own]).astype(np.intp))
            columns |= {"count": _arrow(counts[own]), "documents": _arrow(documents[own])}
            yield pa.table(columns)


def _spelled(text: CountedText, n: int, first: Numbers) -> dict[str, pa.Array]:
    """Spell the n-grams out in Arrow, whose strings the Parquet writer takes as they are."""
    words = (
        pc.take(text.words, _arrow(text.word[k:].take(first)), boundscheck=False) for k in range(n)
    )
    return {
        "source": pa.DictionaryArray.from_arrays(
            _arrow(text.source.take(first)), text.sources, safe=False
        ),
        "n": _arrow(np.full(len(first), n, np.int32)),
        "ngram": pc.binary_join_element_wise(*words, _arrow([" "])[0]),
    }


def _arrow(values: Any) -> pa.Array:
    return pl.Series(values).rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def _sorted(keys: Numbers, starts: Numbers) -> tuple[Numbers, Numbers]:
    """Sort by key and then by start: as one number where they fit, which is ten times as fast."""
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
