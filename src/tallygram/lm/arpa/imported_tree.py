"""Arranging entries, such as an ARPA file's, as one partition's tree of contexts.

An entry is a row like a window, padded with -1. A probability's row ends in its word. A backoff's
row has its whole n-gram as the context, and -1 for a word. Before them stand its value and line.
"""

from collections.abc import Iterator

import numpy as np

from tallygram.lm.counting.levels import Floats, Level
from tallygram.lm.counting.partitions import Start
from tallygram.lm.counting.sorting import pair, sorting_order, unpair
from tallygram.lm.counting.windows import context_column, with_payload
from tallygram.lm.vocabulary import NO_WORD, Ids


class RepeatedEntry(Exception):
    """Holds the line of an n-gram that an earlier line has too."""


def entries(ids: Ids, values: Floats, lines: Ids, order: int, as_contexts: bool) -> Ids:
    rows = np.full((len(ids), order + 1), NO_WORD, np.int32)
    end = order if as_contexts else order + 1
    rows[:, end - ids.shape[1] : end] = ids
    rows[:, 0] = lines
    return with_payload(rows, values)


def summed_entries(rows: Ids) -> Ids:
    """Sum each n-gram's entries. In place of a line, each has a part, which counts once."""
    rows = rows[sorting_order([*rows.T[3:], rows[:, 2]])]
    differs = rows[1:, 2:] != rows[:-1, 2:]
    firsts = np.append(True, differs[:, 1:].any(axis=1))[: len(rows)]
    counts = np.append(True, differs.any(axis=1))[: len(rows)]
    values = np.ascontiguousarray(rows[:, :2]).view(np.float64)[:, 0]
    sums = np.bincount(firsts.cumsum() - 1, values * counts)
    return with_payload(rows[firsts, 2:], sums.astype(np.float64))


def imported_levels(
    rows: Ids, start: Start, top: int, order: int
) -> Iterator[tuple[Level, Floats, Floats]]:
    """The levels of orders 2 to `top`, each with its probabilities and backoffs.

    Every shorter end of a context gets a row too, whether or not the file lists it.
    """
    parent = np.zeros(len(rows), np.intp)
    for distance in range(1, top):
        longer = context_column(rows, distance) != NO_WORD
        rows, parent = rows[longer], parent[longer]
        keys, parent = np.unique(pair(parent, context_column(rows, distance)), return_inverse=True)
        if distance < len(start):  # a shared context, which other partitions' rows extend
            keys = np.array([start[distance - 1]])

        is_top = distance + 1 >= order
        ends_here = slice(None) if is_top else context_column(rows, distance + 1) == NO_WORD
        own, context = rows[ends_here], parent[ends_here]
        values, word = np.ascontiguousarray(own[:, :2]).view(np.float64)[:, 0], own[:, -1]
        backoff = np.ones(len(keys))
        backoff[context[word == NO_WORD]] = values[word == NO_WORD]

        ngrams = np.flatnonzero(word != NO_WORD)
        ngram_keys = pair(context[ngrams], word[ngrams])
        ngrams = ngrams[ngram_keys.argsort(kind="stable")]
        repeats = np.flatnonzero(np.diff(np.sort(ngram_keys)) == 0)
        if len(repeats):
            raise RepeatedEntry(int(own[ngrams[repeats[0] : repeats[0] + 2], 2].max()))
        none = np.zeros(len(ngrams), np.uint8)
        level = Level(*unpair(keys), context[ngrams], word[ngrams], none, none, none)
        yield level, values[ngrams], backoff
