"""Settings of the commands that look at stored folders, or set up and run jobs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tallygram.settings import values
from tallygram.settings.monitoring import Resampling
from tallygram.settings.options import Settings, choice, flag, option, reads, writes

_LEADERBOARD_ENDINGS = {".html": "table", ".md": "markdown", ".tex": "latex"}


def _folder(help: str) -> Any:
    return reads(help, values.path, positional=True, metavar="FOLDER")


def _instant(value: Any) -> str:
    """As runs record their time."""
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"must be a time such as 2026-01-31T02:00, not {value!r}") from None
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, kw_only=True)
class InfoSettings(Settings):
    folder: Path = _folder("a model, a count table, a vector set or a report")
    page: Path | None = writes(
        "file",
        "also write a model's page to this file",
        None,
        parse=values.path,
        metavar="FILE.html",
    )
    views: Path | None = writes(
        "file",
        "also write a model's views and macros, for plain DuckDB, to this file",
        None,
        parse=values.path,
        metavar="FILE.sql",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.views and self.views.suffix.lower() != ".sql":
            yield f"{spell('views')} must end in .sql"
        if self.page and self.page.suffix.lower() != ".html":
            yield f"{spell('page')} must end in .html"


@dataclass(frozen=True, kw_only=True)
class SqlSettings(Settings):
    folder: Path = _folder("a folder that tallygram wrote, a folder of reports, or a table's file")
    query: str | None = option(
        "DuckDB SQL (default: read it at a prompt, or from standard input)",
        values.text,
        None,
        positional=True,
        metavar="QUERY",
    )
    format: str = choice("how rows are printed", ("table", "csv", "json"), "table")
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
class InitSettings(Settings):
    folder: Path = option("where to write", values.path, Path(), positional=True, metavar="FOLDER")


@dataclass(frozen=True, kw_only=True)
class ServeSettings(Settings):
    jobs: tuple[Path, ...] = reads(
        "job files with schedules", values.path, positional=True, repeated=True, metavar="JOB.toml"
    )


@dataclass(frozen=True, kw_only=True)
class HistorySettings(Settings):
    folder: Path = _folder("a folder of reports")
    output: Path | None = writes(
        "file",
        "the page to write (default: history.html in the folder)",
        None,
        short="-o",
        parse=values.path,
    )
    metric: tuple[str, ...] = option(
        "a metric to show; may be repeated (default: the gated ones, or else the headline ones)",
        values.text,
        (),
        repeated=True,
    )


@dataclass(frozen=True, kw_only=True)
class LeaderboardSettings(Resampling):
    folder: Path = HistorySettings.declared("folder")
    output: Path | None = writes(
        "file",
        "the .html, .md or .tex file to write (default: leaderboard.html in the folder)",
        None,
        short="-o",
        parse=values.path,
    )
    metric: tuple[str, ...] = option(
        "rank by this metric, on one task or on all that have it; may be repeated (default: a "
        "task's gated metric, or else the usual one of its kind)",
        values.text,
        (),
        repeated=True,
        metavar="[TASK=]NAME",
    )
    format: str = choice(
        "what is printed; only a table comes with the page", _LEADERBOARD_ENDINGS.values(), "table"
    )
    trial: bool = flag("count trial runs too")
    since: str | None = option(
        "say which figures are older than this time, and leave out older trials (default: in a "
        "job that evaluates, its start)",
        _instant,
        None,
        metavar="TIME",
    )
    resamples: int = option(
        "shuffles in each paired test; 0 turns tests off", values.whole_number(0, 100_000), 2000
    )
    confidence: float = option(
        "1 minus the tests' significance level", Resampling.declarations()["confidence"].parse, 0.95
    )

    @property
    def written_as(self) -> str:
        return _LEADERBOARD_ENDINGS[self.output.suffix.lower()] if self.output else self.format

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.output and self.output.suffix.lower() not in _LEADERBOARD_ENDINGS:
            yield f"{spell('output')} must end in .html, .md or .tex"
        elif self.is_set("format") and self.format != self.written_as:
            yield f"{spell('format')} {self.format} does not suit the ending of {self.output}"


@dataclass(frozen=True, kw_only=True)
class ForgetSettings(Settings):
    folder: Path = reads("a report folder", values.path, positional=True, metavar="REPORT")
    keep: int | None = option(
        "keep the N latest runs, and any baseline", values.whole_number(1), None, metavar="N"
    )
    older_than: float | None = option(
        "remove only runs older than this, such as 90d, and no baseline",
        values.duration,
        None,
        metavar="AGE",
    )
    run: tuple[str, ...] = option(
        "remove this run, even a baseline; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="ID",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if not (self.keep or self.older_than or self.run):
            yield f"say which runs, with {spell('keep')}, {spell('older_than')} or {spell('run')}"


@dataclass(frozen=True, kw_only=True)
class CacheSettings(Settings):
    action: str = option(
        "show what the cache holds, or clear it",
        values.one_of("show", "clear"),
        "show",
        positional=True,
        metavar="show|clear",
    )
