"""Reading a vocabulary file."""

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.columns import as_text, named_column
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source
from tallygram.text.tokenizers import WHITESPACE_TOKEN


def read_words(source: Source, reading: Reading) -> pl.Series:
    """A table's `word` column, the one word among each line's numbers, or else every word."""
    lines = _entries(source, reading, "word")
    width = len(lines[0])
    if width > 1 and (lines.list.len() == width).all():
        columns = [lines.list.get(place) for place in range(width)]
        worded = [cells for cells in columns if not are_numbers(cells).all()]
        if len(worded) <= 1:
            return (worded or columns)[0].unique()
    return lines.explode().unique()


def are_numbers(fields: pl.Series) -> pl.Series:
    return fields.str.contains(r"^[-+]?\.?[0-9][0-9.,]*([eE][-+]?[0-9]+)?$")


def read_terms(source: Source, reading: Reading) -> pl.Series:
    """A table's `term` column, or else the file's lines."""
    return _entries(source, reading, "term").list.join(" ")


def _entries(source: Source, reading: Reading, name: str) -> pl.Series:
    """The words of each line or cell that is not blank."""
    table = open_table(source, reading)
    if table.has_column(name):
        column = named_column(table, name, "a column name")
    else:
        table, column = PlainText(source, reading), "text"
    cells = [as_text(table, column, batch[name]) for batch in table.batches({name: column})]
    lines = pl.concat([pl.Series(name, [], pl.String), *cells]).str.extract_all(WHITESPACE_TOKEN)
    lines = lines.filter(lines.list.len() > 0)
    if lines.is_empty():
        raise InputError(f"{source.name} holds no {name}s; write one on each line")
    return lines
