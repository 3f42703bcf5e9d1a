"""Settings of the commands that read or prune a folder of runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, flag, option, reads, writes
from tallygram.runs.dates import run_date
from tallygram.runs.settings.gates import Resampling

_LEADERBOARD_ENDINGS = {".html": "table", ".md": "markdown", ".tex": "latex"}


def _instant(value: Any) -> str:
    """As runs record their time."""
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"must be a time such as 2026-01-31T02:00, not {value!r}") from None
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, kw_only=True)
class HistorySettings(Settings):
    folder: Path = reads(
        "a folder of reports", values.path, positional=True, changes=True, metavar="FOLDER"
    )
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
    date: str | None = option(
        "the night that should have its runs by now (default: the latest run's)", run_date, None
    )


@dataclass(frozen=True, kw_only=True)
class LeaderboardSettings(Settings):
    folder: Path = HistorySettings.declared("folder")
    output: Path | None = writes(
        "file",
        "the .html, .md or .tex file to write (default: leaderboard.html in the folder)",
        None,
        short="-o",
        parse=values.path,
    )
    metric: tuple[str, ...] = option(
        "rank by this metric, on one task or on all that have it; repeat it for a column each "
        "(default: a task's gated metric, or else the usual one of its kind)",
        values.text,
        (),
        repeated=True,
        metavar="[TASK=]NAME",
    )
    by: tuple[str, ...] = option(
        "a column for each slice that `eval --by COLUMN` stored; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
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
    resamples: int | None = option(
        "shuffles in each paired test; 0 turns tests off (default: 2000, or more for many systems)",
        values.whole_number(0, 100_000),
        None,
    )
    confidence: float = option(
        "1 minus the tests' significance level", Resampling.declarations()["confidence"].parse, 0.95
    )
    seed: int = Resampling.declared("seed")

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
    folder: Path = reads(
        "a report folder", values.path, positional=True, changes=True, metavar="REPORT"
    )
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
