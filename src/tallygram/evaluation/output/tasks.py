"""One outcome for the runs of several tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tallygram.command.outcome import Outcome


def outcome_of_tasks(outcomes: Mapping[str, Outcome], errors: Sequence[str]) -> Outcome:
    """Join the tasks' outcomes. `errors` say why other tasks or systems were not evaluated."""
    printed, notes, warnings, gates, headlines, failures = [], [], [], [], [], []
    problems = list(errors)
    for task, outcome in outcomes.items():
        printed += [replace(table, title=f"{task}: {table.title}") for table in outcome.printed]
        notes += [f"{task}: {note}" for note in outcome.notes]
        warnings += outcome.warnings
        gates += [{**verdict, "task": task} for verdict in outcome.summary.get("gates") or ()]
        if outcome.headline:
            headlines.append(f"{task}: {outcome.headline}")
        if outcome.failure:
            failures.append(f"{task}: {outcome.failure}")
        if outcome.error:
            problems.append(f"{task}: {outcome.error}")
    last = list(outcomes.values())[-1]
    verdicts = {outcome.summary.get("passed") for outcome in outcomes.values()} - {None}
    if any(verdict["passed"] is None for verdict in gates):
        verdicts.discard(True)
    summary = {
        "run_id": last.summary["run_id"],
        "tasks": {task: outcome.summary for task, outcome in outcomes.items()},
        "gates": gates,
        "passed": all(verdicts) if verdicts else None,
    }
    return replace(
        last,
        summary=summary,
        printed=printed,
        notes=notes,
        warnings=list(dict.fromkeys(warnings)),
        headline="; ".join(headlines) or None,
        failure="\n".join(failures) or None,
        error="\n".join(problems) or None,
    )
