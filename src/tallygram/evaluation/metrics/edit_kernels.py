"""A compiled loop that aligns texts by their fewest edits."""

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import compiled
from tallygram.evaluation.metrics.match_kernels import Bits, Ids, Places

_ONE = np.uint64(1)
_TOP = np.uint64(63)
_CORRECT, _SUBSTITUTED, _DELETED, _INSERTED = b"CSDI"


@compiled
def trace_edits(
    ids: Ids, bounds: Places, refs: Places, preds: Places
) -> tuple[Places, NDArray[np.uint8], Places, Ids]:
    """The pairs' counts, their steps' letters in a row with each pair's bounds, and their errors.

    See word_alignment.py. Of alignments that are equally short, this takes the one that jiwer does.
    """
    counts = np.zeros((len(refs), 3), np.int64)
    most = (bounds[refs + 1] - bounds[refs] + bounds[preds + 1] - bounds[preds]).sum()
    letters, errors = np.empty(most, np.uint8), np.empty((most, 2), np.int32)
    starts = np.full(len(refs) + 1, most)
    positions = np.zeros(ids.max() + 1 if len(ids) else 0, np.uint64)
    rises, falls = np.empty(0, np.uint64), np.empty(0, np.uint64)
    carries = np.empty(len(ids), np.uint64)
    # An alignment is traced from its end, so the results fill their arrays from the back.
    step = error = most
    for row in range(len(refs) - 1, -1, -1):
        ref = ids[bounds[refs[row]] : bounds[refs[row] + 1]]
        pred = ids[bounds[preds[row]] : bounds[preds[row] + 1]]
        head, tail = _equal_ends(ref, pred)
        ref, pred = ref[head : len(ref) - tail], pred[head : len(pred) - tail]
        size = (len(ref) // 64 + 1) * len(pred)
        if len(rises) < size:
            rises, falls = np.empty(size, np.uint64), np.empty(size, np.uint64)
        _trace_distances(ref, pred, positions, carries, rises, falls)
        letters[step - tail : step] = _CORRECT
        step -= tail
        i, j, substitutions, aligned = len(ref) - 1, len(pred) - 1, 0, 0
        while i >= 0 or j >= 0:
            place, bit = (i >> 6) * len(pred) + j, _ONE << np.uint64(i & 63)
            step -= 1
            if j < 0 or (i >= 0 and rises[place] & bit):
                letters[step], errors[error - 1, 0], errors[error - 1, 1] = _DELETED, ref[i], -1
                i, error = i - 1, error - 1
            elif i < 0 or (j and falls[place - 1] & bit):
                letters[step], errors[error - 1, 0], errors[error - 1, 1] = _INSERTED, -1, pred[j]
                j, error = j - 1, error - 1
            else:
                # Without a branch, which is hard to predict: the next error overwrites a match.
                wrong = ref[i] != pred[j]
                letters[step] = _SUBSTITUTED if wrong else _CORRECT
                errors[error - 1, 0], errors[error - 1, 1] = ref[i], pred[j]
                substitutions, error = substitutions + wrong, error - wrong
                i, j, aligned = i - 1, j - 1, aligned + 1
        letters[step - head : step] = _CORRECT
        starts[row] = step = step - head
        counts[row] = substitutions, len(ref) - aligned, len(pred) - aligned
    return counts, letters[step:], starts - step, errors[error:]


@compiled
def _equal_ends(ref: Ids, pred: Ids) -> tuple[int, int]:
    shorter, head, tail = min(len(ref), len(pred)), 0, 0
    while head < shorter and ref[head] == pred[head]:
        head += 1
    while head + tail < shorter and ref[-1 - tail] == pred[-1 - tail]:
        tail += 1
    return head, tail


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
