"""Running jobs on their schedules, through a Prefect server."""

from collections.abc import Callable, Sequence
from typing import Any

from tallygram.config.job import Job
from tallygram.errors import InputError
from tallygram.flows.prefect_flows import job_flow
from tallygram.flows.running.prefect_setup import prefect_server, require_own_server

# isort: split
import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType


def serve_jobs(jobs: Sequence[Job], say: Callable[[str], None]) -> None:
    """Returns when it is stopped, which pauses the schedules."""
    if len({job.name for job in jobs}) < len(jobs):
        raise InputError("two jobs have the same name; give each its own")
    require_own_server("serve")
    with prefect_server([]):
        say(f"serving {', '.join(job.name for job in jobs)}; stop with Ctrl-C")
        prefect.serve(*map(_deployment, jobs), print_starting_message=False)


def _deployment(job: Job) -> Any:
    when = job.schedule
    assert when is not None
    if when.cron:
        schedule = Cron(when.cron, timezone=when.timezone)
    else:
        schedule = Interval(when.interval or 0, timezone=when.timezone)
    # A run that comes due while the last is still going is cancelled, not queued behind it.
    alone = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    return job_flow.to_deployment(
        job.name,
        schedule=schedule,
        concurrency_limit=alone,
        parameters={"job": str(job.path.absolute())},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
