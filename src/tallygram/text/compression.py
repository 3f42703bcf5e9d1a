"""Opening a file's bytes, whether or not they are compressed."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from tallygram.errors import InputError
from tallygram.text.sources import Source

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd


def _open_zstd(file: BinaryIO) -> Any:
    # Corpora are often packed with `zstd --long=31`, which the default window refuses.
    return zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31})


_CODECS: dict[str, tuple[bytes, Callable[[BinaryIO], Any]]] = {
    "gz": (rb"\x1f\x8b", gzip.open),
    "zst": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _open_zstd),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")


def compression_of(source: Source) -> str | None:
    with source.open() as file:
        head = file.read(10)
    for name, (magic, _) in _CODECS.items():
        if re.match(magic, head):
            return name
    if len(head) < 10 and source.path.suffix.lower() in COMPRESSED_SUFFIXES:
        raise InputError(f"{source.name} is truncated: it has {len(head)} bytes; fetch it again")
    return None


@contextmanager
def open_bytes(source: Source) -> Iterator[BinaryIO]:
    compression = compression_of(source)
    with source.open() as file:
        if compression is None:
            yield file
            return
        try:
            with _CODECS[compression][1](file) as stream:
                yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise  # a fault of the disk, not of the data
            state = "truncated" if isinstance(error, EOFError) else "damaged"
            raise InputError(
                f"{source.name} is a {state} {compression} archive (near byte {file.tell():,}); "
                "fetch or compress it again"
            ) from None
