"""Reading a count list: the columns `ngram` and `count`, or lines of words<TAB>count."""

from collections.abc import Iterator

import polars as pl

from tallygram.inputs.columns import as_text, named_column, with_whole_numbers
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.columnar import ParquetTable
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source


def has_count_columns(source: Source, reading: Reading) -> bool:
    table = open_table(source, reading)
    return table.has_column("ngram") and table.has_column("count")


def read_counts(
    source: Source, reading: Reading, note_column: str
) -> Iterator[tuple[Table, pl.DataFrame]]:
    """Batches of `line`, `ngram`, `count` as yet unchecked, and `note` if the table has that."""
    table, lines = open_table(source, reading), PlainText(source, reading)
    table.skip_advice = lines.skip_advice = ""
    if isinstance(table, ParquetTable) or has_count_columns(source, reading):
        columns = {"ngram": "ngram", "count": "count"}
        if table.has_column(note_column):
            columns["note"] = note_column
        wanted = {name: named_column(table, own, "a column name") for name, own in columns.items()}
        yield from ((table, batch) for batch in table.batches(wanted))
        return
    # A quote is a word here, so these lines are not read as TSV.
    for batch in lines.batches({"text": "text"}):
        header = (pl.col("line") == 1) & pl.col("text").str.contains(r"(?i)^(words|ngram)\tcount$")
        parts = pl.col("text").str.extract_groups(r"^(?<ngram>.*)\t(?<count>[^\t]*)$")
        rows = batch.filter(pl.col("text").str.strip_chars() != "", ~header).with_columns(parts)
        yield lines, rows.unnest("text")


def checked_counts(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    batch = batch.with_columns(as_text(table, "ngram", batch["ngram"]))
    if batch["ngram"].dtype != pl.String:
        batch = batch.with_columns(pl.col("ngram").list.join(" "))
    blank = (batch["ngram"].str.strip_chars(" \t") == "").fill_null(True)
    if blank.any():
        line = batch["line"].filter(blank)[0]
        raise table.fault(line, "no words before a tab and a count; write words<TAB>count")
    return with_whole_numbers(table, batch, "count", "the count")
