"""When runs are due, as Prefect's scheduler sees it."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

# isort: split
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.utilities.asyncutils import run_coro_as_sync


def next_time(cron: str, timezone: str) -> datetime:
    dates: list[datetime] = run_coro_as_sync(CronSchedule(cron=cron, timezone=timezone).get_dates())
    return dates[0]


def due_time(run: FlowRun) -> datetime | None:
    """When a run that a schedule started was due, in that schedule's zone."""
    if not (run.auto_scheduled and run.deployment_id and run.expected_start_time):
        return None
    with get_client(sync_client=True) as client:
        schedules = client.read_deployment(run.deployment_id).schedules
    own = [each for each in schedules if run.created_by and each.id == run.created_by.id]
    zones = (getattr(each.schedule, "timezone", None) for each in own or schedules)
    return run.expected_start_time.astimezone(ZoneInfo(next(zones, None) or "UTC"))


def cron_problems(cron: str) -> Iterator[str]:
    try:
        Cron(cron)
        next_time(cron, "UTC")  # 30 February is well formed, and never comes
    except ValueError:
        yield f"cron must be like '30 6 * * 1-5' or '@daily', on a day that exists, not {cron!r}"
        return
    # Spring and Quartz put seconds first. Prefect would run such a line sixty times in a row.
    fields = cron.split()
    if len(fields) > 5 and fields[0] != "*" and fields[5] in ("*", "?"):
        yield (
            f"cron {cron!r} would run every second of a minute, since Prefect reads the sixth "
            f"field as seconds; if yours come first, write {' '.join([*fields[1:6], fields[0]])!r}"
        )
