"""How a command's settings are declared, and checked all at once."""

import dataclasses
import difflib
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from tallygram.command import values
from tallygram.command.errors import InputError
from tallygram.command.urls import NOWHERE, url_of, without_credentials
from tallygram.command.values import Input, Parser


@dataclass(frozen=True)
class Option:
    help: str
    parse: Parser
    default: Any = MISSING
    metavar: str | None = None
    short: str | None = None
    positional: bool = False
    repeated: bool = False
    reads: bool = False  # whether it names files or folders to read
    changes: bool = False  # whether the command also writes in the folder that it reads
    writes: str | None = None  # or one to write: a `file`, or a kind of folder such as `model`
    in_memory: str | None = None  # what Python may give in place of files: `corpus` or `prompts`
    recorded: bool = True  # in a manifest's settings, if it is neither read nor written

    @property
    def required(self) -> bool:
        return self.default is MISSING

    def kind_written(self, target: Path) -> str:
        return "shards" if isinstance(target, values.ShardFolder) else str(self.writes)

    def explained(self) -> str:
        """The help, with the default where that says something."""
        if self.required or self.default is False or self.default in (None, (), (None,), ""):
            return self.help
        values = self.default if isinstance(self.default, tuple) else [self.default]
        return f"{self.help} (default: {','.join(map(str, values))})"


def option(help: str, parse: Parser, default: Any = MISSING, **details: Any) -> Any:
    declared = Option(help, parse, default, **details)
    return dataclasses.field(default=default, metadata={"option": declared})


def reads(help: str, parse: Parser, default: Any = MISSING, **details: Any) -> Any:
    return option(help, parse, default, reads=True, **details)


def writes(kind: str, help: str, default: Any = MISSING, **details: Any) -> Any:
    parse = details.pop("parse", values.table_file if kind == "file" else values.path)
    details.setdefault("metavar", kind.upper())
    return option(help, parse, default, writes=kind, **details)


def writes_text(help: str, metavar: str) -> Any:
    """Declare an optional output file that holds no table."""
    return writes("file", help, None, parse=values.path, metavar=metavar)


def choice(help: str, choices: Collection[str], default: str | None) -> Any:
    return option(help, values.one_of(*choices), default, metavar="|".join(choices))


def flag(help: str) -> Any:
    return option(help, values.switch, False)


def as_flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")


