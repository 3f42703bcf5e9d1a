"""Signs that a plain corpus file is not a sentence on each line."""

import re
from collections.abc import Iterator
from statistics import median

from tallygram.errors import InputError
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.line_keys import line_keys
from tallygram.settings.shared import CorpusReading


def refuse_other_kinds(table: PlainText) -> None:
    lines, name = table.first_lines, table.source.name
    if re.search(r"(?m)^\\data\\\s+ngram +1 *=", "\n".join(line[:100] for line in lines)):
        raise InputError(f"{name} is an ARPA model, not a corpus; use `tallygram import`")
    if lines[1:] and all(re.fullmatch(r"[^\t]++\t[0-9]++", line) for line in lines):
        raise InputError(
            f"{name} looks like lines of words<TAB>count; "
            "pass --counts to train on those, or --input-format text if it is a corpus"
        )


def corpus_warnings(table: PlainText) -> Iterator[str]:
    lines = table.first_lines
    if not table.reading.input_format and lines[1:]:
        yield from _layout_warnings(lines[:40])
    by_line = isinstance(table.reading, CorpusReading) and table.reading.split == "lines"
    if by_line and _is_hard_wrapped(lines):
        yield "it looks like wrapped prose, but each line is a sentence; pass --split sentences"


def _layout_warnings(lines: list[str]) -> Iterator[str]:
    counted = "and that counts as text; pass --input-format {}, or text if it is"
    # An id has one of these characters, and most lines must have an id.
    may_have_ids = 2 * sum(bool(re.search("[0-9_]", line)) for line in lines) > len(lines)
    for keys in line_keys(lines) if may_have_ids else ():
        if keys.are_likely and keys.label_texts and (not keys.are_numbers or keys.lines > 4):
            format = keys.format.format if keys.format else "csv with --no-header"
            yield f"each line has an id such as {keys.ids[0]!r}, {counted.format(format)}"
            return
    rows = [line.split() for line in lines if line[0] != "#"]
    if rows[2:] and all(row[1:] and re.fullmatch(r"O|[BIES]-\S+", row[-1]) for row in rows):
        yield f"each line ends in a tag, {counted.format('conll')}"
    elif (listing := [line for line in lines if "," in line])[1:] and all(
        re.fullmatch(r'"(?:[^"]|"")*"', line) for line in listing
    ):
        yield f"each line with a comma is in quotes, {counted.format('csv with --no-header')}"
    elif all("\t" in line.strip() for line in lines):
        yield f"each line has a second column, {counted.format('tsv')}"


def _is_hard_wrapped(lines: list[str]) -> bool:
    """Most lines stop near one margin in mid-sentence, and sentences end inside lines."""
    if len(lines) < 10 or not 40 <= median(map(len, lines)) <= 120:
        return False
    margin = sorted(map(len, lines))[len(lines) * 9 // 10]
    cut = sum(len(line) > margin - 15 and not re.search(r"[.!?]\W*$", line) for line in lines)
    inner_ends = sum(bool(re.search(r"\w[.!?]\W* +\w", line)) for line in lines)
    return 2 * cut > len(lines) and 10 * inner_ends > len(lines)
