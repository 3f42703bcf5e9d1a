"""From the longest match at each word to each text's figures, its copies, and the novel n-grams."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.index.tracing import Traced, copies_in
from tallygram.store.arrays import Array
from tallygram.text.subwords import SubwordTokenizer
from tallygram.tracing.placed_texts import placed_texts

SOURCE_NAMES = {"file": "source_file", "line": "source_line", "id": "source_id"}
# The novelty curve goes this far at least.
CURVE_LENGTH = 20


def text_figures(index: Index, texts: pl.Series, traced: Traced, min_words: int) -> pl.DataFrame:
    """Each text's `words`, `copied_words` and `longest_copy`, and whether it is `copied`."""
    lengths, longest = traced.tokens.lengths, traced.longest
    places, owners = np.arange(len(longest)), np.repeat(np.arange(len(lengths)), lengths)
    reach = np.maximum.accumulate(np.where(longest >= min_words, places + longest, 0))
    copied_words = np.bincount(owners[reach > places], minlength=len(lengths))
    most = np.zeros(len(lengths), np.int64)
    np.maximum.at(most, owners, longest)
    # A text that is too short to hold a copy is one, if the corpus has all of it.
    is_copied = most >= np.minimum(lengths, min_words)
    if isinstance(index.tokenizer, SubwordTokenizer):
        # Its first subwords may be others after a space, which a count allows for.
        for place in np.flatnonzero(~is_copied & (lengths <= 2 * min_words)).tolist():
            is_copied[place] = "s>" not in texts[place] and index.count(texts[place]) > 0
    copied = np.where(lengths == 0, "empty", np.where(is_copied, "yes", "no"))
    return pl.DataFrame(
        {"words": lengths, "copied_words": copied_words, "longest_copy": most, "copied": copied}
    )


def spelled_copies(
    index: Index, rows: pl.DataFrame, traced: Traced, min_words: int
) -> pl.DataFrame:
    """The rows of the view `copies`, for texts with `id` and `pred`."""
    copies = copies_in(index, traced, min_words).rename(SOURCE_NAMES)
    by_text = copies.group_by("place", maintain_order=True).agg("start", "words")
    texts = placed_texts(rows["pred"].gather(by_text["place"]), index.tokenizer)
    spelled = [
        text.spelled(start, start + words)
        for text, (_, starts, sizes) in zip(texts, by_text.iter_rows(), strict=True)
        for start, words in zip(starts, sizes, strict=True)
    ]
    return copies.with_columns(
        id=rows["id"].gather(copies["place"]), text=pl.Series(spelled, dtype=pl.String)
    )


def histogram(values: Array) -> Counter[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def novelty(
    lengths: Counter[int], matches: Counter[int], min_words: int
) -> Iterator[tuple[int, int, int]]:
    """Each n, its n-grams and the novel ones, up to an n at which all are novel.

    `lengths` counts the texts by their words, and `matches` the words by their longest match.
    """
    texts = lengths.total() - lengths[0]
    ngrams, found = matches.total(), matches.total() - matches[0]
    for n in range(1, max(CURVE_LENGTH, min_words, max(matches) + 1) + 1):
        if not ngrams:
            return
        yield n, ngrams, ngrams - found
        # Each text of n words or more has one n-gram fewer at the next n.
        ngrams, texts, found = ngrams - texts, texts - lengths[n], found - matches[n]
