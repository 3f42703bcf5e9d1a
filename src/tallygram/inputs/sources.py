"""From what the user named (files, folders, globs, standard input) to a list of files."""

import glob
import hashlib
import io
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.passing_faults import may_pass
from tallygram.command.urls import SCHEMES, as_named, url_of
from tallygram.command.values import Input

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

# How much larger text is than a compressed file of it.
_PACKING = 3.5
_PACKED_ENDINGS = (".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip", ".parquet", ".xlsx")


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # as messages and outputs show it
    frame: Any = field(default=None, compare=False, repr=False)  # in place of a file
    # The columns that its folders' names give it, as in lang=de/.
    partitions: tuple[tuple[str, str | None], ...] = ()
    _found_as: tuple[int, ...] = field(init=False, compare=False, repr=False)
    _held: bytes | None = field(default=None, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_found_as", self._state())

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the file, and fail if it has changed since it was found."""
        if self._held is not None:
            yield io.BufferedReader(io.BytesIO(self._held))
            return
        with _opened(self.path, self.name) as file:
            try:
                yield file
            except Exception:
                self._refuse_if_changed()  # a change explains whatever else went wrong
                raise
            self._refuse_if_changed()

    @contextmanager
    def held_in_memory(self) -> Iterator[None]:
        """Read a small file once, however often the block opens it."""
        with self.open() as file:
            object.__setattr__(self, "_held", file.read())
        try:
            yield
        finally:
            object.__setattr__(self, "_held", None)

    def for_arrow(self) -> Any:
        """Arrow's own handle, which reads without Python's lock. Use it inside `open`."""
        import pyarrow as pa

        return pa.OSFile(os.fsencode(self.path))

    def _refuse_if_changed(self) -> None:
        # A URL's local copy never changes, though other commands' hard links move its times.
        if self._state() != self._found_as and not url_of(self.path):
            raise TallygramError(
                f"{self.name} changed while it was read; run again once it is complete"
            ) from None

    def _state(self) -> tuple[int, ...]:
        status = _status(self.path)
        if status is None:
            return ()
        # The last shows a copy that kept its original's size and time.
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def identity(self) -> Hashable:
        """What all the names of one file have in common."""
        if self.frame is not None:
            return id(self)
        # The local copies of different URLs may be links to one download.
        status = None if url_of(self.path) else _status(self.path)
        # Some network file systems give every file the number 0.
        return (status.st_dev, status.st_ino) if status and status.st_ino else self.path.resolve()

    def fingerprint(self) -> dict[str, Any]:
        """As a manifest records it."""
        if self.frame is not None:
            return {"name": self.name, "bytes": None, "sha256": None}
        with self.open() as file:
            digest = hashlib.sha256()
            while chunk := file.read(1 << 22):
                digest.update(chunk)
            return {"name": self.name, "bytes": file.tell(), "sha256": digest.hexdigest()}

    def text_bytes(self) -> int:
        """An estimate, if the file is compressed."""
        size, is_plain = self.stamp()[0], self.path.suffix.lower() not in _PACKED_ENDINGS
        return size if is_plain else int(size * _PACKING)

    def stamp(self) -> tuple[int, int]:
        """Changes when the file does."""
        if self._held is not None:
            return self._found_as[0], self._found_as[1]
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


def find_sources(inputs: Iterable[Input], spool: Path) -> list[Source]:
    """Every file named, once. Pipes are copied into `spool`, to be read more than once."""
    sources = []
    for item in inputs:
        if item.frame is not None:
            sources.append(Source(item.path, str(item.label), item.frame))
            continue
        if item.pattern == "-":
            copy = _spooled(lambda: nullcontext(sys.stdin.buffer), spool / "stdin")
            sources.append(Source(copy, "standard input"))
            continue
        if _is_stored_folder(item.path) and (item.path / "manifest.json").exists():
            raise InputError(
                f"{printable(item.path)} is a model, report or other result of tallygram's, where "
                "text or a table is wanted; give those files, or save a table with `tallygram sql`"
            )
        for path in matching_files(item):
            name = item.label or printable(path)
            source = Source(path.absolute(), name, partitions=_partitions(item, path))
            if not path.is_file():
                copy = spool / f"pipe-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"
                source = Source(_spooled(partial(_opened, path, name), copy), name)
            sources.append(source)
    return distinct_files(sources)


def distinct_files(sources: Iterable[Source]) -> list[Source]:
    """Each file under its first name, however many paths, folders, globs and links lead to it."""
    first: dict[Hashable, Source] = {}
    for source in sources:
        first.setdefault(source.identity(), source)
    return list(first.values())


def matching_files(item: Input) -> list[Path]:
    # A name that exists is that file, even if it holds glob characters.
    if _status(item.path) or os.path.lexists(item.path):
        named = [item.path]
    elif glob.escape(item.pattern) != item.pattern:
        matches = glob.glob(item.pattern, root_dir=item.base, recursive=True)  # noqa: PTH207
        named = [item.base / match for match in sorted(matches) if not _is_marker(Path(match).name)]
        if not named:
            raise InputError(f"no file matches {printable(item.path)}; check the pattern")
        named = _outside_stored_folders(named) or named  # unless it asks for just their tables
    else:
        raise InputError(f"{printable(item.path)} does not exist; check the path")
    # `**` matches a folder and also the files in it.
    files = list(dict.fromkeys(file for path in named for file in _files_under(path, ())))
    refuse_versioned_tables(item.path, files)
    if not files:
        raise InputError(f"the folder {printable(item.path)} holds no files to read")
    return files


def has_files_to_read(folder: Path) -> bool:
    return any(_files_under(folder, ()))


def names_a_file(text: str) -> bool:
    if text.startswith(tuple(f"{scheme}://" for scheme in SCHEMES)):
        return True
    return os.path.lexists(text) or ("/" in text and bool(glob.glob(text)))  # noqa: PTH207


def fresh_sources(sources: list[Source], newest: bool, max_age: float | None) -> list[Source]:
    files = [source for source in sources if source.frame is None]
    if newest and files:
        sources = files = [max(files, key=lambda source: (source.stamp()[1], source.name))]
    for source in files:
        age = time.time() - source.stamp()[1] / 1e9
        if max_age and age > max_age:
            raise InputError(
                f"{source.name} is stale: it changed {timedelta(seconds=round(age))} ago, and "
                f"--max-age is {timedelta(seconds=max_age)}; check what writes it"
            )
    return sources


def printable(path: Path) -> str:
    return os.fsencode(as_named(path)).decode(errors="backslashreplace")


def _status(path: Path) -> os.stat_result | None:
    """None for a file that is not there, but not for one that a passing fault hides."""
    try:
        return path.stat()
    except OSError as error:
        if may_pass(error):
            raise
        return None


def _opened(path: Path, name: str) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        if may_pass(error):
            raise  # worth a retry, which bad input never gets
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def _partitions(item: Input, file: Path) -> tuple[tuple[str, str | None], ...]:
    """From the Hive folders in a named folder or glob. A file named alone has none."""
    if "=" not in str(file):
        return ()
    top = item.path.parent if item.path.is_dir() else item.base
    folders = file.parent.parts[len(top.parts) :] if file != item.path else ()
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder[1:])
    return tuple((key, None if value == _HIVE_NULL else value) for key, value in pairs)


def _files_under(path: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (resolved := path.resolve()) not in ancestors:
        for child in sorted(path.iterdir(), key=str):
            if not _is_marker(child.name) and not _is_stored_folder(child):
                yield from _files_under(child, (*ancestors, resolved))


def _outside_stored_folders(paths: list[Path]) -> list[Path]:
    folders = {folder for path in paths for folder in (path, *path.parents)}
    stored = set(filter(_is_stored_folder, folders))
    return [path for path in paths if stored.isdisjoint((path, *path.parents))]


def _is_stored_folder(path: Path) -> bool:
    """Whether tallygram keeps a model, a report or the like there, or has begun to."""
    if not path.is_dir():
        return False
    if (path / ".tallygram").is_dir():
        return True
    try:
        manifest = json.loads((path / "manifest.json").read_bytes())
        return str(manifest["format"]).startswith("tallygram-")
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        if may_pass(error):
            raise
        return False


def _is_marker(name: str) -> bool:
    """Hidden files, and what Spark, macOS, Windows and Office leave beside data."""
    markers = ("_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_delta_log", "__MACOSX")
    prefixes = (".", "~$", "_started_", "_committed_")
    return name.startswith(prefixes) or name in (*markers, "Thumbs.db", "desktop.ini")


def _spooled(open_pipe: Callable[[], AbstractContextManager[BinaryIO]], path: Path) -> Path:
    if not path.exists():  # a pipe gives its bytes only once
        with open_pipe() as pipe, path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    return path


def refuse_versioned_tables(named: Path, files: Sequence[Path]) -> None:
    """Refuse Delta and Hudi tables, whose folders keep the files of deleted rows."""
    if files == [named]:
        return  # one file, which the user chose
    parents = {file.parent for file in files}
    for folder in parents.union(*(parent.parents for parent in parents)):
        own = (file for file in files if file.is_relative_to(folder))
        if (folder / "_delta_log").is_dir() and not {*own} <= _appended_files(folder):
            kind, how = "Delta", f"polars.read_delta({str(folder)!r}).write_parquet(FILE)"
        elif (folder / ".hoodie").is_dir():
            kind, how = "Hudi", "Spark"
        else:
            continue
        raise InputError(
            f"{folder} is a {kind} table, whose files may hold deleted rows; export its current "
            f"rows to Parquet first, with {how}"
        )


def _appended_files(table: Path) -> set[Path]:
    """The files of a Delta table that has only ever been appended to; otherwise none."""
    log = "".join(path.read_text("utf-8", "replace") for path in table.glob("_delta_log/*.json"))
    if re.search(r'"(remove|deletionVector)"\s*:\s*\{', log):
        return set()
    return {table / unquote(name) for name in re.findall(r'"path"\s*:\s*"([^"]+)"', log)}
