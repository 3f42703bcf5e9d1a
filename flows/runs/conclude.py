"""The end of every run: judge its gates, and add it to its report folder."""

from dataclasses import replace
from pathlib import Path

from tallygram.command.runner import Runner
from tallygram.runs.gates.judge import judge
from tallygram.runs.new_run import NewRun
from tallygram.runs.report import Report
from tallygram.runs.settings.gates import Gating
from tallygram.runs.statistics.measure import Measured
from tallygram.tasks.runs.publish_run import keep_run, publish_run


def conclude(
    run: NewRun, folder: Path | None, runner: Runner, measured: Measured | None = None
) -> Report:
    """Without a `folder`, the report lies beside the run's tables, in scratch space."""
    if isinstance(run.settings, Gating) and run.settings.gate:
        verdicts, warnings = runner.call("gates", judge, run, measured, folder)
        run = replace(run, gates=verdicts, warnings=[*run.warnings, *warnings])
    store = publish_run if folder and folder != runner.temporary_report else keep_run
    folder = folder or run.tables.folder.with_name("report")
    runner.call("publish", store, folder, run)
    return Report(folder, run.tables.run_id)
