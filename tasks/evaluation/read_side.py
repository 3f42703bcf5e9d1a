"""Reading one side of an evaluation into rows of known types, checked and ready to join."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.evaluators import evaluator_for
from tallygram.evaluation.metrics.additions import NO_MATCH
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.settings.shared import AnswerSettings, EvalSettings, SampleSettings
from tallygram.evaluation.sides.answers import RESPONSE, with_answers
from tallygram.evaluation.sides.counted_rows import CountedRows
from tallygram.evaluation.sides.long_tables import once_for_each_id, split_by_system
from tallygram.evaluation.sides.plan import Plan
from tallygram.evaluation.sides.probability_column import OVERSHOOT
from tallygram.evaluation.sides.row_names import with_repeats_numbered
from tallygram.evaluation.sides.samples import (
    a_row_for_each_sample,
    lists_samples,
    with_sample_column,
)
from tallygram.evaluation.sides.side import COUNT, SAMPLE, SYSTEM, ReadSide, Side
from tallygram.evaluation.sides.total_rows import TotalRows
from tallygram.inputs.columns import (
    as_text,
    named_column,
    number_problem,
    numbers,
    scalars,
    tidied,
    with_ids,
)
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import Joined
from tallygram.inputs.list_cells import as_list
from tallygram.runs.cells import SHOWN
from tallygram.runs.statistics.units import CLUSTER, slice_column
from tallygram.sql.engine import select
from tallygram.sql.working import join_database, register_frames
from tallygram.store.row_files import RowFiles

# For each column of numbers: its bounds, and those in words.
_NUMBERS = {
    "weight": (0, 1e100, "0 or more"),
    "prob": (-OVERSHOOT, 1 + OVERSHOOT, "from 0 to 1"),
    "human": (-1e100, 1e100, "of finite size"),
}


def read_side(plan: Plan, number: int) -> ReadSide | InputError:
    """Read a side. Bad input is returned, so that the other sides are still read."""
    try:
        return _read(plan, number)
    except InputError as error:
        return error


def _read(plan: Plan, number: int) -> ReadSide:
    settings = plan.settings
    side = with_sample_column(settings, plan.sides, replace(plan.sides[number], records=0))
    sample_column = settings.sample_column if isinstance(settings, SampleSettings) else None
    folder = plan.scratch / f"side-{plan.absent}-{number}"
    if COUNT in side.extras:
        rows = RowFiles.write(folder, _counted_frames(plan, side))
    else:
        in_memory = side.table.source.frame is not None
        rows = RowFiles.write(None if in_memory else folder, _frames(plan, side))
    if not len(rows):
        raise InputError(f"{side.shown} is empty; give a file with a row for each example")
    read = ReadSide(side, rows, [table.source.fingerprint() for table in side.tables])
    if side.is_named_by_text and _may_repeat(rows):
        read = with_repeats_numbered(read, folder / "numbered")
    if SYSTEM in side.extras:
        several = plan.absent + sum(each.role == "pred" for each in plan.sides) > 1
        systems = split_by_system(read, folder / "systems", f"{side.name}: " if several else "")
        read = replace(read, systems=systems)
    elif (
        side.role != "pred" and side.ids and sample_column and side.table.has_column(sample_column)
    ):
        read = once_for_each_id(read, folder / "once", has_samples=True)
    elif settings.system_column and side.table.has_column(settings.system_column):
        read = once_for_each_id(read, folder / "once", has_samples=False)
    for each in read.systems or [read]:
        if side.ids and _may_repeat(each.rows):
            _refuse_duplicates(plan.settings, each.side, each.rows)
    return read


def _frames(plan: Plan, side: Side) -> Iterator[pl.DataFrame]:
    id_columns = {f"id{place}": column for place, column in enumerate(side.ids)}
    wanted = {plan.reader.value_name: side.value, **id_columns, **side.extras}
    schema, evaluator = None, evaluator_for(plan.settings)
    is_listed = lists_samples(plan.settings, plan.sides[0], side)
    for table in side.tables:
        own = {name: _column_of_part(side, table, column) for name, column in wanted.items()}
        read: set[int] = set()  # the skipped records that were read, and so are counted
        ids = [] if side.is_named_by_text else [own[name] for name in id_columns]
        totals = TotalRows(plan.settings, plan.sides, table, ids)
        for batch in totals.batches(own):
            if side.ids:
                batch = with_ids(table, batch, id_columns)
                batch = batch.with_columns(plan.reader.ids(batch["id"]))
            else:
                # A skipped record keeps its place, so that the later ones still pair rightly.
                unread = np.array(sorted(table.skipped.keys() - read), np.int64)
                places = side.records + 1 + np.arange(batch.height)
                places += unread.searchsorted(batch["line"])
                side.records += batch.height
                batch = batch.with_columns(id=pl.Series(places).cast(pl.String))
            if is_listed:
                batch = a_row_for_each_sample(side, table, batch)
            frame = _checked(plan, evaluator, side, table, batch)
            if not side.ids and frame.height < batch.height:
                read |= {*batch["line"]} - {*frame["line"]}
            if frame.height:
                schema = schema or frame.schema
                yield _conformed(frame, schema, side, table)
        side.records += len(table.skipped.keys() - read)


def _counted_frames(plan: Plan, side: Side) -> Iterator[pl.DataFrame]:
    if lists_samples(plan.settings, plan.sides[0], side):
        raise InputError(f"{side.shown} has lists of samples, which --count-column cannot count")
    counted, evaluator = CountedRows(plan.settings, plan.sides, side), evaluator_for(plan.settings)
    wanted = {"value": side.value, **side.extras, **counted.label_columns}
    schema = None
    for table in side.tables:
        own = {name: _column_of_part(side, table, column) for name, column in wanted.items()}
        for batch in TotalRows(plan.settings, plan.sides, table, []).batches(own):
            frame = _checked(plan, evaluator, side, table, counted.numbered(table, batch))
            if frame.height:
                schema = schema or frame.schema
                yield from counted.written_out(_conformed(frame, schema, side, table))


def _column_of_part(side: Side, table: Table, column: str) -> str:
    """Find, in one of a side's files, a column that was chosen in its first."""
    if isinstance(column, Joined):
        return column
    try:
        return named_column(table, column, f"--{side.role}-column")
    except InputError:
        if table is side.table or table.has_column(column):
            raise
        raise InputError(
            f"{table.source.name} has no column {column!r}, which {side.table.source.name} has; "
            "give all the files of one input the same columns"
        ) from None


