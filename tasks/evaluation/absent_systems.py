"""The systems that a run should have had, and lacks."""

from collections.abc import Mapping
from pathlib import Path

from tallygram.runs.new_run import NewRun
from tallygram.runs.run import read_runs
from tallygram.runs.series import runs_before, same_source
from tallygram.store.folders import kind_of


def gone_from_long_table(new: NewRun, folder: Path) -> dict[str, str]:
    """Find the last run's systems that the table lacks. They stay absent until --accept."""
    run = new.as_run()
    if run.trial or run.settings.get("accept") or kind_of(folder) != "report":
        return {}
    # One folder may hold the runs of several tables.
    earlier = [
        each
        for each in runs_before(run, read_runs(folder))
        if each.settings.get("system_column")
        and each.rows.keys() & run.rows.keys()
        and (each.task or same_source(each, run))
    ]
    expected = [*earlier[-1].rows, *earlier[-1].absent] if earlier else []
    reason = "the table has no rows for it; if it is gone for good, run once with --accept"
    files = {each.name.partition(": ")[0] for each in run.inputs if each.role in ("pred", "text")}
    return {name: reason for name in expected if name not in {*run.rows, *files}}


def absence_message(absent: Mapping[str, str]) -> str | None:
    lines = [f"{system} was not evaluated: {reason}" for system, reason in absent.items()]
    return "\n".join([*lines, "the other systems' results are in the report"]) if lines else None
