"""Settings of the commands that set up and run job files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, flag, option, reads, writes


def _assignment(value: Any) -> tuple[str, str]:
    name, equals, given = values.text(value).partition("=")
    if not (name and equals):
        raise ValueError(f"must be NAME=VALUE, not {value!r}")
    return name, given


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    job: Path = reads("a job file", values.path, positional=True, metavar="JOB.toml")
    param: tuple[tuple[str, str], ...] = option(
        "give one of the job's parameters another value; may be repeated",
        _assignment,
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
    dry_run: bool = flag("check the job and list its steps, without running any")
    verbose: bool = flag("print each step's tables")
    summary: Path | None = writes(
        "file", "write a summary as Markdown", None, parse=values.path, metavar="FILE.md"
    )
    junit: Path | None = writes(
        "file",
        "write a test case for each gate as JUnit XML",
        None,
        parse=values.path,
        metavar="FILE.xml",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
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
