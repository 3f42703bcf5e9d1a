"""Adding the verdicts of gates to an outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tallygram.display.outcome import Outcome, PrintedTable
from tallygram.settings.monitoring import Gate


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
