"""What the terminal shows: outcomes, tables and JSON, and messages on standard error."""

import json
import math
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TextIO

from tallygram.command.markup import latex_tabular, latex_text, markdown_table
from tallygram.command.numbers import is_number, table_number
from tallygram.command.outcome import Outcome
from tallygram.command.urls import as_named, without_credentials

# A user's text must not move the cursor or recolour the terminal. Surrogates come from file names.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def visible(text: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def say(message: str) -> None:
    lines = without_credentials(message).split("\n")
    print_line("\n".join(map(visible, lines)), sys.stderr)


def print_line(text: str = "", stream: TextIO | None = None) -> None:
    """Print at once. A reader that has left, as `head` does, stops no job and hides no failure."""
    stream = stream or sys.stdout
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        discard_output(stream)


def discard_output(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(value: Any) -> None:
    print_line(as_json(value))


def as_json(value: Any) -> str:
    """Strict JSON. Infinity is written 1e999, which parsers read as infinity; NaN is null."""
    if isinstance(value, dict):
        members = (f"{as_json(str(key))}: {as_json(item)}" for key, item in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return "null" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
    if isinstance(value, Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[Any]], rounded: bool) -> None:
    numeric = _numeric_columns(columns, rows)
    lines = [
        [visible(name) for name in columns],
        *([_cell(v, rounded) for v in row] for row in rows),
    ]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = []
        for cell, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if right else cell + padding)
        print_line("  ".join(cells).rstrip())


def print_markdown(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    print_line(markdown_table(columns, ([*map(_document_cell, row)] for row in rows)))


def print_latex(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    alignment = "".join("r" if numeric else "l" for numeric in _numeric_columns(columns, rows))
    cells = ([*map(_latex_cell, row)] for row in rows)
    print_line(r"% Needs \usepackage{booktabs}")
    for line in latex_tabular(alignment, [*map(latex_text, columns)], cells):
        print_line(line)


def _latex_cell(value: Any) -> str:
    text = latex_text(_document_cell(value))
    return text.replace("-", "$-$") if isinstance(value, int | float | Decimal) else text


def _document_cell(value: Any) -> str:
    """A query rounds its own numbers, so they stay as it gives them."""
    return "–" if value is None else _cell(value, rounded=False)


def _numeric_columns(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[bool]:
    return [
        any(isinstance(row[place], int | float | Decimal) for row in rows)
        for place in range(len(columns))
    ]


def _cell(value: Any, rounded: bool) -> str:
    if value is None:
        return "-" if rounded else "NULL"
    if rounded and is_number(value):
        return table_number(value)
    return f"{value:.7g}" if isinstance(value, float) else visible(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def show(outcome: Outcome) -> None:
    for line in outcome.lines:
        print_line(visible(line))
    for table in outcome.printed:
        print_line(visible(table.title))
        print_table(table.columns, table.rows, rounded=True)
        print_line()
    for note in outcome.notes:
        print_line(visible(note))
    if outcome.output:
        print_line(visible(f"Written to {as_named(outcome.output)}"))
    if outcome.page:
        print_line(visible(f"Page: {as_named(outcome.page)}"))
    if outcome.output and outcome.query:
        folder = shlex.quote(as_named(outcome.output))
        print_line(visible(f'Try: tallygram sql {folder} "{outcome.query}"'))
