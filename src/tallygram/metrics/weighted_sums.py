"""The matrix product that gives each resample its sums."""

import functools
import threading

from threadpoolctl import ThreadpoolController

from tallygram.metrics.measure import Floats

# Below this many multiplications, BLAS threads wait for each other longer than they work.
_THREADED_PRODUCTS = 50_000_000
# The number of BLAS threads belongs to the process, so two callers must not both restore it.
_LIMITING = threading.Lock()


def weighted_sums(weights: Floats, sums: Floats) -> Floats:
    """`weights @ sums`, stored by column, since NumPy is slow to add up short rows."""
    if weights.size * sums.shape[1] >= _THREADED_PRODUCTS:
        return (sums.T @ weights.T).T
    with _LIMITING, _blas().limit(limits=1):
        return (sums.T @ weights.T).T


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
