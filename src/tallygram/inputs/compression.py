"""Opening a file's bytes, whether or not they are compressed."""

import bz2
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from xopen import xopen

from tallygram.errors import InputError
from tallygram.inputs.sources import Source

COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
ZIP_MARK = b"PK\x03\x04"
_SMALLEST_ARCHIVE = 9  # an empty zstd frame
_MARKS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


@contextmanager
def open_bytes(source: Source) -> Iterator[BinaryIO]:
    suffix = source.path.suffix.lower()
    if suffix in COMPRESSED_SUFFIXES and (size := source.stamp()[0]) < _SMALLEST_ARCHIVE:
        raise InputError(f"{source.name} is truncated: it has {size} bytes; fetch it again")
    # pzstd's files begin with a frame that xopen does not know. With threads, xopen can return
    # part of a truncated archive without an error.
    named = "zst" if suffix in (".zst", ".zstd") else None
    with source.open() as file:
        # Asking xopen takes longer than reading a small file.
        if not named and not file.peek(6).startswith(_MARKS):  # type: ignore[attr-defined]
            yield file
            return
        with xopen(file, "rb", threads=0, format=named) as stream:
            yield file if stream is file else io.BufferedReader(_Archive(source, stream))


class _Archive(io.RawIOBase):
    """An archive's content, with each decompressor's own errors turned into ours."""

    def __init__(self, source: Source, stream: Any) -> None:
        self._source, self._stream = source, stream
        if isinstance(stream, bz2.BZ2File | lzma.LZMAFile):
            # These take a damaged later stream for trailing junk, and stop there in silence.
            stream._buffer.raw._trailing_error = ()  # type: ignore[union-attr]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise  # a fault of the machine, not of the data
            state = "truncated" if isinstance(error, EOFError) else "damaged"
            suffix = self._source.path.suffix.lower()
            kind = f"{suffix[1:]} " if suffix in COMPRESSED_SUFFIXES else ""
            raise InputError(
                f"{self._source.name} is a {state} {kind}archive; fetch or compress it again"
            ) from None
