"""A job's own keys: its name, its schedule, and where it runs."""

import zoneinfo
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, option


def _timezone(value: Any) -> str:
    if values.text(value) not in zoneinfo.available_timezones():
        raise ValueError(f"must be like Europe/Berlin or UTC, not {value!r}")
    return str(value)


def _name(value: Any) -> str:
    if not values.text(value).strip() or set(value) & set("/%&><"):
        raise ValueError(f"must be text without / % & > or <, which Prefect refuses, not {value!r}")
    return str(value)


def _scheduler(value: Any) -> str:
    if "@" in values.text(value):
        raise ValueError("must be like tcp://HOST:8786; Dask takes no user or password in it")
    return str(value)


@dataclass(frozen=True, kw_only=True)
class Schedule(Settings):
    cron: str | None = option("when to run, as five cron fields", values.text, None)
    interval: float | None = option("the time between runs, such as 6h", values.duration, None)
    timezone: str = option("the time zone of cron", _timezone, "UTC")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if (self.cron is None) == (self.interval is None):
            yield "give either cron or interval"


@dataclass(frozen=True, kw_only=True)
class JobSettings(Settings):
    name: str | None = option("the job's name (default: its file's)", _name, None)
    on_failure: str = choice(
        "whether a failed step stops the job, or only the steps that need its output",
        ("stop", "continue"),
        "stop",
    )
    runner: str = choice("where the steps' tasks run", ("threads", "dask"), "threads")
    scheduler: str | None = option("the Dask scheduler, such as tcp://host:8786", _scheduler, None)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if (self.runner == "dask") != (self.scheduler is not None):
            yield 'runner = "dask" and scheduler = "tcp://HOST:PORT" go together'
