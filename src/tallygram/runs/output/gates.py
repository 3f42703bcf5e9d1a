"""A run's verdicts and broken rows, for a terminal."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.report import Report
from tallygram.runs.run import PAGE, Verdict, read_runs
from tallygram.runs.series import in_order

_MOST_BROKEN = 5


def with_verdicts(outcome: Outcome, verdicts: Sequence[Verdict]) -> Outcome:
    if not verdicts:
        return outcome
    rows = [
        (v.system, v.gate, "FAILED" if v.passed is False else v.verdict, v.detail) for v in verdicts
    ]
    failed = [
        f"the gate '{v.gate}' failed for {v.system}: {v.detail}"
        for v in verdicts
        if v.passed is False
    ]
    table = PrintedTable("Gates", ["system", "gate", "verdict", "detail"], rows)
    return replace(
        outcome,
        summary=outcome.summary | {"gates": [asdict(v) | {"verdict": v.verdict} for v in verdicts]},
        printed=[*outcome.printed, table],
        failure="\n".join(failed) or None,
    )


def with_gates(outcome: Outcome, report: Report) -> Outcome:
    """The outcome with a stored run's verdicts, its page and the first rows that broke."""
    folder = Path(report)
    # The folder's own page is that of its latest regular run.
    if in_order(read_runs(folder))[-1:] != [report.run]:
        named = outcome.page_folder or outcome.output or folder
        outcome = replace(outcome, page=named / report.run.tables / PAGE)
    if not report.run.gates:
        return outcome
    outcome = with_verdicts(outcome, report.run.gates)
    return replace(
        outcome,
        printed=[*outcome.printed, *_broken_rows(report)],
        warnings=list(dict.fromkeys([*outcome.warnings, *report.run.warnings])),
    )


def _broken_rows(report: Report) -> list[PrintedTable]:
    """A table of the rows that broke under the first failed gate that has any."""
    groups = report.table("broken").partition_by("system", "gate", "part")
    return [
        PrintedTable.of_frame(
            f"First rows that broke for {rows['system'][0]}, under '{rows['gate'][0]}'",
            rows.drop("run_id", "system", "gate", "part")
            .head(_MOST_BROKEN)
            .with_columns(pl.col(pl.String).str.replace(r"(?s)^(.{60}).{2,}", "${1}…")),
        )
        for rows in groups[:1]
    ]
