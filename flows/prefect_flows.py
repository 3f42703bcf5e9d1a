"""The Prefect flows: one for each kind of step, and one for a job of several."""

import math
import re
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import UUID

from tallygram.config.commands import COMMANDS
from tallygram.flows.job_files import checked_job
from tallygram.flows.outcome import Outcome
from tallygram.flows.pipelines import pipeline_of
from tallygram.flows.prefect_runner import PrefectRunner
from tallygram.flows.runner import Progress, no_progress

# isort: split
from prefect import Flow, flow, get_run_logger
from prefect.artifacts import create_table_artifact


@dataclass
class Observer:
    """What the caller of a flow wants to see. A flow's parameters must be JSON, so it is none."""

    progress: Progress = no_progress
    outcomes: list[tuple[str, Outcome]] = field(default_factory=list)
    task_runs: list[UUID] = field(default_factory=list)


observer: ContextVar[Observer] = ContextVar("observer")


def _step_flow(command: str) -> Flow[..., dict[str, Any]]:
    def run(settings: dict[str, Any], folder: str = ".", name: str = "tallygram") -> dict[str, Any]:
        """`settings` has a job step's keys, with paths relative to `folder`."""
        parsed = COMMANDS[command].settings.parse(settings, Path(folder))
        watching = observer.get(Observer())
        runner = PrefectRunner(parsed, watching.progress, watching.task_runs)
        outcome = pipeline_of(command)(parsed, runner)
        watching.outcomes.append((command, outcome))
        for warning in outcome.warnings:
            get_run_logger().warning(warning)
        _publish_artifacts(f"{name} {command}", outcome)
        return outcome.summary

    name = f"tallygram-{command.replace(' ', '-')}"
    return flow(name=name, description=COMMANDS[command].help, persist_result=False)(run)


STEP_FLOWS = {name: _step_flow(name) for name, command in COMMANDS.items() if command.is_step}


@flow(name="tallygram-job", persist_result=False)
def job_flow(job: str) -> list[dict[str, Any]]:
    """Run the steps of the job file at this path, and return each one's summary."""
    read = checked_job(Path(job))
    return [
        STEP_FLOWS[step.command](step.given, str(read.path.parent), f"{read.name} {number}")
        for number, step in enumerate(read.steps, 1)
    ]


def _publish_artifacts(prefix: str, outcome: Outcome) -> None:
    for exhibit in outcome.exhibits:
        rows = [dict(zip(exhibit.columns, map(_cell, row), strict=True)) for row in exhibit.rows]
        key = re.sub("[^a-z0-9]+", "-", f"{prefix} {exhibit.title}".lower()).strip("-")
        create_table_artifact(rows, key=key[:200], description=exhibit.title)


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
