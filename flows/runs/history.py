"""The last night and the trends, in a folder of reports."""

import os
from urllib.parse import quote

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.runs.history import standings, trends
from tallygram.runs.output.history import history_outcome
from tallygram.runs.pages.history import render_history
from tallygram.runs.settings.folders import HistorySettings
from tallygram.store.files import write_page
from tallygram.tasks.runs.read_history import read_task_runs


def history(settings: HistorySettings, runner: Runner) -> Outcome:
    warnings: list[str] = []
    folder, usual = settings.folder, settings.folder / "history.html"
    runs = read_task_runs(folder, warnings.append)
    found = trends(runs, settings.metric)
    if not found:
        known = {name: None for each in runs for own in each.figures.values() for name in own}
        raise InputError(
            f"no run in {folder} has such a figure; the metrics are: {', '.join(known)}"
        )
    tonight = max([(settings.date or "")[:10], *(each.run.day for each in runs)])
    last_night = standings(runs, found, tonight)
    root = quote(os.path.relpath(folder, (settings.output or usual).parent)) + "/"
    page = render_history(folder.resolve().name, tonight, last_night, found, root)
    path = write_page(page, settings.output, usual)
    return history_outcome(tonight, last_night, found, warnings, path)
