"""Spelling out ARPA lines. In Polars, joining the strings takes several times as long.

Bytes are copied eight at a time, and what is copied too far is overwritten by what follows.
"""

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import Octets, compiled_if_slow, octets_of

_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_DECIMALS = 7
_NUMBER_BYTES = 16
# Each number below 10,000 as four digits.
_DIGITS = np.frombuffer("".join(f"{n:04d}" for n in range(10_000)).encode(), "<u4")


def arpa_lines(
    ids: NDArray[np.int32],
    numbers: NDArray[np.float32],
    spellings: NDArray[np.uint8],
    bounds: NDArray[np.int64],
) -> NDArray[np.uint8]:
    """`numbers` has a column of log10 probabilities, and perhaps one of log10 backoffs.

    Word i is `spellings[bounds[i]:bounds[i + 1]]`, and eight spare bytes follow the last.
    """
    text = np.empty(_word_bytes(ids, bounds) + _NUMBER_BYTES * numbers.size + 8, np.uint8)
    return text[: _fill(text, octets_of(text), ids, numbers, octets_of(spellings), bounds, _DIGITS)]


@compiled_if_slow(lambda ids, bounds: 1e-6 * ids.size)
def _word_bytes(ids: NDArray[np.int32], bounds: NDArray[np.int64]) -> int:
    size = ids.size
    for word in ids.ravel():
        size += bounds[np.uint32(word + 1)] - bounds[np.uint32(word)]
    return int(size)


@compiled_if_slow(lambda text, octets, ids, numbers, *_: 3e-6 * ids.size + 1e-5 * numbers.size)
def _fill(
    text: NDArray[np.uint8],
    octets: Octets,
    ids: NDArray[np.int32],
    numbers: NDArray[np.float32],
    spellings: Octets,
    bounds: NDArray[np.int64],
    digits: NDArray[np.uint32],
) -> int:
    end = 0
    for row in range(len(ids)):
        for column in range(numbers.shape[1]):
            # A number below 1,000, without its trailing zeros.
            scaled = np.uint64(abs(np.float64(numbers[row, column])) * 10**_DECIMALS + 0.5)
            whole, fraction = divmod(scaled, np.uint64(10**_DECIMALS))
            text[end] = _MINUS
            end += int(numbers[row, column] < 0 and scaled > 0)
            width = 1 + int(whole >= 10) + int(whole >= 100)
            octets[end] = digits[whole] >> 8 * (4 - width)
            high, low = divmod(fraction, np.uint64(10_000))
            octets[end + width] = digits[high] | np.uint64(digits[low]) << np.uint64(32)
            text[end + width] = _POINT
            end += width + _DECIMALS
            while text[end] == _ZERO:
                end -= 1
            end += text[end] != _POINT
            for place in range(0 if column else ids.shape[1]):
                text[end] = _SPACE if place else _TAB
                word = np.uint32(ids[row, place])
                first, size = bounds[word], bounds[word + np.uint32(1)] - bounds[word]
                octets[np.uint64(end + 1)] = spellings[np.uint64(first)]
                for offset in range(8, size, 8):
                    octets[end + 1 + offset] = spellings[first + offset]
                end += 1 + size
            text[end] = _TAB
            end += 1
        text[end - 1] = _NEWLINE
    return end
