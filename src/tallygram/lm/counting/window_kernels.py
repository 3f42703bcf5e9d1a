"""Compiled loops over many windows. Unsigned places spare them the check for negative ones."""

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import compiled
from tallygram.lm.vocabulary import EOS_ID, Ids

Places = NDArray[np.intp]


@compiled
def slide_windows(ids: Ids, lengths: NDArray[np.int64], padding: tuple[int, ...]) -> Ids:
    """As `windows_of`. A tuple's length is known to the compiler, which then unrolls a row."""
    order = len(padding)
    windows = np.empty((len(ids) + len(lengths), order), np.int32)
    window, row, done = np.empty(order, np.int32), np.uint64(0), 0
    for length in lengths:
        for column in range(order):
            window[column] = padding[column]
        for place in range(length + 1):
            for column in range(order - 1):
                windows[row, column] = window[column] = window[column + 1]
            word = ids[np.uint64(done + place)] if place < length else EOS_ID
            windows[row, order - 1] = window[order - 1] = word
            row += np.uint64(1)
        done += length
    return windows


@compiled
def sort_by_segment(rows: Ids, segments: Ids, count: int) -> tuple[Ids, Places, Places]:
    """A counting sort: the rows by segment, their origins, and each segment's end."""
    ends = np.zeros(count + 1, np.intp)
    for segment in segments:
        ends[np.uint32(segment + 1)] += 1
    ends = np.cumsum(ends)
    shuffled, origins = np.empty(rows.shape, np.int32), np.empty(len(rows), np.intp)
    for row in range(len(rows)):
        place = np.uint64(ends[np.uint32(segments[row])])
        ends[np.uint32(segments[row])] += 1
        origins[place] = row
        for column in range(rows.shape[1]):
            shuffled[place, column] = rows[row, column]
    return shuffled, origins, ends[:-1]


@compiled
def gather_columns(rows: Ids, order: Places) -> Ids:
    """`rows[order].T`, with each column contiguous."""
    columns = np.empty((rows.shape[1], len(order)), np.int32)
    for first in range(0, len(order), 512):  # 512 rows stay in the processor's cache
        for column in range(rows.shape[1]):
            for place in range(np.uint64(first), np.uint64(min(first + 512, len(order)))):
                columns[column, place] = rows[np.uint64(order[place]), column]
    return columns


@compiled
def merge_runs(
    context: Ids, word: Ids, count: NDArray[np.int64]
) -> tuple[Ids, Ids, NDArray[np.int64], Ids, Ids]:
    """As `ngram_counts._merge`. A run's row is rewritten at each step, to spare a branch."""
    contexts, words, sizes, runs = np.empty((4, len(word)), np.int32)
    sums, run, total, size, last = np.empty(len(word), np.int64), -1, 0, 0, -1
    for row in range(len(word)):
        key = int(np.int64(word[row])) << 32 | context[row]
        goes_on, last = int(key == last), key
        run, total, size = run + 1 - goes_on, total * goes_on + count[row], size * goes_on + 1
        place = np.uint64(run)
        contexts[place], words[place] = context[row], word[row]
        sums[place], sizes[place], runs[row] = total, size, run
    return contexts[: run + 1], words[: run + 1], sums[: run + 1], sizes[: run + 1], runs


@compiled
def arrange_by_context(context: Ids, real: NDArray[np.bool_]) -> tuple[Ids, Places, Ids]:
    """As `ngram_counts._arrange`, by a counting sort that puts the others' n-grams last."""
    starts = np.zeros(len(real), np.int32)
    for each in context:
        starts[np.uint32(each)] += 1
    contexts, kept, others = np.zeros(len(context) + 1, np.int32), 0, len(context)
    for each in range(len(real)):
        size = starts[each]
        if real[each]:
            starts[each], kept = kept, kept + size
            contexts[np.uint64(kept)] = 1
        else:
            starts[each] = others = others - size
    for row in range(kept):
        contexts[row + 1] += contexts[row]
    origins, rows = np.empty(len(context), np.intp), np.empty(len(context), np.int32)
    for row in range(len(context)):
        rows[row] = place = starts[np.uint32(context[row])]
        starts[np.uint32(context[row])] = place + 1
        origins[np.uint32(place)] = row
    return contexts[:kept], origins[:kept], rows


@compiled
def find_rows(keys: NDArray[np.int64], parents: Ids, words: Ids) -> Ids:
    """The row of each (parent, word) among the sorted keys, or -1, as also for a parent of -1.

    Only a parent's own children are searched, and most parents have one or two.
    """
    known = (keys[-1] >> 32) + 1
    firsts = np.zeros(known + 1, np.uint32)
    for place in range(len(keys)):
        firsts[np.uint64(keys[place] >> 32) + np.uint64(1)] = place + 1
    for place in range(known):
        firsts[place + 1] = max(firsts[place + 1], firsts[place])

    rows, asked, answer = np.empty(len(parents), np.int32), -1, -1
    for query in range(len(parents)):
        parent = np.int64(parents[query])
        key = parent << 32 | words[query]
        if key != asked:  # sorted queries often repeat
            asked, answer = key, -1
            if 0 <= parent < known:
                row = np.uint64(firsts[np.uint64(parent)])
                size = np.uint64(firsts[np.uint64(parent + 1)]) - row
                while size > 1:  # without a branch to mispredict
                    half = size >> np.uint64(1)
                    row += half * np.uint64(keys[row + half] <= key)
                    size -= half
                answer = int(np.int64(row)) if keys[row] == key else -1
        rows[query] = answer
    return rows
