"""Showing a command's outcome on the terminal."""

import shlex

from tallygram.cli.printing import print_table, say, visible
from tallygram.command.outcome import Outcome
from tallygram.command.urls import as_named


def warn(outcome: Outcome) -> None:
    for warning in outcome.warnings:
        say(f"warning: {warning}")


def show(outcome: Outcome) -> None:
    for line in outcome.lines:
        print(visible(line))
    for table_shown in outcome.printed:
        print(visible(table_shown.title))
        print_table(table_shown.columns, table_shown.rows, rounded=True)
        print()
    for note in outcome.notes:
        print(visible(note))
    if outcome.output:
        print(visible(f"Written to {as_named(outcome.output)}"))
    if outcome.page:
        print(visible(f"Page: {as_named(outcome.page)}"))
    if outcome.output and outcome.query:
        folder = shlex.quote(as_named(outcome.output))
        print(visible(f'Try: tallygram sql {folder} "{outcome.query}"'))
    print(end="", flush=True)
