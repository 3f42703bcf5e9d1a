"""The cells of a confusion matrix, from a sheet, a table, or what a program printed."""

import re
from dataclasses import replace

import polars as pl

from tallygram.inputs import names
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.columnar import FrameTable, ParquetTable
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.grid import Record
from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.workbook import Workbook
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source

_NESTED_LISTS = re.compile(r"\s*(?:array\(|tensor\()?\[\s*\[")
_INNER_LIST = re.compile(r"\[([^\[\]]*)\]")
_RULE = re.compile(r"[\s|+:=-]*(?:--|==|:-|-:)[\s|+:=-]*")


def open_cells(source: Source, reading: Reading) -> tuple[Table, list[Record]]:
    """The file as a table, and its trimmed cells, less empty rows and columns."""
    table = open_table(source, replace(reading, input_format="csv"))
    if isinstance(table, FrameTable | ParquetTable):
        records = _of_columns(table)
    elif isinstance(table, Workbook):
        records = list(table.records())
        width = max((len(cells) for _, cells in records), default=0)
        records = [(row, cells + [""] * (width - len(cells))) for row, cells in records]
    else:
        assert isinstance(table, CsvTable)
        records = _of_text(table)
    records = [(line, [cell.strip() for cell in cells]) for line, cells in records]
    records = [r for r in records if any(r[1]) and not _RULE.fullmatch("|".join(r[1]))]
    used = {place for _, cells in records for place, cell in enumerate(cells) if cell}
    return table, [
        (line, [cell for place, cell in enumerate(cells) if place in used])
        for line, cells in records
    ]


def _of_text(table: CsvTable) -> list[Record]:
    lines = [line for block in table.blocks() for line in block.lines()]
    text = "\n".join(lines)
    if _NESTED_LISTS.match(text):  # JSON, or an array as NumPy prints it
        records, line, done = [], 1, 0
        for row in _INNER_LIST.finditer(text):
            line, done = line + text.count("\n", done, row.start()), row.start()
            records.append((line, row[1].replace(",", " ").split()))
        return records
    if 2 * sum(table.delimiter in line for line in lines) > 1 + (len(lines) > 2):
        return list(table.records())
    return [(number, line.split()) for number, line in enumerate(lines, 1)]


def _of_columns(table: Table) -> list[Record]:
    indexes = [*names.INDEXES]
    if isinstance(table, ParquetTable):  # pandas stores its index last
        notes = next(table.untouched_batches()).schema.pandas_metadata or {}
        indexes += notes.get("index_columns", ())
    columns = sorted(table.own_columns, key=lambda name: name not in indexes)
    wanted = {f"cell {place}": name for place, name in enumerate(columns)}
    batches = [batch.select(*wanted) for batch in table.batches(wanted)]
    if not batches:
        return []
    frame = pl.concat(batches)
    if frame.width == 1 and frame.dtypes[0] in (pl.List, pl.Array):
        header, rows = [], [row or [] for row in frame.to_series().to_list()]
    else:
        if columns[0] in names.INDEXES and columns[1:] and frame.dtypes[1] == pl.String:
            columns, frame = columns[1:], frame[:, 1:]  # the classes are a column, and no index
        header = [(0, ["" if name in names.INDEXES else name for name in columns])]
        rows = [*map(list, frame.rows())]
    texts = (["" if cell is None else str(cell) for cell in row] for row in rows)
    return [*header, *enumerate(texts, 1)]
