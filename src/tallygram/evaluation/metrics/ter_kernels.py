"""Compiled loops for TER's greedy search for block shifts (Snover et al., 2006).

The search is a heuristic, so its limits and its ways of breaking ties are part of the figure. They
are sacreBLEU's.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import compiled, compiled_if_slow
from tallygram.evaluation.metrics.match_kernels import Ids, Places

Marks = NDArray[np.bool_]

_LONGEST_BLOCK = 10
_FARTHEST_SHIFT = 50
_MOST_TRIALS = 1000
_BEAM = 25
_UNREACHED = 1 << 40


@compiled
def _band(pred_length: int, ref_length: int) -> Places:
    """For each row of the table of edit distances: its first column, and one past its last."""
    slope = ref_length / pred_length
    beam = math.ceil(slope / 2 + _BEAM) if slope / 2 > _BEAM else _BEAM
    band = np.empty((pred_length + 1, 2), np.int64)
    for row in range(pred_length + 1):
        middle = math.floor(row * slope)
        band[row, 0], band[row, 1] = max(middle - beam, 0), min(middle + beam, ref_length + 1)
    return band


@compiled
def _cell(table: Places, band: Places, row: int, column: int) -> int:
    """The distance between `row` predicted words and `column` words of the reference."""
    if column < band[row, 0] or (row > 0 and column >= band[row, 1]):
        return _UNREACHED
    distance: int = table[row, column - band[row, 0]] if row else column
    return distance


@compiled
def _fill(table: Places, band: Places, pred: Ids, ref: Ids, known: int) -> int:
    """Fills the rows after row `known`, and returns the edit distance."""
    for row in range(known + 1, len(pred) + 1):
        first, word = band[row, 0], pred[row - 1]
        left, diagonal = _UNREACHED, _cell(table, band, row - 1, first - 1)
        for column in range(first, band[row, 1]):
            above = _cell(table, band, row - 1, column)
            differs = column == 0 or word != ref[column - 1]
            left = min(diagonal + differs, above + 1, left + 1)
            table[row, column - first], diagonal = left, above
    return _cell(table, band, len(pred), len(ref))


@compiled
def _align(table: Places, band: Places, pred: Ids, ref: Ids) -> tuple[Places, Marks, Marks]:
    """How many predicted words each start of the reference takes, and each side's wrong words."""
    taken = np.zeros(len(ref) + 1, np.int64)
    wrong_pred, wrong_ref = np.ones(len(pred), np.bool_), np.ones(len(ref), np.bool_)
    row, column = len(pred), len(ref)
    while row and column:
        here, differs = _cell(table, band, row, column), pred[row - 1] != ref[column - 1]
        taken[column] = row
        if here == _cell(table, band, row - 1, column - 1) + differs:
            row, column = row - 1, column - 1
            wrong_pred[row] = wrong_ref[column] = differs
        elif here == _cell(table, band, row - 1, column) + 1:
            row -= 1
        else:
            column -= 1
    return taken, wrong_pred, wrong_ref


@compiled
def _shift(words: Ids, start: int, length: int, target: int, shifted: Ids) -> int:
    """Writes `words` with one block moved to `shifted`. Returns how many stay at the front."""
    landing = target - length if target > start + length else min(target, len(words) - length)
    for place in range(len(words)):
        if landing <= place < landing + length:
            shifted[place] = words[start + place - landing]
        else:
            among_others = place if place < landing else place - length
            shifted[place] = words[among_others if among_others < start else among_others + length]
    return min(start, landing)


@compiled
def _edits(pred: Ids, ref: Ids) -> int:
    if len(pred) == 0 or len(ref) == 0:
        return len(pred) + len(ref)
    band = _band(len(pred), len(ref))
    table = np.empty((len(band), (band[:, 1] - band[:, 0]).max()), np.int64)
    trial_table, pred, shifted = np.empty_like(table), pred.copy(), np.empty_like(pred)
    shifts = trials = known = 0
    while True:
        distance = _fill(table, band, pred, ref, known)
        taken, wrong_pred, wrong_ref = _align(table, band, pred, ref)
        # The greatest gain wins, then the longest block, the earliest, and the earliest target.
        best = (0, 0, 0, 0)
        for start in range(len(pred)):
            last = min(start + _FARTHEST_SHIFT, len(ref) - 1)
            for match in range(max(start - _FARTHEST_SHIFT, 0), last + 1):
                mends_pred = mends_ref = False
                longest = min(_LONGEST_BLOCK, len(pred) - start, len(ref) - match)
                for length in range(1, longest + 1):
                    if pred[start + length - 1] != ref[match + length - 1]:
                        break
                    mends_pred |= wrong_pred[start + length - 1]
                    mends_ref |= wrong_ref[match + length - 1]
                    if not (mends_pred and mends_ref) or start < taken[match + 1] <= start + length:
                        continue
                    for column in range(match, match + length + 1):
                        target = taken[column]
                        if column > match and target == taken[column - 1]:
                            continue
                        trials += 1
                        if trials == _MOST_TRIALS:
                            return shifts + distance
                        known = _shift(pred, start, length, target, shifted)
                        for place in range(table.shape[1]):
                            trial_table[known, place] = table[known, place]
                        gain = distance - _fill(trial_table, band, shifted, ref, known)
                        if (gain, length, -start, -target) > best:
                            best = (gain, length, -start, -target)
        if best[0] == 0:
            return shifts + distance
        known = _shift(pred, -best[2], best[1], -best[3], shifted)
        pred, shifted, shifts = shifted, pred, shifts + 1


@compiled_if_slow(lambda ids, bounds, refs, preds: 3e-6 * (np.diff(bounds)[preds] ** 3.0).sum())
def edit_counts(ids: Ids, bounds: Places, refs: Places, preds: Places) -> Places:
    """For each pair: its shifts and word edits. Text i is `ids[bounds[i]:bounds[i + 1]]`."""
    counts = np.empty(len(refs), np.int64)
    for pair in range(len(refs)):
        pred, ref = preds[pair], refs[pair]
        counts[pair] = _edits(
            ids[bounds[pred] : bounds[pred + 1]], ids[bounds[ref] : bounds[ref + 1]]
        )
    return counts
