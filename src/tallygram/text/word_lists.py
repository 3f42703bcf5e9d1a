"""Reading a vocabulary file."""

import polars as pl

from tallygram.config.shared import Reading
from tallygram.errors import InputError
from tallygram.text.columns import as_text
from tallygram.text.formats import open_table
from tallygram.text.formats.plain import PlainText
from tallygram.text.sources import Source
from tallygram.text.tokenizers import WHITESPACE_TOKEN


def read_words(source: Source, reading: Reading) -> pl.Series:
    """A table's `word` column, the words of `word count` lines, or else every word of the file."""
    table = open_table(source, reading)
    column = "word" if table.has_column("word") else "text"
    table = table if column == "word" else PlainText(source, reading)
    cells = [as_text(table, column, batch["word"]) for batch in table.batches({"word": column})]
    lines = pl.concat([pl.Series("word", [], pl.String), *cells]).str.extract_all(WHITESPACE_TOKEN)
    lines = lines.filter(lines.list.len() > 0)
    if lines.is_empty():
        raise InputError(f"{source.name} holds no words; write one on each line")
    if (lines.list.len() == 2).all() and lines.list.last().str.contains("^[0-9]+$").all():
        return lines.list.first().unique()
    return lines.explode().unique()
