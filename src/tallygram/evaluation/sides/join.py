"""Joining gold rows with predictions, in DuckDB."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.evaluators import evaluator_for
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.side import ReadSide
from tallygram.inputs.formats.plain import PlainText
from tallygram.runs.cells import spelled_out
from tallygram.runs.new_run import RunTables, schema_of
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, join_database, register_frames
from tallygram.store.files import replacing
from tallygram.store.row_files import RowFiles
from tallygram.store.table_files import save_parquet

_BATCH_ROWS = 1 << 17
_WHOLE_FLOAT = r"^(-?(?:0|[1-9][0-9]*))[.,]0+$"

RowNumbers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Evaluation:
    settings: EvalSettings
    evaluator: Evaluator
    tables: RunTables
    gold: ReadSide
    majority: pl.Series | None  # the label that --missing majority gives a missing prediction


@dataclass(frozen=True)
class SystemJoin:
    evaluation: Evaluation
    system: ReadSide
    number: int

    @property
    def matches(self) -> Path:
        """For each gold row: the row of its prediction, or -1."""
        return self.evaluation.tables.folder.with_name(f"matches-{self.number}.npy")

    def file(self, view: str, part: int) -> Path:
        return self.evaluation.tables.file(view, self.number, part)

    def labelled(self, rows: pl.DataFrame, kind: type[pl.DataType] = pl.String) -> pl.DataFrame:
        run_id = pl.lit(self.evaluation.tables.run_id, kind).alias("run_id")
        return rows.select(run_id, pl.lit(self.system.side.name, kind).alias("system"), pl.all())


def join_system(join: SystemJoin) -> dict[str, int]:
    """Save the matches and the unmatched rows, and count those `matched`, `missing` and `extra`."""
    gold = join.evaluation.gold.rows
    matches, filled, used = match_rows(join.evaluation.settings, join.evaluation.gold, join.system)
    missing, extra = np.flatnonzero(~filled), np.flatnonzero(~used)
    _refuse_missing(join, missing, extra)
    _refuse_unweighted(join, matches, missing)
    _save_unmatched(join, matches, missing, extra)
    with replacing(join.matches) as draft:
        np.save(draft, matches)
    return {"matched": len(gold) - len(missing), "missing": len(missing), "extra": len(extra)}


def match_rows(
    settings: EvalSettings, gold: ReadSide, other: ReadSide
) -> tuple[RowNumbers, Mask, Mask]:
    """For each gold row: its partner or -1, and whether that has a value. Then the rows used."""
    in_step = _are_in_step(gold, other)
    matches: RowNumbers
    if in_step:
        matches = np.arange(len(gold.rows), dtype=np.int32)
    else:
        matches = _joined(settings, gold, other, pl.col("id"))
        matches = _with_ids_made_floats(settings, gold, other, matches)
    filled, used = matches >= 0, np.ones(len(other.rows), bool)
    # Most often every row has a partner and a value, and these passes are spared.
    if np.count_nonzero(filled) < len(used):
        used[:] = False
        used[matches[filled]] = True
    nulls = pl.concat(frame.to_series().is_null() for frame in other.rows.frames([other.side.role]))
    if nulls.any():
        filled &= ~nulls.to_numpy()[matches]
    return matches, filled, used


def _are_in_step(gold: ReadSide, other: ReadSide) -> bool:
    """Whether each row pairs with the one in its place, as it does by position without skips."""
    if gold.side.ids or len(gold.rows) != len(other.rows):
        return False
    return all(
        gold.rows.row_range(rows, ["id"]).equals(
            other.rows.take(np.arange(rows.start, rows.stop), ["id"])
        )
        for rows in gold.rows.row_ranges(_BATCH_ROWS)
    )


def _with_ids_made_floats(
    settings: EvalSettings, gold: ReadSide, other: ReadSide, matches: RowNumbers
) -> RowNumbers:
    """Pair the rows that are left over by ids such as 2 and 2.0, as a spreadsheet writes it."""
    paired = np.count_nonzero(matches >= 0)
    if paired in (len(gold.rows), len(other.rows)):
        return matches
    whole = pl.col("id").str.split("|").list.eval(pl.element().str.replace(_WHOLE_FLOAT, "$1"))
    again = _joined(settings, gold, other, whole.list.join("|"))
    rows = np.flatnonzero((matches < 0) & (again >= 0) & ~np.isin(again, matches))
    _, first = np.unique(again[rows], return_index=True)
    matches[rows[first]] = again[rows[first]]
    return matches


def _joined(settings: EvalSettings, gold: ReadSide, other: ReadSide, key: pl.Expr) -> RowNumbers:
    matches = np.full(len(gold.rows), -1, np.int32)
    with join_database(settings, "the join") as database:
        # With its small default buffer, a streamed result keeps only one thread busy.
        database.execute("set streaming_buffer_size = '32MB'")
        # Hashes are uniform, so filters derived from them would cost time and remove nothing.
        database.execute("set disabled_optimizers = 'join_filter_pushdown'")
        register_frames(database, "gold", _keys(gold.rows, key))
        register_frames(database, "pred", _keys(other.rows, key))
        for batch in database.sql(select("evaluation/matches")).to_arrow_reader(_BATCH_ROWS):
            gold_row, pred_row = (column.to_numpy() for column in pl.DataFrame(batch))
            matches[gold_row.astype(np.intp)] = pred_row
    return matches


def merge_references(settings: EvalSettings, golds: Sequence[ReadSide], folder: Path) -> ReadSide:
    with join_database(settings, "merging the references") as database:
        shape = pl.DataFrame(schema=golds[0].rows.schema)
        files = (
            pl.concat([shape, frame], how="diagonal").with_columns(file=number)
            for number, gold in enumerate(golds)
            for frame in gold.rows.frames(gold.columns)
        )
        register_frames(database, "gold_files", files)
        batches = database.sql(select("evaluation/references")).to_arrow_reader(8192)
        frames = (pl.DataFrame(batch).select(golds[0].columns) for batch in batches)
        return replace(golds[0], rows=RowFiles.write(folder, frames))


def evaluation_of(settings: EvalSettings, gold: ReadSide, scratch: Path) -> Evaluation:
    evaluator = evaluator_for(settings).fitted(frame.lazy() for frame in gold.rows.frames(["gold"]))
    tables = RunTables(scratch / "tables")
    return Evaluation(settings, evaluator, tables, gold, _majority(settings, gold))


def _majority(settings: EvalSettings, gold: ReadSide) -> pl.Series | None:
    if settings.missing != "majority":
        return None
    with join_database(settings, "finding the majority") as database:
        register_frames(database, "gold", gold.rows.frames(["gold"]))
        return frame_of(database, select("evaluation/majority")).to_series()


def by_role(read: Sequence[ReadSide]) -> list[list[ReadSide]]:
    """The gold sides, the systems and the slices."""
    read = [each for side in read for each in side.systems or [side]]
    slices = [each for each in read if each.side.role == "slices"]
    sides = _of_equal_length(read[: len(read) - len(slices)])
    golds = [each for each in sides if each.side.role == "gold"]
    return [golds, [each for each in sides if each.side.role == "pred"], slices]


def _of_equal_length(sides: Sequence[ReadSide]) -> list[ReadSide]:
    """Sides that pair by position, less any blank lines that only some have at their end."""
    if sides[0].side.ids:
        return list(sides)
    shortest = min(each.side.records for each in sides)
    sides = [each if each.side.ids else _without_blanks_after(shortest, each) for each in sides]
    first = sides[0]
    for other in sides[1:]:
        lengths = first.side.records, other.side.records
        if not first.side.ids and lengths[0] != lengths[1]:
            raise InputError(
                f"{first.side.shown} has {lengths[0]:,} {first.side.table.rows_called}, but "
                f"{other.side.shown} has {lengths[1]:,}, so from number {min(lengths) + 1:,} on "
                "they have no partner; they pair by position, so give both one for each example, "
                "or give them ids"
            )
    return list(sides)


def _without_blanks_after(records: int, staged: ReadSide) -> ReadSide:
    side, rows = staged.side, staged.rows
    kept = len(rows) - (side.records - records)
    if not (isinstance(side.table, PlainText) and 0 < kept < len(rows)) or staged.skips:
        return staged
    last = spelled_out(rows.take(np.arange(kept, len(rows)), [side.role])).to_series()
    if (last.str.strip_chars() != "").any():
        return staged
    ends = [*(end for end in rows.ends if end < kept), kept]
    rows = RowFiles(rows.files[: len(ends)], ends, rows.schema)
    return replace(staged, side=replace(side, records=records), rows=rows)


def _keys(rows: RowFiles, key: pl.Expr) -> Iterator[pl.DataFrame]:
    done = 0
    for frame in rows.frames(["id"]):
        ids = frame.select(key).to_series()
        hashes = {f"hash_{seed}": ids.hash(seed) for seed in (1, 2)}
        numbers = np.arange(done, done + frame.height, dtype=np.int32)
        yield pl.DataFrame({**hashes, "row": numbers})
        done += frame.height


def _refuse_missing(join: SystemJoin, missing: RowNumbers, extra: RowNumbers) -> None:
    gold, system, policy = join.evaluation.gold, join.system, join.evaluation.settings.missing
    if len(extra) == len(system.rows):
        advice = "No id matches; check --id, and how the ids are written"
    elif len(missing) and policy == "error":
        advice = "Add them, or say what they mean with --missing wrong or drop"
    elif len(missing) == len(gold.rows) and policy == "drop":
        advice = f"That leaves nothing to score; check {system.side.to_check}"
    else:
        return

    def first_ids(side: ReadSide, rows: RowNumbers) -> str:
        return some_of(side.rows.take(rows[:5], ["id"])["id"].to_list(), len(rows))

    called = "id" if system.side.ids else "number"
    others = f" Its ids that no gold row has are {first_ids(system, extra)}." if len(extra) else ""
    raise InputError(
        f"{system.side.called} is missing a prediction for {len(missing):,} of {len(gold.rows):,} "
        f"gold rows: {called} {first_ids(gold, missing)}.{others} {advice}"
    )


def _refuse_unweighted(join: SystemJoin, matches: RowNumbers, missing: RowNumbers) -> None:
    """Refuse missing rows that have no weight, because the weights lie beside the predictions."""
    system, policy = join.system, join.evaluation.settings.missing
    if "weight" not in system.columns or policy == "drop" or not len(missing):
        return
    weights = system.rows.take(matches[missing], ["weight"]).to_series()
    lacking = len(weights) - (weights.is_finite() & (weights >= 0)).sum()
    if lacking:
        raise InputError(
            f"{system.side.called} has neither a prediction nor a weight for {lacking:,} rows, "
            f"which --missing {policy} would count; put {system.side.extras['weight']!r} in the "
            "gold data, or pass --missing drop"
        )


def _save_unmatched(
    join: SystemJoin, matches: RowNumbers, missing: RowNumbers, extra: RowNumbers
) -> None:
    part = 0
    unmatched = {"missing": (join.evaluation.gold, missing), "extra": (join.system, extra)}
    details = pl.Series(["no prediction has this id", "the prediction is null or blank"])
    for reason, (side, rows) in unmatched.items():
        for start in range(0, len(rows), _BATCH_ROWS):
            some = rows[start : start + _BATCH_ROWS]
            detail = pl.Series(["no gold row has this id"] * len(some))
            if reason == "missing":
                detail = details.gather((matches[some] >= 0).astype(np.uint8))
            frame = spelled_out(side.rows.take(some, ["id", "line", side.side.role]))
            frame = join.labelled(frame.with_columns(reason=pl.lit(reason), detail=detail))
            frame = pl.concat([pl.DataFrame(schema=schema_of("unmatched")), frame], how="diagonal")
            save_parquet(frame, join.file("unmatched", part))
            part += 1
