"""Several samples a question: read as a row each, and then gathered into one example."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.additions import NO_MATCH
from tallygram.evaluation.metrics.samples import RESPONSES, SAMPLES
from tallygram.evaluation.metrics.scores import SCORE, UNITS
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.settings.shared import EvalSettings, SampleSettings
from tallygram.evaluation.sides.answers import RESPONSE
from tallygram.evaluation.sides.side import SAMPLE, ReadSide, Side
from tallygram.inputs.columns import named_column, scalars, tidied
from tallygram.inputs.formats.table import Table
from tallygram.inputs.list_cells import are_lists, parsed_lists
from tallygram.runs.cells import SHOWN
from tallygram.store.row_files import RowFiles

_BATCH_QUESTIONS = 4096


def _are_listed(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.List | pl.Array)


def holds_single_values(side: Side) -> bool:
    """Whether no cell among the side's first is a list of several values, or written as one."""
    cells = side.table.sample_of(side.value)
    if cells.dtype == pl.String:
        return not are_lists(cells).any()
    return not _are_listed(cells)


def lists_samples(settings: EvalSettings, gold: Side, side: Side) -> bool:
    """Whether each of the side's predictions is a list of samples."""
    if side.role != "pred" or not isinstance(settings, SampleSettings):
        return False
    if settings.list_cells == "samples":
        return True
    if not isinstance(settings, LabelSettings):
        return _are_listed(side.table.sample_of(side.value))
    if settings.list_cells == "set" or settings.top_k or not (settings.extract or settings.pass_at):
        return False
    if _are_listed(gold.table.sample_of(gold.value)):
        return False
    cells = side.table.sample_of(side.value).drop_nulls()
    if cells.dtype == pl.String and len(cells) and not settings.list_cells:
        several_texts = are_lists(cells) & cells.str.contains("['\"],?\\s*['\"]")
        if 2 * several_texts.sum() > len(cells):
            raise InputError(
                f"{side.shown} has cells such as {cells.filter(several_texts)[0][:60]!r}; pass "
                "--list-cells samples if those are lists of samples, or --list-cells text if "
                "each is one response"
            )
    return _are_listed(cells) and settings.list_cells != "list"


def with_sample_column(settings: EvalSettings, sides: list[Side], side: Side) -> Side:
    """The side with --sample-column among its extras. A system without it has one sample each."""
    column = settings.sample_column if isinstance(settings, SampleSettings) else None
    if not column or side.role != "pred":
        return side
    others_have_it = any(each.role == "pred" and each.table.has_column(column) for each in sides)
    if others_have_it and not side.table.has_column(column):
        return side
    column = named_column(side.table, column, "--sample-column")
    if not side.ids or side.is_named_by_text or column in side.ids:
        raise InputError(
            f"{side.shown}: --sample-column needs an id that a question's samples share; "
            f"name that column, and not {column!r}, with --id"
        )
    return replace(side, extras=side.extras | {SAMPLE: column})


