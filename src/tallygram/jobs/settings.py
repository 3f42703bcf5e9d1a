"""Settings of a job file itself, and of the commands that set up and run one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, flag, option, reads, writes, writes_text
from tallygram.runs.dates import run_date
from tallygram.runs.settings.gates import Night


def _date_as_given(value: Any) -> str:
    """Check a date, but leave its zone open, since the job's schedule may have one."""
    run_date(value)
    return str(value)


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    job: Path = reads("a job file", values.path, positional=True, metavar="JOB.toml")
    param: tuple[tuple[str, str], ...] = option(
        "give one of the job's parameters another value; may be repeated",
        values.assignment,
        (),
        repeated=True,
        metavar="NAME=VALUE",
    )
    only: tuple[str, ...] = option(
        "run only the steps with this name, number or pattern; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="STEP",
    )
    date: str | None = option(
        "the night that the run stands for, such as 2026-03-01, and so the job's {date} "
        "(default: now)",
        _date_as_given,
        None,
    )
    label: str | None = Night.declared("label")
    trial: bool = Night.declared("trial")
    accept: bool = Night.declared("accept")
    dry_run: bool = flag("check the job and list its steps, without running any")
    verbose: bool = flag("print each step's tables")
    summary: Path | None = writes_text("write a summary as Markdown", "FILE.md")
    junit: Path | None = writes_text("write a test case for each gate as JUnit XML", "FILE.xml")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from Night(trial=self.trial, accept=self.accept).conflicts(spell)
        if len(dict(self.param)) < len({*self.param}):
            yield f"{spell('param')} gives one parameter two values"
        if self.summary and self.summary == self.junit:
            yield f"{spell('summary')} and {spell('junit')} are the same file"


@dataclass(frozen=True, kw_only=True)
class InitSettings(Settings):
    folder: Path = option("where to write", values.path, Path(), positional=True, metavar="FOLDER")


@dataclass(frozen=True, kw_only=True)
class ServeSettings(Settings):
    jobs: tuple[Path, ...] = reads(
        "job files with schedules", values.path, positional=True, repeated=True, metavar="JOB.toml"
    )


def _timezone(value: Any) -> str:
    import zoneinfo  # here, so that `--help` does not wait for it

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
    timezone: str = option("the time zone of cron, and of the runs' dates", _timezone, "UTC")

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
    scratch: Path | None = writes(
        "scratch",
        "a folder or URL for the cleaning steps' annotations, which is all that their workers "
        "must share (default: the cache)",
        None,
        parse=values.path,
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if (self.runner == "dask") != (self.scheduler is not None):
            yield 'runner = "dask" and scheduler = "tcp://HOST:PORT" go together'
