"""Adding up the word errors that each batch of examples has counted."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.evaluation.sides.join import Evaluation
from tallygram.runs.new_run import schema_of
from tallygram.store.files import replacing
from tallygram.store.table_files import save_parquet


def save_word_errors(evaluation: Evaluation, examples: Path, errors: pl.DataFrame) -> None:
    """Leave in scratch space the counts of the batch that is stored in `examples`."""
    with replacing(_errors_file(evaluation, examples)) as draft, draft.open("wb") as file:
        errors.write_ipc(file)


def _errors_file(evaluation: Evaluation, examples: Path) -> Path:
    return evaluation.tables.folder.with_name(f"word-errors-{examples.stem}")


def sum_word_errors(evaluation: Evaluation, examples: Mapping[str, Sequence[Path]]) -> None:
    op = (
        pl.when(pl.col("gold").is_null())
        .then(pl.lit("insertion"))
        .when(pl.col("pred").is_null())
        .then(pl.lit("deletion"))
        .otherwise(pl.lit("substitution"))
    )
    tables = evaluation.tables
    for number, (system, files) in enumerate(examples.items()):
        paths = (_errors_file(evaluation, file) for file in files)
        counted = [pl.read_ipc(path.read_bytes()) for path in paths if path.exists()]
        if not any(len(errors) for errors in counted):
            continue
        alike = pl.concat(counted).group_by("gold", "pred", maintain_order=True)
        summed = alike.agg(pl.sum("count")).sort("count", descending=True, maintain_order=True)
        rows = summed.with_columns(run_id=pl.lit(tables.run_id), system=pl.lit(system), op=op)
        target = tables.file("word_errors", number)
        save_parquet(rows.select(*schema_of("word_errors")), target, fast=True)
