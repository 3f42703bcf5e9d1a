"""Logs that no single run can hold, and the tasks into which they divide."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tallygram.command.errors import InputError, some_of
from tallygram.command.options import suggestion
from tallygram.command.values import Input
from tallygram.evaluation.settings.scores import ReadyScoreSettings
from tallygram.evaluation.sides.logs import logs_of
from tallygram.evaluation.sides.side import Side
from tallygram.evaluation.sides.system_names import file_name
from tallygram.inputs.formats.score_log import ScoreLog
from tallygram.runs.settings.gates import Gate


class SeveralTasks(Exception):
    """Ends the planning of a run whose logs need a run for each task."""

    def __init__(self, tasks: list[ReadyScoreSettings], gaps: Sequence[str] = ()) -> None:
        self.tasks = tasks
        self.gaps = gaps  # a message for each log that a system lacks


def divide_into_tasks(systems: Sequence[Side], settings: ReadyScoreSettings) -> None:
    """Raise SeveralTasks if a system's logs differ in their scores, or its scores in their rows."""
    if settings.pred_column or any(logs_of(side) != side.tables for side in systems):
        return
    for side in systems:
        if len({frozenset(_wanted(log, settings)) for log in logs_of(side)}) > 1:
            if settings.gold:
                raise InputError(
                    f"{side.shown} are logs with unlike scores, and --gold lists the examples of "
                    "one task; leave it out, or give one log"
                )
            raise _task_for_each_log(systems, settings)
    first = logs_of(systems[0])[0]
    scores = _wanted(first, settings)
    if len(scores) > 1 and first.layout.of_some_rows & {*scores}:
        _refuse_unknown_names(settings, scores)
        tasks = [_task(settings, score, [score]) for score in scores]
        raise SeveralTasks(tasks)


def _wanted(log: ScoreLog, settings: ReadyScoreSettings) -> list[str]:
    named = settings.score_column
    return [name for name in named if log.has_column(name)] if named else log.layout.scores


def _task_for_each_log(systems: Sequence[Side], settings: ReadyScoreSettings) -> SeveralTasks:
    logs: dict[str, dict[str, ScoreLog]] = {}  # by task and system
    for side in systems:
        for log in logs_of(side):
            if settings.score_column and not _wanted(log, settings):
                continue
            name = log.layout.task or file_name(Input(str(log.source.path)))
            first = logs.setdefault(name, {}).setdefault(side.name, log)
            if first is not log:
                raise InputError(
                    f"{first.source.name} and {log.source.name} are both logs of {name}; "
                    "give the logs of one run, with a pattern such as '*DATE*'"
                )
    tasks, gaps, known = [], [], set()
    for name, own in logs.items():
        scores = [*dict.fromkeys(s for log in own.values() for s in _wanted(log, settings))]
        known.update(scores)
        task = _task(settings, name, scores)
        # A gate on the slice of one task says nothing of the others.
        parts = [f"task={other}" for other in logs if other != name]
        tasks.append(
            replace(
                task,
                pred=tuple((system, Input(str(log.source.path))) for system, log in own.items()),
                score_column=task.score_column if settings.score_column else (),
                gate=tuple(gate for gate in task.gate if gate.part not in parts),
            )
        )
        gaps += [f"{side.name} has no log of {name}" for side in systems if side.name not in own]
    _refuse_unknown_names(settings, sorted(known))
    for gate in settings.gate:
        if not any(gate in task.gate for task in tasks):
            raise InputError(f"the gate '{gate}' names a task without that score; check both")
    return SeveralTasks(tasks, gaps)


def _task(settings: ReadyScoreSettings, name: str, scores: Sequence[str]) -> ReadyScoreSettings:
    """The settings of one task, with the gates and directions that concern its scores."""
    return replace(
        settings,
        task=f"{settings.task}/{name}" if settings.task else name,
        score_column=tuple(scores),
        gate=tuple(gate for gate in settings.gate if _concerns(gate, scores)),
        lower_is_better=tuple(s for s in settings.lower_is_better if s in scores),
        higher_is_better=tuple(s for s in settings.higher_is_better if s in scores),
    )


def _concerns(gate: Gate, scores: Collection[str]) -> bool:
    score = gate.metric.removesuffix("_stderr").partition("_pass_at_")[0]
    return gate.metric in scores or score in scores or gate.metric.startswith("pass_at_")


def _refuse_unknown_names(settings: ReadyScoreSettings, scores: Sequence[str]) -> None:
    """Refuse a gate or a flag that no task would take, and so none would complain of."""
    for gate in settings.gate:
        if not _concerns(gate, scores):
            raise InputError(
                f"the gate '{gate}' names no score of these logs; {suggestion(gate.metric, scores)}"
            )
    for name in (*settings.score_column, *settings.lower_is_better, *settings.higher_is_better):
        if name not in scores:
            raise InputError(f"{name!r} is no score of these logs; choose from {some_of(scores)}")
