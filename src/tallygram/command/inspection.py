"""Settings of the commands that look at stored folders and the cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, option, reads, writes, writes_text


def _folder(help: str) -> Any:
    return reads(help, values.path, positional=True, metavar="FOLDER")


@dataclass(frozen=True, kw_only=True)
class InfoSettings(Settings):
    folder: Path = _folder("a model, a count table, a vector set or a report")
    page: Path | None = writes_text("also write a model's page to this file", "FILE.html")
    views: Path | None = writes_text(
        "also write a model's views and macros, for plain DuckDB, to this file", "FILE.sql"
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.views and self.views.suffix.lower() != ".sql":
            yield f"{spell('views')} must end in .sql"
        if self.page and self.page.suffix.lower() != ".html":
            yield f"{spell('page')} must end in .html"


@dataclass(frozen=True, kw_only=True)
class SqlSettings(Settings):
    folder: Path = _folder("a folder that tallygram wrote, reports, a table's file, or shards")
    query: str | None = option(
        "DuckDB SQL (default: read it at a prompt, or from standard input)",
        values.text,
        None,
        positional=True,
        metavar="QUERY",
    )
    format: str = choice(
        "how rows are printed", ("table", "csv", "json", "markdown", "latex"), "table"
    )
    output: Path | None = writes("file", "write the rows to this file instead", None, short="-o")
    attach: tuple[tuple[str, Path], ...] = reads(
        "also open another folder, whose views become NAME.view; may be repeated",
        values.named_path,
        (),
        repeated=True,
        metavar="NAME=FOLDER",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.output and not self.query:
            yield f"{spell('output')} needs a query, whose rows it takes"


@dataclass(frozen=True, kw_only=True)
class CacheSettings(Settings):
    action: str = option(
        "show what the cache holds, clear it, or warm it by compiling all loops",
        values.one_of("show", "clear", "warm"),
        "show",
        positional=True,
        metavar="show|clear|warm",
    )
