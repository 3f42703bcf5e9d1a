"""Spelling out ARPA lines. In Polars, joining the strings takes five times as long."""

import numpy as np
from numpy.typing import NDArray

from tallygram.compiling import compiled

Bytes = NDArray[np.uint8]

_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_DECIMALS = 7


@compiled
def arpa_lines(
    ids: NDArray[np.int32],
    numbers: NDArray[np.float32],
    spellings: Bytes,
    bounds: NDArray[np.int64],
) -> Bytes:
    """`numbers` has a column of log10 probabilities, and perhaps one of log10 backoffs.

    Word i is `spellings[bounds[i]:bounds[i + 1]]`.
    """
    size = 16 * numbers.size
    for word in ids.ravel():
        size += bounds[word + 1] - bounds[word] + 1
    text, end = np.empty(size, np.uint8), 0
    for row in range(len(ids)):
        end = _put_number(text, end, numbers[row, 0])
        for place in range(ids.shape[1]):
            text[end] = _SPACE if place else _TAB
            end += 1
            for byte in range(bounds[ids[row, place]], bounds[ids[row, place] + 1]):
                text[np.uint64(end)] = spellings[np.uint64(byte)]
                end += 1
        if numbers.shape[1] > 1:
            text[end] = _TAB
            end = _put_number(text, end + 1, numbers[row, 1])
        text[end] = _NEWLINE
        end += 1
    return text[:end]


@compiled
def _put_number(text: Bytes, end: int, value: float) -> int:
    """Write a number below 1,000 without its trailing zeros, and return the new end."""
    scaled = int(abs(np.float64(value)) * 10**_DECIMALS + 0.5)
    if value < 0 and scaled:
        text[end] = _MINUS
        end += 1
    point = end + 1 + (scaled >= 10 ** (_DECIMALS + 1)) + (scaled >= 10 ** (_DECIMALS + 2))
    for place in range(point + _DECIMALS, end - 1, -1):
        if place == point:
            text[place] = _POINT
        else:
            text[place], scaled = _ZERO + scaled % 10, scaled // 10
    end = point + _DECIMALS
    while text[end] == _ZERO:
        end -= 1
    return int(end + (end != point))
