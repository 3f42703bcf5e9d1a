"""The Prefect flows: one for each kind of step, and one for a job of several."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any
from uuid import UUID

from tallygram.command.dispatch import reads_a_pipe, run_command
from tallygram.command.errors import GateError, InputError, TallygramError
from tallygram.command.outcome import Outcome
from tallygram.command.passing_faults import retried
from tallygram.command.runner import Progress, no_progress
from tallygram.command.table import COMMANDS
from tallygram.command.urls import without_credentials
from tallygram.flows.jobs.artifacts import publish_summary, publish_tables, rename_run
from tallygram.flows.jobs.cluster import check_cluster, dask_runner
from tallygram.flows.jobs.cron import due_time
from tallygram.flows.jobs.job_files import blockers, checked_job
from tallygram.flows.jobs.liveness import show_alive
from tallygram.flows.jobs.prefect_runner import PrefectRunner
from tallygram.flows.jobs.server_watch import ending_without_server
from tallygram.jobs.job_file import Job, Step
from tallygram.jobs.nights import REGULAR_COMMANDS, Choices, night_name, night_notes
from tallygram.jobs.settings import JobSettings
from tallygram.jobs.summary import Status, StepResult, as_markdown, ended_with, tally

# isort: split
from prefect import Flow, flow, get_run_logger, tags
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed


@dataclass
class Observer:
    """What the caller of a flow wants to see. It is no parameter, since those must be JSON."""

    progress: Progress = no_progress
    step_ended: Callable[[StepResult], None] = lambda _: None
    task_runs: list[UUID] = field(default_factory=list)
    outcome: Outcome | None = None  # of the step that is running, once it has one


observer: ContextVar[Observer] = ContextVar("observer")
# Never closed: Prefect goes on calling the server after a flow has returned.
_until_exit = ExitStack()


@cache
def step_flow(command: str) -> Flow[..., dict[str, Any]]:
    """The flow of one command, such as `train` or `eval labels`."""
    if command not in COMMANDS or not COMMANDS[command].is_step:
        raise InputError(f"{command!r} is no command that a job can run")

    def run(
        settings: dict[str, Any],
        folder: str = ".",
        name: str = "tallygram",
        scratch: str | None = None,
    ) -> Any:
        """`settings` has a job step's keys, with paths relative to `folder`."""
        return _run_step(command, settings, folder, name, scratch)

    name = f"tallygram-{command.replace(' ', '-')}"
    return flow(name=name, description=COMMANDS[command].help, persist_result=False)(run)


# Dask pickles the flow by value, and cannot pickle `observer`, so the flow must not name it.
def _run_step(
    command: str, settings: dict[str, Any], folder: str, name: str, scratch: str | None
) -> Any:
    watching = observer.get(Observer())
    try:
        parsed = COMMANDS[command].settings.parse(settings, Path(folder))
        shared = JobSettings.parse({"scratch": scratch}, Path(folder)).scratch
        runner = PrefectRunner(parsed, watching.progress, watching.task_runs, shared)
        # A flow also touches files between its task runs, which have retries of their own.
        watching.outcome = outcome = retried(
            lambda: run_command(command, parsed, runner),
            allowed=lambda: not runner.task_failed and not reads_a_pipe(parsed),
        )
    except (TallygramError, OSError) as error:
        return _failed(f"{name}: {error}", error)
    for warning in outcome.warnings:
        get_run_logger().warning(warning)
    publish_tables(name, outcome)
    result = ended_with(name, command, outcome)
    try:
        outcome.raise_if_failed()
    except TallygramError as error:
        return _failed(result.message, error)
    if result.status == "not judged":
        return _not_judged(result.message, outcome.summary)
    return outcome.summary


