"""The systems in a folder of reports, ranked on each task."""

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.runs.leaderboard import render_leaderboard
from tallygram.runs.output.leaderboard import as_latex, as_markdown, leaderboard_outcome
from tallygram.runs.settings.folders import LeaderboardSettings
from tallygram.store.files import write_page, write_text
from tallygram.tasks.runs.read_leaderboard import read_leaderboard

_WRITERS = {"table": render_leaderboard, "markdown": as_markdown, "latex": as_latex}


def leaderboard(settings: LeaderboardSettings, runner: Runner) -> Outcome:
    board = read_leaderboard(settings)
    text, output = _WRITERS[settings.written_as](board), settings.output
    if settings.written_as == "table":
        usual = "leaderboard-trial.html" if settings.trial else "leaderboard.html"
        output = write_page(text, output, settings.folder / usual)
    elif output:
        write_text(output, text)
    return leaderboard_outcome(board, output, text)
