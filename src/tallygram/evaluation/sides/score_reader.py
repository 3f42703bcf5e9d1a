"""Reading ready-made scores. The gold side only says which examples there are."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.directions import is_named_like_a_cost
from tallygram.evaluation.metrics.scores import DOCUMENT, SCORE, UNITS, WEIGHT
from tallygram.evaluation.settings.scores import ReadyScoreSettings
from tallygram.evaluation.sides.log_tasks import divide_into_tasks
from tallygram.evaluation.sides.logs import logs_of, recognize_logs
from tallygram.evaluation.sides.misreads import Pairs
from tallygram.evaluation.sides.pairing import unique_usual_id
from tallygram.evaluation.sides.reader import SideReader
from tallygram.evaluation.sides.recorded_figures import (
    is_recorded_with_equal_weights,
    refuse_other_figures,
    refuse_other_group_figures,
)
from tallygram.evaluation.sides.row_names import name_rows_by_text
from tallygram.evaluation.sides.side import Side
from tallygram.inputs import names
from tallygram.inputs.columns import (
    named_column,
    no_usual_column,
    number_problem,
    numbers,
    scalars,
    tidied,
    usual_column,
)
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.score_log import ScoreLayout, ScoreLog
from tallygram.inputs.formats.table import Table

_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NO_VALUE = ["", "nan", "na", "n/a", "<na>", "none", "null"]


def _more_rows_than_the_first(pairs: Pairs) -> None:
    """Refuse ids that the first system lacks, where no gold data says which rows count."""
    settings, system, join = pairs.settings, pairs.system, pairs.join
    extra = len(system.rows) - np.count_nonzero(np.load(join.matches, mmap_mode="r") >= 0)
    if extra and not settings.gold and settings.missing != "drop":
        raise InputError(
            f"{system.side.shown} has {extra:,} ids that {join.evaluation.gold.side.shown} lacks; "
            "list all the examples with --gold, or leave those out with --missing drop"
        )


class ScoreReader(SideReader[ReadyScoreSettings]):
    usual_columns = ("score",)
    signs = (_more_rows_than_the_first,)

    def unmarked_format(self, role: str) -> type[Table]:
        named = self.settings.score_column[1:] or self.settings.system_column
        return CsvTable if named else super().unmarked_format(role)

    def settle_own_format(self, side: Side) -> None:
        recognize_logs(side, self.settings)
        for log in logs_of(side):
            self._refuse_unfit_log(log)

    def settle_formats(self, sides: Sequence[Side]) -> None:
        super().settle_formats(sides)
        systems = [side for side in sides if side.role == "pred"]
        divide_into_tasks(systems, self.settings)
        for side in sides:
            for log in logs_of(side):
                chosen = [side.named_column] if side.named_column else self.settings.score_column
                for score in log.layout.of_some_rows & {*(chosen or log.layout.scores)}:
                    log.change_rows(log.rows.drop_nulls(score))

    def _refuse_unfit_log(self, log: ScoreLog) -> None:
        layout, named = log.layout, self.settings.score_column
        if layout.unknown_reducers and not named:
            columns = some_of(layout.all_scores)
            raise InputError(
                f"{log.source.name}: Inspect reduced its epochs by "
                f"{some_of(layout.unknown_reducers)}, which is not known here; for the mean over "
                f"epochs, choose with --score-column from {columns}"
            )
        wanted = named or ([] if layout.scores else layout.not_numbers)
        unusable = [name for name in wanted if name in layout.not_numbers]
        if unusable:
            raise InputError(
                f"{log.source.name}: {unusable[0]!r} is {layout.not_numbers[unusable[0]]}; "
                "score it as a number, C, P, I, N, yes or no"
            )

    def value_column(self, side: Side) -> str:
        if side.role == "pred":
            return next(iter(self._scores(side).values()))
        return self._document(side) or next(iter(side.ids or side.table.own_columns[::-1]))

    def _document(self, side: Side) -> str | None:
        if self.settings.gold_column:
            return named_column(side.table, self.settings.gold_column, "--gold-column")
        layout = _layout(side)
        return layout.document if layout else None

    def _scores(self, side: Side) -> dict[str, str]:
        """Find the column of each score, by the score's name."""
        table, named = side.table, self.settings.score_column
        if side.named_column:
            # Such columns as old.correct and new.correct hold the score `correct`.
            endings = {column.rpartition(".")[2] for column in self.settings.pred_column or ()}
            name = named[0] if named else endings.pop() if len(endings) == 1 else "score"
            return {name: named_column(table, side.named_column, "--pred-column")}
        if isinstance(table, PlainText) and not named[1:]:
            return {named[0] if named else "score": "text"}
        if named:
            return {name: named_column(table, name, "--score-column") for name in named}
        if layout := _layout(side):
            if not layout.scores:
                raise InputError(f"{side.shown} has no scores for its rows; give a scored log")
            return {name: name for name in layout.scores}
        keys = {"id", *names.ID, *names.INDEXES, *side.ids, *self.settings.named_columns()}
        keys -= {*self.settings.lower_is_better, *self.settings.higher_is_better}
        others = [column for column in table.own_columns if column not in keys]
        only = others[0] if len(others) == 1 and (table.has_certain_header or side.ids) else None
        found = usual_column(table, ["score"], "the score", "--score-column") or only
        if found:
            unnamed = side.table.source.frame is not None and found == "pred"
            return {"score" if unnamed else found: found}
        raise no_usual_column(table, "the score", "--score-column")

    def settle_ids(self, sides: Sequence[Side]) -> None:
        scores = {column for s in sides if s.role == "pred" for column in self._scores(s).values()}
        is_long = bool(self.settings.long_table_flag)
        if self.settings.pair_by_row or not name_rows_by_text(sides, scores, is_long):
            super().settle_ids(sides)

    def _is_lower_better(self, name: str, systems: Sequence[Side]) -> bool:
        """Find a score's direction: by a flag, or else by its logs. Ask if it is in doubt."""
        settings = self.settings
        if name in (*settings.lower_is_better, *settings.higher_is_better):
            return name in settings.lower_is_better
        columns = {side.extras[SCORE + name] for side in systems}
        logs = [t.layout for side in systems for t in side.tables if isinstance(t, ScoreLog)]
        lower = any(columns & log.lower_is_better for log in logs)
        higher = any(columns & log.higher_is_better for log in logs)
        if lower != higher:
            return lower
        # A mean that is only printed is the same either way.
        is_compared = systems[1:] or settings.system_column or settings.baseline
        matters = settings.output or is_compared or settings.missing == "wrong"
        if matters and (lower or any(map(is_named_like_a_cost, {name, *columns}))):
            doubt = "its logs leave that unclear" if lower else "it is named like a cost"
            raise InputError(
                f"{systems[0].shown}: which way is {name!r} better? As {doubt}, pass "
                f"--lower-is-better {shlex.quote(name)} or --higher-is-better {shlex.quote(name)}"
            )
        return False

    def settle_values(self, sides: Sequence[Side]) -> None:
        gold, *systems = sides
        scores = self._scores(systems[0])
        for flag, named in (
            ("--lower-is-better", self.settings.lower_is_better),
            ("--higher-is-better", self.settings.higher_is_better),
        ):
            unknown = [name for name in named if name not in scores]
            if unknown:
                raise InputError(f"{flag} {unknown[0]!r} is none of {some_of([*scores])}")
        gold.lists_examples = self._document(gold) is None
        for side in systems:
            own, layout = self._scores(side), _layout(side)
            if own.keys() != scores.keys():
                raise InputError(
                    f"{side.shown} has the scores {some_of([*own])}, and {systems[0].shown} "
                    f"{some_of([*scores])}; choose with --score-column"
                )
            side.extras |= {SCORE + name: own[name] for name in scores}
            if not gold.lists_examples and (document := self._document(side)):
                side.extras[DOCUMENT] = document
            if layout:
                pooled = (name for name in own if own[name] in layout.pooled)
                side.extras |= {UNITS + name: layout.pooled[own[name]] for name in pooled}
        self._settle_figures_of_logs(gold, systems)
        # Another run's rows may be in another order, and nothing but an id would show it.
        if not (gold.ids or self.settings.pair_by_row or self.settings.long_table_flag):
            ids = [unique_usual_id(side) for side in sides]
            for side, own_ids in zip(sides, ids, strict=True):
                side.ids = own_ids if all(ids) else []
            gated = any(gate.needs_baseline for gate in self.settings.gate)
            if gated and not gold.ids and gold.table.columns[1:]:
                gold.table.warn(
                    "its rows have no ids, so they pair with the baseline's by position; "
                    "pass --id, or --pair-by-row if their order never changes"
                )
        lower = [name for name in scores if self._is_lower_better(name, systems)]
        self.settings = replace(self.settings, score_column=(*scores,), lower_is_better=(*lower,))

    def _settle_figures_of_logs(self, gold: Side, systems: Sequence[Side]) -> None:
        """Weigh the tasks as the user says, or else as the harness did and check our figures."""
        settings = self.settings
        logged = [(logs_of(side), [*self._scores(side).values()]) for side in systems]
        # A choice of rows or of weights makes a figure that no group has recorded.
        is_whole = not settings.gold and not (settings.missing == "drop" and _has_gaps(logged))
        if not settings.ignore_recorded:
            for logs, scores in logged:
                refuse_other_figures(logs, scores, settings.missing)
            if is_whole and settings.task_weights is None:
                is_equal = any(is_recorded_with_equal_weights(*each) for each in logged)
                self.settings = replace(settings, task_weights="equal" if is_equal else None)
                for logs, scores in logged:
                    refuse_other_group_figures(logs, scores, is_equal)
        if self.settings.task_weights != "equal":
            return
        is_pooled = any(name.startswith(UNITS) for name in systems[0].extras)
        if is_pooled or not is_whole or logs_of(gold) != gold.tables:
            raise InputError(
                "--task-weights equal is for whole logs whose scores are means, without --gold "
                "or dropped rows; leave it out, and see each task's figure with --by task"
            )
        for log in logs_of(gold):
            log.change_rows(log.rows.with_columns(task_weight=pl.lit(1 / log.rows.height)))
        gold.extras[WEIGHT] = "task_weight"

    def ids(self, ids: pl.Series) -> pl.Series:
        """Read ids such as 1.0, which pandas writes, as whole numbers."""
        return ids.str.strip_suffix(".0") if ids.str.contains(r"^[0-9]+\.0$").all() else ids

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        if side.role == "gold":
            if not side.lists_examples:
                return self._documents(side, table, batch["value"])
            return pl.repeat("", batch.height, eager=True)
        # A row that lacks one of its scores is missing, so that all figures are of the same rows.
        cells = [_cells(table, c, batch[n]) for n, c in side.extras.items() if n.startswith(SCORE)]
        whole = pl.all_horizontal(each.is_not_null() for each in cells)
        return pl.select(pl.when(whole).then(cells[0].cast(pl.String))).to_series()

    def _documents(self, side: Side, table: Table, cells: pl.Series) -> pl.Series:
        return tidied(scalars(table, str(self._document(side)), cells)).fill_null("")

    def with_extra(
        self, side: Side, table: Table, batch: pl.DataFrame, name: str
    ) -> pl.DataFrame | None:
        if name == DOCUMENT:
            return batch.with_columns(self._documents(side, table, batch[name]))
        if not name.startswith((SCORE, UNITS)):
            return None
        column = side.extras[name]
        cells = _cells(table, column, batch[name])
        values = numbers(table, column, cells)
        wrong = cells.is_not_null() & ~(values.abs() < 1e100).fill_null(False)
        rule = f"{column!r} must be a finite number, true or false"
        return table.without(
            batch.with_columns(values),
            wrong,
            "a bad number",
            lambda row: number_problem(rule, batch[name][row]),
        )


def _has_gaps(logged: Sequence[tuple[list[ScoreLog], list[str]]]) -> bool:
    """Whether a system's logs leave one of their rows unscored, or have another number of rows."""
    sizes = {sum(log.rows.height for log in logs) for logs, _ in logged}
    return len(sizes) > 1 or any(
        log.rows[score].has_nulls()
        for logs, scores in logged
        for log in logs
        for score in scores
        if score in log.layout.all_scores
    )


def _layout(side: Side) -> ScoreLayout | None:
    return side.table.layout if isinstance(side.table, ScoreLog) else None


def _cells(table: Table, column: str, cells: pl.Series) -> pl.Series:
    """Numbers, or texts that should be. Null where there is no score."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64).fill_nan(None)
    texts = scalars(table, column, cells).str.strip_chars().str.to_lowercase()
    return texts.replace(_TRUTH | dict.fromkeys(_NO_VALUE))