@flow(name="tallygram-job", persist_result=False)
def job_flow(
    job: str,
    params: dict[str, Any] | None = None,
    only: list[str] | None = None,
    date: str | None = None,
    label: str | None = None,
    trial: bool = False,
    accept: bool = False,
) -> Any:
    """Run the steps of the job file at this path, and return each one's summary.

    Args:
        job: The job file.
        params: Other values for the job's parameters.
        only: The steps to run.
        date: The night that the run stands for, such as 2026-03-01. By default, now.
        label: A name for the run, such as a commit or a checkpoint.
        trial: Judge the run, but keep it out of the regular baselines and pages.
        accept: Make a loss the new start.
    """
    context = FlowRunContext.get()
    assert context and context.flow_run
    run = context.flow_run
    # Only a deployment's run has a process to itself. A caller's process is not ours to end.
    if run.deployment_id:
        show_alive(run)
        _until_exit.enter_context(ending_without_server())
    choices = Choices(params or {}, only or (), date, label, trial, accept, due_time(run))
    try:
        read = checked_job(Path(job), choices)
    except InputError as error:
        rename_run(run, Path(job).stem, ["tallygram", "trial"] if trial else ["tallygram"])
        return _failed(str(error), error)
    job_tags = ["tallygram", read.name]
    if trial:
        job_tags.append("trial")
    rename_run(run, f"{read.name} {night_name(read.night)}", job_tags)
    if read.dask_scheduler:
        try:
            check_cluster(read)
        except TallygramError as error:
            return _failed(str(error), error)

    results: list[StepResult] = []
    errors: list[Exception] = []
    with tags(*job_tags):
        for result, fault in _run_steps(read):
            results.append(result)
            if fault:
                errors.append(fault)
    notes = night_notes(read.night)
    publish_summary(read.name, as_markdown(read.name, results, notes))
    failures = [result.message for result in results if result.is_failure]
    unjudged = [result.message for result in results if result.status == "not judged"]
    message = "\n".join([tally(read.name, results), *failures, *unjudged, *notes])
    if not errors:
        summaries = [result.outcome.summary for result in results if result.outcome]
        return _not_judged(message, summaries) if unjudged else summaries
    if not read.continues:
        return _failed(message, errors[0])
    # What could not run outranks a gate, since its gates were never judged.
    worst = min(errors, key=lambda error: isinstance(error, GateError))
    kind = type(worst) if type(worst) in (GateError, InputError) else TallygramError
    return _failed(message, kind(message))


def _run_steps(job: Job) -> Iterator[tuple[StepResult, Exception | None]]:
    folder, options = job.path.parent, {}
    if job.dask_scheduler:
        # Workers have working folders of their own.
        folder, options = folder.absolute(), {"task_runner": dask_runner(job.dask_scheduler)}
    watching = observer.get(Observer())
    observer.set(watching)
    unfinished: list[Step] = []
    for step in job.steps:
        name, start, watching.outcome = f"{job.name}: {step.name}", time.monotonic(), None
        error = None
        if job.night.trial and step.command in REGULAR_COMMANDS:
            result = StepResult(step.name, step.command, "skipped", reason="not for a trial")
        elif blocking := blockers(step, unfinished, job.continues):
            reason = f"{'needs' if job.continues else 'stopped at'} {blocking[0].name}"
            if job.continues:
                _skipped.with_options(flow_run_name=partial(str, name))(reason)
            result = StepResult(step.name, step.command, "skipped", reason=reason)
            unfinished.append(step)
        else:
            named = step_flow(step.command).with_options(
                flow_run_name=partial(str, name), **options
            )
            try:
                with tags(step.command):
                    named(step.given, str(folder), name, job.scratch)
            except (TallygramError, OSError) as fault:
                error = fault
                unfinished.append(step)
            result = _result_of(step, watching.outcome, error, time.monotonic() - start)
        watching.step_ended(result)
        yield result, error


def _result_of(
    step: Step, outcome: Outcome | None, error: Exception | None, seconds: float
) -> StepResult:
    if error is None:
        assert outcome is not None
        return ended_with(step.name, step.command, outcome, seconds)
    status: Status = "failed" if isinstance(error, GateError) else "error"
    return StepResult(step.name, step.command, status, outcome, str(error), seconds)


@flow(name="tallygram-skipped", persist_result=False)
def _skipped(reason: str) -> Any:
    return Completed(name="Skipped", message=reason)


def _failed(message: str, error: Exception) -> Any:
    """A state, because Prefect logs a raised error's traceback. The caller still gets the error."""
    return Failed(message=without_credentials(message), data=error)


def _not_judged(message: str, result: Any) -> Any:
    return Completed(name="NotJudged", message=without_credentials(message), data=result)
