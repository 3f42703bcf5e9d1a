"""A text file as blocks of whole lines: valid UTF-8, each line ended by one LF."""

import io
import json
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.sources import Source

BLOCK_BYTES = 4 << 20
MOST_LINE_BYTES = 256 << 20
_MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
# Bytes that do not decode arrive as lone surrogates, and so are found with their line.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LINE_END = re.compile("\r\n?|\n")


@dataclass(frozen=True)
class ByteRange:
    """Whole lines of an uncompressed UTF-8 file, in bytes; by default, all of any file."""

    start: int = 0
    end: int | None = None
    first_line: int = 1


@dataclass(frozen=True)
class TextBlock:
    first_line: int
    data: bytes
    # The text with its own line ends, if those were asked for and are not all LF.
    as_written: str | None = None

    def lines(self) -> pl.Series:
        # Polars would inflate text that begins as a compressed file does, such as "x^2".
        return pl.read_lines(b"\n" + self.data, name="").to_series()[1:]

    def ended_lines(self) -> Iterator[str]:
        """Each line with its end."""
        # Not splitlines(), which also breaks at U+2028 and form feeds.
        lines = self.data[:-1].decode().split("\n")
        if self.as_written is None:
            return (line + "\n" for line in lines)
        return map(operator.add, lines, _LINE_END.findall(self.as_written))


def cut_into_ranges(
    source: Source, encoding: str | None, size: int, by_paragraph: bool = False
) -> list[ByteRange]:
    """Spans of about `size` bytes that can be read apart, where the file allows it."""
    length = source.stamp()[0]
    if length < 2 * size:
        return [ByteRange()]
    ranges: list[ByteRange] = []
    line = 1
    with open_bytes(source) as file:
        if not file.seekable() or _encoding_of(file, encoding) != "utf-8":
            return [ByteRange()]
        while (start := file.tell()) < length:
            lines = sum(map(_count_line_ends, _range_chunks(file, size, by_paragraph)))
            ranges.append(ByteRange(start, file.tell(), line))
            line += lines
    return ranges


def read_blocks(
    source: Source,
    encoding: str | None,
    byte_range: ByteRange | None = None,
    size: int = BLOCK_BYTES,
    skipped: dict[int, str] | None = None,
    advice: str = "",
    keep_ends: bool = False,
) -> Iterator[TextBlock]:
    """Read the blocks. Given `skipped`, a line with bad bytes is blanked and listed there."""
    byte_range = byte_range or ByteRange()
    line = byte_range.first_line
    with open_bytes(source) as stream:
        encoding = _encoding_of(stream, encoding)
        if byte_range.end is not None:
            stream = io.BufferedReader(_Window(stream, byte_range.start, byte_range.end))
        errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        reader = io.TextIOWrapper(stream, encoding, errors, newline="" if keep_ends else None)
        try:
            while text := _whole_lines(source, reader, size, line):
                as_written = text if keep_ends and "\r" in text else None
                if as_written:
                    text = text.replace("\r\n", "\n").replace("\r", "\n")
                data = _as_utf8(source, _without_marks(text), line, encoding, skipped, advice)
                yield TextBlock(line, data, as_written)
                line += _count_line_ends(data)
        except UnicodeError:  # such as UTF-16 that ends in half a character
            problem = _problem("", encoding, "")
            raise InputError(f"{source.name}, line {line} or later: {problem}") from None
        finally:
            reader.detach()


def _encoding_of(stream: Any, declared: str | None) -> str:
    """`declared` is for the files of a batch that have no byte order mark."""
    found = json.detect_encoding(stream.peek(4)[:4])
    return (found if found in _MARKED_ENCODINGS else declared or "utf-8").removesuffix("-sig")


def _whole_lines(source: Source, reader: io.TextIOWrapper, size: int, line: int) -> str:
    text = reader.read(size)
    if text == "\ufeff":  # a file that holds nothing else is empty
        text = reader.read(size)
    if text and not text.endswith("\n"):
        rest = reader.readline(MOST_LINE_BYTES)
        if len(rest) == MOST_LINE_BYTES:
            line += text.count("\n")
            raise InputError(
                f"{source.name}, line {line}: longer than the limit of {MOST_LINE_BYTES >> 20} "
                "MiB; break it into lines"
            )
        text += rest
        if not text.endswith(("\n", "\r")):
            text += "\n"
    return text


def _without_marks(text: str) -> str:
    """Drop the byte order marks that files joined with `cat` have at the start of a line."""
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n") if "\ufeff" in text else text


def _as_utf8(
    source: Source,
    text: str,
    first: int,
    encoding: str,
    skipped: dict[int, str] | None,
    advice: str,
) -> bytes:
    try:
        if b"\0" not in (data := text.encode()):
            return data
    except UnicodeEncodeError:
        pass
    lines = text.split("\n")
    bad = [place for place, line in enumerate(lines) if _NOT_TEXT.search(line)]
    # Skipping is for a few bad lines, and must not turn a binary file into a corpus of scraps.
    binary = "\0" in text and len(bad) > max(2, (len(lines) - 1) / 2)
    if skipped is None or binary:
        problem = _problem(text if binary else lines[bad[0]], encoding, advice)
        raise InputError(f"{source.name}, line {first + bad[0]}: {problem}")
    for place in bad:
        reason = "a NUL byte" if "\0" in lines[place] else f"invalid {encoding.upper()}"
        skipped[first + place], lines[place] = reason, ""
    return "\n".join(lines).encode()


def _problem(text: str, encoding: str, advice: str) -> str:
    if "\0" in text:
        return (
            "holds a NUL byte, so this is a binary file, or UTF-16 without a byte order mark; "
            "leave the file out, or pass --encoding utf-16-le"
        )
    return (
        f"not valid {encoding.upper()}; name the file's encoding, such as --encoding cp1252 "
        f"(Western European) or --encoding cp1256 (Arabic){advice}"
    )


def _range_chunks(file: BinaryIO, size: int, by_paragraph: bool) -> Iterator[bytes]:
    """So many bytes, and more up to the end of a line, or of a blank one."""
    chunk, whole = file.read(size), False  # whether `chunk` began a line
    while chunk:
        if chunk.endswith(b"\r"):
            chunk += file.readline(1 << 16)  # so that a CRLF is counted once
        yield chunk
        if chunk.endswith(b"\n") and (not by_paragraph or (whole and chunk.isspace())):
            return
        chunk, whole = file.readline(1 << 16), chunk.endswith(b"\n")


def _count_line_ends(data: bytes) -> int:
    lone_returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + lone_returns


class _Window(io.RawIOBase):
    """The bytes of a file from `start` up to `end`."""

    def __init__(self, file: Any, start: int, end: int) -> None:
        self._file, self._end = file, end
        file.seek(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._file.readinto(memoryview(buffer)[: self._end - self._file.tell()]))
