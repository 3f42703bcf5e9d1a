"""A run's verdicts and broken rows, for a terminal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.report import Report
from tallygram.runs.settings.gates import Gate


def with_verdicts(outcome: Outcome, verdicts: list[dict[str, Any]]) -> Outcome:
    rows = [
        (v["system"], v["gate"], "passed" if v["passed"] else "FAILED", v["detail"])
        for v in verdicts
    ]
    failed = [
        f"the gate '{v['gate']}' failed for {v['system']}: {v['detail']}"
        for v in verdicts
        if not v["passed"]
    ]
    table = PrintedTable("Gates", ["system", "gate", "verdict", "detail"], rows)
    return replace(
        outcome,
        summary=outcome.summary | {"gates": verdicts},
        printed=[*outcome.printed, table],
        failure="\n".join(failed) or None,
    )


def with_limits(outcome: Outcome, gates: Sequence[Gate]) -> Outcome:
    """Judge the figures of its own summary."""
    verdicts = [
        {"system": "corpus", "gate": str(gate), "metric": gate.metric, "part": None}
        | {"value": value, "passed": gate.admits(value), "detail": f"it is {value:,.10g}"}
        for gate in gates
        for value in [outcome.summary[gate.metric]]
    ]
    return with_verdicts(outcome, verdicts) if verdicts else outcome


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
