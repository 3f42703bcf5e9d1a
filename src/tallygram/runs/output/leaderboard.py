"""A leaderboard for a terminal, as JSON, and as Markdown or LaTeX."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tallygram.command.markup import (
    Markdown,
    latex_tabular,
    latex_text,
    markdown_table,
    markdown_text,
)
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.leaderboard import Leaderboard, Ranking

# More columns than this, with their intervals, are wider than a paper's page.
_MOST_COLUMNS_WITH_INTERVALS = 3


def leaderboard_outcome(board: Leaderboard, output: Path | None, text: str) -> Outcome:
    """Without an output, `text` is all that is printed, so that it can be piped."""
    if output is None:
        return Outcome(_summary(board), [], warnings=board.warnings, lines=text.splitlines())
    header, *rows = _grid(board, str, _plain_cell)
    printed = PrintedTable(
        f"Leaderboard of {board.subject or board.title}", header, [*map(tuple, rows)]
    )
    notes = board.notes(with_intervals=False)
    headline = f"written to {output}"
    return Outcome(
        _summary(board), [printed], notes, board.warnings, output=output, headline=headline
    )


def as_markdown(board: Leaderboard) -> str:
    header, *rows = ([*map(Markdown, row)] for row in _grid(board, markdown_text, _markdown_cell))
    return f"{markdown_table(header, rows)}\n\n{markdown_text(_caption(board))}\n"


def as_latex(board: Leaderboard) -> str:
    columns = len(board.systems if board.tasks_run_down else board.rankings)
    with_intervals = columns <= _MOST_COLUMNS_WITH_INTERVALS
    header, *rows = _grid(board, latex_text, partial(_latex_cell, with_intervals=with_intervals))
    groups = [rows[:-1], rows[-1:]] if board.tasks_run_down and board.mean else [rows]
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        *latex_tabular("l" * len(header), header, *groups),
        rf"\caption{{{latex_text(_caption(board, with_intervals))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _caption(board: Leaderboard, with_intervals: bool = True) -> str:
    sentences = [f"Results on {board.subject}."] if board.subject else []
    sentences += ["The best figure is bold.", *board.notes(with_intervals)]
    sentences += [f"Warning: {warning}." for warning in board.warnings]
    return " ".join(sentences)


def _grid(
    board: Leaderboard, escape: Callable[[str], str], cell: Callable[[Ranking, str], str]
) -> list[list[str]]:
    """The header, and then the rows."""
    systems = board.systems
    lines = [[board.corner, *map(escape, systems)]]
    for ranking in board.rankings:
        title, metric = board.heading(ranking)
        name = f"{title} ({metric})" if title and metric else title or metric
        cells = (cell(ranking, system) if system in ranking.cells else "-" for system in systems)
        lines.append([escape(name), *cells])
    return lines if board.tasks_run_down else [[*row] for row in zip(*lines, strict=True)]


def _plain_cell(ranking: Ranking, system: str) -> str:
    cell = ranking.cells[system]
    return f"{ranking.figure(cell.value)} {cell.letters}".strip()


def _markdown_cell(ranking: Ranking, system: str) -> str:
    cell = ranking.cells[system]
    bold = "**" if ranking.leads(system) else ""
    letters = cell.letters and f"<sup>{cell.letters}</sup>"
    return f"{bold}{ranking.figure(cell.value)}{bold}{letters} {ranking.interval(cell)}".strip()


def _latex_cell(ranking: Ranking, system: str, with_intervals: bool) -> str:
    cell = ranking.cells[system]
    value = ranking.figure(cell.value)
    text = rf"\textbf{{{value}}}" if ranking.leads(system) else value
    text += cell.letters and rf"\textsuperscript{{{cell.letters}}}"
    if with_intervals and ranking.interval(cell):
        text += rf" {{\scriptsize {ranking.interval(cell)}}}"
    return text.replace("-", "$-$")


def _summary(board: Leaderboard) -> dict[str, Any]:
    means = board.mean.cells if board.mean else {}
    return {
        "systems": [
            {"system": name, "mean": means[name].value if name in means else None}
            for name in board.systems
        ],
        "tasks": [
            {
                "task": task.task,
                "metric": task.metric.name,
                "slice": task.slice,
                "direction": task.metric.direction,
                "signature": task.signature,
                "results": [{"system": name, **vars(cell)} for name, cell in task.cells.items()],
                "pairs": [vars(pair) for pair in task.pairs],
            }
            for task in board.tasks
        ],
        "notes": board.notes(),
        "warnings": board.warnings,
    }
