"""Sides that are logs of an evaluation harness, in any kind of evaluation."""

from collections.abc import Sequence

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.side import Side
from tallygram.inputs import names
from tallygram.inputs.formats.score_log import ScoreLog
from tallygram.inputs.formats.score_logs import as_score_log
from tallygram.runs.statistics.units import CLUSTER


def logs_of(side: Side) -> list[ScoreLog]:
    return [table for table in side.tables if isinstance(table, ScoreLog)]


def recognize_logs(side: Side, settings: EvalSettings) -> None:
    """Read as logs those of the side's files that are, and refuse one of an unfinished run."""
    side.tables = [as_score_log(table) for table in side.tables]
    logs = logs_of(side)
    # The harness writes its own summary beside the logs.
    others = [table.source.path for table in side.tables if table not in logs]
    if logs and others and all(path.match("results*.json") for path in others):
        side.tables = [*logs]
        side.table.notes[f"{some_of([path.name for path in others])} left out"] = None
    for log in logs:
        if log.layout.unfinished and not settings.allow_unfinished:
            raise InputError(
                f"{log.source.name}: {log.layout.unfinished}; finish the run, or pass "
                "--allow-unfinished to score the samples that it has"
            )


def choose_text_column(side: Side, settings: EvalSettings) -> None:
    """Take a log's `target` or `response`, unless the user named a column."""
    if not isinstance(side.table, ScoreLog):
        return
    if side.named_column is None:
        side.value = "target" if side.role == "gold" else "response"
    if names.folded(side.named_column or side.value) != "response":
        return
    for log in logs_of(side):
        if log.layout.why_no_text:
            raise InputError(
                f"{log.source.name} has no text of the model's to score, as "
                f"{log.layout.why_no_text}; read its scores with `eval scores`"
            )
    if has_listed_responses(side) and not settings.has_samples:
        filtered = [column for column in side.table.columns if column.startswith("response,")]
        raise InputError(
            f"{side.shown} has several responses for a document; score them as samples with "
            f"`eval labels`, or choose what a filter left with --pred-column: {some_of(filtered)}"
        )


def has_listed_responses(side: Side) -> bool:
    """Whether the side's values are a log's responses, of which a document has several."""
    is_response = names.folded(side.named_column or side.value) == "response"
    return is_response and any(log.rows.schema["response"] == pl.List for log in logs_of(side))


def refuse_other_targets(gold: Side, system: Side) -> None:
    """Refuse to score one log's responses by another's targets, where their questions differ."""
    if not (logs_of(gold) and logs_of(system)) or gold.ids != ["id"]:
        return
    ours, theirs = (
        pl.concat(log.rows.select("id", "document", "target") for log in logs_of(side))
        for side in (gold, system)
    )
    paired = ours.join(theirs, "id", maintain_order="left")
    other = paired.filter(
        (pl.col("document") != pl.col("document_right"))
        | (pl.col("target") != pl.col("target_right"))
    )
    if other.height:
        raise InputError(
            f"{gold.shown} and {system.shown} have different documents or targets under id "
            f"{some_of(other['id'].to_list())}; evaluate each log alone, as its own --gold"
        )


def cluster_epochs(sides: Sequence[Side], settings: EvalSettings) -> None:
    """Resample a log's tries at one question together, unless the user chose the clusters."""
    if settings.cluster:
        return
    for side in sides:
        if isinstance(side.table, ScoreLog) and side.table.layout.cluster:
            side.extras[CLUSTER] = side.table.layout.cluster
            return
