"""HTML for a notebook's cell, which styles it. Every value is escaped, so text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from tallygram.command.numbers import is_number, table_number


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    header = "".join(f"<th>{_text(name)}</th>" for name in columns)
    cells = ("".join(f"<td>{_text(cell)}</td>" for cell in row) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return (
        f"<p><b>{_text(title)}</b></p>"
        f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
    )


def preformatted(text: str) -> str:
    return _without_mathematics(f"<pre>{escape(text)}</pre>")


def cell(tables: Iterable[str], notes: Iterable[str], warnings: Iterable[str]) -> str:
    before = (f"<p><b>Warning:</b> {_text(warning)}</p>" for warning in warnings)
    after = (f"<p><small>{_text(note)}</small></p>" for note in notes)
    return _without_mathematics("".join([*before, *tables, *after]))


def _without_mathematics(content: str) -> str:
    """A notebook would typeset whatever stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def _text(value: Any) -> str:
    if is_number(value):
        return table_number(value)
    return "–" if value is None else f"<bdi>{escape(str(value))}</bdi>"
