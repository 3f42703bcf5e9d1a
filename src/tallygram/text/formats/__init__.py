"""File formats, each behind the same `Table`, and how a file's format is known."""

import re

from tallygram.config.shared import Reading
from tallygram.errors import InputError
from tallygram.text.compression import COMPRESSED_SUFFIXES, open_bytes
from tallygram.text.formats.columnar import ArrowTable, FrameTable, ParquetTable
from tallygram.text.formats.conll import ConllTable
from tallygram.text.formats.delimited import CsvTable, TsvTable
from tallygram.text.formats.json_document import JsonDocument
from tallygram.text.formats.json_lines import JsonLines, parse_json
from tallygram.text.formats.plain import KaldiText, PlainText
from tallygram.text.formats.table import Table
from tallygram.text.formats.workbook import Workbook
from tallygram.text.sources import Source

_BY_NAME: dict[str, type[Table]] = {
    "text": PlainText,
    "csv": CsvTable,
    "tsv": TsvTable,
    "jsonl": JsonLines,
    "ndjson": JsonLines,
    "conll": ConllTable,
    "kaldi": KaldiText,
    "parquet": ParquetTable,
    "xlsx": Workbook,
}
# After its mark a Parquet file has a page header, which no text looks like.
_BY_CONTENT: dict[bytes, type[Table]] = {
    b"PAR1\x15": ParquetTable,
    b"PAR1\0": ParquetTable,
    b"ARROW1\0\0": ArrowTable,
    b"\xff\xff\xff\xff": ArrowTable,
    b"PK\x03\x04": Workbook,
}


def open_table(source: Source, reading: Reading, otherwise: type[Table] = PlainText) -> Table:
    """`otherwise` is the format of a file whose name and content imply none."""
    if source.frame is not None:
        return FrameTable(source, reading)
    with open_bytes(source) as stream:
        head = stream.read(8)
    for mark, marked in _BY_CONTENT.items():
        if head.startswith(mark):
            return marked(source, reading)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name} is an old or locked Office file; save it as .xlsx or CSV")

    name = reading.input_format or _format_suffix(source)
    # --input-format speaks of the files that leave it open, since gold and predictions may differ.
    if reading.input_format in ("kaldi", "text", "conll") and _format_suffix(source) in (
        "json",
        "jsonl",
    ):
        name = _format_suffix(source)
    format = _BY_NAME.get(name)
    if format and format is not JsonLines:
        return format(source, reading)
    plain = PlainText(source, reading)
    lines = plain.first_lines()[:2]
    start = " ".join(lines).lstrip()
    if format:  # an array is sometimes saved under the name of JSON Lines
        return (JsonDocument if re.match(r"\[\s*\{", start) else JsonLines)(source, reading)
    if name == "json" or re.match(r'\{\s*"[^"]*"\s*:|\[\s*\{\s*"', start):
        many = (
            len(lines) == 2 and start[0] == "{" and (_is_json(lines[0]) or lines[1].startswith("{"))
        )
        return (JsonLines if many else JsonDocument)(source, reading)
    if lines and _is_header(lines[0], plain):
        return CsvTable(source, reading)
    return otherwise(source, reading)


def _is_json(line: str) -> bool:
    try:
        parse_json(line.encode())
    except (ValueError, RecursionError):
        return False
    return True


def _is_header(line: str, table: Table) -> bool:
    cells = [cell.strip('" ') for cell in re.split("[,;\t|]", line[:2000])]
    known = sum(map(table.is_known_name, cells))
    return line.startswith("sep=") or (known > 1 and 2 * known >= len(cells))


def _format_suffix(source: Source) -> str:
    path = source.path
    if path.suffix.lower() in COMPRESSED_SUFFIXES:
        path = path.with_suffix("")
    return path.suffix.lower().removeprefix(".")
