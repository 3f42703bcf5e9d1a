"""Adding up the word errors that each batch of examples has counted."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.evaluation.sides.join import Evaluation
from tallygram.store.table_files import load_frame


def errors_file(evaluation: Evaluation, examples: Path) -> Path:
    """Where the batch that is stored in `examples` leaves its counts."""
    return evaluation.tables.folder.with_name(f"word-errors-{examples.stem}")


def sum_word_errors(evaluation: Evaluation, examples: Mapping[str, Sequence[Path]]) -> None:
    op = (
        pl.when(pl.col("gold").is_null())
        .then(pl.lit("insertion"))
        .when(pl.col("pred").is_null())
        .then(pl.lit("deletion"))
        .otherwise(pl.lit("substitution"))
    )
    totals = []
    for system, files in examples.items():
        paths = (errors_file(evaluation, file) for file in files)
        counted = [load_frame(path) for path in paths if path.exists()]
        if counted:
            alike = pl.concat(counted).group_by("gold", "pred", maintain_order=True)
            summed = alike.agg(pl.sum("count")).sort("count", descending=True, maintain_order=True)
            totals.append(summed.with_columns(system=pl.lit(system), op=op))
    if totals:
        evaluation.tables.write("word_errors", pl.concat(totals))
