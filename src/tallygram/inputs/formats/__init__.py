"""File formats, each behind the same `Table`, and how a file's format is known."""

import re

from tallygram.command.errors import InputError
from tallygram.command.imports import load
from tallygram.inputs.compression import COMPRESSED_SUFFIXES, ZIP_MARK, open_bytes
from tallygram.inputs.formats.columnar import ArrowTable, FrameTable, ParquetTable
from tallygram.inputs.formats.conll import ConllTable, ConlluTable, looks_like_conllu
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.json_document import JsonDocument
from tallygram.inputs.formats.json_lines import JsonLines, parse_json
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.unread import refuse_by_content, refuse_by_suffix
from tallygram.inputs.formats.workbook import Workbook
from tallygram.inputs.joined_texts import is_chat
from tallygram.inputs.names import GOLD, LABEL, PRED, folded
from tallygram.inputs.settings import FORMATS, Reading, TextReading
from tallygram.inputs.sources import Source

# Suffixes that are no value of --input-format.
_BY_SUFFIX: dict[str, type[Table]] = {
    "ndjson": JsonLines,
    "parquet": ParquetTable,
    "xlsx": Workbook,
}
# Values of --input-format that are no suffix.
_NO_SUFFIXES = ("harness", "inspect")
# After its mark a Parquet file has a page header, which no text looks like.
_BY_CONTENT: dict[bytes, type[Table]] = {
    b"PAR1\x15": ParquetTable,
    b"PAR1\0": ParquetTable,
    b"ARROW1\0\0": ArrowTable,
    b"\xff\xff\xff\xff": ArrowTable,
    ZIP_MARK: Workbook,
}


def open_table(source: Source, reading: Reading, otherwise: type[Table] = PlainText) -> Table:
    """`otherwise` is the format of a file whose name and content imply none."""
    if source.frame is not None:
        return FrameTable(source, reading)
    with open_bytes(source) as stream:
        head = stream.read(8)
    suffix = format_suffix(source)
    if head.startswith(ZIP_MARK) and (suffix == "eval" or reading.input_format == "inspect"):
        log: type[Table] = load(FORMATS["inspect"])
        return log(source, reading)
    if not reading.input_format:
        refuse_by_suffix(source.name, suffix)
    for mark, marked in _BY_CONTENT.items():
        if head.startswith(mark):
            return marked(source, reading)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name} is an old or locked Office file; save it as .xlsx or CSV")

    name = reading.input_format or ("" if suffix in _NO_SUFFIXES else suffix)
    named: type[Table] | None = load(FORMATS[name]) if name in FORMATS else _BY_SUFFIX.get(name)
    if named not in (None, JsonDocument, JsonLines, ConllTable):
        return (named or otherwise)(source, reading)
    plain = PlainText(source, reading)
    # A flag that describes a table says that the file is one.
    if not (reading.input_format or named or reading.no_header or reading.delimiter):
        refuse_by_content(source.name, plain.first_lines)
    found = _by_first_lines(plain, named) or otherwise
    return plain if found is PlainText else found(source, reading)


def format_suffix(source: Source) -> str:
    path = source.path
    if path.suffix.lower() in COMPRESSED_SUFFIXES:
        path = path.with_suffix("")
    return path.suffix.lower().removeprefix(".")


def _by_first_lines(plain: PlainText, named: type[Table] | None) -> type[Table] | None:
    """A name says JSON or CoNLL, but not which of their layouts the file has."""
    lines = plain.first_lines
    start = " ".join(line[:1000] for line in lines[:2]).lstrip()
    if named is JsonLines:
        return JsonDocument if re.match(r"\[\s*\{", start) else JsonLines
    if named is JsonDocument or (not named and re.match(r'\{\s*"[^"]*"\s*:|\[\s*\{\s*"', start)):
        many = lines[1:] and start[0] == "{" and (lines[1][0] == "{" or _is_json(lines[0]))
        return JsonLines if many or _is_corpus_shard(plain) else JsonDocument
    if looks_like_conllu(lines) or (named and format_suffix(plain.source) == "conllu"):
        return ConlluTable
    return named or (CsvTable if lines and _is_header(lines[0][:2000], plain) else None)


def _is_corpus_shard(plain: PlainText) -> bool:
    """Shards named .json have a record on each line, and filtering may leave one line or none."""
    lines, reading = plain.first_lines, plain.reading
    if not isinstance(reading, TextReading) or reading.input_format or lines[1:]:
        return False
    record = parse_json(lines[0].encode()) if lines and _is_json(lines[0]) else None
    if not isinstance(record, dict):
        return not lines
    texts = map(record.get, reading.text_columns or ["text"])
    return any(isinstance(text, str) for text in texts) or any(map(is_chat, record.values()))


def _is_json(line: str) -> bool:
    try:
        parse_json(line.encode())
    except (ValueError, RecursionError):
        return False
    return True


def _is_header(line: str, table: Table) -> bool:
    cells = [cell.strip('" ') for cell in re.split("[,;\t|]", line)]
    known = [folded(cell) for cell in cells if table.is_known_name(cell)]
    if len(known) < 2 or 2 * len(known) < len(cells):
        return line.startswith("sep=")
    # With a space after each comma it may be prose, such as "Text, context, and meaning".
    if not re.search("[,;] ", line) or {*known} & {"id", *table.reading.named_columns()}:
        return True
    if any(" " in cell and not table.is_known_name(cell) for cell in cells):
        return False
    if line.islower() and {*known} & {*LABEL, *GOLD, *PRED}:
        return True
    raise InputError(
        f"{table.source.name} can be read in two ways: pass --input-format csv if its first line, "
        f"{line[:60]!r}, is a header, or --input-format text if it is text"
    )
