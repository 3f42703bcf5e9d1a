"""Compiling a loop with Numba. Importing this takes half a second, so do it only to run one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    try:
        return cast(Kernel, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # nowhere to keep the machine code, so each process compiles it
        return cast(Kernel, numba.njit(nogil=True)(function))
