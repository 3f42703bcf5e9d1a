"""`tallygram run`: a line for each step as it ends, and then a summary."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any

from tallygram.cli.printing import print_json, print_line, print_table, say, show, visible
from tallygram.cli.progress import show_progress
from tallygram.command.dispatch import check_outputs
from tallygram.command.errors import InputError, TallygramError
from tallygram.command.imports import load
from tallygram.command.table import COMMANDS
from tallygram.flows.jobs.job_files import checked_job
from tallygram.jobs.job_file import Job
from tallygram.jobs.junit import as_junit
from tallygram.jobs.nights import Choices, night_notes
from tallygram.jobs.settings import RunSettings
from tallygram.jobs.summary import StepResult, as_markdown, closing_notes, closing_tables, tally
from tallygram.runs.settings.gates import Night
from tallygram.store.outputs import drafting_files


def run_job(settings: RunSettings, as_json: bool) -> None:
    check_outputs(settings)
    results: list[StepResult] = []
    choices = Choices(
        dict(settings.param),
        settings.only,
        settings.date,
        settings.label,
        settings.trial,
        settings.accept,
    )
    try:
        # Before Prefect, which is slow to start.
        job = checked_job(settings.job, choices)
    except InputError as error:
        if not settings.dry_run:
            _write_files(settings, settings.job.stem, [_broken_off(error)])
        raise
    if settings.dry_run:
        _list_steps(job, as_json)
        return

    def step_ended(result: StepResult) -> None:
        results.append(result)
        _show_step(job, result, settings.verbose, as_json)

    def conclude(error: BaseException | None = None) -> None:
        if len(results) < len(job.steps):
            error = error or TallygramError("the Prefect server stopped answering")
            results.append(_broken_off(error))
        _show_summary(job, results, as_json)
        _write_files(settings, job.name, results, job.night)

    try:
        _through_prefect(job, settings, step_ended, conclude)
    except BaseException as error:
        conclude(error)
        if job.continues and isinstance(error, TallygramError) and results[-1].command != "run":
            raise type(error)(tally(job.name, results)) from None  # the summary has the reasons
        raise
    conclude()


def _through_prefect(
    job: Job,
    settings: RunSettings,
    step_ended: Callable[[StepResult], None],
    conclude: Callable[[], None],
) -> None:
    say(f"{job.name}: starting Prefect")
    from tallygram.flows.jobs import prefect_setup
    from tallygram.flows.jobs.server_watch import ending_without_server

    if job.dask_scheduler:
        from tallygram.flows.jobs.cluster import dask_runner

        dask_runner(job.dask_scheduler)  # refuses the embedded server before it starts

    def import_flows() -> None:
        load("flows.prefect_flows")
        for first in job.steps[:1]:
            load(str(COMMANDS[first.command].runs))
        prefect_setup.silence_console()

    def abandon() -> None:
        stop_server()
        conclude()

    embedded = not prefect_setup.has_own_server()
    with prefect_setup.prefect_server(meanwhile=import_flows) as stop_server:
        from tallygram.flows.prefect_flows import Observer, job_flow, observer

        watching = Observer(show_progress, step_ended)
        observer.set(watching)
        with ending_without_server(abandon), prefect_setup.recording(watching.task_runs, embedded):
            job_flow(
                str(job.path), dict(settings.param), [*settings.only], **_night_keys(job.night)
            )


def _broken_off(error: BaseException) -> StepResult:
    """A last result for a job that never finished, so that it cannot read as a success."""
    return StepResult("the job", "run", "error", reason=str(error) or "interrupted")


def _night_keys(night: Night) -> dict[str, Any]:
    return {"date": night.date, "label": night.label, "trial": night.trial, "accept": night.accept}


def _list_steps(job: Job, as_json: bool) -> None:
    if as_json:
        steps = [
            {"step": step.name, "run": step.command, "settings": step.given} for step in job.steps
        ]
        print_json(
            {"name": job.name, "params": job.params, **_night_keys(job.night), "steps": steps}
        )
    else:
        for step in job.steps:
            keys = " ".join(f"{key}={shlex.quote(str(value))}" for key, value in step.given.items())
            print_line(visible(f"{step.name}: {step.command} {keys}"))
        for line in [*night_notes(job.night), f"{job.name}: {len(job.steps)} step(s), none run"]:
            print_line(visible(line))
    problems = [f"{step.name}: {text}" for step in job.steps for text in step.problems]
    if problems:
        raise InputError("\n  - ".join(["these steps could not run:", *problems]))


def _show_step(job: Job, result: StepResult, verbose: bool, as_json: bool) -> None:
    status = result.status.upper() if result.is_failure else result.status
    width = min(max(len(step.name) for step in job.steps), 40)
    line = f"{status:<10}  {result.name:<{width}}  {result.result}".rstrip()
    line += f"  ({result.page})" if result.page and not result.is_failure else ""
    if as_json:
        say(line)
    else:
        print_line(visible(line))
    if result.outcome is None:
        return
    if verbose and not as_json:
        print_line()
        show(result.outcome)
        print_line()
    for warning in result.outcome.warnings:
        say(f"warning: {result.name}: {warning}")


def _show_summary(job: Job, results: Sequence[StepResult], as_json: bool) -> None:
    if as_json:
        steps = [
            {"run": each.command, "step": each.name, "status": each.status}
            | (each.outcome.summary if each.outcome else {})
            | ({"reason": each.reason} if each.reason else {})
            for each in results
        ]
        print_json({"name": job.name, **_night_keys(job.night), "steps": steps})
        return
    for table in closing_tables(results):
        print_line(f"\n{visible(table.title)}")
        print_table(table.columns, table.rows, rounded=True)
    failed = [each for each in results if each.is_failure]
    # The error that stops a job is printed last, as any command's is.
    if failed and not (job.continues or failed[0].page):
        del failed[0]
    failures = [f"  {each.message}" for each in failed]
    notes = night_notes(job.night)
    lines = [*closing_notes(results), "", tally(job.name, results), *failures, *notes]
    print_line("\n".join(map(visible, lines)))


def _write_files(
    settings: RunSettings, job: str, results: Sequence[StepResult], night: Night | None = None
) -> None:
    texts = {
        settings.summary: as_markdown(job, results, night_notes(night) if night else ()),
        settings.junit: as_junit(job, results, night),
    }
    with drafting_files(*(path for path in texts if path)) as drafts:
        for target, draft in drafts.items():
            draft.write_text(texts[target], encoding="utf-8", errors="backslashreplace")
