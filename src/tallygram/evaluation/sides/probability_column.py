"""Finding and reading a side's probabilities for every class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.class_probabilities import KEY_COLUMN
from tallygram.evaluation.sides import probability_cells as cells_of
from tallygram.inputs.columns import named_column, numbers
from tallygram.inputs.formats.json_lines import JsonLines
from tallygram.inputs.formats.table import Table


@dataclass(frozen=True)
class ProbabilityColumn:
    name: str
    # The table's columns, by the names under which they are read.
    extras: dict[str, str]
    # Of a mapping. Lists have only a width.
    keys: list[str]
    width: int
    # JSON objects and structs are read as a column for each key.
    flattened: bool = False

    def read(
        self, table: Table, batch: pl.DataFrame, classes: Sequence[str], names: Mapping[str, str]
    ) -> tuple[cells_of.Matrix, pl.Series]:
        """The rows in the order of `classes`, and which are blank. `names` are --label-names."""
        cells = batch["prob"]
        places = {label: place for place, label in enumerate(classes)}
        places |= {number: places[name] for number, name in names.items() if name in places}
        if self.flattened:
            matrix = np.zeros((batch.height, len(classes)))
            for key, (name, column) in zip(self.keys, self.extras.items(), strict=True):
                read = numbers(table, column, batch[name]).to_numpy()
                matrix[:, places[key]] = np.where(batch[name].is_null().to_numpy(), 0, read)
            nulls = batch.select(pl.all_horizontal(pl.col(*self.extras).is_null()))
            return matrix, nulls.to_series()
        blank = (cells.str.strip_chars() == "") if cells.dtype == pl.String else cells.is_null()
        if self.keys:
            return cells_of.mapping_matrix(cells, places, len(classes)), blank.fill_null(True)
        return cells_of.list_matrix(cells, len(classes)), blank.fill_null(True)


def probability_column(table: Table, name: str) -> ProbabilityColumn | None:
    """None where the table lacks the column, or has one number in each of its cells."""
    parts = [column for column in table.columns if column.startswith(f"{name}.")]
    # Where JSON has null in place of an object, the object's own name is a column too.
    if len(parts) > 1 and (name not in table.columns or isinstance(table, JsonLines)):
        return _flattened(name, parts)
    try:
        column = named_column(table, name, "--prob-column")
    except InputError:
        return None
    batches = (batch["cells"].drop_nulls() for batch in table.batches({"cells": column}))
    sample = next((cells.head(1000) for cells in batches if len(cells)), pl.Series([0.0]))
    if not cells_of.holds_several(sample):
        return None
    if cells_of.are_mappings(sample):
        keys = [*{key: None for cell in sample.to_list() for key in cells_of.mapping_of(cell)}]
        width = len(keys)
    else:
        lengths = cells_of.number_lists(sample).list.len()
        keys, width = [], max(lengths.filter(lengths > 0).mode(), default=0)
    if width < 2:
        raise InputError(
            f"{table.source.name}: column {column!r} must hold one number a row, or a list or "
            f"mapping with a number for every class, not {str(sample.to_list()[0])[:60]}"
        )
    return ProbabilityColumn(column, {"prob": column}, keys, width)


def _flattened(name: str, parts: list[str]) -> ProbabilityColumn:
    extras = {f"{KEY_COLUMN}{n}" if n else "prob": column for n, column in enumerate(parts)}
    keys = [column.removeprefix(f"{name}.") for column in parts]
    return ProbabilityColumn(name, extras, keys, len(keys), flattened=True)
