"""Numba's dispatcher for a kernel, with its machine code kept in a folder of our choice."""

from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Before it loads kept code, Numba imports all that it could compile, and SciPy with that.

    This takes two thirds of its start, and kept code needs only the allocator.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # that method is private, so another Numba may need its own way
            return super().load_overload(signature, context)


def dispatcher_of(function: Any, folder: Path | None) -> Any:
    dispatcher = numba.njit(nogil=True)(function)
    if folder:
        # Numba takes no argument for the place, and reads this setting as a cache is made.
        config: Any = numba.config
        others, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _QuickCache(function)
        finally:
            config.CACHE_DIR = others
    return dispatcher
