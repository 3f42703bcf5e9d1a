"""Compiling a loop with Numba, which takes most of a second to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Octets = NDArray[np.uint64]

_FEWEST_AT_ONCE = 30_000
_FEWEST_IN_ALL = 1_500_000
_items_so_far = 0


def repays_compiling(items: int) -> bool:
    """Whether to give this many words or rows to a compiled loop, in place of NumPy or Polars.

    Not until the process has met so many that more are likely, so that small jobs start quickly.
    """
    global _items_so_far
    if items < _FEWEST_AT_ONCE:
        return False
    _items_so_far += items
    return _items_so_far >= _FEWEST_IN_ALL


def compiled(function: Kernel) -> Kernel:
    import numba

    try:
        return cast(Kernel, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # nowhere to keep the machine code, so each process compiles it
        return cast(Kernel, numba.njit(nogil=True)(function))


def octets_of(data: NDArray[np.uint8]) -> Octets:
    """A view in which item i is the eight bytes from place i, the first being the lowest."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=1)
