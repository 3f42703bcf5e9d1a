"""Reading a cron expression with the parser that Prefect's scheduler uses."""

from collections.abc import Iterator
from datetime import datetime

# isort: split
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.utilities.asyncutils import run_coro_as_sync


def next_time(cron: str, timezone: str) -> datetime:
    dates: list[datetime] = run_coro_as_sync(CronSchedule(cron=cron, timezone=timezone).get_dates())
    return dates[0]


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
