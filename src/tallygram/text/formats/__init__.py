"""File formats, each behind the same `Table`, and how a file's format is known."""

import re

from tallygram.config.shared import Reading
from tallygram.text.compression import COMPRESSED_SUFFIXES, open_bytes
from tallygram.text.formats.columnar import ArrowTable, FrameTable, ParquetTable
from tallygram.text.formats.conll import ConllTable
from tallygram.text.formats.delimited import CsvTable, TsvTable
from tallygram.text.formats.json_lines import JsonLines
from tallygram.text.formats.plain import PlainText
from tallygram.text.formats.table import Table
from tallygram.text.lines import read_blocks
from tallygram.text.sources import Source

_BY_NAME: dict[str, type[Table]] = {
    "text": PlainText,
    "csv": CsvTable,
    "tsv": TsvTable,
    "jsonl": JsonLines,
    "ndjson": JsonLines,
    "json": JsonLines,
    "conll": ConllTable,
    "parquet": ParquetTable,
}


def open_table(source: Source, reading: Reading, otherwise: type[Table] = PlainText) -> Table:
    """`otherwise` is the format of a file whose name and content imply none."""
    if source.frame is not None:
        return FrameTable(source, reading)
    with open_bytes(source) as stream:
        head = stream.read(8)
    # After its mark a Parquet file has a page header, which no text looks like.
    if head.startswith((b"PAR1\x15", b"PAR1\0")):
        return ParquetTable(source, reading)
    if head == b"ARROW1\0\0":
        return ArrowTable(source, reading)
    suffix = _format_suffix(source)
    if named := _BY_NAME.get(reading.input_format or suffix):
        return named(source, reading)
    if otherwise is not PlainText or suffix != "txt":
        block = next(read_blocks(source, reading.encoding, size=1 << 12), None)
        if block and re.match(rb'\s*\{\s*"[^"\n]*"\s*:', block.data):
            return JsonLines(source, reading)
    return otherwise(source, reading)


def _format_suffix(source: Source) -> str:
    path = source.path
    if path.suffix.lower() in COMPRESSED_SUFFIXES:
        path = path.with_suffix("")
    return path.suffix.lower().removeprefix(".")
