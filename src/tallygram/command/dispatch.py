"""The one way in for a command, whether from the command line, a job or Python."""

import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tallygram.command.errors import DamagedCache, InputError
from tallygram.command.imports import load
from tallygram.command.options import Settings
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.command.table import COMMANDS
from tallygram.command.urls import NOWHERE, as_named, url_of
from tallygram.command.values import Input
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import matching_files
from tallygram.remote.staging import objects_at, urls_in, with_local_copies
from tallygram.store.files import prepare_output_file
from tallygram.store.folders import check_outside_stored, check_writable
from tallygram.store.shard_folders import check_shard_folder
from tallygram.store.url_names import with_urls


def run_command(command: str, settings: Settings, runner: Runner) -> Outcome:
    """Run a command. Its code is imported only now, so that no command waits for another's."""

    def run(local: Settings) -> Outcome:
        check_outputs(local)
        flow: Callable[[Settings, Runner], Outcome] = load(str(COMMANDS[command].runs))
        runner.strict = isinstance(local, Reading) and local.strict
        try:
            outcome = flow(local, runner)
        except DamagedCache:  # whoever found the damage has removed it
            if reads_a_pipe(local):
                raise
            outcome = flow(local, runner)
        # A flow that writes asks before it does.
        if not any(local.outputs()) and not outcome.failure:
            runner.warn(outcome.warnings)
        outcome = replace(outcome, page=_existing_page(outcome))
        return with_urls(outcome) if urls_in(local) else outcome

    return with_local_copies(settings, run, repeatable=not reads_a_pipe(settings))


def _existing_page(outcome: Outcome) -> Path | None:
    folder = outcome.page_folder or outcome.output
    page = outcome.page or (folder / "report.html" if folder else None)
    return page if page and page.exists() else None


def reads_a_pipe(settings: Settings) -> bool:
    """Whether an input gives its bytes only once, so that the command cannot start again."""
    for item in settings.inputs_named():
        if isinstance(item, Input) and item.pattern == "-":
            return True
        with suppress(OSError):
            mode = (item.path if isinstance(item, Input) else item).stat().st_mode
            if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                return True
    return False


def check_outputs(settings: Settings) -> None:
    """Check, before any work, that each output can be written and would destroy no input."""
    for kind, target in settings.outputs():
        check_outside_stored(target)
        if target.is_relative_to(NOWHERE):
            if any(target in objects_at(path) for path in settings.paths_read() if url_of(path)):
                raise InputError(
                    f"{as_named(target)} is also an input, and would be lost; choose another output"
                )
        elif kind == "file":
            prepare_output_file(target, _files_read(settings) if target.exists() else ())
        elif kind == "shards":
            _refuse_shards_inside_input(target, settings)
            check_shard_folder(target, _files_read(settings) if target.exists() else ())
        else:
            check_writable(target, kind)


def _refuse_shards_inside_input(target: Path, settings: Settings) -> None:
    """Refuse a place where the next run would read these shards as input."""
    place = target.resolve()
    for item in settings.inputs_named():
        if isinstance(item, Input) and item.frame is None and item.path.resolve() in place.parents:
            below = place.relative_to(item.path.resolve()).parts
            if not any(name.startswith(".") for name in below):  # hidden folders are not read
                raise InputError(
                    f"{target} lies in the input {item.path}, whose next reader would take its "
                    "shards for input; choose a folder outside it"
                )


def _files_read(settings: Settings) -> Iterator[Path]:
    for item in settings.inputs_named():
        if isinstance(item, Path) and item.exists():
            yield item
        elif isinstance(item, Input) and item.frame is None and item.pattern != "-":
            yield from filter(Path.exists, matching_files(item))
