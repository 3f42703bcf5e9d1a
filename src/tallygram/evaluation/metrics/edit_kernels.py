"""A compiled loop that aligns texts by their fewest edits, and counts each kind of edit."""

import numpy as np

from tallygram.command.compiling import compiled
from tallygram.evaluation.metrics.match_kernels import Bits, Ids, Places

_ONE = np.uint64(1)
_TOP = np.uint64(63)


@compiled
def edit_counts(ids: Ids, bounds: Places, refs: Places, preds: Places) -> Places:
    """For each pair: its substitutions, deletions and insertions.

    Alignments can be equally short and differ in these. This takes the one that jiwer does.
    """
    counts = np.zeros((len(refs), 3), np.int64)
    positions = np.zeros(ids.max() + 1 if len(ids) else 0, np.uint64)
    rises, falls = np.empty(0, np.uint64), np.empty(0, np.uint64)
    carries = np.empty(len(ids), np.uint64)
    for row in range(len(refs)):
        ref, pred = _differing_middles(
            ids[bounds[refs[row]] : bounds[refs[row] + 1]],
            ids[bounds[preds[row]] : bounds[preds[row] + 1]],
        )
        size = (len(ref) // 64 + 1) * len(pred)
        if len(rises) < size:
            rises, falls = np.empty(size, np.uint64), np.empty(size, np.uint64)
        _trace_distances(ref, pred, positions, carries, rises, falls)
        i, j, substitutions, aligned = len(ref) - 1, len(pred) - 1, 0, 0
        while i >= 0 and j >= 0:
            place, bit = (i >> 6) * len(pred) + j, _ONE << np.uint64(i & 63)
            if rises[place] & bit:
                i -= 1
            elif j and falls[place - 1] & bit:
                j -= 1
            else:
                substitutions += ref[i] != pred[j]
                i, j, aligned = i - 1, j - 1, aligned + 1
        counts[row] = substitutions, len(ref) - aligned, len(pred) - aligned
    return counts


@compiled
def _differing_middles(ref: Ids, pred: Ids) -> tuple[Ids, Ids]:
    shorter, head, tail = min(len(ref), len(pred)), 0, 0
    while head < shorter and ref[head] == pred[head]:
        head += 1
    while head + tail < shorter and ref[-1 - tail] == pred[-1 - tail]:
        tail += 1
    return ref[head : len(ref) - tail], pred[head : len(pred) - tail]


@compiled
def _trace_distances(
    ref: Ids, pred: Ids, positions: Bits, carries: Bits, rises: Bits, falls: Bits
) -> None:
    """The table of edit distances, 64 reference tokens at a time (Myers, 1999; Hyyrö, 2003).

    `rises` and `falls` get a word for each such block and each token of the prediction, in which
    bit i is set where reference token i makes the distance longer, or shorter.
    """
    # What each predicted token does to the distance above this block: 1 adds one, 2 takes one off.
    carries[: len(pred)] = 1
    for block in range((len(ref) + 63) // 64):
        tokens = ref[64 * block : 64 * block + 64]
        for bit in range(len(tokens)):
            positions[tokens[bit]] |= _ONE << np.uint64(bit)
        rise, fall = ~np.uint64(0), np.uint64(0)
        for column in range(len(pred)):
            hit = positions[pred[column]] | carries[column] >> _ONE
            level = (((hit & rise) + rise) ^ rise) | hit | fall
            gain, loss = fall | ~(level | rise), level & rise
            carry = gain >> _TOP | loss >> _TOP << _ONE
            gain = gain << _ONE | carries[column] & _ONE
            loss = loss << _ONE | carries[column] >> _ONE
            rise, fall, carries[column] = loss | ~(level | gain), gain & level, carry
            rises[block * len(pred) + column], falls[block * len(pred) + column] = rise, fall
        for token in tokens:
            positions[token] = 0
