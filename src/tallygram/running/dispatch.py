"""The one way in for a command, whether from the command line, a job or Python."""

from collections.abc import Iterator
from pathlib import Path

from tallygram.display.outcome import Outcome
from tallygram.inputs.sources import matching_files
from tallygram.running.runner import Runner
from tallygram.settings.command_table import COMMANDS
from tallygram.settings.options import Settings
from tallygram.settings.registry import load
from tallygram.settings.values import Input
from tallygram.store.files import prepare_output_file
from tallygram.store.folders import check_writable
from tallygram.store.shard_folders import check_shard_folder


def run_command(command: str, settings: Settings, runner: Runner) -> Outcome:
    """The command's code is imported only now, so that no command waits for another's."""
    check_outputs(settings)
    outcome: Outcome = load(str(COMMANDS[command].runs))(settings, runner)
    return outcome


def check_outputs(settings: Settings) -> None:
    """Before any work: each output can be written, and would destroy no input."""
    for kind, target in settings.outputs():
        if kind == "file":
            prepare_output_file(target, _files_read(settings) if target.exists() else ())
        elif kind == "shards":
            check_shard_folder(target, _files_read(settings) if target.exists() else ())
        else:
            check_writable(target, kind)


def _files_read(settings: Settings) -> Iterator[Path]:
    for item in settings.inputs_named():
        if not isinstance(item, Input):
            yield from filter(Path.exists, [item])
        elif item.frame is None and item.pattern != "-":
            yield from filter(Path.exists, matching_files(item))
