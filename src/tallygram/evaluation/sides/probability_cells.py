"""Cells that hold a probability for every class: lists and mappings, also written as text."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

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
    """An item that is no number is null."""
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
    """A row of another length is all NaN."""
    lists = number_lists(cells)
    fits = (lists.list.len() == width).fill_null(False)
    matrix = np.full((len(cells), width), np.nan)
    matrix[fits.to_numpy()] = lists.filter(fits).list.to_array(width).to_numpy().reshape(-1, width)
    return matrix


def mapping_of(cell: Any) -> dict[str, Any]:
    """Empty if the cell holds none."""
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
    """A class that a row leaves out has 0. A row with a key that has no place is all NaN."""
    matrix = np.zeros((len(cells), width))
    for row, cell in enumerate(cells.to_list()):
        try:
            mapping = mapping_of(cell)
            matrix[row, [places[key] for key in mapping]] = [
                float(value or 0) for value in mapping.values()
            ]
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
