"""Rows without ids, which a column of text, such as the question, names."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.sides.pairing import column_keys, has_own_keys
from tallygram.evaluation.sides.side import ReadSide, Side
from tallygram.inputs import names
from tallygram.store.row_files import RowFiles

_INPUTS = (
    *("question", "prompt", "input", "query", "problem", "instruction", "source", "src"),
    *("question_text", "input_text"),
)
# What a system or a judge writes differs from run to run, and so names no example.
_OUTPUT_WORDS = {
    *names.PRED,
    *names.ANSWER,
    *("response", "completion", "generation", "reply", "summary", "translation", "model"),
    *("reason", "reasoning", "rationale", "explanation", "comment", "feedback", "verdict"),
    *("run", "request", "trace", "uuid", "system"),
}
_NUMBER_OR_TIME = r"^[\d\s.,:/%+\-eETZ]*$"


def name_rows_by_text(sides: Sequence[Side], scores: Collection[str], is_long: bool) -> bool:
    """Take a column of text as every side's id, if they have no other. Returns whether it did."""
    if has_own_keys(sides, is_long):
        return False
    columns = [c for c in sides[0].table.columns if c not in scores and c not in names.INDEXES]
    inputs = [column for column in columns if names.folded(column) in _INPUTS]
    others = [c for c in columns if _OUTPUT_WORDS.isdisjoint(names.folded(c).split("_"))]
    for column in dict.fromkeys(inputs if is_long else [*inputs, *others]):
        if _names_rows(sides, column, is_input=column in inputs):
            for side in sides:
                side.ids, side.is_named_by_text = [column], not is_long
            return True
    return False


def _names_rows(sides: Sequence[Side], column: str, is_input: bool) -> bool:
    first = None
    # The first system may stand for the gold side, and systems may share a file.
    for side in {tuple(table.source.path for table in s.tables): s for s in sides}.values():
        try:
            texts = column_keys(side, [column])
        except InputError:  # it lacks the column, or has lists there
            return False
        if texts is None or texts.has_nulls() or texts.str.contains(_NUMBER_OR_TIME).all():
            return False
        # Texts that often repeat name groups, such as topics.
        if not is_input and texts.n_unique() < 0.9 * len(texts):
            return False
        if first is None:
            first = texts
        elif 2 * texts.is_in(first.implode()).sum() <= min(len(texts), len(first)):
            return False
    return True


def with_repeats_numbered(read: ReadSide, folder: Path) -> ReadSide:
    """Tell apart the rows that share a text: the second is `TEXT #2`, and so on."""
    hashes = pl.concat(frame.select(pl.col("id").hash()) for frame in read.rows.frames(["id"]))
    turns = hashes.select(pl.int_range(1, pl.len() + 1).over("id")).to_series()

    def frames() -> Iterator[pl.DataFrame]:
        for rows in read.rows.row_ranges(1 << 17):
            turn = pl.lit(turns[rows.start : rows.stop])
            ids = pl.when(turn > 1).then(pl.format("{} #{}", "id", turn)).otherwise("id")
            yield read.rows.row_range(rows, read.columns).with_columns(id=ids)

    return replace(read, rows=RowFiles.write(folder, frames()))
