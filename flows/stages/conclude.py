"""The end of every monitored run: judge its gates, and add it to its report folder."""

from dataclasses import replace
from pathlib import Path

from tallygram.flows.outcomes.outcome import Exhibit, Outcome
from tallygram.flows.running.runner import Runner
from tallygram.report.stored import Report
from tallygram.tasks.gates import Judging, judge
from tallygram.tasks.publish_run import publish_run


def conclude(judging: Judging, scratch: Path, runner: Runner) -> Report:
    run = judging.run
    if judging.settings.gate:
        verdicts = runner.call("gates", judge, judging)
        run = run | {"gates": verdicts, "passed": all(verdict["passed"] for verdict in verdicts)}
    output = judging.history or scratch / "report"
    runner.call("publish", publish_run, output, run, judging.tables)
    return Report(output, run["run_id"])


def with_gates(outcome: Outcome, report: Report) -> Outcome:
    if not (verdicts := report.info()["gates"]):
        return outcome
    rows = [
        (v["system"], v["gate"], "passed" if v["passed"] else "FAILED", v["detail"])
        for v in verdicts
    ]
    failed = [
        f"the gate '{v['gate']}' failed for {v['system']}: {v['detail']}"
        for v in verdicts
        if not v["passed"]
    ]
    return replace(
        outcome,
        summary=outcome.summary | {"gates": verdicts},
        exhibits=[
            *outcome.exhibits,
            Exhibit("Gates", ["system", "gate", "verdict", "detail"], rows),
        ],
        failure="; ".join(failed) or None,
    )