def suggestion(wrong: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(wrong, names, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


class SettingsError(InputError):
    """Every mistake in one set of settings."""

    def __init__(self, problems: list[str]) -> None:
        self.problems = [without_credentials(problem) for problem in problems]
        super().__init__(self.problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return f"{len(self.problems)} mistakes:" + "".join(f"\n  - {p}" for p in self.problems)


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The inputs whose objects each task fetches for itself. Other URLs are downloaded first.
    streamed: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @functools.cache
    def declarations(cls) -> dict[str, Option]:
        """A command's own settings first, and then those that it shares."""
        options = {field.name: field.metadata.get("option") for field in dataclasses.fields(cls)}
        names = (name for kind in cls.__mro__ for name in inspect.get_annotations(kind))
        return {name: option for name in names if (option := options.get(name))}

    @classmethod
    def declared(cls, name: str) -> Any:
        """One of these settings, for another command to take alone."""
        found = cls.declarations()[name]
        return dataclasses.field(default=found.default, metadata={"option": found})

    @classmethod
    def taken_from(cls, other: "Settings") -> Self:
        """Copy the values of the settings that both have."""
        shared = cls.declarations().keys() & other.declarations().keys()
        return cls(**{name: getattr(other, name) for name in shared})

    @classmethod
    def restored(cls, recorded: Mapping[str, Any]) -> Self:
        """The settings that a manifest records. Files are not among them, and are left empty."""
        known = {field.name for field in dataclasses.fields(cls)}
        empty = {name: () for name, declared in cls.declarations().items() if declared.required}
        return cls(**empty | {name: value for name, value in recorded.items() if name in known})

    def recorded(self) -> dict[str, Any]:
        """The values that a manifest records. It lists files and gates apart."""
        return {
            name: getattr(self, name)
            for name, declared in self.declarations().items()
            if declared.recorded and not (declared.reads or declared.writes)
        }

    def inputs_named(self, streamed: bool | None = None) -> Iterator[Input | Path]:
        """All, or only those that are or are not `streamed`."""
        for name, declared in self.declarations().items():
            if declared.reads and streamed in (None, name in self.streamed):
                yield from paths_in(getattr(self, name))

    def paths_read(self, streamed: bool | None = None) -> list[Path]:
        named = self.inputs_named(streamed)
        return [item.path if isinstance(item, Input) else item for item in named]

    def outputs(self) -> Iterator[tuple[str, Path]]:
        """Each one's kind, and where it goes."""
        for name, declared in self.declarations().items():
            if declared.writes and (target := getattr(self, name)):
                yield declared.kind_written(target), target

    def folders_changed(self) -> list[Path]:
        return [getattr(self, name) for name, each in self.declarations().items() if each.changes]

    def is_set(self, name: str) -> bool:
        return bool(getattr(self, name) != self.declarations()[name].default)

    @classmethod
    def parse(
        cls, given: Mapping[str, Any], base: Path = Path(), spell: Callable[[str], str] = str
    ) -> Self:
        """Check `given`, with its paths relative to `base`. `spell` names a setting in messages."""
        parsed, problems = cls.parse_each(given, base, spell)
        if problems:
            raise SettingsError(problems)
        return cls(**parsed)

    @classmethod
    def parse_each(
        cls, given: Mapping[str, Any], base: Path, spell: Callable[[str], str]
    ) -> tuple[dict[str, Any], list[str]]:
        """The values that are right, and what is wrong with the others."""
        options = cls.declarations()
        parsed: dict[str, Any] = {}
        problems = []
        seen = set()
        for key, value in given.items():
            name = key.replace("-", "_")
            if name not in options:
                problems.append(f"{key} is not a setting; {suggestion(name, options)}")
            elif name in seen:
                problems.append(f"{spell(name)} is given twice")
            elif value is not None:
                seen.add(name)
                try:
                    parsed[name] = _parse_value(options[name], value, base)
                except ValueError as error:
                    problems.append(f"{spell(name)} {error}")
        absent = [name for name, item in options.items() if item.required and name not in seen]
        problems += [f"{spell(name)} is required" for name in absent]
        return parsed, problems or list(cls(**parsed).conflicts(spell))

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        """What is wrong between settings that are each right."""
        return iter(())


def paths_in(value: Any) -> Iterator[Input | Path]:
    if isinstance(value, Input | Path):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from paths_in(item)


def _parse_value(declared: Option, value: Any, base: Path) -> Any:
    parse = declared.parse
    if parse is values.named_source:
        parse = functools.partial(values.named_source, base=base)
    if not declared.repeated:
        parsed = parse(value)
        if isinstance(parsed, Path) and url_of(parsed) and not (declared.reads or declared.writes):
            raise ValueError("must be a local path, not a URL")
        return _rebased(parsed, base)
    if isinstance(value, Mapping):
        value = list(value.items())
    items = value if isinstance(value, list | tuple) else [value]
    if not items and declared.required:
        raise ValueError("must not be empty")
    return tuple(_rebased(parse(item), base) for item in items)


def _rebased(value: Any, base: Path) -> Any:
    if isinstance(value, Input | values.NeuralName):
        return value if value.base == NOWHERE else dataclasses.replace(value, base=base)
    if isinstance(value, Path):
        return type(value)(base / value)
    if isinstance(value, tuple):
        return tuple(_rebased(item, base) for item in value)
    return value


def column_option(help: str) -> Any:
    return option(help, values.text, None, metavar="COLUMN")
