"""Running a parsed command and showing its outcome."""

from tallygram.cli.printing import print_json, say, show
from tallygram.cli.progress import show_progress
from tallygram.command.dispatch import run_command
from tallygram.command.errors import InputError
from tallygram.command.inspection import SqlSettings
from tallygram.command.options import Settings
from tallygram.command.runner import Runner
from tallygram.jobs.settings import RunSettings, ServeSettings
from tallygram.remote.staging import urls_in, with_local_copies


def execute(command: str, settings: Settings, as_json: bool) -> None:
    if isinstance(settings, RunSettings | ServeSettings) and urls_in(settings):
        raise InputError("a job file, --summary and --junit must be local paths, not URLs")
    if isinstance(settings, RunSettings):
        from tallygram.cli.run_command import run_job

        run_job(settings, as_json)
    elif isinstance(settings, ServeSettings):
        _serve(settings)
    elif isinstance(settings, SqlSettings) and settings.output is None:
        from tallygram.cli.queries import answer_queries

        format = "json" if as_json else settings.format
        with_local_copies(settings, lambda local: answer_queries(local, format))
    else:
        outcome = run_command(command, settings, Runner(settings, show_progress))
        for warning in outcome.warnings:
            say(f"warning: {warning}")
        if as_json:
            for note in outcome.notes:
                say(note)
            print_json(outcome.summary)
        else:
            show(outcome)
        outcome.raise_if_failed()


def _serve(settings: ServeSettings) -> None:
    from tallygram.flows.jobs.job_files import scheduled_job

    jobs = [scheduled_job(path) for path in settings.jobs]
    from tallygram.flows.jobs.serving import serve_jobs

    serve_jobs(jobs, say)
