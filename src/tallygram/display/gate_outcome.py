"""Adding a run's gates to what is shown of it."""

from dataclasses import replace
from typing import Any

import polars as pl

from tallygram.display.outcome import Outcome, PrintedTable
from tallygram.display.verdicts import with_verdicts
from tallygram.report.stored_run import Report

_MOST_BROKEN = 5


def with_gates(outcome: Outcome, report: Report) -> Outcome:
    if not (verdicts := report.info()["gates"]):
        return outcome
    outcome = with_verdicts(outcome, verdicts)
    return replace(
        outcome,
        printed=[*outcome.printed, *_broken_rows(report, verdicts)],
        warnings=list(dict.fromkeys([*outcome.warnings, *report.info()["warnings"]])),
    )


def _broken_rows(report: Report, verdicts: list[dict[str, Any]]) -> list[PrintedTable]:
    """Those of the first failed gate that has any."""
    # Older runs have no table of such rows, and their verdicts name no metric.
    if all(v["passed"] or "metric" not in v for v in verdicts):
        return []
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
