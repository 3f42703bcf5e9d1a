"""The trends in a folder of reports."""

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.runs.output.history import history_outcome
from tallygram.runs.settings.folders import HistorySettings
from tallygram.runs.trends import render_history
from tallygram.store.files import write_page
from tallygram.tasks.runs.read_history import read_trends


def history(settings: HistorySettings, runner: Runner) -> Outcome:
    found, warnings = read_trends(settings)
    page = render_history(settings.folder.resolve().name, found)
    path = write_page(page, settings.output, settings.folder / "history.html")
    return history_outcome(found, warnings, path)