def _checked(
    plan: Plan, evaluator: Evaluator, side: Side, table: Table, batch: pl.DataFrame
) -> pl.DataFrame:
    batch = plan.reader.usable(side, table, batch)
    if isinstance(plan.settings, AnswerSettings):
        batch = with_answers(plan.settings, side, table, batch)
    try:
        if side.role == "slices":
            values = as_text(table, side.value, batch["value"])
        else:
            values = evaluator.clean(plan.reader.values(side, table, batch), side.role)
    except ValueError as error:
        raise InputError(f"{table.source.name}: column {side.value!r} must hold {error}") from None
    batch = batch.with_columns(values.alias(side.role))
    if side.role == "gold":
        batch = table.without(
            batch, values.is_null(), "no gold value", lambda _: "there is no gold value; fill it in"
        )
    for name, column in side.extras.items():
        own = plan.reader.with_extra(side, table, batch, name)
        batch = _with_extra(table, batch, name, column, side.role) if own is None else own
    of_answers = (name for name in (NO_MATCH, RESPONSE, SAMPLE) if name in batch.columns)
    return batch.select("id", "line", side.role, *dict.fromkeys([*side.extras, *of_answers]))


def _with_extra(
    table: Table, batch: pl.DataFrame, name: str, column: str, role: str
) -> pl.DataFrame:
    cells = batch[name]
    if name.startswith(slice_column("")):
        return batch.with_columns(tidied(scalars(table, column, cells)))
    if name in (CLUSTER, SYSTEM, SAMPLE):
        texts = tidied(scalars(table, column, cells))
        problem = f"{column!r} is blank; fill it in"
        return table.without(
            batch.with_columns(texts), texts.is_null(), f"no {column}", lambda _: problem
        )
    if name.startswith(SHOWN):
        texts = as_text(table, column, cells)
        return batch.with_columns(texts if texts.dtype == pl.String else texts.list.join(" "))
    if name not in _NUMBERS:  # a sentence's tokens
        texts = as_text(table, column, cells)
        return batch.with_columns(
            texts.str.extract_all(r"\S+") if texts.dtype == pl.String else texts
        )
    low, high, bounds = _NUMBERS[name]
    values = numbers(table, column, cells)
    # A row without a prediction needs no probability.
    wrong = ~values.is_between(low, high).fill_null(False) & batch[role].is_not_null()
    if name == "human":  # people may have rated only some rows
        wrong &= as_text(table, column, cells).str.strip_chars().fill_null("") != ""
        values = values.fill_nan(None)
    rule = f"{column!r} must be a number {bounds}"
    return table.without(
        batch.with_columns(values),
        wrong,
        "a bad number",
        lambda row: number_problem(rule, cells[row]),
    )


def _conformed(frame: pl.DataFrame, schema: pl.Schema, side: Side, table: Table) -> pl.DataFrame:
    """Give a batch the first one's types. JSON may have lists in one, and none in the next."""
    if frame.schema == schema:
        return frame
    if schema[side.role] != pl.List:
        raise table.fault(
            frame["line"][0],
            f"from about here {side.value!r} holds lists, and before it single values; "
            "write every value as a list",
        )
    return frame.with_columns(as_list(side.role))


def _keys(rows: RowFiles) -> Iterator[pl.DataFrame]:
    """Each row's `line`, and as `id` what no other row may share."""
    if SAMPLE not in rows.schema:
        return rows.frames(["id", "line"])
    key = pl.format("{}, sample {}", "id", SAMPLE).alias("id")
    return (frame.select(key, "line") for frame in rows.frames(["id", "line", SAMPLE]))


def _may_repeat(rows: RowFiles) -> bool:
    hashes, done = np.empty(len(rows), np.uint64), 0
    for frame in _keys(rows):
        hashes[done : done + frame.height] = frame["id"].hash().to_numpy()
        done += frame.height
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


def _refuse_duplicates(settings: EvalSettings, side: Side, rows: RowFiles) -> None:
    """Refuse ids that repeat, and name them. Equal hashes alone do not prove it."""
    with join_database(settings, "looking for duplicate ids") as database:
        register_frames(database, "side", _keys(rows))
        found = database.sql(select("evaluation/duplicates")).fetchall()
    if found:
        cases = ", ".join(f"{id!r} ({side.table.unit}s {some_of(lines)})" for id, lines, _ in found)
        may_be_samples = settings.has_samples and SAMPLE not in side.extras
        raise InputError(
            f"{side.called} has {found[0][2]:,} duplicate id(s): {cases}; "
            "give each row its own id, or repeat --id for an id of several columns"
            + ("; if they are a question's samples, pass --sample-column" if may_be_samples else "")
        )
