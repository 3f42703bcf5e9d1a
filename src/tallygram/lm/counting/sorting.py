"""Sorting rows of ids, however many bits a row needs, and grouping sorted keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Keys = NDArray[np.int64]


def sorting_order(columns: Sequence[Integers]) -> NDArray[np.intp]:
    """The stable permutation that sorts rows by these columns, the first one foremost.

    A radix sort whose digits are as many columns as fit in 64 bits beside a row number. NumPy
    sorts plain integers with vector instructions, far faster than any argsort or lexsort.
    """
    rows = len(columns[0])
    numbers = np.arange(rows)
    if rows < 2:
        return numbers
    row_bits = (rows - 1).bit_length()
    pending = [(c, int(c.min()), int(c.max())) for c in map(np.ascontiguousarray, columns)]
    order = None
    while pending:
        keys, used = np.zeros(rows, np.int64), row_bits
        while pending:
            column, low, high = pending[-1]
            bits = (high - low).bit_length()
            if used + bits > 63 and used > row_bits:
                break
            pending.pop()
            if bits:
                digit = np.subtract(column, low, dtype=np.int64)
                digit <<= used
                keys |= digit
                used += bits
        if order is not None:
            keys = keys.take(order)
        keys |= numbers
        keys.sort()
        keys &= (1 << row_bits) - 1
        order = keys if order is None else order.take(keys)
    assert order is not None
    return order


def pair(high: Integers, low: Integers) -> Keys:
    """One key that sorts as the two ids do."""
    keys: Keys = np.left_shift(high, 32, dtype=np.int64)
    keys |= low
    return keys


def unpair(keys: Keys) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def run_numbers(opens: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each row, the number of its run, where `opens` marks each run's first row."""
    numbers = np.cumsum(opens, dtype=np.int32)
    numbers -= 1
    return numbers
