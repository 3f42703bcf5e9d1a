"""Checking, before any work, that a job's steps can read their inputs and write their outputs."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import Any

from tallygram.command.errors import InputError
from tallygram.command.options import paths_in
from tallygram.command.passing_faults import may_pass, retried
from tallygram.command.table import COMMANDS
from tallygram.command.urls import url_of
from tallygram.command.values import Input, ShardFolder
from tallygram.inputs.sources import matching_files
from tallygram.jobs.job_file import Job, Step, read_job
from tallygram.jobs.nights import PAGE_COMMANDS, Choices
from tallygram.remote.staging import check_output_url, objects_at
from tallygram.store.folders import check_writable
from tallygram.store.shard_folders import check_shard_folder


def checked_job(path: Path, choices: Choices | None = None) -> Job:
    return retried(lambda: read_job(path, choices or Choices(), _file_problems, _cron_problems))


def scheduled_job(path: Path) -> Job:
    """Read a job without checking its files, since today's may not have come yet."""
    job = retried(lambda: read_job(path, Choices(), lambda *_: iter(()), _cron_problems))
    if job.schedule is None:
        raise InputError(
            f'{path} has no schedule; add [schedule] with cron = "0 3 * * *" or interval = "6h"'
        )
    return job


def blockers(step: Step, unfinished: list[Step], continues: bool) -> list[Step]:
    """The failed or skipped steps that keep this one from running."""
    if step.command in PAGE_COMMANDS:
        [folder] = step.settings.folders_changed()
        if url_of(folder) or folder.exists():
            return []
    return [each for each in unfinished if not continues or needs(step, each)]


def needs(step: Step, earlier: Step) -> bool:
    """Whether it reads the other's output. A reader of many reports needs no single one."""
    read = [_normal(path) for path in step.settings.paths_read()]
    return any(
        path.is_relative_to(_normal(output)) or (kind != "report" and _takes_in(path, output))
        for kind, output in earlier.settings.outputs()
        for path in read
    )


def _cron_problems(cron: str) -> Iterator[str]:
    from tallygram.flows.jobs.cron import cron_problems

    return cron_problems(cron)


def _file_problems(command: str, values: dict[str, Any], promised: list[Path]) -> Iterator[str]:
    options = COMMANDS[command].settings.declarations()
    for name, value in values.items():
        try:
            if options[name].writes and url_of(value):
                check_output_url(value)
            elif isinstance(value, ShardFolder):
                check_shard_folder(value)
            elif (kind := options[name].writes) and kind != "file":
                check_writable(value, kind)
            if options[name].reads:
                for item in paths_in(value):
                    _check_readable(item, promised)
        except InputError as error:
            yield f"{name}: {error}"


def _check_readable(item: Input | Path, promised: list[Path]) -> None:
    path = _normal(item.path if isinstance(item, Input) else item)
    if any(path.is_relative_to(_normal(each)) or _takes_in(path, each) for each in promised):
        return
    if url := url_of(path):
        if not objects_at(path):
            raise InputError(f"{url} does not exist, and no earlier step writes it")
        return
    try:
        path.stat()
    except OSError as error:
        if may_pass(error):  # the checks below would take it for a missing file
            raise
    if isinstance(item, Path):
        if not item.exists():
            raise InputError(f"{item} does not exist, and no earlier step writes it")
    elif item.pattern != "-":
        matching_files(item)


def _takes_in(path: Path, output: Path) -> bool:
    """Whether a folder or a glob includes the output, or may reach into its shards."""
    place = _normal(output)
    if place.is_relative_to(path) or fnmatchcase(str(place), str(path)):
        return True
    pairs = zip(place.parts, takewhile(lambda part: part != "**", path.parts), strict=False)
    return isinstance(output, ShardFolder) and all(a == b or fnmatchcase(a, b) for a, b in pairs)


def _normal(path: Path) -> Path:
    return Path(os.path.realpath(path))
