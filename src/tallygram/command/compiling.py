"""Compiling a loop with Numba, which takes most of a second to load."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Octets = NDArray[np.uint64]

_FEWEST_AT_ONCE = 30_000
# A compiled loop saves some 30 ns an item, so this many repay loading it.
_FEWEST_IN_ALL = 40_000_000


def repays_compiling(items: int) -> bool:
    """Whether a flow whose loops see this many items in all should pass down `compiled=True`."""
    return items >= _FEWEST_IN_ALL


def is_large_batch(items: int) -> bool:
    """Whether this many repay the tables that a compiled loop builds on each call."""
    return items >= _FEWEST_AT_ONCE


def compiled(function: Kernel) -> Kernel:
    import numba

    try:
        return cast(Kernel, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # nowhere to keep the machine code, so each process compiles it
        return cast(Kernel, numba.njit(nogil=True)(function))


def bound(kernel: Any, *first: Any, like: Any) -> Callable[[Any], Any]:
    """As `partial`, for a last argument of the type of `like`. No call looks at the types again."""
    import numba

    return partial(kernel.compile(tuple(map(numba.typeof, (*first, like)))), *first)


def octets_of(data: NDArray[np.uint8]) -> Octets:
    """A view in which item i is the eight bytes from place i, the first being the lowest."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=1)
