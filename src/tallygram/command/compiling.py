"""Loops that Numba compiles, which are called *kernels*.

Loading Numba takes a quarter of a second, and compiling a kernel several seconds the first time. So
nothing is loaded until a kernel is called, and a small input does without: its caller has another
way, or the kernel runs as the Python function that it is.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from tallygram.command.errors import InputError
from tallygram.command.imports import load

Loop = TypeVar("Loop", bound=Callable[..., Any])
Octets = NDArray[np.uint64]

_FEWEST_AT_ONCE, _FEWEST_TO_BEGIN = 30_000, 200_000
# A compiled loop saves some 30 ns an item, so this many repay loading it, or else compiling it.
_FEWEST_TO_LOAD, _FEWEST_TO_COMPILE = 12_000_000, 40_000_000
_SECONDS_TO_LOAD, _SECONDS_TO_COMPILE = 0.3, 3.0

_compiles_everything = False
_making_dispatchers = threading.Lock()


@contextmanager
def compiling_everything() -> Iterator[None]:
    """Take the compiled loops for inputs of any size."""
    global _compiles_everything
    before, _compiles_everything = _compiles_everything, True
    try:
        yield
    finally:
        _compiles_everything = before


def start_loading_numba() -> None:
    """For a flow that will need it, and first has work that leaves the interpreter free."""
    if "numba" not in sys.modules:
        threading.Thread(target=load, args=["command.kernel_cache:dispatcher_of"]).start()


def is_enough(amount: float, least: float) -> bool:
    """Whether there is enough work for a compiled loop."""
    return amount >= least or _compiles_everything


def repays_compiling(items: int) -> bool:
    """Whether a flow whose loops see this many items in all should pass down `compiled=True`."""
    is_worth_loading = items >= _FEWEST_TO_LOAD and _is_kept("chunk_table.*")
    return is_worth_loading or is_enough(items, _FEWEST_TO_COMPILE)


def is_large_batch(items: int) -> bool:
    """Whether this many repay the tables that a compiled loop builds on each call."""
    return is_enough(items, _FEWEST_AT_ONCE if "numba" in sys.modules else _FEWEST_TO_BEGIN)


class Kernel:
    def __init__(
        self, function: Any, python_seconds: Callable[..., float] | None = None, plain: Any = None
    ) -> None:
        update_wrapper(self, function)
        self.function, self._python_seconds = function, python_seconds
        self._plain, self._seconds_spent = plain, 0.0
        self._machine_code: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._machine_code is None and self._python_seconds:
            # Many small calls add up, and are compiled once they have cost as much as that does.
            self._seconds_spent += self._python_seconds(*arguments)
            if not is_enough(self._seconds_spent, self._seconds_to_start()):
                own = self._plain or _in_python(self.function.__module__)[self.function.__name__]
                with np.errstate(over="ignore"):
                    return own(*arguments)
        return self.machine_code(*arguments)

    @property
    def machine_code(self) -> Any:
        """Numba's dispatcher, which compiles for each set of types, or loads what it has kept."""
        if self._machine_code is None:
            with _making_dispatchers:
                self._machine_code = _in_numba(self.function.__module__)[self.function.__name__]
        return self._machine_code

    def _seconds_to_start(self) -> float:
        module = self.function.__module__.rpartition(".")[2]
        is_kept = _is_kept(f"{module}.{self.function.__name__}")
        if not is_kept:
            return _SECONDS_TO_COMPILE
        return 0 if "numba" in sys.modules else _SECONDS_TO_LOAD


def compiled(function: Loop) -> Loop:
    """Declare a kernel that is called only by others of its file, or only for large inputs."""
    return cast(Loop, Kernel(function))


def compiled_if_slow(
    python_seconds: Callable[..., float], plain: Callable[..., Any] | None = None
) -> Callable[[Loop], Loop]:
    """Declare a kernel, with an estimate from its arguments of the time that Python would take.

    Python runs the kernel's own function, or a `plain` one that suits it far better.
    """

    def declare(function: Loop) -> Loop:
        return cast(Loop, Kernel(function, python_seconds, plain))

    return declare


def bound(kernel: Any, *first: Any, like: Any) -> Callable[[Any], Any]:
    """As `partial`, for a last argument of the type of `like`. No call looks at the types again."""
    import numba

    return partial(kernel.machine_code.compile(tuple(map(numba.typeof, (*first, like)))), *first)


def _with_kernels(module: str, made: Callable[[FunctionType], Any]) -> dict[str, Any]:
    """A copy of the module's names, in which its kernels are all `made` one way."""
    names = dict(vars(sys.modules[module]))
    for name, kernel in names.items():
        if isinstance(kernel, Kernel):
            own = FunctionType(kernel.function.__code__, names, name, kernel.function.__defaults__)
            names[name] = made(own)
    return names


@cache
def _in_python(module: str) -> dict[str, Any]:
    return _with_kernels(module, lambda function: function)


@cache
def _in_numba(module: str) -> dict[str, Any]:
    from tallygram.command.kernel_cache import dispatcher_of

    return _with_kernels(module, partial(dispatcher_of, folder=_folder()))


def _is_kept(kernel: str) -> bool:
    folder = _folder()
    return folder is not None and any(folder.glob(f"*/{kernel}-*"))


def _folder() -> Path | None:
    """Where machine code is kept. A model in Python needs no cache, so there may be none."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen)
    with suppress(InputError):
        # By name, since the tokenizers lie below the cache.
        return cast(Path, load("store.cache:cache_area")("kernels"))
    return None


def octets_of(data: NDArray[np.uint8]) -> Octets:
    """A view in which item i is the eight bytes from place i, the first being the lowest."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=1)
