"""The argument parser, built from the declared settings. It imports no engine."""

import argparse
import sys
from itertools import takewhile
from typing import Any, NoReturn

from tallygram.cli.suggestions import command_mistake, flag_mistake
from tallygram.command import values
from tallygram.command.errors import InputError
from tallygram.command.options import Option, Settings, as_flag
from tallygram.command.table import COMMANDS, GROUPS
from tallygram.command.urls import without_credentials
from tallygram.command.version import VERSION

# The help of a first word that several commands share.
_FAMILIES = {"eval": "evaluate labels, text, tags or scores: F1, BLEU, ROUGE, WER"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


class _Once(argparse.Action):
    """Refuses a repeated flag, of which argparse would keep only the last value."""

    def __call__(self, parser: Any, found: Any, value: Any, flag: str | None = None) -> None:
        earlier = getattr(found, self.dest, None)
        if earlier not in (None, value):
            listed = "," in str(self.metavar)
            mend = f"write {flag} {earlier},{value}" if listed else "keep one"
            parser.error(f"{flag} is given twice, as {earlier!r} and {value!r}; {mend}")
        setattr(found, self.dest, value)


def _command_list() -> str:
    helps = {name: command.help for name, command in COMMANDS.items()} | _FAMILIES
    lines = ["N-gram language models, NLP evaluation and corpus curation, as Parquet tables."]
    for heading, commands in GROUPS.items():
        words = dict.fromkeys(name.split()[0] for name in commands)
        lines += ["", f"{heading}:", *(f"  {word:15}{helps[word]}" for word in words)]
    return "\n".join(lines)


def build_parsers(only: str | None = None) -> dict[str, argparse.ArgumentParser]:
    """The parser of each command and group, and the top one under the empty name.

    With `only`, no other command gets its options, which saves most of the time.
    """
    top = _Parser(
        prog="tallygram",
        usage="tallygram COMMAND [--help] ...",
        description=_command_list(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Exit codes: 0 done, 1 failure, 2 bad input or usage, 3 a gate failed.",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"tallygram {VERSION}")
    parsers: dict[str, argparse.ArgumentParser] = {"": top}
    branches: dict[str, Any] = {
        "": top.add_subparsers(
            prog="tallygram", metavar="COMMAND", required=True, help=argparse.SUPPRESS
        )
    }

    def add(name: str, help: str) -> argparse.ArgumentParser:
        group, _, word = name.rpartition(" ")
        if group not in branches:
            branches[group] = add(group, _FAMILIES[group]).add_subparsers(
                metavar="KIND", required=True
            )
        parsers[name] = branches[group].add_parser(
            word, help=help, description=help, allow_abbrev=False
        )
        return parsers[name]

    for name, command in COMMANDS.items():
        parser = add(name, command.help)
        if only not in (None, name):
            continue
        for setting, declared in command.settings.declarations().items():
            _add_option(parser, setting, declared)
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parsers


def parse_arguments(arguments: list[str]) -> tuple[str, Settings, bool]:
    """The command, its settings, and whether JSON is asked for."""
    length = next((n for n in (2, 1) if " ".join(arguments[:n]) in COMMANDS), 0)
    name = " ".join(arguments[:length])
    parsers = build_parsers(only=name)
    if not arguments:
        parsers[""].print_help(sys.stderr)
    if not length:
        words = [*takewhile(lambda word: not word.startswith("-"), arguments[:2])]
        if words and " ".join(words) not in _FAMILIES:
            raise InputError(without_credentials(command_mistake(words)))
        parsers[""].parse_args(arguments)  # prints the help or the version, or raises
        parsers[""].error("no command")
    rest = arguments[length:]
    if mistake := flag_mistake(name, rest):
        raise InputError(without_credentials(mistake))
    # Intermixed, so that a query or more inputs may follow a flag.
    parse = parsers[name].parse_args if "--" in rest else parsers[name].parse_intermixed_args
    given = vars(parse(rest))
    as_json = given.pop("json")
    kind = COMMANDS[name].settings

    def spell(setting: str) -> str:
        declared = kind.declarations()[setting]
        return str(declared.metavar) if declared.positional else as_flag(setting)

    return name, kind.parse(given, spell=spell), as_json


def _add_option(parser: argparse.ArgumentParser, name: str, declared: Option) -> None:
    details: dict[str, Any] = {"help": declared.explained().replace("%", "%%")}
    if declared.parse is values.switch:
        parser.add_argument(as_flag(name), action="store_true", **details)
        return
    details["metavar"] = declared.metavar
    if declared.positional:
        one, several = (None, "+") if declared.required else ("?", "*")
        count = several if declared.repeated else one
        parser.add_argument(name, nargs=count, **details)
    else:
        flags = [declared.short, as_flag(name)] if declared.short else [as_flag(name)]
        action: Any = "append" if declared.repeated else _Once
        parser.add_argument(*flags, action=action, required=declared.required, **details)
