"""Finding and reading a side's probabilities for every class."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.class_probabilities import KEY_COLUMN
from tallygram.inputs.columns import named_column, numbers
from tallygram.inputs.formats.json_lines import JsonLines
from tallygram.inputs.formats.table import Table
from tallygram.inputs.json_text import whole_characters

# Enough for 16-bit floats, and for ten classes rounded to two decimals.
SUM_TOLERANCE = 0.05
# A 32-bit softmax can overshoot 1.
OVERSHOOT = 1e-4
_NUMPY_TYPE = r"np\.\w+\(([^()]*)\)"

Matrix = NDArray[np.float64]


def holds_several(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return bool(cells.str.contains(r"^\s*[\[{(]").any())
    return cells.dtype.is_nested()


def are_mappings(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return bool(cells.str.contains(r"^\s*\{").any())
    return not isinstance(cells.dtype, pl.List | pl.Array) or cells.dtype.inner == pl.Struct


def number_lists(cells: pl.Series) -> pl.Series:
    """Read each cell as a list of numbers, with null for an item that is no number."""
    if cells.dtype == pl.String:
        bare = cells.str.replace_all(_NUMPY_TYPE, "$1")
        cells = bare.str.extract_all(r"[^\s,\[\]()]+")
    elif isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    try:
        return cells.cast(pl.List(pl.Float64), strict=False)
    except pl.exceptions.PolarsError:
        return pl.Series([[]] * len(cells), dtype=pl.List(pl.Float64))


def list_matrix(cells: pl.Series, width: int) -> Matrix:
    """Stack the lists. A row of another length is all NaN."""
    lists = number_lists(cells)
    fits = (lists.list.len() == width).fill_null(False)
    matrix = np.full((len(cells), width), np.nan)
    matrix[fits.to_numpy()] = lists.filter(fits).list.to_array(width).to_numpy().reshape(-1, width)
    return matrix


def mapping_of(cell: Any) -> dict[str, Any]:
    """Read the cell as a mapping, which is empty if it holds none."""
    try:
        if isinstance(cell, str):
            try:
                cell = json.loads(whole_characters(cell))
            except ValueError:
                cell = ast.literal_eval(re.sub(_NUMPY_TYPE, r"\1", cell.strip()))
        # Arrow stores a map as a list of entries.
        pairs = [(e["key"], e["value"]) for e in cell] if isinstance(cell, list) else cell.items()
        return {str(k).lower() if isinstance(k, bool) else str(k): v for k, v in pairs}
    except (ValueError, SyntaxError, TypeError, KeyError, AttributeError, RecursionError):
        return {}


def mapping_matrix(cells: pl.Series, places: dict[str, int], width: int) -> Matrix:
    """Stack the mappings. A class that is left out has 0; an unknown key makes the row NaN."""
    matrix = np.zeros((len(cells), width))
    for row, cell in enumerate(cells.to_list()):
        try:
            mapping = mapping_of(cell)
            values = [float(value or 0) for value in mapping.values()]
            matrix[row, [places[key] for key in mapping]] = values
        except (KeyError, TypeError, ValueError, OverflowError):
            mapping = {}
        if not mapping:
            matrix[row] = np.nan
    return matrix


def are_distributions(matrix: Matrix) -> NDArray[np.bool_]:
    in_range = ((matrix >= -OVERSHOOT) & (matrix <= 1 + OVERSHOOT)).all(axis=1)
    sums = matrix.clip(0, 1).sum(axis=1)
    return np.asarray(in_range & (np.abs(sums - 1) <= SUM_TOLERANCE + 1e-9))


def distribution_problem(row: Matrix, classes: Sequence[str]) -> str:
    if np.isnan(row).any():
        return (
            f"must hold a number for each of the {len(classes):,} classes and for no other; "
            "mend it, or name all the classes with --prob-classes"
        )
    if row.max() <= 0 and abs(np.exp(row).sum() - 1) <= SUM_TOLERANCE:
        return "holds log probabilities; take their exponentials first"
    if row.min() >= 0 and abs(row.sum() - 100) <= 100 * SUM_TOLERANCE:
        return "holds percentages; divide them by 100 first"
    if row.min() < -OVERSHOOT or row.max() > 1 + OVERSHOOT:
        return (
            f"holds numbers from {row.min():.4g} to {row.max():.4g}, which look like logits or "
            "scores; apply a softmax first"
        )
    cause = "classes are left out" if row.sum() < 1 else "each class has its own sigmoid"
    return (
        f"sums to {row.sum():.4g}, which is not within {SUM_TOLERANCE} of 1, as when {cause}; "
        "give probabilities that sum to 1"
    )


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
    ) -> tuple[Matrix, pl.Series]:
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
            return mapping_matrix(cells, places, len(classes)), blank.fill_null(True)
        return list_matrix(cells, len(classes)), blank.fill_null(True)


def probability_column(table: Table, name: str) -> ProbabilityColumn | None:
    """Describe the column. None if the table lacks it, or each cell has only one number."""
    parts = [column for column in table.columns if column.startswith(f"{name}.")]
    # Where JSON has null in place of an object, the object's own name is a column too.
    if len(parts) > 1 and (name not in table.columns or isinstance(table, JsonLines)):
        extras = {f"{KEY_COLUMN}{n}" if n else "prob": column for n, column in enumerate(parts)}
        keys = [column.removeprefix(f"{name}.") for column in parts]
        return ProbabilityColumn(name, extras, keys, len(keys), flattened=True)
    try:
        column = named_column(table, name, "--prob-column")
    except InputError:
        return None
    batches = (batch["cells"].drop_nulls() for batch in table.batches({"cells": column}))
    sample = next((cells.head(1000) for cells in batches if len(cells)), pl.Series([0.0]))
    if not holds_several(sample):
        return None
    if are_mappings(sample):
        keys = [*{key: None for cell in sample.to_list() for key in mapping_of(cell)}]
        width = len(keys)
    else:
        lengths = number_lists(sample).list.len()
        keys, width = [], max(lengths.filter(lengths > 0).mode(), default=0)
    if width < 2:
        raise InputError(
            f"{table.source.name}: column {column!r} must hold one number a row, or a list or "
            f"mapping with a number for every class, not {str(sample.to_list()[0])[:60]}"
        )
    return ProbabilityColumn(column, {"prob": column}, keys, width)
