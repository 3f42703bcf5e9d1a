"""The template of test items: words that many of them share, such as an instruction.

The rest of a text's words are its *own*. Only these show that a document has this very item.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.corpus.ngram_index import Ids, NgramIndex, Places, first_places

Mask = NDArray[np.bool_]

# Templates and edited copies are both known by runs of so many words.
SHINGLE_WORDS = 5

# "Many" is a share of the texts, within limits. So the stock phrases of a large test set, and a
# passage that has a dozen questions, still count as evidence.
_MANY_SHARE, _LEAST_MANY, _MOST_MANY = 0.02, 10, 100
FEWEST_SHARERS = 5
_PASSAGE_WORDS = 50


def shingles_of(lengths: Places) -> tuple[Places, Places]:
    """List where each 5-gram of these texts starts, and the number of its text."""
    return first_places(lengths, np.maximum(lengths - SHINGLE_WORDS + 1, 0))


def sums_within(own: Mask, starts: Places, lengths: Places | int) -> Places:
    """Count the own words in each of these runs."""
    before = np.concatenate([[0], np.cumsum(own)])
    return np.asarray(before[starts + lengths] - before[starts])


def own_words(ids: Ids, lengths: Places, groups: Places) -> Mask:
    """Mark the words that are no template. Each text that has words keeps one at least.

    The texts of one group, which is a column of a file, are distinct, and are judged together.
    """
    sharers = _sharers(ids, lengths, groups)
    texts = np.repeat(np.arange(len(lengths)), lengths)
    peers = np.bincount(groups)[groups]
    many = np.minimum(np.ceil(peers * _MANY_SHARE).clip(_LEAST_MANY, _MOST_MANY), peers)
    many = many.clip(min=FEWEST_SHARERS)
    # A template is also much commoner than the rest of its text, or else nothing might be left.
    rarest = np.full(len(lengths), len(lengths))
    np.minimum.at(rarest, texts, sharers)
    limit = np.maximum(many, rarest * np.minimum(many, _LEAST_MANY))

    # A question that is too short to be known alone is known by its passage.
    own = np.bincount(texts[sharers < limit[texts]], minlength=len(lengths))
    needs_passage = (own < SHINGLE_WORDS) & (lengths - own >= _PASSAGE_WORDS)
    limit[needs_passage] = limit[needs_passage].clip(min=_MOST_MANY)
    return np.asarray(sharers < limit[texts])


def _sharers(ids: Ids, lengths: Places, groups: Places) -> Places:
    """For each word: how many texts of its group have the commonest 5-gram that it lies in."""
    sharers = np.ones(len(ids), np.int64)
    starts, texts = shingles_of(lengths)
    if not len(starts):
        return sharers
    _, shingles = NgramIndex.of(ids, starts, SHINGLE_WORDS)
    rows = pl.DataFrame({"shingle": shingles, "text": texts, "group": groups[texts]})
    is_new = pl.struct("shingle", "text").is_first_distinct()
    counts = rows.with_columns(is_new=is_new).select(pl.sum("is_new").over("group", "shingle"))
    for step in range(SHINGLE_WORDS):
        sharers[starts + step] = np.maximum(sharers[starts + step], counts.to_series().to_numpy())
    return sharers
