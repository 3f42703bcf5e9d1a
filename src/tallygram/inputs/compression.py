"""Opening a file's bytes, whether or not they are compressed."""

import bz2
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal

from xopen import xopen

from tallygram.command.errors import InputError
from tallygram.inputs.sources import Source

COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
ZIP_MARK = b"PK\x03\x04"
_SMALLEST_ARCHIVE = 9  # an empty zstd frame
_MARKS: dict[bytes, Literal["gz", "bz2", "xz", "zst"]] = {
    b"\x1f\x8b": "gz",
    b"BZh": "bz2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zst",
}
_Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor


@contextmanager
def open_bytes(source: Source) -> Iterator[BinaryIO]:
    suffix = source.path.suffix.lower()
    if suffix in COMPRESSED_SUFFIXES and (size := source.stamp()[0]) < _SMALLEST_ARCHIVE:
        raise InputError(f"{source.name} is truncated: it has {size} bytes; fetch it again")
    with source.open() as file:
        head = file.peek(6)  # type: ignore[attr-defined]
        # By content, as downloads often keep a .gz that is no longer true.
        format = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
        if format is None and suffix in (".zst", ".zstd"):
            format = "zst"  # pzstd's files begin with a frame of another kind
        if format is None:
            yield file
        elif format in ("bz2", "xz"):
            start = bz2.BZ2Decompressor if format == "bz2" else lzma.LZMADecompressor
            yield io.BufferedReader(_Archive(source, _Streams(file, start)))
        else:
            # With threads, xopen can return part of a truncated archive without an error.
            with xopen(file, "rb", threads=0, format=format) as stream:
                yield io.BufferedReader(_Archive(source, stream))


class _Streams:
    """Every stream of a bz2 or xz file.

    `BZ2File` and `LZMAFile` take a damaged later stream for trailing junk, and stop in silence.
    """

    def __init__(self, file: BinaryIO, start: Callable[[], _Decompressor]) -> None:
        self._file, self._start, self._stream = file, start, start()

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self._stream.eof:
                packed = self._after_padding(self._stream.unused_data)
                if not packed:
                    return 0
                self._stream = self._start()
            elif self._stream.needs_input:
                packed = self._file.read(1 << 16)
                if not packed:
                    raise EOFError
            if data := self._stream.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)

    def _after_padding(self, unused: bytes) -> bytes:
        """The start of the next stream, if there is one. Zeros may stand between two."""
        packed = unused or self._file.read(1 << 16)
        while packed and not packed.lstrip(b"\0"):
            packed = self._file.read(1 << 16)
        return packed.lstrip(b"\0")


class _Archive(io.RawIOBase):
    """An archive's content, with each decompressor's own errors turned into ours."""

    def __init__(self, source: Source, stream: Any) -> None:
        self._source, self._stream = source, stream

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
