"""Holding our figures to those that a harness recorded for the same logs.

Whole logs are compared, so the rows that a user chooses to evaluate play no part.
"""

import math
import statistics
from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.scores import pooled_figure
from tallygram.inputs.formats.score_log import Group, ScoreLog


def is_recorded_with_equal_weights(logs: Sequence[ScoreLog], scores: Sequence[str]) -> bool:
    """Whether the logs are a group whose figures are the means of its tasks' figures."""
    group = _whole_group(logs)
    if group is None or any(score in logs[0].layout.pooled for score in scores):
        return False
    by_rows = by_tasks = 0.0
    for score in group.figures.keys() & {*scores}:
        by_rows += abs(_figure(logs, score) - group.figures[score])
        by_tasks += abs(_mean_of_tasks(logs, score) - group.figures[score])
    return by_tasks < by_rows - 1e-9


def refuse_other_figures(logs: Sequence[ScoreLog], scores: Sequence[str], missing: str) -> None:
    """Stop where a figure that was recorded for a log is not ours."""
    for log in logs:
        for score in scores:
            record = log.layout.recorded.get(score)
            if record is None or score not in log.layout.all_scores:
                continue
            if log.rows[score].has_nulls() and missing != "drop":
                continue  # unscored rows stop the run anyway, or count as the user says
            ours = _figure([log], score)
            if not _agree(ours, record.value):
                raise InputError(
                    f"{log.source.name}: its rows give {score} {ours:.6g}, but the run recorded "
                    f"{record.value:.6g}, as {record.why_other}; pass --ignore-recorded to go "
                    "on with the figure of the rows"
                )


def refuse_other_group_figures(
    logs: Sequence[ScoreLog], scores: Sequence[str], has_equal_weights: bool
) -> None:
    """Stop where a figure that was recorded for all the logs together is not ours."""
    group = _whole_group(logs)
    if group is None:
        return
    for score in sorted(group.figures.keys() & {*scores}):
        ours = _mean_of_tasks(logs, score) if has_equal_weights else _figure(logs, score)
        if not _agree(ours, group.figures[score]):
            raise InputError(
                f"the logs of {group.name} give {score} {ours:.6g}, but the run recorded "
                f"{group.figures[score]:.6g}, as it combines the tasks in another way; choose "
                "--task-weights size or equal, and see each task's figure with --by task"
            )


def _whole_group(logs: Sequence[ScoreLog]) -> Group | None:
    """The group of one run whose tasks are exactly these logs."""
    tasks = {log.layout.task for log in logs}
    for group in logs[0].layout.groups if logs else ():
        if group.tasks == tasks and all(group in log.layout.groups for log in logs):
            return group
    return None


def _figure(logs: Sequence[ScoreLog], score: str) -> float:
    """The score over all rows that have it: their mean, or what pooling them gives."""
    units = logs[0].layout.pooled.get(score)
    counted = pl.col(units) if units else pl.lit(1.0)
    rows = pl.concat(log.rows.select(total=pl.col(score), units=counted) for log in logs)
    total, count = rows.drop_nulls().sum().row(0)
    if not count:
        return math.nan
    return float(pooled_figure(score, -total / count) if units else total / count)


def _mean_of_tasks(logs: Sequence[ScoreLog], score: str) -> float:
    return statistics.fmean(_figure([log], score) for log in logs)


def _agree(ours: float, recorded: float) -> bool:
    """Whether the record is our figure, rounded or summed in single precision."""
    decimals = -int(Decimal(repr(recorded)).as_tuple().exponent)
    if decimals < 2:  # 0.5 and 1.0 have lost their trailing zeros
        decimals = 3
    return math.isclose(ours, recorded, rel_tol=1e-5, abs_tol=0.5 * 10**-decimals + 1e-12)
