"""Showing how a file is read."""

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.inputs import names
from tallygram.inputs.corpus_signs import layout_doubt
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.conll import ConllTable
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.json_lines import NestedValue
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.score_log import ScoreLog
from tallygram.inputs.formats.score_logs import as_score_log
from tallygram.inputs.formats.table import Table
from tallygram.inputs.line_keys import line_keys
from tallygram.inputs.settings import PeekSettings
from tallygram.inputs.sources import find_sources
from tallygram.inputs.wrapping import Wrapping, wrapping_of
from tallygram.store.cache import scratch_folder

_ROLES = {
    "id": ("id", names.INDEX, *names.ID),
    "gold": (*names.GOLD, *names.ANSWER),
    "prediction": names.PRED,
    "label": names.LABEL,
    "text": (*names.TEXT, *names.GENERATED),
}
_MOST_COLUMNS = 50
_CELL_CHARACTERS = 40


def peek(settings: PeekSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        source, *others = find_sources([settings.file], scratch)
        table = _as_eval_reads(as_score_log(open_table(source, settings)))
        columns = [*dict.fromkeys(c for c in table.columns if not _counts_from_the_right(table, c))]
        for column in columns[:_MOST_COLUMNS]:
            if inside := table.paths_into(column):
                place = columns.index(column)
                columns[place : place + 1] = inside
        cells = {name: _first_cells(table, name, settings.rows) for name in columns[:_MOST_COLUMNS]}
        warnings = [*table.warnings]
        if isinstance(table, PlainText) and not settings.input_format:
            _note_corpus_signs(table)
    roles = {name: _role(table, name) for name in columns}
    rows = [*zip(*cells.values(), strict=False)]
    notes = [f"Format of {source.name}: {table.format}", *table.notes]
    if isinstance(table, CsvTable):
        notes[0] += f", with {table.delimiter!r} between cells"
    if others:
        notes.append(f"{len(others):,} more file(s) are not shown")
    shown = [tuple(None if c is None else str(c)[:_CELL_CHARACTERS] for c in row) for row in rows]
    summary = {
        "format": table.format,
        "columns": columns,
        "roles": {name: role for name, role in roles.items() if role},
        "rows": [dict(zip(cells, row, strict=True)) for row in rows],
    }
    printed = [
        PrintedTable("Columns", ["column", "role by its name"], [*roles.items()]),
        PrintedTable("First rows", [*cells], shown),
    ]
    return Outcome(summary, printed, notes, warnings)


def _as_eval_reads(table: Table) -> Table:
    if isinstance(table, PlainText) and not table.reading.input_format:
        for keys in line_keys(table.first_lines):
            if keys.format and keys.are_certain and keys.label_texts:
                keyed = keys.format(table.source, table.reading)
                keyed.notes[f"as a corpus it needs --input-format {keyed.format}"] = None
                return keyed
    return table


def _note_corpus_signs(table: PlainText) -> None:
    if doubt := layout_doubt(table.opening):
        table.notes[f"as a corpus it stops, since {doubt}"] = None
    elif wrapping_of(table.opening) is not Wrapping.NONE:
        table.notes["it looks like prose with wrapped lines"] = None


def _counts_from_the_right(table: Table, column: str) -> bool:
    return isinstance(table, ConllTable) and column.startswith("-")


def _first_cells(table: Table, column: str, rows: int) -> list[object]:
    try:
        cells = table.sample_of(column, rows)
    except NestedValue:
        return ["(nested)"] * rows
    return (cells.bin.encode("hex") if cells.dtype == pl.Binary else cells).to_list()


def _role(table: Table, column: str) -> str | None:
    if isinstance(table, ConllTable):
        tags = int(table.tag_column(1)) % (table.width + 1)
        return {table.token_column(1): "tokens", str(tags): "tags", "text": "text"}.get(column)
    if isinstance(table, ScoreLog):
        return {"id": "id", **dict.fromkeys(table.layout.scores, "score")}.get(column)
    name = names.folded(column.rpartition(".")[2])
    return next((role for role, usual in _ROLES.items() if name in usual), None)
