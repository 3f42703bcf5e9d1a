"""Confusion cells laid out as a matrix, or as a list where that would be too wide."""

from typing import Any

import polars as pl

from tallygram.command import notebook
from tallygram.runs.kinds import Scan

# The most classes whose matrix fits a terminal or a notebook's cell.
WIDEST_GRID = 12


def confusion_matrix(cells: pl.DataFrame, labels: list[str]) -> dict[str, dict[str | None, float]]:
    """Counts by gold label, then predicted. None stands for a missing prediction."""
    counts = {(gold, pred): n for gold, pred, n in cells.select("gold", "pred", "count").rows()}
    columns: list[str | None] = [*labels, *([None] if cells["pred"].has_nulls() else [])]
    return {gold: {pred: counts.get((gold, pred), 0) for pred in columns} for gold in labels}


def confusion_grid(
    cells: pl.DataFrame, labels: list[str], no_label: str = "(missing)"
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The matrix as a header and rows."""
    matrix = confusion_matrix(cells, labels)
    columns = ["gold \\ pred", *(label or no_label for label in matrix[labels[0]])]
    return columns, [(gold, *row.values()) for gold, row in matrix.items()]


def most_confused(cells: pl.DataFrame) -> pl.DataFrame:
    errors = cells.filter(pl.col("gold").ne_missing(pl.col("pred")))
    ranked = errors.sort("count", descending=True, maintain_order=True)
    return ranked.select("gold", "pred", "count")


def notebook_matrices(scan: Scan) -> list[str]:
    """Each system's matrix as HTML, where it fits a cell."""
    confusion, classes = (
        scan(view).filter(pl.col("slice").is_null()).collect() for view in ("confusion", "classes")
    )
    tables = []
    for (system,), cells in confusion.group_by("system", maintain_order=True):
        labels = classes.filter(system=system)["label"].to_list()
        if 0 < len(labels) <= WIDEST_GRID:
            tables.append(notebook.table(f"Confusion of {system}", *confusion_grid(cells, labels)))
    return tables
