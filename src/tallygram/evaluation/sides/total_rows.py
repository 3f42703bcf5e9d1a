"""Rows of a table of scores that sum up the others, as people add them in a spreadsheet."""

from collections.abc import Collection

import polars as pl

from tallygram.evaluation.sides.side import Side
from tallygram.inputs import names
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.table import Table

_TOTAL = (
    r"(?:(?:grand|sub|overall)[ _-]?)?totals?|gesamt(?:summe|ergebnis)?|summe|totale|totaal"
    r"|total g[eé]n[eé]ral|итого|всего|合计|总计|合計|المجموع|الإجمالي"
)
_OTHER_SUMMARY = (
    r"sum|(?:(?:macro|micro|weighted|overall)[ _-]?)?(?:average|avg|mean)|median|overall|all"
    r"|std|stdev|mittelwert|durchschnitt|moyenne|promedio|平均"
)


def name_column(side: Side, scores: Collection[str]) -> str | None:
    """The column in which a spreadsheet without ids would call a row the total."""
    if side.ids or not isinstance(side.table, Grid):
        return None
    passed_over = {*scores, *names.INDEXES}
    return next((name for name in side.table.own_columns if name not in passed_over), None)


def _are_totals(row_names: pl.Series, are_ids: bool) -> pl.Series:
    # An id of several columns has | between its parts.
    part = r"(?:^|\|)[\s*_(]*(?i:{})(?: ?\(.*\)| score)?[\s*_:.)]*"
    # Excel calls a group's subtotal "Math Total".
    totals = row_names.str.contains(part.format(_TOTAL) + r"(?:$|\|)|^\S+ Total$")
    summaries = row_names.str.contains(part.format(_OTHER_SUMMARY) + "$")
    if summaries.any() and not are_ids:
        # On several rows, "average" or "all" is a value like any other.
        summaries &= row_names.is_unique()
    return (totals | summaries).fill_null(False)


def without_totals(
    side: Side, table: Table, batch: pl.DataFrame, row_names: pl.Series, choice: str | None
) -> pl.DataFrame:
    """Leave out the total rows, or keep them, or ask: `choice` is that of --total-rows."""
    if choice == "keep":
        return batch
    totals = _are_totals(row_names, bool(side.ids))
    if not totals.any():
        return batch
    if choice is None:
        row = totals.arg_true()[0]
        raise table.fault(
            batch["line"][row],
            f"the row {row_names[row][:60]!r} may sum up the others; pass --total-rows skip to "
            "leave such rows out, or --total-rows keep if they are examples",
        )
    table.notes["total rows left out"] = None
    return batch.filter(~totals)
