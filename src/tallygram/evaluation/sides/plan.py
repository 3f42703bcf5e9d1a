"""Deciding which columns of the gold and prediction files hold what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tallygram.command.errors import InputError
from tallygram.command.imports import load
from tallygram.command.values import Input
from tallygram.evaluation.evaluators import evaluator_for
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.absences import Absences
from tallygram.evaluation.sides.formats import settle_headers
from tallygram.evaluation.sides.logs import cluster_epochs
from tallygram.evaluation.sides.pairing import id_columns
from tallygram.evaluation.sides.reader import SideReader
from tallygram.evaluation.sides.side import SYSTEM, Side
from tallygram.evaluation.sides.stored_slices import stored_slices
from tallygram.evaluation.sides.system_names import file_name, system_names
from tallygram.inputs import names
from tallygram.inputs.columns import named_column, no_usual_column, usual_column
from tallygram.inputs.formats.columnar import ParquetTable
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.transcripts import Transcripts
from tallygram.inputs.sources import Source, find_sources, fresh_sources
from tallygram.runs.cells import SHOWN
from tallygram.runs.statistics.units import CLUSTER, slice_column
from tallygram.store.folders import kind_of

_VALUE_COLUMNS = {"gold": names.GOLD, "pred": names.PRED}


@dataclass(frozen=True)
class Plan:
    reader: SideReader[Any]
    settings: EvalSettings  # with classes called as the sides will call them
    sides: list[Side]  # the gold ones, the systems, and the table of slices if there is one
    scratch: Path
    absent: int  # how many systems it leaves out


def expected_systems(settings: EvalSettings) -> list[str]:
    names = system_names([(name, item) for name, item, _ in _systems(settings)])
    if len({*names}) < len(names):
        raise InputError(
            f"two prediction files have the same name; give each as {settings.naming_systems}"
        )
    return names


def plan_sides(settings: EvalSettings, scratch: Path, absences: Absences) -> Plan:
    """Plan the reading of all sides but the absent systems, to which it may add."""
    if settings.lists_speakers and not (settings.by or settings.show or settings.cluster):
        settings = replace(settings, by=("speaker",))
    reader: SideReader[Any] = load(settings.reader)(settings, scratch)

    def side(role: str, name: str | None, item: Input, column: str | None = None) -> Side:
        sources = find_sources([item], scratch)
        if role == "pred" or (role == "gold" and not settings.pred):
            sources = fresh_sources(sources, settings.newest, settings.max_age)
        tables = _filled_tables(reader, sources, role, reader.unmarked_format(role))
        opened = Side(role, name or file_name(item), tables, column)
        reader.settle_own_format(opened)
        return opened

    def choose_columns(each: Side) -> None:
        each.ids = id_columns(each.table, settings)
        each.value = (
            each.value or reader.value_column(each) or _value_column(each, reader.usual_columns)
        )

    golds = [side("gold", None, item, settings.gold_column) for item in settings.gold]
    systems, items, known_absent = [], [], len(absences.reasons)
    for name, (_, item, column) in zip(absences.systems, _systems(settings), strict=True):
        if name not in absences.reasons:
            with absences.noting(name):
                systems.append(side("pred", name, item, column))
                items.append(item)
    # Ready-made scores need no gold data, and the first system's rows stand for them.
    golds = golds or [replace(side("pred", systems[0].name, items[0]), role="gold")]
    sides = [*golds, *systems]
    settle_headers(sides)
    reader.settle_formats(sides)
    if settings.gold:
        for gold in golds:
            choose_columns(gold)
    for system in systems:
        with absences.noting(system.name):
            choose_columns(system)
    if len(absences.reasons) > known_absent:  # what was settled so far may rest on those files
        return plan_sides(settings, scratch, absences)
    if not settings.gold:
        choose_columns(golds[0])
    reader.settle_ids(sides)
    reader.settle_values(sides)
    cluster_epochs(sides, settings)
    for system in systems:
        _refuse_one_column_twice(golds[0], system, bool(settings.pred))
        column = settings.system_column
        if column:
            system.extras[SYSTEM] = named_column(system.table, column, "--system-column")

    table = plan_slices(reader, golds[0])
    slices = [table] if table else []
    extras = {slice_column(by): ("gold", by, "--by") for by in settings.by if not _has(slices, by)}
    for by in reader.made_slices:
        if not any(each.table.has_column(by) for each in sides):
            extras.pop(slice_column(by), None)
    for name, (role, column) in evaluator_for(settings).number_columns().items():
        extras[name] = role, column, f"--{name}-column"
    if settings.human:
        extras["human"] = "pred", settings.human, "--human"
    if settings.cluster and not _has(slices, settings.cluster):
        extras[CLUSTER] = "gold", settings.cluster, "--cluster"
    for name, (role, column, flag) in extras.items():
        if any(name in each.extras for each in sides):
            continue
        first, second = (golds[:1], systems) if role == "gold" else (systems, golds[:1])
        holders = second if _has(second, column) and not _has(first, column) else first
        for holder in holders:
            holder.extras[name] = named_column(holder.table, column, flag)
    for column in settings.show:
        # In a long table, it may differ from system to system.
        first, second = (systems, golds[:1]) if settings.system_column else (golds[:1], systems)
        for holder in _holders_of_shown(column, slices, first, second):
            holder.extras[SHOWN + column] = named_column(holder.table, column, "--show")
    return Plan(reader, reader.settings, sides + slices, scratch, known_absent)


def _filled_tables(
    reader: SideReader[Any], sources: Sequence[Source], role: str, otherwise: type[Table]
) -> list[Table]:
    tables = [reader.open(source, role, otherwise) for source in sources]
    tables = [table for table in tables if table.columns]
    if not tables:
        raise InputError(f"{sources[0].name} is empty; give a file with a row for each example")
    return tables


def plan_slices(reader: SideReader[Any], gold: Side) -> Side | None:
    """Open the table of --slices, if one is given."""
    settings: EvalSettings = reader.settings
    item = settings.slices
    if item is None:
        return None
    if item.frame is None and kind_of(item.path) == "report":
        tables: list[Table] = [
            ParquetTable(stored_slices(item.path, gold, reader.scratch), settings)
        ]
    else:
        # A file of inputs, one on each line, has the single column `text`.
        needs_columns = {*settings.by} - {*reader.made_slices}
        otherwise = PlainText if not needs_columns and settings.show == ("text",) else CsvTable
        tables = _filled_tables(reader, find_sources([item], reader.scratch), "slices", otherwise)
    return _slices(Side("slices", file_name(item), tables), gold, settings)


def _holders_of_shown(
    column: str, slices: list[Side], gold: list[Side], systems: list[Side]
) -> list[Side]:
    if _has(slices, column):
        return slices
    # The one column of plain text is the gold value or the prediction itself.
    tables = [s for s in (gold, systems) if not any(isinstance(x.table, PlainText) for x in s)]
    if not (tables or slices):
        raise InputError(
            f"--show {column}: {gold[0].shown} has no further columns; give a table that has "
            "them, or a file with an input on each line, with --slices"
        )
    return next((sides for sides in tables if _has(sides, column)), slices or tables[0])


def _systems(settings: EvalSettings) -> list[tuple[str | None, Input, str | None]]:
    """Each system's name if it has one, its file, and its column if the user chose one."""
    files, columns = settings.pred or [(None, settings.gold[0])], settings.pred_column or [None]
    if len(files) == 1 and len(columns) > 1:
        [(name, item)] = files
        return [(f"{name}: {column}" if name else column, item, column) for column in columns]
    return [(*file, columns[place % len(columns)]) for place, file in enumerate(files)]


