"""How each step of a job ended, for a terminal and as Markdown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tallygram.command.markup import markdown_table, markdown_text
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.urls import as_named, without_credentials

Status = Literal["ok", "not judged", "failed", "error", "skipped"]

_COUNTED = {
    "ok": "ok",
    "not judged": "not judged",
    "failed": "failed a gate",
    "error": "could not run",
    "skipped": "skipped",
}
_MARKS = {"ok": "✅", "not judged": "❔", "failed": "❌", "error": "⚠️", "skipped": "⏭️"}
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class StepResult:
    name: str
    command: str
    status: Status  # `failed` is for a gate
    outcome: Outcome | None = None
    reason: str = ""  # why it is not ok
    seconds: float = 0

    def __post_init__(self) -> None:
        # A library's error may quote a URL, and a summary is often published.
        object.__setattr__(self, "reason", without_credentials(self.reason))

    @property
    def is_failure(self) -> bool:
        return self.status in ("failed", "error")

    @property
    def result(self) -> str:
        fault = self.reason.partition("\n")[0].partition("; ")[0]
        if self.outcome is None:
            return fault
        figures = self.outcome.headline or next(iter(self.outcome.notes), "")
        return f"{figures}; {fault}" if self.status == "error" else figures

    @property
    def page(self) -> str | None:
        return as_named(self.outcome.page) if self.outcome and self.outcome.page else None

    @property
    def message(self) -> str:
        """All that someone who sees nothing else needs to know of a failure."""
        reason = self.reason.replace("\n", "; ") if self.outcome else self.reason
        return f"{self.name}: {reason}" + (f". Report: {self.page}" if self.page else "")


def ended_with(name: str, command: str, outcome: Outcome, seconds: float = 0) -> StepResult:
    """The result of a step that got as far as an outcome."""
    unjudged = [
        f"the gate '{verdict['gate']}' was not judged for {verdict['system']}: {verdict['detail']}"
        for verdict in outcome.summary.get("gates") or ()
        if verdict["passed"] is None
    ]
    status: Status = "ok"
    reasons = [text for text in (outcome.error, outcome.failure) if text]
    if reasons:
        status = "error" if outcome.error else "failed"
    elif unjudged:
        status, reasons = "not judged", unjudged
    return StepResult(name, command, status, outcome, "\n".join(reasons), seconds)


def tally(job: str, results: Sequence[StepResult]) -> str:
    counts = Counter[str](result.status for result in results)
    parts = [f"{counts[status]} {words}" for status, words in _COUNTED.items() if counts[status]]
    return f"{job}: {', '.join(parts)}"


def closing_tables(results: Sequence[StepResult]) -> list[PrintedTable]:
    """The leaderboards' tables, which sum up the steps before them."""
    boards = (each.outcome for each in results if each.command == "leaderboard")
    return [table for outcome in boards if outcome for table in outcome.printed]


def closing_notes(results: Sequence[StepResult]) -> list[str]:
    """How to read the closing tables."""
    boards = [r.outcome for r in results if r.command == "leaderboard" and r.outcome]
    return [note for outcome in boards for note in outcome.notes]


def as_markdown(job: str, results: Sequence[StepResult], notes: Sequence[str] = ()) -> str:
    parts = [f"## {markdown_text(tally(job, results))}", *map(markdown_text, notes)]
    notable = [r for r in results if r.is_failure]
    notable += [r for r in results if r.status == "not judged"]
    if notable:
        parts.append("\n".join(f"- {_MARKS[r.status]} {markdown_text(r.message)}" for r in notable))
    rows = [(f"{_MARKS[r.status]} {r.status}", r.name, r.result, r.page) for r in results]
    parts.append(markdown_table(["status", "step", "result", "page"], rows))
    for table in closing_tables(results):
        parts += [f"### {markdown_text(table.title)}", markdown_table(table.columns, table.rows)]
    parts += map(markdown_text, closing_notes(results))
    warnings = [f"{r.name}: {text}" for r in results if r.outcome for text in r.outcome.warnings]
    if warnings:
        listed = "\n".join(f"- {markdown_text(text)}" for text in warnings[:_MOST_WARNINGS])
        parts.append(f"### Warnings ({len(warnings):,})\n\n{listed}")
    return "\n\n".join(part.strip("\n") for part in parts) + "\n"
