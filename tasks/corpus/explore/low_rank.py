"""Document and word vectors from a vector set's cells, by truncated SVD."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from tallygram.command.errors import InputError
from tallygram.command.resources import default_memory
from tallygram.store.arrays import Array, load_arrays, save_arrays
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.explore.weighing import VectorPlan
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock

_CELL_BYTES = 12
# Below this share of the largest, a singular value is rounding, and its vectors are arbitrary.
_NOISE = 1e-7


def reduce_rank(
    plan: VectorPlan, blocks: Sequence[DocumentBlock], cells: int, rank: int
) -> list[float]:
    """Write the vectors, and return the singular values."""
    terms = scan_parquet(plan.file("terms")).select("term_id", "term").collect()
    most = min(terms.height, sum(block.size for block in blocks))
    if rank > most:
        raise InputError(
            f"--rank {rank} is more than the documents or the terms; it can be at most {most:,}"
        )
    # For the Lanczos basis, ARPACK's copy of it, and the result.
    needed = 8 * terms.height * (2 * min(_basis(rank), terms.height) + rank)
    spare = (plan.settings.memory or default_memory()) * 3 // 4 - needed
    if spare < 0:
        raise InputError(
            f"--rank {rank} on {terms.height:,} terms takes about {needed / 0.75e6:,.0f} MB; "
            "raise --memory, or keep fewer terms with --min-documents or --max-vocab"
        )
    for number, block in enumerate(blocks):
        arrays = matrix_arrays(plan, number, block, terms["term_id"])
        save_arrays(block.folder / "matrix.bin", arrays)

    def read(number: int) -> Any:
        arrays = load_arrays(blocks[number].folder / "matrix.bin")
        return csr_array(tuple(arrays), (blocks[number].size, terms.height))

    matrix = cache(read) if cells * _CELL_BYTES < spare // 2 else read

    def matrices() -> Iterator[Any]:
        return map(matrix, range(len(blocks)))

    values, directions = truncated_svd(matrices, terms.height, rank)
    real = values > _NOISE * values[0]
    values, directions = values * real, directions * real
    write_vectors(plan, terms, directions * values, (rows @ directions for rows in matrices()))
    listed = pl.DataFrame({"component": range(1, rank + 1), "singular_value": values})
    save_parquet(listed, plan.file("singular_values"))
    return list(map(float, values))


def write_vectors(
    plan: VectorPlan, terms: pl.DataFrame, words: Array, documents: Iterable[Array]
) -> None:
    """Write the words' vectors, and those of each block's `documents`."""
    for number, vectors in enumerate(documents):
        named = scan_parquet(plan.file("documents", number)).select("document", "id").collect()
        rows = named.with_columns(vector=pl.Series(vectors))
        save_parquet(rows, plan.file("document_vectors", number), fast=True)
    save_parquet(terms.with_columns(vector=pl.Series(words)), plan.file("word_vectors"), fast=True)


def matrix_arrays(
    plan: VectorPlan, number: int, block: DocumentBlock, term_ids: pl.Series
) -> list[Array]:
    """Load a block's weights, as a CSR matrix takes them."""
    cells = scan_parquet(plan.file("cells", number)).collect()
    weights = cells["weight" if "weight" in cells else "count"].cast(pl.Float64).to_numpy()
    columns = term_ids.to_numpy().searchsorted(cells["term_id"].to_numpy())
    documents = np.arange(block.size + 1) + block.documents_before + 1
    bounds = cells["document"].to_numpy().searchsorted(documents)
    return [weights, columns.astype(np.int32), bounds.astype(np.int32)]


def truncated_svd(
    blocks: Callable[[], Iterable[Any]], columns: int, rank: int
) -> tuple[Array, Array]:
    """Find the largest singular values, and V, from X'X. X comes in blocks of rows, never whole."""

    def gram_times(vectors: Array) -> Any:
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
