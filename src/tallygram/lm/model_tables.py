"""The Parquet files of a model: for each order and partition, its n-grams and their contexts.

Both hold word ids `w1..`, sorted by context, nearest word first. `context` and `parent` are row
numbers that link the files into a tree, so a lookup reads one word column however high the order.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Level, Mask
from tallygram.lm.counting.partitions import Start
from tallygram.lm.counting.sorting import Integers, run_numbers
from tallygram.lm.smoothing.method import LevelProbs
from tallygram.store.files import checksum, replacing, start_flushing
from tallygram.store.listing import FileEntries

VOCAB_FILE = "vocab.parquet"


def word_columns(order: int) -> list[str]:
    return [f"w{place}" for place in range(1, order + 1)]


def ngrams_file(order: int, partition: int) -> str:
    return f"ngrams_{order}/{partition:06d}.parquet"


def contexts_file(order: int, partition: int) -> str:
    """The contexts of the n-grams of this `order`."""
    return f"contexts_{order - 1}/{partition:06d}.parquet"


@dataclass
class PartitionWriter:
    """Writes one partition's levels, lowest first."""

    folder: Path
    partition: int
    # Probabilities are stored to 7 digits, as in KenLM, unless they are plain ratios of counts.
    precision: type[np.floating[Any]]
    has_counts: bool = True
    files: FileEntries = field(default_factory=dict)
    # For the contexts of the level last written: their words, earliest first, and their rows.
    _words: list[Integers] = field(default_factory=list)
    _rows: Integers = field(default_factory=lambda: np.zeros(1, np.int32))

    def begin_under(self, shared: Start) -> None:
        """Name the shared context, nearest word first, that the next level's contexts extend."""
        self._words = [np.array([word], np.int32) for word in reversed(shared)]

    def write_shared(self, level: Level, estimate: LevelProbs, pruned: Mask | None = None) -> None:
        """Write the n-grams of the shared context itself."""
        self._write(level, np.zeros(1, np.int32), estimate, pruned)

    def write_next(self, level: Level, estimate: LevelProbs, pruned: Mask | None = None) -> None:
        parent = level.parent.astype(np.intp)
        self._words = [level.earliest, *(column.take(parent) for column in self._words)]
        self._write(level, self._rows.take(parent), estimate, pruned)

    def _write(
        self, level: Level, parent: Integers, estimate: LevelProbs, pruned: Mask | None
    ) -> None:
        order, (prob, backoff) = len(self._words) + 1, estimate
        stored = used = None
        self._rows = np.arange(len(parent), dtype=np.int32)
        if pruned is not None:
            stored = ~pruned
            used = level.sum_by_context(stored) > 0
            self._rows = run_numbers(used)
        context = _kept(level.context_index, stored)
        ngrams = {f"w{i}": column.take(context) for i, column in enumerate(self._words, 1)}
        ngrams |= {
            f"w{order}": _kept(level.word, stored),
            "prob": _kept(prob.astype(self.precision), stored),
            "context": level.context if used is None else self._rows[context],
        }
        contexts: dict[str, NDArray[Any]] = {f"w{i}": c for i, c in enumerate(self._words, 1)}
        contexts["parent"] = parent
        if backoff is not None:
            contexts["backoff"] = backoff.astype(self.precision)
        if self.has_counts:
            ngrams["count"] = _kept(level.count, stored).astype(np.int64)
            contexts["total"] = level.totals.astype(np.int64)
        contexts = {name: _kept(column, used) for name, column in contexts.items()}
        for file, columns in ((ngrams_file, ngrams), (contexts_file, contexts)):
            self.files |= _write_columns(self.folder, file(order, self.partition), order, columns)


def change_columns(
    folder: Path, name: str, change: Callable[[dict[str, NDArray[Any]]], Mapping[str, NDArray[Any]]]
) -> FileEntries:
    """Write a file of n-grams or contexts again, with some columns replaced."""
    with (folder / name).open("rb") as file:
        stored = pl.DataFrame(pq.ParquetFile(file).read(use_threads=False))
    columns = {each.name: each.to_numpy() for each in stored}
    columns |= {key: new.astype(columns[key].dtype) for key, new in change(columns).items()}
    order = sum(key.startswith("w") for key in columns) + ("prob" not in columns)
    return _write_columns(folder, name, order, columns)


def _write_columns(
    folder: Path, name: str, order: int, columns: dict[str, NDArray[Any]]
) -> FileEntries:
    return write_file(folder, name, _arrow_table(columns), f"w{order - 1}")


def write_file(folder: Path, name: str, table: pa.Table, sorted_by: str = "word") -> FileEntries:
    """Write one of a model's tables, with statistics by which queries skip on `sorted_by`."""
    # Packing whole numbers is quicker than compressing them. 32-bit probabilities barely shrink.
    # BYTE_STREAM_SPLIT would be smaller and quicker still, but DuckDB 1 cannot read it.
    packed = {c.name for c in table.schema if pa.types.is_integer(c.type)} - {sorted_by}
    dense = {c.name for c in table.schema if c.name == "prob" and c.type == pa.float32()}
    codecs = {n: "none" if n in packed | dense else "lz4" for n in table.column_names}
    encodings = {n: "DELTA_BINARY_PACKED" if n in packed else "PLAIN" for n in table.column_names}
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression=codecs,
        use_dictionary=False,
        column_encoding=encodings,
        write_statistics=[sorted_by],
        store_schema=False,
        write_batch_size=1 << 16,
        max_rows_per_page=1 << 18,
    )
    data = memoryview(sink.getvalue())
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with replacing(folder / name) as draft, draft.open("wb") as file:
        file.write(data)
        start_flushing(file)
    return {name: {"rows": table.num_rows, "bytes": len(data), "checksum": checksum(data)}}


def _arrow_table(columns: dict[str, NDArray[Any]]) -> pa.Table:
    # From buffers, because pa.array() imports pandas wherever that is installed.
    fields = [pa.field(n, pa.from_numpy_dtype(c.dtype), nullable=False) for n, c in columns.items()]
    arrays = [
        pa.Array.from_buffers(item.type, len(column), [None, pa.py_buffer(column)])
        for item, column in zip(fields, columns.values(), strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _kept(column: NDArray[Any], keep: Mask | None) -> NDArray[Any]:
    return column if keep is None else column.compress(keep)