def a_row_for_each_sample(side: Side, table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    """Spread lists of samples over rows, and number those in the column SAMPLE."""
    names = ["value", *(name for name in side.extras if name.startswith(SCORE))]
    for name in names:
        cells = batch[name]
        if cells.dtype == pl.String and are_lists(cells).any():
            batch = batch.with_columns(parsed_lists(cells).alias(name))
        elif isinstance(cells.dtype, pl.Array):
            batch = batch.with_columns(cells.arr.to_list())
    listed = [name for name in names if batch[name].dtype == pl.List]
    row_name = pl.lit("")
    if SAMPLE in side.extras:
        row_name = pl.lit(tidied(scalars(table, side.extras[SAMPLE], batch[SAMPLE]))) + "/"
    batch = batch.with_columns(row_name.alias(SAMPLE)).with_row_index("record")
    if listed:
        sizes = [pl.col(name).list.len().fill_null(0) for name in listed]
        uneven = batch.filter(pl.min_horizontal(sizes) != pl.max_horizontal(sizes))
        if uneven.height:
            problem = "its lists of scores differ in length; give each a score for every sample"
            raise table.fault(uneven["line"][0], problem)
        batch = batch.explode(listed, empty_as_null=True)
    number = pl.int_range(1, pl.len() + 1).over("record").cast(pl.String)
    return batch.with_columns(pl.col(SAMPLE) + number).drop("record")


def gather_samples(settings: EvalSettings, sides: list[ReadSide], scratch: Path) -> list[ReadSide]:
    """Give every system a row for each question, if any has samples. The gold side is first."""
    gold, *systems = sides
    if not isinstance(settings, SampleSettings):
        return sides
    if not (settings.pass_at or any(SAMPLE in read.columns for read in systems)):
        return sides
    refused = settings.flags_for_one_sample()
    if refused:
        raise InputError(f"{refused[0]} is for one prediction a row, not samples; leave it out")
    for read in sides:
        if read.rows.schema[read.side.role] == pl.List:
            raise InputError(
                f"{read.side.shown} has lists of labels, and samples are scored with one label "
                "each; pass --list-cells samples if the predicted lists are the samples, and "
                "give one gold label a row"
            )
        if any(name.startswith(UNITS) for name in read.columns):
            raise InputError(
                f"{read.side.shown} has a score that is pooled over words or bytes, which has no "
                "mean over samples; choose another with --score-column"
            )
    gathered = []
    for read in systems:
        folder = Path(tempfile.mkdtemp(prefix="questions-", dir=scratch))
        questions = (_questions(settings, read.side, rows) for rows in _whole_questions(read))
        gathered.append(replace(read, rows=RowFiles.write(folder, questions)))
    return [gold, *gathered]


def _whole_questions(read: ReadSide) -> Iterator[pl.DataFrame]:
    """The rows in batches that part no question's samples, wherever those stand in the file."""
    ids = pl.concat(read.rows.frames(["id"])).with_row_index("row")
    places = ids.group_by("id", maintain_order=True).agg("row")
    for some in places.iter_slices(_BATCH_QUESTIONS):
        rows = some["row"].explode(empty_as_null=False).cast(pl.Int64).to_numpy()
        yield read.rows.take(rows, read.columns).drop(SAMPLE, strict=False)


def _questions(settings: EvalSettings, side: Side, rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each question, with lists of its samples' answers or scores."""
    is_given = pl.col("pred").is_not_null()
    is_gap = ~is_given & is_given.any().over("id")
    gaps = rows.filter(is_gap)
    if gaps.height and settings.missing == "error":
        raise side.table.fault(
            gaps["line"][0],
            f"a sample of id {gaps['id'][0]!r} is missing; fill it in, or say what it means "
            "with --missing wrong or drop",
        )
    if gaps.height:
        effect = "are left out" if settings.missing == "drop" else "count as wrong"
        side.table.warn(f"some questions have null samples, which {effect}")
    if settings.missing == "drop":
        rows = rows.filter(~is_gap)

    answer = pl.col("pred").cast(pl.String)
    if NO_MATCH in rows.columns:
        answer = pl.when(~pl.col(NO_MATCH)).then(answer)
    columns = {"line": pl.first("line"), "pred": answer, SAMPLES: pl.len().cast(pl.Int64)}
    for name in rows.drop("id", "line", "pred").columns:
        if name == RESPONSE:
            columns[RESPONSES] = pl.col(name)
        elif name.startswith(SCORE):
            columns[name] = pl.col(name)
        elif name in (NO_MATCH, "human"):
            columns[name] = pl.mean(name)
        else:
            if not name.startswith(SHOWN):
                _refuse_varying(side, rows, name)
            columns[name] = pl.first(name)
    questions = rows.group_by("id", maintain_order=True).agg(is_given=is_given.any(), **columns)
    return questions.with_columns(pl.when("is_given").then(pl.col("pred", SAMPLES))).drop(
        "is_given"
    )


def _refuse_varying(side: Side, rows: pl.DataFrame, name: str) -> None:
    unlike = rows.filter(pl.col(name).ne_missing(pl.col(name).first().over("id")))
    if unlike.height:
        raise side.table.fault(
            unlike["line"][0],
            f"{side.extras[name]!r} differs between the samples of id {unlike['id'][0]!r}, but "
            "must describe the question; check --id, or name it with --system-column",
        )
