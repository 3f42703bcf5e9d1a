"""Windows: for each predicted token, a row of its context and then itself.

Near a sentence's start the context is padded with `<s>`, so that every row has the same width.
Columns are found from the right, so a row may carry more, such as a weight, on its left.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tallygram.lm.counting.window_kernels import gather_columns, slide_windows
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, Ids


def windows_of(ids: Ids, lengths: NDArray[np.int64], order: int, compiled: bool = False) -> Ids:
    """A window for each word and each `</s>` of sentences with these `lengths`."""
    if compiled:
        return slide_windows(ids, lengths, (BOS_ID,) * order)
    if len(lengths) == 0:
        return np.empty((0, order), np.int32)
    padding = order - 1
    predicted = np.insert(ids, np.cumsum(lengths), EOS_ID)
    starts = np.repeat(np.arange(len(lengths)) * padding, lengths + 1)
    starts += np.arange(len(predicted))
    stream = np.full(len(predicted) + padding * len(lengths), BOS_ID, np.int32)
    stream[padding:][starts] = predicted
    # As opaque records, rows are copied whole, without first copying every overlapping window.
    records = sliding_window_view(stream, order).view(f"V{stream.itemsize * order}")[:, 0]
    return np.asarray(records[starts].view(np.int32).reshape(-1, order))


def context_column(windows: Ids, distance: int) -> Ids:
    """The word that stands `distance` places before the predicted one."""
    return windows[:, -1 - distance]


def columns_in_order(windows: Ids, order: NDArray[np.intp], compiled: bool) -> Ids:
    """The columns of the windows, once those are put in this order."""
    if compiled:
        return gather_columns(np.ascontiguousarray(windows), order)
    return np.ascontiguousarray(windows.take(order, axis=0).T)


def with_payload(windows: Ids, values: NDArray[Any]) -> Ids:
    """Put a 64-bit value in two more columns."""
    return np.hstack([np.ascontiguousarray(values).view(np.int32).reshape(-1, 2), windows])


def weights_of(windows: Ids, order: int) -> NDArray[np.int64] | None:
    if windows.shape[1] == order:
        return None
    return np.ascontiguousarray(windows[:, :2]).view(np.int64)[:, 0]
