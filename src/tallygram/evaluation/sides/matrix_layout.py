"""Finding a confusion matrix's titles, classes and counts among its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.sides.matrix_axes import is_axis_title, sides_in, without_side
from tallygram.inputs.formats.grid import Record
from tallygram.inputs.formats.table import Table
from tallygram.inputs.names import GOLD, PRED, folded
from tallygram.text.spellings import spelling_key

_NUMBER = re.compile(r"[-+]?\.?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?%?")


@dataclass(frozen=True)
class Layout:
    above: list[str]  # titles
    beside: list[str]  # titles of the rows, and notes below them
    corner: str
    row_names: list[str]
    column_names: list[str]
    rows: list[Record]  # the counts alone


def layout_of(table: Table, records: Sequence[Record], labels: Sequence[str] | None) -> Layout:
    """`labels` name the classes of a matrix that only numbers them by their places."""
    top = 0
    while top + 1 < len(records) and _is_title(records[top][1], records[top + 1][1]):
        top += 1
    above = [cell for _, cells in records[:top] for cell in cells if cell]
    rows, beside = _without_remarks(records[top:])
    if len(rows) < 2:
        raise InputError(
            f"{table.source.name} holds no confusion matrix; give a row for each class"
        )
    width = len(rows[1][1])
    if len(rows[0][1]) == width - 1:  # R writes no corner, and a printed table shows none
        rows[0] = rows[0][0], ["", *rows[0][1]]
    for line, cells in rows:
        if len(cells) != len(rows[0][1]):
            raise table.fault(
                line,
                f"{len(cells)} cells where the first row has {len(rows[0][1])}; give the matrix "
                "alone, with all the cells of each row, and as CSV if a name has a space",
            )

    first, left = rows[0][1], [cells[0] for _, cells in rows]
    named = {*map(folded, first)}
    if named & ({*GOLD} - {"true"}) and named & {*PRED}:
        raise InputError(
            f"{table.source.name} has columns of labels, and so is no grid of counts; leave out "
            "the format, and pass --count-column if its rows have counts"
        )
    has_header, has_row_names = _named_edges(table, first, left)
    column_names = first[has_row_names:] if has_header else None
    row_names = left[has_header:] if has_row_names else None
    counts = [(line, cells[has_row_names:]) for line, cells in rows[has_header:]]
    height, width = len(counts), width - has_row_names
    if not (row_names and column_names):
        if height != width:
            raise InputError(
                f"{table.source.name} has {height:,} rows and {width:,} columns of counts; name "
                "the classes in the first row and the first column, or pass --count-column if "
                "each row is a gold label, a prediction and a count"
            )
        if labels and len(labels) != height and not (row_names or column_names):
            raise InputError(
                f"{table.source.name} has {height:,} classes, and --labels names {len(labels):,} "
                f"({some_of(labels)}); name each one, in order"
            )
        numbers = [str(number) for number in range(height)]
        row_names = column_names = without_side(row_names or column_names or labels or numbers)[0]
    corner = first[0] if has_header and has_row_names else ""
    return Layout(above, beside, corner, row_names, column_names, counts)


def shared_names(first: Sequence[str], second: Sequence[str]) -> set[str]:
    keys = ({*map(spelling_key, without_side(each)[0])} for each in (first, second))
    return set.intersection(*keys) - {""}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_title(cells: list[str], following: list[str]) -> bool:
    if any(map(is_number, cells[1:])) and any(following) and len(cells) >= len(following) - 1:
        return False
    filled = [cell for cell in cells if cell]
    if len(filled) == 1:
        # Over one column, where one class was ever predicted, it is that class.
        return not is_number(filled[0]) and not (len(following) == 2 and cells[1:] == filled)
    heads_columns = any(is_axis_title(cell) or cell == "Column Labels" for cell in cells[1:])
    words_follow = sum(map(bool, following)) > 1 and not any(map(is_number, following))
    is_header = all(cells) and len(cells) == len(following)
    return not (is_header or any(map(is_number, cells))) and (heads_columns or words_follow)


def _without_remarks(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    """Take out a title in a column of its own, and rows of one text, such as pandas' index name."""
    rows, remarks = list(records), []
    left = {cells[0] for _, cells in rows} - {""}
    has_names_next = all(cells[1:2] != [""] for _, cells in rows[1:])
    is_title = len(left) == 1 and all(map(sides_in, left))
    if is_title and has_names_next and len(rows) > 2 and not rows[0][1][0]:
        rows, remarks = [(line, cells[1:]) for line, cells in rows], [*left]
    classes = {*rows[0][1][1:]} if rows else set()
    kept: list[Record] = []
    for line, cells in rows:
        is_remark = not any(cells[1:]) and not is_number(cells[0]) and cells[0] not in classes
        if is_remark and kept:
            remarks.append(cells[0])
        else:
            kept.append((line, cells))
    return kept, remarks


def _named_edges(table: Table, first: list[str], left: list[str]) -> tuple[bool, bool]:
    """Whether the first row names classes, and whether the first column does."""
    corner = first[0]
    words_on_top, words_at_left = (
        any(cell and not is_number(cell) for cell in edge[1:]) for edge in (first, left)
    )
    if table.reading.no_header:
        return False, words_at_left or (len(first) == len(left) + 1 and _counts_up(left))
    if not is_number(corner):
        if not corner or shared_names(first[1:], left[1:]) or (words_on_top and words_at_left):
            return True, True
        names_axis = is_axis_title(corner) or len(sides_in(corner)) == 2
        return (True, True) if names_axis else (not words_at_left, words_at_left)
    if words_on_top or words_at_left:
        return words_on_top, words_at_left
    if first[1:] == left[1:] and len(first) > 2 and _counts_up(first[1:]):
        raise InputError(
            f"{table.source.name}: the first row and column may number the classes; clear the "
            "corner if they do, or pass --no-header if they are counts"
        )
    return (
        len(left) == len(first) + 1 and _counts_up(first),
        len(first) == len(left) + 1 and _counts_up(left),
    )


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(start + n) for n in range(len(cells))] for start in (0, 1))
