"""Parsers for one setting's value, given as command-line text or as a TOML or Python value.

A parser raises ValueError with words that complete the sentence "--flag ...".
"""

import codecs
import glob
import math
import numbers
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PosixPath
from typing import Any

from tallygram.command.urls import NOWHERE, is_url, url_as_path, url_of

Parser = Callable[[Any], Any]

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".xlsx")
NEURAL_PREFIX = "hf:"
KENLM_PREFIX = "kenlm:"
COMPRESSIONS = ("gz", "zst", "bz2", "xz")
# Of documents that are written out again. The first four can be compressed.
DOCUMENT_FORMATS = ("jsonl", "csv", "tsv", "txt", "parquet", "xlsx")
_DOCUMENT_ENDINGS = (
    "parquet, xlsx, jsonl, csv, tsv or txt (the last four also with .gz, .zst, .bz2 or .xz)"
)


class ShardFolder(PosixPath):
    """An output that was named with a final /, which a plain path would forget."""


@dataclass(frozen=True)
class Input:
    """A file, folder or glob to read, or `-` for standard input."""

    pattern: str
    # Kept apart from the pattern, so that brackets in a job's folder are never read as a glob.
    base: Path = Path()
    # Stands for the path in messages, when the data came from memory.
    label: str | None = None
    # A Polars frame given from Python, which is read where it is. The pattern is then only a name.
    frame: Any = field(default=None, compare=False, repr=False)

    @property
    def path(self) -> Path:
        return self.base / self.pattern


@dataclass(frozen=True)
class NeuralName:
    """A transformers model: a folder under `base` if there is one, or else a name on the hub."""

    given: str
    base: Path = Path()

    def __str__(self) -> str:
        return NEURAL_PREFIX + self.given


# A name, if one was given, and what it names.
NamedInput = tuple[str | None, Input]


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {value!r}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"must be valid UTF-8, not {value!r}") from None
    return value


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}")
    return value


def names_neural_model(value: Any) -> bool:
    """Whether it begins with hf:, and is no path that exists."""
    named = isinstance(value, str) and value.startswith(NEURAL_PREFIX)
    return named and not is_url(value) and not os.path.lexists(value)


def names_kenlm_model(value: Any) -> bool:
    """Whether it begins with kenlm:, and is no path that exists."""
    return isinstance(value, str) and value.startswith(KENLM_PREFIX) and not os.path.lexists(value)


def path(value: Any) -> Path:
    if names_kenlm_model(value):
        raise ValueError(
            "cannot be a kenlm: file, which serves only as the model of score or filter"
        )
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise ValueError(f"must be a path, not {value!r}")
    if url := url_as_path(os.fspath(value)):
        return url
    if names_neural_model(value):
        raise ValueError(
            f"cannot be a neural model, as {value} is; one serves only as the model of score, "
            "pairs, filter, rescore, cloze or drift"
        )
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path's version raises on ~nobody)


def table_file(value: Any) -> Path:
    if path(value).suffix.lower() not in TABLE_SUFFIXES:
        raise ValueError(f"must end in one of {', '.join(TABLE_SUFFIXES)}, not {str(value)!r}")
    return path(value)


def document_format(value: Any) -> str:
    """Such as parquet or jsonl.gz."""
    name = text(value).lower().removeprefix(".")
    format, _, compression = name.partition(".")
    compressed = format in DOCUMENT_FORMATS[:4] and compression in COMPRESSIONS
    if name not in DOCUMENT_FORMATS and not compressed:
        raise ValueError(f"must be {_DOCUMENT_ENDINGS}, not {value!r}")
    return name


def format_in_name(name: str) -> str | None:
    parts = name.split(".")[1:]
    for ending in (".".join(parts[-2:]), ".".join(parts[-1:])):
        with suppress(ValueError):
            return document_format(ending)
    return None


def documents_output(value: Any) -> Path:
    """A file, or a folder. A Path drops its final /, so one without a suffix is a folder."""
    target = path(value)
    if str(value).endswith("/") or not (isinstance(value, str) or target.suffix):
        return ShardFolder(target)
    if not (isinstance(value, ShardFolder) or format_in_name(target.name)):
        raise ValueError(
            f"must end in / for a folder of shards, or in {_DOCUMENT_ENDINGS}, not {str(value)!r}"
        )
    return ShardFolder(target) if isinstance(value, ShardFolder) else target


