"""Joining gold rows with one system's predictions, in DuckDB."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.config.evaluation import EvalSettings
from tallygram.errors import InputError, some_of
from tallygram.metrics.evaluator import Evaluator
from tallygram.sql.browse import explained
from tallygram.sql.engine import Connection, copy_to_parquet, literal, open_database, select
from tallygram.sql.views import create_view
from tallygram.store.files import replacing
from tallygram.store.tables import scan_parquet
from tallygram.tasks.stage import Staged

# DuckDB spills beyond this, which keeps a whole evaluation within 2 GB unless more is allowed.
_DEFAULT_MEMORY = 900_000_000
# Beyond this, labels are left in the order of the join: sorting them would double its time.
_MOST_SORTED_LABELS = 1_000_000
SCORING_ROWS = 8192


@dataclass(frozen=True)
class Joining:
    settings: EvalSettings
    evaluator: Evaluator
    run_id: str
    golds: Sequence[Staged]


@dataclass(frozen=True)
class JoinTarget:
    system: Staged
    pairs: Path
    unmatched: Path  # written only if there are any


def join_system(joining: Joining, target: JoinTarget) -> dict[str, int]:
    """Returns the rows `matched`, `missing` and `extra`."""
    settings, system = joining.settings, target.system
    _refuse_unequal_lengths([*joining.golds, system])
    memory = settings.memory // 2 if settings.memory else _DEFAULT_MEMORY
    with open_database(memory, settings.workers) as database, explained("the join"):
        _define_sides(database, joining, system)
        [(gold_rows,)] = database.sql("select count(*) from gold").fetchall()
        _define_pairs(database, joining, system)
        if joining.evaluator.scores_examples:
            query, options = (
                "from pairs",
                f", compression uncompressed, row_group_size {SCORING_ROWS}",
            )
        else:
            query, options = select("join/label_examples"), ""
        if joining.evaluator.scores_examples or gold_rows <= _MOST_SORTED_LABELS:
            query += "\norder by line, id"
        _copy(database, query, target.pairs, options)

        matched = scan_parquet(target.pairs).select((~pl.col("missing")).sum()).collect().item()
        rows = {"matched": matched, "missing": gold_rows - matched, "extra": 0}
        if not matched == gold_rows == system.rows:
            _copy(database, select("join/unmatched"), target.unmatched)
            extra = scan_parquet(target.unmatched).select((pl.col("reason") == "extra").sum())
            rows["extra"] = extra.collect().item()
    if rows["missing"] and (settings.missing == "error" or rows["extra"] == system.rows):
        raise _missing_error(target, rows)
    if not matched and settings.missing == "drop":
        raise InputError(f"{system.side.shown} has no prediction left to score; check its columns")
    return rows


def _define_sides(database: Connection, joining: Joining, system: Staged) -> None:
    sides = [*joining.golds, system]
    text_ids = any(staged.schema["id"] == pl.String for staged in sides)
    # One side's sets of labels make the other side's single labels sets too.
    as_sets = not joining.evaluator.scores_examples and any(
        staged.schema[staged.side.role] != pl.String for staged in sides
    )

    def rows_of(staged: Staged) -> str:
        role = staged.side.role
        changes = ["id::varchar as id" if text_ids else "id as id"]
        if as_sets and staged.schema[role] == pl.String:
            changes.append(f"case when {role} is not null then [{role}] end as {role}")
        return f"select * replace ({', '.join(changes)}) from {staged.files}"

    database.execute(create_view("pred", rows_of(system)))
    if len(joining.golds) == 1:
        database.execute(create_view("gold", rows_of(joining.golds[0])))
    else:
        files = (f"select {n} as file, * from ({rows_of(g)})" for n, g in enumerate(joining.golds))
        database.execute(create_view("gold_files", "\nunion all by name\n".join(files)))
        database.execute(f"create table gold as\n{select('join/references')}")


def _define_pairs(database: Connection, joining: Joining, system: Staged) -> None:
    missing = joining.settings.missing
    variables = {
        "run_id": literal(joining.run_id),
        "system": literal(system.side.name),
        "stand_in": f"(\n{select('join/majority')}\n)" if missing == "majority" else "null",
        "drop_missing": str(missing == "drop"),
    }
    for name, value in variables.items():
        database.execute(f"set variable {name} = {value}")
    database.execute(create_view("pairs", select("join/pairs")))


def _copy(database: Connection, query: str, target: Path, options: str = "") -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as draft:
        copy_to_parquet(database, query, draft, options)


def _refuse_unequal_lengths(sides: Sequence[Staged]) -> None:
    first = sides[0]
    for other in sides[1:]:
        if not first.side.ids and other.rows != first.rows:
            odd = min(first.rows, other.rows) + 1
            raise InputError(
                f"{first.side.shown} has {first.rows:,} {first.side.table.rows_called}, but "
                f"{other.side.shown} has {other.rows:,}, so number {odd:,} "
                "is the first without a partner; they pair by position, so give both one for each "
                "example, or give them ids"
            )


def _missing_error(target: JoinTarget, rows: dict[str, int]) -> InputError:
    def first(reason: str) -> str:
        ids = scan_parquet(target.unmatched).filter(pl.col("reason") == reason).head(5)
        return some_of(ids.collect()["id"].to_list(), rows[reason])

    side = target.system.side
    total = rows["missing"] + rows["matched"]
    message = (
        f"{side.shown} is missing a prediction for {rows['missing']:,} of {total:,} gold rows: "
        f"{'id' if side.ids else side.table.unit} {first('missing')}"
    )
    if rows["extra"]:
        message += f". Its ids that no gold row has are {first('extra')}"
    if rows["extra"] == target.system.rows:
        return InputError(f"{message}. No id matches; check --id, and how the ids are written")
    return InputError(f"{message}. Add them, or say what they mean with --missing wrong or drop")
