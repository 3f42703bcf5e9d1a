"""Reading and checking the rows that a model answers."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.table import Table
from tallygram.inputs.list_cells import are_lists, parsed_lists
from tallygram.lm.predicting.predictor import BLANK
from tallygram.lm.settings.using import RowSettings

Batches = Iterable[tuple[Table, pl.DataFrame]]


def one_text(settings: RowSettings) -> str:
    text = settings.one_text or ""
    if len(text) < 200 and "\0" not in text and Path(text).suffix and Path(text).is_file():
        raise InputError(
            f"{text} is a file, but stands where a text should; pass it as --inputs {text}"
        )
    return text


def with_ids(batches: Batches, warnings: list[str]) -> Iterator[pl.DataFrame]:
    done, schema = 0, None
    for table, batch in batches:
        batch = batch.drop("line").with_columns(row=pl.int_range(done, done + batch.height))
        schema = schema or batch.schema
        warnings += table.warnings
        if batch.schema != schema:
            raise InputError(
                f"{table.source.name} has other columns than the rows before it; make them alike"
            )
        yield (
            batch if "id" in schema else batch.with_columns(id=(pl.col("row") + 1).cast(pl.String))
        )
        done += batch.height


def checked_questions(batches: Batches) -> Batches:
    for table, batch in batches:
        for line in batch["line"].filter(batch["text"].str.count_matches(BLANK) != 1):
            raise table.fault(line, "the text must have exactly one blank, written as ____")
        if batch.schema.get("options") == pl.String:
            cells = batch["options"]
            written = cells.str.extract_all(r"[^,|\s](?:[^,|]*[^,|\s])?")
            batch = batch.with_columns(parsed_lists(cells).zip_with(are_lists(cells), written))
        yield table, batch.with_columns(pl.col("^options$").list.drop_nulls())
