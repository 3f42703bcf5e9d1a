"""Rows that each stand for several examples, which are written out so that all else is as usual."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.side import COUNT, Side
from tallygram.evaluation.sides.total_rows import TOTAL
from tallygram.inputs.columns import number_problem, numbers
from tallygram.inputs.formats.table import Table
from tallygram.runs.examples import COUNTED_IN
from tallygram.store.files import key_of

MOST_EXAMPLES = 20_000_000
# The names of totals. "Average" is more often a class.
MARGIN = (
    rf"^[\s*_(]*(?i:(?:(?:row|col|column)[ _])?(?:{TOTAL})|sum|all|overall|support|[Σ∑])"
    r"[\s*_:.)]*$"
)
_BATCH_ROWS = 1 << 17


class CountedRows:
    """Numbers and writes out the examples of one side. All sides are columns of one table."""

    def __init__(self, settings: EvalSettings, sides: Sequence[Side], side: Side) -> None:
        self.side, self.total_rows = side, settings.total_rows
        # Every side must leave out the same totals, so each looks at all the labels.
        self.label_columns = {f"label {place}": each.value for place, each in enumerate(sides)}
        self.content = key_of([_content(table) for table in side.tables])[:12]

    def numbered(self, table: Table, batch: pl.DataFrame) -> pl.DataFrame:
        """The rows that have examples, with the number of each one's first as its `id`."""
        batch = self._without_totals(table, batch)
        column, cells = self.side.extras[COUNT], batch[COUNT]
        counts = numbers(table, column, cells)
        is_whole = (counts.is_between(0, 1e300) & (counts == counts.round())).fill_null(False)

        def problem(row: int) -> str:
            rule = f"{column!r} must be a whole number, 0 or more"
            if (counts[row] or 0) > 0:
                return f"{rule}, not {cells[row]!r}; for shares or weights, pass --weight-column"
            return number_problem(rule, cells[row])

        batch = table.without(batch.with_columns(counts), ~is_whole, "a bad number", problem)
        if self.side.records + batch[COUNT].sum() > MOST_EXAMPLES:
            raise InputError(
                f"{self.side.shown} counts more than the limit of {MOST_EXAMPLES:,} examples; for "
                "the figures alone, give rows of a gold label, a prediction and a count, with "
                "--weight-column and --resamples 0"
            )
        batch = batch.cast({COUNT: pl.Int64}).filter(pl.col(COUNT) > 0)
        first = self.side.records + 1 + pl.col(COUNT).cum_sum() - pl.col(COUNT)
        self.side.records += int(batch[COUNT].sum())
        return batch.with_columns(id=first)

    def written_out(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if self.side.role == "gold":
            rows = rows.with_columns(pl.lit(self.content, pl.Categorical).alias(COUNTED_IN))
        counts = rows[COUNT].to_numpy()
        ends, total = counts.cumsum(), int(counts.sum())
        for start in range(0, total, _BATCH_ROWS):
            places = np.arange(start, min(start + _BATCH_ROWS, total))
            row = ends.searchsorted(places, side="right")
            number = pl.col("id") + pl.Series(places - (ends - counts)[row])
            yield rows.drop(COUNT)[row].with_columns(id=number.cast(pl.String))

    def _without_totals(self, table: Table, batch: pl.DataFrame) -> pl.DataFrame:
        texts = [name for name in self.label_columns if batch[name].dtype == pl.String]
        if self.total_rows == "keep" or not texts:
            return batch
        is_total = pl.any_horizontal(pl.col(texts).str.contains(MARGIN)).fill_null(False)
        totals = batch.filter(is_total)
        if totals.height and self.total_rows is None:
            raise table.fault(
                totals["line"][0],
                "this row may sum up others; pass --total-rows skip to leave such rows out, or "
                "--total-rows keep if they are examples",
            )
        if totals.height:
            table.notes["total rows left out"] = None
        return batch.filter(~is_total)


def _content(table: Table) -> object:
    frame = table.source.frame
    return table.source.fingerprint()["sha256"] if frame is None else frame.hash_rows().to_list()
