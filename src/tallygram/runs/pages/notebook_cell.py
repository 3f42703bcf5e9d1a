"""A run in a notebook's cell: its figures for the whole set."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from tallygram.command import notebook
from tallygram.evaluation.output.confusion import WIDEST_GRID, confusion_grid

_MOST_ROWS = 60


def report_cell(run: dict[str, Any], table: Callable[[str], pl.DataFrame]) -> str:
    def whole(view: str) -> pl.DataFrame:
        return table(view).filter(pl.col("slice").is_null()).drop("run_id", "slice")

    classes = whole("classes")
    shown = {
        "Metrics": whole("metrics"),
        "Classes": classes.select("system", "label", "support", "precision", "recall", "f1"),
        "Comparisons": whole("comparisons"),
    }
    if any(name.startswith("ablation/") for name in run["files"]):
        shown["Ablation"] = table("ablation").drop("run_id")
    tables = [*_matrices(whole("confusion"), classes)]
    tables += [_first_rows(title, rows) for title, rows in shown.items() if rows.height]
    notes = [
        f"{system}: {', '.join(f'{count:,} {name}' for name, count in counts.items())}"
        for system, counts in run["rows"].items()
    ]
    return notebook.cell(tables, [*notes, f"Signature: {run['signature']}"], run["warnings"])


def _first_rows(title: str, rows: pl.DataFrame) -> str:
    rows = rows.select(column for column in rows if column.count())
    cut = f" ({_MOST_ROWS} of {rows.height:,})" * (rows.height > _MOST_ROWS)
    return notebook.table(title + cut, rows.columns, rows[:_MOST_ROWS].rows())


def _matrices(confusion: pl.DataFrame, classes: pl.DataFrame) -> Iterator[str]:
    for (system,), cells in confusion.group_by("system", maintain_order=True):
        labels = classes.filter(system=system)["label"].to_list()
        if 0 < len(labels) <= WIDEST_GRID:
            yield notebook.table(f"Confusion of {system}", *confusion_grid(cells, labels))
