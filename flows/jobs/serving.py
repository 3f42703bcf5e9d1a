"""Running jobs on their schedules, through a Prefect server."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from tallygram.command.errors import InputError
from tallygram.flows.jobs.cron import next_time
from tallygram.flows.jobs.liveness import DeadRuns, repeat
from tallygram.flows.jobs.prefect_setup import prefect_server, require_own_server
from tallygram.flows.jobs.server_watch import ending_without_server
from tallygram.flows.prefect_flows import job_flow
from tallygram.jobs.job_file import Job

# isort: split
import prefect
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

_SWEEP_SECONDS = 10
# `serve` outlasts a restart of the server, and ends just before Prefect would, with tracebacks.
_WAITS = 5
# Intervals count from this Monday. Prefect's default is the present, which each restart would move.
_ANCHOR = datetime(2024, 1, 1, tzinfo=UTC)


def serve_jobs(jobs: Sequence[Job], say: Callable[[str], None]) -> None:
    """Returns when it is stopped, which pauses the schedules."""
    if len({job.name for job in jobs}) < len(jobs):
        raise InputError("two jobs have the same name; give each its own")
    require_own_server("serve")
    with prefect_server(), ending_without_server(times=_WAITS):
        deployments = [_deployment(job) for job in jobs]
        dead_runs = {each.name: DeadRuns(each.apply()) for each in deployments}

        # A dead run keeps its job's one slot, and every later run would be cancelled.
        def sweep(client: SyncPrefectClient) -> None:
            for name, dead in dead_runs.items():
                for run in dead.mark(client):
                    say(f"{name}: the process of run {run} is gone, so its slot is free again")

        with get_client(sync_client=True) as client:
            sweep(client)
        repeat(sweep, _SWEEP_SECONDS)
        for job in jobs:
            if (when := job.schedule) and when.cron:
                due = next_time(when.cron, when.timezone)
                say(f"{job.name}: next run at {due} {when.timezone}")
            elif when and when.interval:
                now, interval = datetime.now(UTC), timedelta(seconds=when.interval)
                first = now + (_ANCHOR - now) % interval
                say(f"{job.name}: next run at {first:%Y-%m-%d %H:%M:%S} UTC")
        say(f"serving {', '.join(job.name for job in jobs)}; stop with Ctrl-C")
        prefect.serve(*deployments, print_starting_message=False)


def _deployment(job: Job) -> Any:
    when = job.schedule
    assert when is not None
    if when.cron:
        schedule = Cron(when.cron, timezone=when.timezone)
    else:
        schedule = Interval(when.interval or 0, anchor_date=_ANCHOR, timezone="UTC")
    # A run that comes due while the last is still going is cancelled, not queued behind it.
    alone = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    deployment: Any = job_flow.to_deployment(
        job.name,
        schedule=schedule,
        concurrency_limit=alone,
        parameters={"job": str(job.path.absolute())},
        entrypoint_type=EntrypointType.MODULE_PATH,
        tags=["tallygram", job.name],
    )
    # The form for a custom run gets a field for each parameter. The deployment stores no values,
    # so that scheduled runs follow the job file as it changes.
    fields = {name: _field(name, value) for name, value in job.params.items()}
    form = {"type": "object", "title": "params", "position": 1, "properties": fields}
    deployment._parameter_openapi_schema.properties["params"] = form
    return deployment


def _field(name: str, default: Any) -> dict[str, Any]:
    field = {
        "title": name,
        "default": default if isinstance(default, list | dict | int | float) else str(default),
    }
    kinds = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
    return field | {"type": kinds.get(type(default), "string")}
