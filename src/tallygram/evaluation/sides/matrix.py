"""A confusion matrix as a table with a row for each cell: `gold`, `pred` and `count`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.sides.counted_rows import MARGIN
from tallygram.evaluation.sides.matrix_axes import OTHER_SIDE, rows_hold, without_side
from tallygram.evaluation.sides.matrix_cells import open_cells
from tallygram.evaluation.sides.matrix_layout import Layout, is_number, layout_of, shared_names
from tallygram.evaluation.sides.side import COUNT
from tallygram.inputs.columns import number_problem, numbers
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.table import Table
from tallygram.inputs.sources import Source
from tallygram.text.spellings import spelling_key

Counts = NDArray[np.float64]

_ZEROS = ["", "-", "–", "—", ".", "nan", "NaN", "NA", "<NA>"]
_FIGURE = re.compile(
    r"(?i).*%.*|(?:.*[ ._'])?(?:precision|recall|f1|f1.score|accuracy|sensitivity|specificity"
    r"|errors?|correct|rate)"
)
_SHARES = re.compile(r"(?i)(?<!un)(?<!not )normali[sz]ed|percent|(?<![\d.])(?<!\d )%")


class Matrix(Table):
    format = "matrix"
    skip_advice = ""

    def __init__(self, source: Source, settings: LabelSettings) -> None:
        super().__init__(source, settings)
        self.settings = settings
        file, records = open_cells(source, settings)
        self.unit = file.unit
        self.cells = self._cells(file, layout_of(file, records, settings.labels))

    @property
    def own_columns(self) -> list[str]:
        return ["gold", "pred", COUNT]

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        yield self.cells.select("line", **{name: pl.col(own) for name, own in wanted.items()})

    def _cells(self, file: Table, layout: Layout) -> pl.DataFrame:
        (rows, of_rows), (columns, of_columns) = map(
            without_side, (layout.row_names, layout.column_names)
        )
        texts = pl.Series([cell for _, cells in layout.rows for cell in cells], dtype=pl.String)
        counts = numbers(file, COUNT, texts.replace(_ZEROS, "0")).to_numpy().reshape(len(rows), -1)
        margins = _margins(rows, columns, counts), _margins(columns, rows, counts.T)
        # Only where both last lines add up can a name that both axes have be a total's.
        if _ends_in_sums(counts) and _ends_in_sums(counts.T):
            margins[0][-1] = margins[1][-1] = True
        self._refuse_other_than_counts(layout, counts, np.outer(~margins[0], ~margins[1]))
        keeps_row = self._kept("row", rows, margins[0], counts[:, ~margins[1]])
        keeps_column = self._kept("column", columns, margins[1], counts.T[:, ~margins[0]])
        self._refuse_other_than_counts(layout, counts, np.outer(keeps_row, keeps_column))
        rows, columns = [*compress(rows, keeps_row)], [*compress(columns, keeps_column)]
        counts = counts[keeps_row][:, keeps_column]
        self._refuse_unlike_names(rows, columns)
        self._doubt_shares(layout, counts)

        side = self._side_of_rows(layout, of_rows, of_columns)
        self.notes[f"a matrix whose rows are {'gold' if side == 'gold' else 'predicted'}"] = None
        row, column = np.nonzero(counts)
        lines = pl.Series([line for line, _ in layout.rows]).filter(pl.Series(keeps_row))
        cells = {
            "line": lines.gather(row),
            side: pl.Series(rows, dtype=pl.String).gather(row),
            OTHER_SIDE[side]: pl.Series(columns, dtype=pl.String).gather(column),
            COUNT: counts[row, column],
        }
        # The resamples follow the examples' order, which is that of the rows' names on both axes.
        order = pl.Enum(list(dict.fromkeys([*rows, *sorted(columns)])))
        return pl.DataFrame(cells).sort(pl.col("gold").cast(order), pl.col("pred").cast(order))

    def _refuse_other_than_counts(
        self, layout: Layout, counts: Counts, used: NDArray[np.bool_]
    ) -> None:
        is_whole = np.isfinite(counts) & (counts >= 0) & (counts == counts.round())
        for row, column in np.argwhere(used & ~is_whole)[:1]:
            line, cells = layout.rows[row]
            cell, rule = cells[column], f"the count under {layout.column_names[column]!r}"
            if cell.startswith("\uffff"):
                problem = f"{rule} is a formula without a value; mend it, and save the sheet again"
            elif 0 < counts[row, column] < np.inf or cell.endswith("%"):
                problem = (
                    f"{rule} is {cell!r}, so the matrix seems to hold shares, which do not say how "
                    "many examples there were; give whole numbers, without marks for thousands"
                )
            else:
                problem = number_problem(f"{rule} must be a whole number, 0 or more", cell)
            raise self.fault(line, problem)

    def _kept(
        self, noun: str, names: list[str], margins: NDArray[np.bool_], counts: Counts
    ) -> NDArray[np.bool_]:
        """Leave out a total that is called one and adds up, and ask about any other margin."""
        if self.settings.total_rows == "keep":
            return np.ones(len(names), bool)
        for place in np.flatnonzero(margins):
            name = names[place]
            adds_up = np.array_equal(counts[place], counts[~margins].sum(axis=0))
            is_total = adds_up and (not name or re.search(MARGIN, name))
            if not (is_total or self.settings.total_rows):
                problem = "is the sum of the others" if adds_up else "seems to be no class"
                if not adds_up and re.search(MARGIN, name):
                    problem = "is not the sum of the others, so check the counts"
                raise InputError(
                    f"{self.source.name}: the {noun} {name!r} {problem}; pass --total-rows skip to "
                    "leave such rows and columns out, or --total-rows keep if they are classes"
                )
            self.notes["totals left out"] = None
        return ~margins

    def _refuse_unlike_names(self, rows: list[str], columns: list[str]) -> None:
        for noun, names in (("row", rows), ("column", columns)):
            for name, times in Counter(names).items():
                if times > 1 or not name:
                    problem = f"several {noun}s called {name!r}" if name else f"an unnamed {noun}"
                    raise InputError(
                        f"{self.source.name} has {problem}; give one matrix with a name for each "
                        "class, or pass --count-column in place of the format if each row is a "
                        "gold label, a prediction and a count"
                    )
        if self.settings.fold or self.settings.map_label or self.settings.label_names:
            return
        shared = shared_names(rows, columns)
        lone = [[n for n in names if spelling_key(n) not in shared] for names in (rows, columns)]
        if all(lone):
            raise InputError(
                f"{self.source.name} has {some_of(lone[0])} only as rows, and {some_of(lone[1])} "
                "only as columns; name them alike or pass --map-label FROM=TO if they are the same "
                "classes, or pass --fold none if they are not"
            )

    def _doubt_shares(self, layout: Layout, counts: Counts) -> None:
        """Percentages may be rounded to whole numbers."""
        for title in filter(_SHARES.search, [layout.corner, *layout.above, *layout.beside]):
            raise InputError(
                f"{self.source.name}: {title[:60]!r} says that the matrix holds shares, which do "
                "not say how many examples there were; give counts, or remove that title"
            )
        if self.settings.matrix_counts:
            return
        for noun, sums in (("row", counts.sum(axis=1)), ("column", counts.sum(axis=0))):
            if len(sums) > 1 and (np.abs(sums - 100) <= 1).all():
                raise InputError(
                    f"{self.source.name}: every {noun} sums to about 100. If the cells are "
                    "percentages, they do not say how many examples there were, so give counts; "
                    "if they are counts, as of a balanced test set, pass --matrix-counts"
                )

    def _side_of_rows(self, layout: Layout, of_rows: str | None, of_columns: str | None) -> str:
        said = {side for side in (of_rows, OTHER_SIDE.get(of_columns or "")) if side}
        said = said or rows_hold(layout.corner, layout.above, layout.beside)
        signs = f"corner or titles ({some_of(_titles(layout))})"
        # Axes with names of their own, such as a test's and a disease's, follow no convention.
        if not said and not shared_names(layout.row_names, layout.column_names) - {"total"}:
            said, signs = {"gold", "pred"}, "names"
        if len(said) > 1 and not self.settings.matrix_rows:
            raise InputError(
                f"{self.source.name}: its {signs} leave open "
                "whether the rows are the predictions; pass --matrix-rows pred if they are, or "
                "--matrix-rows gold if the columns are"
            )
        return self.settings.matrix_rows or next(iter(said), "gold")


def _is_count(cell: str) -> bool:
    return is_number(cell) or cell in _ZEROS


def _titles(layout: Layout) -> list[str]:
    return [text[:60] for text in (layout.corner, *layout.above, *layout.beside) if text]


def _margins(names: Sequence[str], across: Sequence[str], counts: Counts) -> NDArray[np.bool_]:
    """Which rows may be totals or figures, by their names or by their sums."""
    shared = shared_names(names, across)
    is_lone = [spelling_key(name) not in shared for name in names]
    found = [
        bool(re.search(MARGIN, name) or (lone and _FIGURE.fullmatch(name)))
        for name, lone in zip(names, is_lone, strict=True)
    ]
    found[-1] |= is_lone[-1] and _ends_in_sums(counts)
    return np.array(found)


def _ends_in_sums(counts: Counts) -> bool:
    return len(counts) > 2 and counts[-1].any() and np.array_equal(counts[-1], counts[:-1].sum(0))


def refuse_unflagged_matrix(table: Table) -> None:
    """Refuse a table whose rows and columns have the same names, with numbers between them."""
    if not isinstance(table, Grid) or table.reading.input_format:
        return
    if not table.header.given or len(table.header.places) < 3:
        return
    rows = [cells for line, cells in table.sample() if line > table.header.line and any(cells)]
    first = min(table.header.places)
    left = [cells[first].strip() for cells in rows if cells[first:]]
    shared = shared_names(left, [cell.strip() for cell in table.header.cells[first + 1 :]])
    if len(shared) < max(2, len(left) / 2) or len({*left}) < len(left):
        return
    cells = (cell.strip() for row in rows for cell in row[first + 1 :])
    if all(map(_is_count, cells)):
        raise InputError(
            f"{table.source.name} seems to be a confusion matrix; pass it as --gold with "
            "--input-format matrix if it is, or pass --input-format csv if a row is one example"
        )
