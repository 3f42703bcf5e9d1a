"""A text file as blocks of whole lines: valid UTF-8, each line ended by one LF."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import polars as pl

from tallygram.errors import InputError
from tallygram.text.compression import compression_of, open_bytes
from tallygram.text.sources import Source

BLOCK_BYTES = 4 << 20
MOST_LINE_BYTES = 256 << 20

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


@dataclass(frozen=True)
class Span:
    """Whole lines of an uncompressed UTF-8 file, in bytes; by default, all of any file."""

    start: int = 0
    end: int | None = None
    first_line: int = 1


@dataclass(frozen=True)
class Block:
    first_line: int
    data: bytes

    def lines(self) -> pl.Series:
        # Polars would inflate text that begins as a compressed file does, such as "x^2".
        return pl.read_lines(b"\n" + self.data, name="").to_series()[1:]


def encoding_of(source: Source, declared: str | None) -> str:
    """A byte order mark is proof, so it outranks an encoding declared for a batch of files."""
    with open_bytes(source) as stream:
        head = stream.read(4)
    return next((name for mark, name in _MARKS if head.startswith(mark)), declared or "utf-8")


def cut_into_spans(
    source: Source, encoding: str | None, size: int, by_paragraph: bool = False
) -> list[Span]:
    """Spans of about `size` bytes that can be read apart, where the file allows it."""
    length = source.stamp()[0]
    if length < 2 * size or compression_of(source) or encoding_of(source, encoding) != "utf-8":
        return [Span()]
    spans: list[Span] = []
    line = 1
    with source.open() as file:
        while (start := file.tell()) < length:
            lines = sum(map(_count_lines, _whole_lines(_span_chunks(file, size, by_paragraph))))
            if not lines:  # one that is too long, which reading will refuse
                return [*spans, Span(start, None, line)]
            spans.append(Span(start, file.tell(), line))
            line += lines
    return spans


def _span_chunks(file: BinaryIO, size: int, by_paragraph: bool) -> Iterator[bytes]:
    """So many bytes, and more up to the end of a line, or of a blank one."""
    yield from _chunks(file, 1 << 18, size)
    whole = False  # whether the next read begins a line
    while rest := file.readline(1 << 16):
        yield rest
        if rest.endswith(b"\n") and (not by_paragraph or (whole and rest.isspace())):
            return
        whole = rest.endswith(b"\n")


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def read_blocks(
    source: Source,
    encoding: str | None,
    span: Span | None = None,
    size: int = BLOCK_BYTES,
    skipped: dict[int, str] | None = None,
) -> Iterator[Block]:
    """Given `skipped`, a line with bad bytes is blanked and listed there instead of refused."""
    span = span or Span()
    encoding = encoding_of(source, encoding)
    line = span.first_line
    with open_bytes(source) as stream:
        if span.start:
            stream.seek(span.start)
        chunks = _chunks(stream, size, None if span.end is None else span.end - span.start)
        if encoding != "utf-8":
            chunks = _transcoded(chunks, encoding)
        for data in _whole_lines(chunks):
            if codecs.BOM_UTF8[0] in data:
                # Files joined with `cat` keep their marks at the start of a line.
                data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
            fault = _first_fault(data, encoding)
            if fault and skipped is not None and data.endswith(b"\n") and not _is_binary(data):
                data = _blanking_faults(data, encoding, line, skipped)
            elif fault:
                offset, problem = fault
                line += data.count(b"\n", 0, offset)
                raise InputError(f"{source.name}, line {line}: {problem}")
            yield Block(line, data)
            line += _count_lines(data)


def _chunks(stream: BinaryIO, size: int, limit: int | None) -> Iterator[bytes]:
    while chunk := stream.read(size if limit is None else min(size, limit)):
        yield chunk
        if limit is not None:
            limit -= len(chunk)


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    # A lone surrogate is invalid in UTF-8, so the fault is found with its line like any other.
    assert isinstance(error, UnicodeDecodeError)
    return "\udc80", error.end


codecs.register_error("tallygram-mark", _mark_undecodable)


def _transcoded(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("tallygram-mark")
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode(errors="surrogatepass")
        yield decoder.decode(b"", final=True).encode(errors="surrogatepass")
    except UnicodeError:  # a codec that refuses the stream as a whole
        yield b"\xff"


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    after_cr, pending_bytes = False, 0
    for chunk in filter(None, chunks):
        straddles = after_cr and chunk.startswith(b"\n")
        after_cr = chunk.endswith(b"\r")
        if straddles:
            chunk = chunk[1:]
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = chunk.rfind(b"\n") + 1
        if end:
            yield b"".join([*pending, chunk[:end]])
            pending, pending_bytes = [], 0
        pending.append(chunk[end:])
        pending_bytes += len(chunk) - end
        if pending_bytes > MOST_LINE_BYTES:
            yield b""  # stands for a line that is too long
            return
    if (rest := b"".join(pending)) not in (b"", codecs.BOM_UTF8):
        yield rest + b"\n"


def _first_fault(data: bytes, encoding: str) -> tuple[int, str] | None:
    if not data:
        return 0, f"longer than the limit of {MOST_LINE_BYTES >> 20} MiB; break it into lines"
    if (offset := data.find(b"\0")) >= 0:
        return offset, (
            "holds a NUL byte, so this is a binary file, or UTF-16 without a byte order mark; "
            "leave the file out, or pass --encoding utf-16-le"
        )
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        return error.start, (
            f"not valid {encoding.upper()}; name the file's encoding, such as --encoding cp1252 "
            "(Western European) or --encoding cp1256 (Arabic), or pass --on-error skip"
        )
    return None


def _is_binary(data: bytes) -> bool:
    head = data[: 1 << 12]
    return len(re.findall(rb"[\x00-\x08\x0e-\x1f]", head)) > max(len(head) // 20, 4)


def _blanking_faults(data: bytes, encoding: str, first_line: int, skipped: dict[int, str]) -> bytes:
    lines = data.split(b"\n")
    for place, line in enumerate(lines):
        if line and _first_fault(line, encoding):
            skipped[first_line + place] = (
                "a NUL byte" if b"\0" in line else f"invalid {encoding.upper()}"
            )
            lines[place] = b""
    return b"\n".join(lines)
