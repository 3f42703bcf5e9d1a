"""Running jobs on their schedules, through a Prefect server."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, cast
from uuid import UUID

from tallygram.command.errors import InputError
from tallygram.flows.jobs.cron import next_time
from tallygram.flows.jobs.liveness import DeadRuns, repeat
from tallygram.flows.jobs.prefect_setup import prefect_server, require_own_server
from tallygram.flows.jobs.server_watch import ending_without_server
from tallygram.flows.prefect_flows import job_flow
from tallygram.jobs.job_file import Job

# isort: split
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.exceptions import TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

_SWEEP_SECONDS = 10
# `serve` outlasts a restart of the server, and ends just before Prefect would, with tracebacks.
_WAITS = 5
# Intervals count from this Monday. Prefect's default is the present, which each restart would move.
_ANCHOR = datetime(2024, 1, 1, tzinfo=UTC)


def serve_jobs(jobs: Sequence[Job], say: Callable[[str], None]) -> None:
    """Run the jobs on their schedules until stopped, and then pause the schedules."""
    if len({job.name for job in jobs}) < len(jobs):
        raise InputError("two jobs have the same name; give each its own")
    require_own_server("serve")
    with prefect_server(), ending_without_server(times=_WAITS):
        runner = Runner(pause_on_shutdown=True)
        dead_runs = {job.name: DeadRuns(_deploy(job, runner)) for job in jobs}

        # A dead run keeps its job's one slot, and every later run would be cancelled.
        def sweep(client: SyncPrefectClient) -> None:
            for name, dead in dead_runs.items():
                for run in dead.mark(client):
                    say(f"{name}: the process of run {run} is gone, so its slot is free again")

        with get_client(sync_client=True) as client:
            sweep(client)
        repeat(sweep, _SWEEP_SECONDS)
        for job in jobs:
            when = job.schedule
            if when and when.cron:
                due = next_time(when.cron, when.timezone)
                say(f"{job.name}: next run at {due:%Y-%m-%d %H:%M:%S} {when.timezone}")
            elif when and when.interval:
                now, interval = datetime.now(UTC), timedelta(seconds=when.interval)
                first = now + (_ANCHOR - now) % interval
                say(f"{job.name}: next run at {first:%Y-%m-%d %H:%M:%S} UTC")
        say(f"serving {', '.join(job.name for job in jobs)}; stop with Ctrl-C")
        with suppress(KeyboardInterrupt, TerminationSignal):
            asyncio.run(runner.start())


def _deploy(job: Job, runner: Runner) -> UUID:
    """Register the job, with a field for each of its parameters in the form for a custom run."""
    id = cast(UUID, runner.add_deployment(_deployment(job)))
    # The deployment stores no values, so that scheduled runs follow the job file as it changes.
    fields = {name: _field(name, value) for name, value in job.declared_params.items()}
    form: Any = job_flow.parameters.model_dump_for_openapi()
    params = {"type": "object", "title": "params", "position": 1, "properties": fields}
    form["properties"]["params"] = params
    with get_client(sync_client=True) as client:
        client.update_deployment(id, DeploymentUpdate(parameter_openapi_schema=form))
    return id


def _deployment(job: Job) -> Any:
    when = job.schedule
    assert when is not None
    if when.cron:
        schedule = Cron(when.cron, timezone=when.timezone)
    else:
        schedule = Interval(when.interval or 0, anchor_date=_ANCHOR, timezone="UTC")
    # A run that comes due while the last is still going is cancelled, not queued behind it.
    alone = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    return job_flow.to_deployment(
        job.name,
        schedule=schedule,
        concurrency_limit=alone,
        parameters={"job": str(job.path.absolute())},
        entrypoint_type=EntrypointType.MODULE_PATH,
        tags=["tallygram", job.name],
    )


def _field(name: str, default: Any) -> dict[str, Any]:
    kinds = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
    kind = kinds.get(type(default), "string")
    return {"title": name, "type": kind, "default": str(default) if kind == "string" else default}