def _slices(side: Side, gold: Side, settings: EvalSettings) -> Side:
    """Choose the columns of the table of slices, and its id if the gold data has one too."""
    table = side.table
    asked = [by for by in settings.by if table.has_column(by)]
    shown = [column for column in settings.show if table.has_column(column)]
    clusters = settings.cluster and table.has_column(settings.cluster)
    if not (asked or shown or clusters):
        asked, shown = [*settings.by], [*settings.show]
    side.extras = {slice_column(by): named_column(table, by, "--by") for by in asked}
    if settings.cluster and (clusters or not (asked or shown)):
        side.extras[CLUSTER] = named_column(table, settings.cluster, "--cluster")
    side.value = next(iter(side.extras.values()), None) or named_column(table, shown[0], "--show")
    for ids in (gold.ids, ["id"]):
        if gold.ids and all(map(table.has_column, ids)):
            side.ids = [named_column(table, name, "--id") for name in ids]
            side.is_named_by_text = gold.is_named_by_text
            break
    if table.has_column("id") and not (gold.ids or gold.table.positional or settings.pair_by_row):
        raise no_usual_column(gold.table, f"the id in {side.shown} (or pass --pair-by-row)", "--id")
    return side


def _value_column(side: Side, own_names: Sequence[str]) -> str:
    table, flag = side.table, f"--{side.role}-column"
    what = "the gold values" if side.role == "gold" else "the predictions"
    if isinstance(table, Transcripts):
        return "text"
    if side.named_column is not None:
        return named_column(table, side.named_column, flag)
    if isinstance(table, PlainText):
        return "text"
    if isinstance(table, Grid) and len(table.own_columns) == 1 and table.header.names_recur:
        raise InputError(
            f"{side.shown}: its first row, {table.columns[0]!r}, is also a value further down; "
            f"pass --no-header if it is data, or name it with {flag} if it is a header"
        )
    for usual in (_VALUE_COLUMNS[side.role], own_names, names.ANSWER):
        if found := usual_column(table, usual, what, flag):
            return found
    keys = {*side.ids, *names.INDEXES}
    others = [c for c in table.own_columns if c not in keys and c.casefold() not in names.ID]
    # An id column proves that the first row is a header.
    if len(others) == 1 and (len(table.own_columns) > 1 or table.has_certain_header):
        return others[0]
    raise no_usual_column(table, what, flag)


def _refuse_one_column_twice(gold: Side, system: Side, named_twice: bool) -> None:
    same = gold.table.source.path == system.table.source.path and gold.value == system.value
    if same and not named_twice:
        raise no_usual_column(system.table, "the predictions", "--pred-column")


def _has(sides: Sequence[Side], column: str) -> bool:
    return bool(sides) and all(side.table.has_column(column) for side in sides)
