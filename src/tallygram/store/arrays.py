"""Scratch files that hold a list of NumPy arrays, any one of which can be read alone.

A shuffle writes one array for each partition, and each partition reads only its own. The file is
a count, a fixed-size entry for each array, then the arrays' bytes.
"""

import os
import shutil
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import xxhash
from numpy.typing import NDArray

from tallygram.command.errors import DamagedCache
from tallygram.store.files import replacing

Array = NDArray[Any]
Part = TypeVar("Part")

_COUNT = struct.Struct("<q")
# Type, offset, rows, columns (-1 for a vector), checksum.
_ENTRY = struct.Struct("<8sqqqQ")


def save_arrays(path: Path, arrays: Sequence[Array]) -> None:
    arrays = [np.ascontiguousarray(array) for array in arrays]
    header = [_COUNT.pack(len(arrays))]
    offset = _COUNT.size + _ENTRY.size * len(arrays)
    for array in arrays:
        columns = array.shape[1] if array.ndim == 2 else -1
        kind = array.dtype.str.encode()
        fields = kind, offset, len(array), columns
        header.append(_ENTRY.pack(*fields, _checksum(array, _ENTRY.pack(*fields, 0))))
        offset += array.nbytes
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(b"".join(header))
        for array in arrays:
            file.write(_bytes_of(array))


def load_array(path: Path, index: int) -> Array:
    with _open(path) as file:
        return _read(file, path, index)


def load_arrays(path: Path) -> list[Array]:
    with _open(path) as file:
        header = os.pread(file, _COUNT.size + _ENTRY.size, 0)
        if header == _COUNT.pack(0):
            return []
        if len(header) < _COUNT.size + _ENTRY.size:
            raise _damaged(path)
        # The first array begins where the entries end, which confirms their count.
        [count], start = _COUNT.unpack_from(header), _ENTRY.unpack_from(header, _COUNT.size)[1]
        if start != _COUNT.size + _ENTRY.size * count:
            raise _damaged(path)
        return [_read(file, path, index) for index in range(count)]


def gathered(
    parts: Iterable[Part], at_least: float, size: Callable[[Any], float] = len
) -> Iterator[list[Part]]:
    """Consecutive parts, in groups of at least this size but for the last."""
    group, filled = [], 0.0
    for part in parts:
        group.append(part)
        filled += size(part)
        if filled >= at_least:
            yield group
            group, filled = [], 0
    if group:
        yield group


@contextmanager
def _open(path: Path) -> Iterator[int]:
    # A bare descriptor, since a large shuffle reads many small arrays and each call counts.
    try:
        file = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        raise _damaged(path) from None
    try:
        yield file
    finally:
        os.close(file)


def _read(file: int, path: Path, index: int) -> Array:
    try:
        entry = os.pread(file, _ENTRY.size, _COUNT.size + _ENTRY.size * index)
        kind, offset, rows, columns, expected = _ENTRY.unpack(entry)
        reach = offset + rows * abs(columns)
        if offset < 0 or (reach > 1 << 26 and reach > os.fstat(file).st_size):
            raise _damaged(path)
        array = np.empty(rows if columns < 0 else (rows, columns), kind.rstrip(b"\0").decode())
        unread = _bytes_of(array)
        while unread and (size := os.preadv(file, [unread], offset)):
            unread, offset = unread[size:], offset + size
    except (struct.error, ValueError, TypeError, OverflowError, SyntaxError):
        raise _damaged(path) from None
    if unread or _checksum(array, entry) != expected:
        raise _damaged(path)
    return array


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _checksum(array: Array, entry: bytes) -> int:
    """It covers the entry too, since the same bytes under another type are other numbers."""
    return xxhash.xxh3_64_intdigest(_bytes_of(array), xxhash.xxh3_64_intdigest(entry[:-8]))


def _damaged(path: Path) -> DamagedCache:
    shutil.rmtree(path.parent, ignore_errors=True)
    return DamagedCache(f"the cached file {path} was damaged, and is removed; run again")
