"""A run in a notebook's cell: its figures for the whole set."""

import polars as pl

from tallygram.command import notebook
from tallygram.runs.kinds import Scan, run_kind
from tallygram.runs.run import Run

_MOST_ROWS = 60


def report_cell(run: Run, scan: Scan) -> str:
    tables = run_kind(run.kind).notebook_grids(scan)
    for view, columns in (("metrics", ".*"), *run_kind(run.kind).notebook_views):
        rows = scan(view).collect().drop("run_id")
        if "slice" in rows.columns:
            rows = rows.filter(pl.col("slice").is_null())
        if rows.height:
            tables.append(_first_rows(view.capitalize(), rows.select(f"^({columns})$")))
    notes = [
        f"{system}: {', '.join(f'{count:,} {name}' for name, count in counts.items())}"
        for system, counts in run.rows.items()
    ]
    return notebook.cell(tables, [*notes, f"Signature: {run.signature}"], run.warnings)


def _first_rows(title: str, rows: pl.DataFrame) -> str:
    rows = rows.select(column for column in rows if column.count())
    if rows.height > _MOST_ROWS:
        title += f" ({_MOST_ROWS} of {rows.height:,})"
    return notebook.table(title, rows.columns, rows[:_MOST_ROWS].rows())
