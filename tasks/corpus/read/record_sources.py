"""The source of each record, where a column gives it."""

from collections.abc import Iterable, Iterator

import polars as pl

from tallygram.corpus.settings.counting import BySource
from tallygram.inputs.columns import group_names, named_column
from tallygram.inputs.shards import Shard
from tallygram.text.spellings import respellings


def record_sources(settings: BySource, shard: Shard) -> Iterator[pl.DataFrame]:
    """Read frames of `line` and `source`."""
    table = shard.open(settings)
    column = named_column(table, str(settings.column), "--by")
    for batch in table.batches({"source": column}):
        yield batch.select("line", source=group_names(table, column, batch["source"]))
    # The record's text has been tokenized by now, so it is too late to skip it.
    for skip in table.skips:
        if skip.reason == "a value that is no text":
            raise table.fault(skip.line, f"{column!r} is no text, as --by needs; mend the record")


def source_spellings(settings: BySource, sources: Iterable[str]) -> dict[str, str]:
    """Give one name to a source that is spelled in several ways. Files are always apart."""
    return respellings(sources) if settings.column and settings.fold != "none" else {}
