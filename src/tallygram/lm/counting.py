"""Counting every order in one partition's windows."""

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.levels import Level
from tallygram.lm.sorting import (
    Integers,
    count_runs,
    pair,
    run_numbers,
    sorting_order,
    sum_runs,
    unpair,
)
from tallygram.lm.vocabulary import BOS_ID
from tallygram.lm.windows import Ids, context_column, weights_of


def count_levels(windows: Ids, top: int, shared_orders: int) -> list[Level]:
    """The levels from order `shared_orders` to `top`, the first only in part.

    One sort puts equal contexts together, of every length at once. Each lower order is then a
    grouping of the one above, and a group's size is Kneser-Ney's continuation count.
    """
    distances = [*range(shared_orders, top), 0]
    columns = [np.ascontiguousarray(context_column(windows, distance)) for distance in distances]
    order = sorting_order(columns)
    *nearest_first, word = (column[order] for column in columns)

    common = _common_prefix_lengths(nearest_first)
    opens = common < len(nearest_first)
    first_rows = np.flatnonzero(opens)  # a window that shows each context
    keys, count = count_runs(pair(run_numbers(opens), word))
    if (weights := weights_of(windows, top)) is not None:
        count = sum_runs(weights[order], count)
    context, word = unpair(keys)
    adjusted = count

    levels = []
    while nearest_first:
        earliest = nearest_first.pop()[first_rows]
        opens = common[first_rows] < len(nearest_first)
        parent = run_numbers(opens)
        # Only padding can stand before <s>.
        real = nearest_first[-1][first_rows] != BOS_ID if nearest_first else np.ones_like(opens)
        lower_context, lower_word, lower_count, extensions, lower = _group(
            parent[context], word, count
        )
        levels.append(
            Level(parent, earliest, real, context, word, _small(count), _small(adjusted), lower)
        )
        context, word, count = lower_context, lower_word, lower_count
        adjusted = np.where(real[opens][context], extensions, count)
        first_rows = first_rows[opens]
    return [Level.of_one_context(word, count, adjusted), *reversed(levels)]


def _common_prefix_lengths(columns: list[Ids]) -> NDArray[np.int8]:
    """How many leading columns each row has in common with the row before; -1 for the first."""
    common = np.zeros(len(columns[0]), np.int8)
    same = np.ones_like(common[1:], bool)
    for column in columns:
        same &= column[1:] == column[:-1]
        common[1:] += same
    common[:1] = -1
    return common


def _group(
    context: Ids, word: Ids, count: Integers
) -> tuple[Ids, Ids, NDArray[np.int64], NDArray[np.int64], Ids]:
    """The distinct (context, word) pairs with summed counts and sizes, and each row's pair."""
    order = sorting_order([context, word])
    sorted_keys = pair(context, word)[order]
    keys, sizes = count_runs(sorted_keys)
    opens = np.ones(len(order), bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=opens[1:])
    group = np.empty(len(order), np.int32)
    group[order] = run_numbers(opens)
    return *unpair(keys), sum_runs(count[order], sizes), sizes, group


def _small(counts: Integers) -> Integers:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
