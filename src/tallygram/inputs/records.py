"""Texts with ids, for the commands that answer every row. Here no line is skipped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from tallygram.inputs import names
from tallygram.inputs.columns import as_text, named_column, usual_column, with_ids
from tallygram.inputs.formats.table import Table
from tallygram.inputs.settings import TextReading
from tallygram.inputs.shards import checked_texts, open_corpus, text_column
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source


@dataclass(frozen=True)
class Wanted:
    """A column beside the text: the user's choice and its flag, or else its usual names."""

    chosen: str | None
    flag: str
    usual: tuple[str, ...]
    less_usual: tuple[str, ...] = ()

    def find(self, table: Table) -> str | None:
        if self.chosen is not None:
            return named_column(table, self.chosen, self.flag)
        usual = usual_column(table, self.usual, self.usual[0], self.flag)
        return usual or usual_column(table, self.less_usual, self.usual[0], self.flag)


_ID = Wanted(None, "--id", ("id",))


def key_columns(sources: Sequence[Source], reading: TextReading) -> list[str]:
    """In files without an `id`, the columns of them all that `eval` may take for one."""
    opened = (open_corpus(source, reading) for source in sources)
    tables = [table for table in opened if table.columns]
    if not tables or any(_ID.find(table) for table in tables):
        return []
    shared = (name for name in tables[0].columns if all(name in t.columns for t in tables))
    return [name for name in shared if names.folded(name) in names.ID or name in names.INDEXES]


def read_records(
    sources: Sequence[Source],
    reading: TextReading,
    text_names: tuple[str, ...],
    extras: Mapping[str, Wanted],
    skips: list[Skip],
) -> Iterator[tuple[Table, pl.DataFrame]]:
    """Batches of `line`, `text`, and those of the `extras` that the file has, all as text."""
    for source in sources:
        table = open_corpus(source, reading)
        column = text_column(table, reading, text_names)
        if column is None:
            skips.extend(table.skips)
            continue
        found = {name: own for name, wanted in extras.items() if (own := wanted.find(table))}
        for batch in table.batches({"text": column, **found}):
            batch = batch.with_columns(
                as_text(table, own, batch[name]) for name, own in found.items()
            )
            batch = checked_texts(table, column, batch)
            if "id" in found:
                batch = with_ids(table, batch, {"id": found["id"]})
            if batch.height:
                yield table, batch
        skips.extend(table.skips)