def named_path(value: Any, parse: Parser = path) -> tuple[str, Any]:
    if isinstance(value, str) and is_url(value):
        raise ValueError("must be NAME=FOLDER, not a URL alone")
    name, folder = value if isinstance(value, tuple) else text(value).partition("=")[::2]
    if not name or not folder:
        raise ValueError(f"must be NAME=FOLDER, not {value!r}")
    return text(name), parse(folder)


def source(value: Any) -> Input:
    if isinstance(value, Input):
        return value
    url = url_of(place := path(value))
    return Input(url, NOWHERE) if url else Input(str(place))


def named_source(value: Any, base: Path = Path()) -> NamedInput:
    """INPUT or NAME=INPUT. What names files under `base` is those files, even with = in it."""
    if isinstance(value, tuple) and len(value) == 2:
        return text(value[0]), source(value[1])
    named = isinstance(value, str) and re.fullmatch(r"([^=]+)=(.+)", value)
    if not named or is_url(value) or _names_files(value, base):
        return None, source(value)
    name, rest = named.groups()
    # A hub's acme/model looks like the start of runs/lang=de/p.csv, which may not be written yet.
    is_input = rest == "-" or is_url(rest) or _names_files(rest, base)
    if "/" in name and (name.startswith(("/", ".", "~")) or not is_input):
        return None, source(value)
    return name, source(rest)


def _names_files(pattern: str, base: Path) -> bool:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path's version raises on ~nobody)
    matches = glob.iglob(pattern, root_dir=base, recursive=True)  # noqa: PTH207 (may be absolute)
    return os.path.lexists(base / pattern) or any(matches)


def whole_number(low: int, high: int = 2**63 - 1) -> Parser:
    bounds = f"of at least {low}" if high == 2**63 - 1 else f"from {low} to {high}"

    def parse(value: Any) -> int:
        written = isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,30}", value.strip())
        typed = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if not (written or typed) or not low <= int(value) <= high:
            raise ValueError(f"must be a whole number {bounds}, not {value!r}")
        return int(value)

    return parse


def number(description: str = "", holds: Callable[[float], bool] = lambda _: True) -> Parser:
    def parse(value: Any) -> float:
        try:
            parsed = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            parsed = math.nan
        if not math.isfinite(parsed) or not holds(parsed):
            raise ValueError(f"must be a number {description}".rstrip() + f", not {value!r}")
        return parsed

    return parse


positive_number = number("above 0", lambda value: value > 0)


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")
        return value

    return parse


def comma_list(item: Parser) -> Parser:
    """A list, or its items with commas between them."""

    def parse(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            if re.fullmatch(r"[^,]+\.(txt|json|jsonl|csv|tsv|names|yaml)", value):
                raise ValueError(
                    f"takes values with commas between them, not a file such as {value!r}; give "
                    "the values (a file of class names goes to --label-names)"
                )
            value = [part.strip() for part in value.split(",")]
        items = value if isinstance(value, list | tuple) else [value]
        if not items:
            raise ValueError("must not be empty")
        return tuple(item(part) for part in items)

    return parse


def byte_size(value: Any) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) *([KMGT]?)(i?)B?", str(value), re.IGNORECASE)
    if not match or (not match[2] and float(match[1]) < 1e6):
        raise ValueError(f"must be a size with a unit, such as 500MB or 2GB, not {value!r}")
    step: int = 1024 if match[3] else 1000
    return int(float(match[1]) * step ** " KMGT".index(match[2].upper() or " "))


def duration(value: Any) -> float:
    """Parse a time into seconds."""
    units = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([smhdw]?)", str(value))
    if not match or not float(match[1]):
        raise ValueError(f"must be a time such as 90s, 15m, 26h or 7d, not {value!r}")
    return float(match[1]) * units[match[2]]


def encoding(value: Any) -> str:
    try:
        "".encode(text(value))  # refuses codecs such as zlib, which are no text encodings
        return codecs.lookup(value).name
    except (LookupError, ValueError):
        raise ValueError(f"must name an encoding, such as cp1252, not {value!r}") from None


def assignment(value: Any) -> tuple[str, str]:
    """NAME=VALUE, or an item of a mapping."""
    if isinstance(value, tuple):
        return text(value[0]), str(value[1])
    name, equals, given = text(value).partition("=")
    if not (name and equals):
        raise ValueError(f"must be NAME=VALUE, not {value!r}")
    return name, given
