"""Rows of a table that sum up the others, as people add them in a spreadsheet."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import polars as pl

from tallygram.evaluation.settings.scores import ReadyScoreSettings
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.side import Side
from tallygram.inputs import names
from tallygram.inputs.columns import numbers
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.score_log import ScoreLog
from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.transcripts import Transcripts

TOTAL = (
    r"(?:(?:grand|sub|overall)[ _-]?)?totals?|gesamt(?:summe|ergebnis)?|summe|totale|totaal"
    r"|total g[eé]n[eé]ral|итого|всего|合计|总计|合計|المجموع|الإجمالي"
    r"|(?-i:\S+ Total)"  # Excel's name for a group's subtotal
)
_OTHER_SUMMARY = (
    r"sum|(?:(?:macro|micro|weighted|overall)[ _-]?)?(?:average|avg|mean)|median|overall|all"
    r"|std|stdev|mittelwert|durchschnitt|moyenne|promedio|平均"
)
_WHOLE_CELL = r"^[\s*_(]*(?i:{})(?: ?\(.*\)| score)?[\s*_:.)]*$"
# People name a total at the left, and each column that is read costs time.
_MOST_NAME_COLUMNS = 4


class TotalRows:
    """Finds one file's total rows, and treats them as --total-rows says."""

    def __init__(
        self, settings: EvalSettings, sides: Sequence[Side], table: Table, ids: list[str]
    ) -> None:
        self.table, self.choice, self.ids = table, settings.total_rows, ids
        columns = table.own_columns if isinstance(table, Grid) else []
        values = [s.value for s in sides if s.role != "slices" and not s.lists_examples]
        taken = {*ids, *values, *names.GOLD, *names.PRED}
        others = [column for column in columns if column not in taken and columns.count(column) < 2]
        self.others = others[:_MOST_NAME_COLUMNS]
        scores = [side.value for side in sides if side.role == "pred" and side.value in columns]
        self.score = scores[0] if scores and isinstance(settings, ReadyScoreSettings) else None
        self._sum, self._count = 0.0, 0

    def batches(self, wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
        """Read the table's batches, less any total rows that are to be skipped."""
        is_generated = isinstance(self.table, ScoreLog | Transcripts)
        if self.choice == "keep" or is_generated or not (self.ids or self.others):
            yield from self.table.batches(wanted)
            return
        columns = [*self.ids, *self.others, *([self.score] if self.score else [])]
        read_as = {column: name for name, column in wanted.items()}
        added = {f"optional {column}": column for column in columns if column not in read_as}
        read_as |= {column: name for name, column in added.items()}
        filled = (batch for batch in self.table.batches(wanted | added) if batch.height)
        for batch, following in pairwise(chain(filled, [None])):
            assert batch is not None
            is_last = following is None
            cells = {column: batch[read_as[column]] for column in columns}
            totals = self._named_totals(cells, is_last)
            if self.score and self._ends_in_unnamed_total(cells, self.score, totals, is_last):
                totals[batch.height - 1] = ""
            if totals:
                batch = self._without(batch, totals)
            yield batch.drop(*added)

    def _named_totals(self, cells: dict[str, pl.Series], is_last: bool) -> dict[int, str]:
        """Find the rows that are called a total, and return each one's name by its place."""
        # In other columns, such as a model's input, only the last rows are suspected.
        anywhere = self.ids
        if self.score and not self.ids:
            anywhere = [column for column in self.others if column not in names.INDEXES][:1]
        found: dict[int, str] = {}
        for column in [*self.ids, *self.others] if is_last else anywhere:
            if cells[column].dtype not in (pl.String, pl.Categorical):
                continue
            texts = cells[column].cast(pl.String)
            named = texts.str.contains(_WHOLE_CELL.format(f"{TOTAL}|{_OTHER_SUMMARY}"))
            if not named.any():
                continue
            # On several rows, "average" or "all" is a value like any other.
            if column not in anywhere:
                named = named.fill_null(False).cum_min(reverse=True) & texts.is_unique()
            elif column not in self.ids[-1:]:
                named &= texts.is_unique() | texts.str.contains(_WHOLE_CELL.format(TOTAL))
            found |= {row: texts[row] for row in named.arg_true()}
        return found

    def _ends_in_unnamed_total(
        self, cells: dict[str, pl.Series], score: str, totals: dict[int, str], is_last: bool
    ) -> bool:
        """Whether the last row lacks a cell that the others have, and is their sum or mean."""
        scores = numbers(self.table, score, cells[score]).fill_nan(None).scatter([*totals], None)
        self._sum += float(scores.sum())
        self._count += scores.count()
        if not is_last or self._count < 3 or scores[-1] is None:
            return False
        filled = (
            cells[column].cast(pl.String).str.contains(r"\S").fill_null(False)
            for column in [*self.ids, *self.others]
        )
        if not any(each[:-1].all() and not each[-1] for each in filled):
            return False
        last = scores[-1]
        rest, rounding = self._sum - last, 0.51 * 0.1 ** len(repr(last).partition(".")[2])
        gap = min(abs(last - rest), abs(last - rest / (self._count - 1)))
        return bool(gap <= max(rounding, 1e-9 * abs(last)))

    def _without(self, batch: pl.DataFrame, totals: dict[int, str]) -> pl.DataFrame:
        if self.choice is None:
            row = min(totals)
            called = f"the row {totals[row][:60]!r}" if totals[row] else "this unnamed last row"
            raise self.table.fault(
                batch["line"][row],
                f"{called} may sum up the others; pass --total-rows skip to leave such rows out, "
                "or --total-rows keep if they are examples",
            )
        self.table.notes["total rows left out"] = None
        return batch.filter(~pl.int_range(pl.len()).is_in([*totals]))
