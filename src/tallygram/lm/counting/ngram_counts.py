"""Counting every order in one partition's windows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Level, Mask
from tallygram.lm.counting.sorting import Integers, pair, run_numbers, sorting_order, unpair
from tallygram.lm.counting.window_kernels import arrange_by_context, merge_runs
from tallygram.lm.counting.windows import columns_in_order, context_column, weights_of
from tallygram.lm.vocabulary import BOS_ID, Ids


class _Merged(NamedTuple):
    """Distinct n-grams, sorted by word and then context."""

    context: Ids
    word: Ids
    counts: NDArray[np.int64]
    extensions: Ids  # how many rows were merged into each
    of_row: Ids  # which of them each of those rows became


def count_levels(windows: Ids, top: int, shared_orders: int, compiled: bool) -> list[Level]:
    """The levels from order `shared_orders` to `top`, the first only in part.

    One sort numbers the contexts, of every length at once. A second, by word and context, puts
    together the n-grams that end alike. Each lower order is then the runs of the one above, and a
    run's length is Kneser-Ney's continuation count. `take` and `compress` outrun indexing.
    """
    order = sorting_order([context_column(windows, each) for each in range(shared_orders, top)])
    columns = columns_in_order(windows, order, compiled)
    word, *nearest_first = columns[-1], *columns[-1 - shared_orders : -1 - top : -1]
    common = _common_prefix_lengths(nearest_first)
    opens = common < len(nearest_first)
    first_rows = np.flatnonzero(opens)  # a window that shows each context

    keys, weights = pair(word, run_numbers(opens)), weights_of(windows, top)
    weights = np.ones(len(keys), np.int64) if weights is None else weights[order][keys.argsort()]
    keys.sort()
    word, context = unpair(keys)
    ngrams = _merge(context, word, weights, compiled)
    adjusted: Integers = ngrams.counts

    real = _are_real(nearest_first, first_rows)
    context, stored, _ = _arrange(ngrams.context, real, compiled)
    levels = []
    while nearest_first:
        earliest = nearest_first.pop().take(first_rows.compress(real))
        opens = common.take(first_rows) < len(nearest_first)
        first_rows, parent = first_rows.compress(opens), run_numbers(opens)
        lower = _merge(parent.take(ngrams.context), ngrams.word, ngrams.counts, compiled)
        lower_real = _are_real(nearest_first, first_rows)
        lower_context, lower_stored, lower_rows = _arrange(lower.context, lower_real, compiled)
        level = Level(
            parent=run_numbers(lower_real).take(parent.compress(real)),
            earliest=earliest,
            context=context,
            word=ngrams.word.take(stored),
            count=_small(ngrams.counts).take(stored),
            adjusted=_small(adjusted).take(stored),
            lower=lower_rows.take(lower.of_row.take(stored)),
        )
        levels.append(level)
        has_extensions = real.compress(opens).take(lower.context)
        adjusted = np.where(has_extensions, lower.extensions, lower.counts)
        ngrams, real, context, stored = lower, lower_real, lower_context, lower_stored
    return [Level.of_one_context(ngrams.word, ngrams.counts, adjusted), *reversed(levels)]


def _are_real(nearest_first: list[Ids], rows: NDArray[np.intp]) -> Mask:
    """Whether these rows' contexts are more than padding, which alone can stand before <s>."""
    if len(nearest_first) < 2:
        return np.ones(len(rows), bool)
    real: Mask = nearest_first[-2].take(rows) != BOS_ID
    return real


def _common_prefix_lengths(columns: list[Ids]) -> NDArray[np.int8]:
    """How many leading columns each row has in common with the row before; -1 for the first."""
    common = np.zeros(len(columns[0]), np.int8)
    same = np.ones_like(common[1:], bool)
    for column in columns:
        same &= column[1:] == column[:-1]
        common[1:] += same
    common[:1] = -1
    return common


def _merge(context: Ids, word: Ids, count: NDArray[np.int64], compiled: bool) -> _Merged:
    """Make one n-gram of each run of equal ones."""
    if compiled:
        return _Merged(*merge_runs(context, word, count))
    opens = np.ones(len(word), bool)
    opens[1:] = (context[1:] != context[:-1]) | (word[1:] != word[:-1])
    firsts = np.flatnonzero(opens)
    sizes = np.diff(firsts, append=len(word)).astype(np.int32)
    sums = np.diff(np.cumsum(count)[firsts + sizes - 1], prepend=0)
    return _Merged(context[firsts], word[firsts], sums, sizes, run_numbers(opens))


def _arrange(context: Ids, real: Mask, compiled: bool) -> tuple[Ids, NDArray[np.intp], Ids]:
    """The n-grams of real contexts, sorted by context and otherwise as they are.

    Returns their contexts, counting only real ones, where each came from, and where each went.
    """
    if compiled:
        return arrange_by_context(context, real)
    origins = np.flatnonzero(real.take(context))
    origins = origins[sorting_order([context[origins]])]
    rows = np.zeros(len(context), np.int32)
    rows[origins] = np.arange(len(origins), dtype=np.int32)
    return run_numbers(real).take(context[origins]), origins, rows


def _small(counts: Integers) -> Integers:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
