"""Compiling a loop with Numba, which takes most of a second to load."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Octets = NDArray[np.uint64]

_FEWEST_AT_ONCE = 30_000
# A compiled loop saves some 30 ns an item, so this many repay loading it.
_FEWEST_IN_ALL = 40_000_000
_items = 0


def expect(items: int) -> None:
    """Say that so many words or rows are on their way to loops that can be compiled."""
    global _items
    _items += items


def repays_compiling(items: int) -> bool:
    """Whether to give this many to a compiled loop, in place of NumPy or Polars."""
    if items < _FEWEST_AT_ONCE:
        return False
    expect(items)
    return _items >= _FEWEST_IN_ALL or "numba" in sys.modules


def compiled(function: Kernel) -> Kernel:
    import numba

    try:
        return cast(Kernel, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # nowhere to keep the machine code, so each process compiles it
        return cast(Kernel, numba.njit(nogil=True)(function))


def octets_of(data: NDArray[np.uint8]) -> Octets:
    """A view in which item i is the eight bytes from place i, the first being the lowest."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=1)
