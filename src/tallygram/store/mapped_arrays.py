"""Arrays in a Parquet file that can be searched where they lie, without being read.

The file has one row, with an uncompressed cell of bytes for each array. Such a cell's bytes end
its column, so they can be mapped into memory.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tallygram.store.arrays import Array

_SHAPES = b"tallygram.arrays"


def save_mapped(path: Path, arrays: Mapping[str, Array]) -> None:
    shapes = {name: (array.dtype.str, len(array)) for name, array in arrays.items()}
    fields = [pa.field(name, pa.large_binary(), nullable=False) for name in arrays]
    cells = []
    for array in arrays.values():
        buffers = [None, pa.py_buffer(np.array([0, array.nbytes], np.int64)), pa.py_buffer(array)]
        cells.append(pa.Array.from_buffers(pa.large_binary(), 1, buffers))
    table = pa.table(cells, pa.schema(fields, {_SHAPES: json.dumps(shapes)}))
    with pa.OSFile(bytes(path), "wb") as file:
        pq.write_table(
            table, file, compression="none", use_dictionary=False, write_statistics=False
        )


def map_arrays(path: Path) -> dict[str, Array]:
    """They keep no file open, so there may be thousands."""
    with pa.memory_map(bytes(path)) as file:
        metadata = pq.read_metadata(file)
        file.seek(0)
        content = file.read_buffer()
    arrays = {}
    for place, (name, (kind, length)) in enumerate(json.loads(metadata.metadata[_SHAPES]).items()):
        column = metadata.row_group(0).column(place)
        end = column.data_page_offset + column.total_compressed_size
        arrays[name] = np.frombuffer(content, kind, length, end - length * np.dtype(kind).itemsize)
    return arrays
