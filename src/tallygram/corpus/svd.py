"""Truncated SVD of a sparse matrix that comes in blocks of rows, and is never held whole."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, eigsh

Floats = NDArray[np.float64]
Blocks = Callable[[], Iterable[Any]]


def bytes_needed(columns: int, rank: int) -> int:
    """For the Lanczos basis, ARPACK's copy of it, and the result."""
    return 8 * columns * (2 * min(_basis(rank), columns) + rank)


def truncated_svd(blocks: Blocks, columns: int, rank: int) -> tuple[Floats, Floats]:
    """The largest singular values, and V, from the eigenvectors of X'X."""

    def gram_times(vectors: Floats) -> Any:
        return sum(block.T @ (block @ vectors) for block in blocks())

    if columns <= 2 * _basis(rank):
        gram = sum((block.T @ block).toarray() for block in blocks())
        directions = np.linalg.eigh(gram)[1][:, -rank:]
    else:
        operator = LinearOperator((columns, columns), gram_times, dtype=np.float64)
        start = np.random.default_rng(0).uniform(-1, 1, columns)
        directions = eigsh(operator, rank, v0=start, ncv=_basis(rank), tol=1e-12)[1]
    # The lengths of XV are exact also near 0, where the eigenvalues' roots are mostly rounding.
    values = np.sqrt(sum(((block @ directions) ** 2).sum(axis=0) for block in blocks()))
    order = np.argsort(-values, kind="stable")
    directions = directions[:, order]
    # As scikit-learn does: each vector's largest entry is positive.
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(rank)]
    return values[order], np.ascontiguousarray(directions * np.sign(largest))


def _basis(rank: int) -> int:
    return max(2 * rank + 1, 20)
