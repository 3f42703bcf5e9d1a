"""What a flow has to say when it ends, for a terminal, a Prefect artifact or Python."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallygram.command.errors import GateError, InputError

if TYPE_CHECKING:
    import polars as pl

MOST_ROWS = 25


@dataclass(frozen=True)
class PrintedTable:
    title: str
    columns: list[str]
    rows: list[tuple[Any, ...]]

    @classmethod
    def of_figures(cls, title: str, figures: Mapping[str, Any]) -> "PrintedTable":
        return cls(title, ["figure", "value"], list(figures.items()))

    @classmethod
    def of_frame(cls, title: str, frame: "pl.DataFrame", most: int = MOST_ROWS) -> "PrintedTable":
        if frame.height > most:
            title += f" ({most} of {frame.height:,})"
        return cls(title, frame.columns, frame.head(most).rows())


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any]  # what --json prints
    printed: list[PrintedTable]
    notes: list[str] = field(default_factory=list)  # shown with the tables
    warnings: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # a result that is plain text
    output: Path | None = None
    page_folder: Path | None = None  # where report.html lies, if not in the output
    page: Path | None = None  # by default report.html; dispatch leaves None unless it exists
    query: str | None = None  # one to try on the output
    headline: str | None = None  # the result in a few words, for a job's summary
    failure: str | None = None  # why a gate failed
    error: str | None = None  # why part of the work could not be done; it outranks a gate

    def raise_if_failed(self) -> None:
        if self.error:
            raise InputError("\n".join(filter(None, [self.error, self.failure])))
        if self.failure:
            raise GateError(self.failure)
