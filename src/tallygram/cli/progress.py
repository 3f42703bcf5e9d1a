"""Progress on standard error: bars on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tallygram.cli.printing import say

_LOG_EVERY_SECONDS = 10
_SHORT_SECONDS = 5  # a stage that ends within this time prints nothing


def show_progress(stage: str, tasks: int) -> AbstractContextManager[Callable[[], None]]:
    return (_bar if sys.stderr.isatty() else _lines)(stage, tasks)


@contextmanager
def _lines(stage: str, tasks: int) -> Iterator[Callable[[], None]]:
    started = logged = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, logged
        done += 1
        ended_late = done == tasks and time.monotonic() - started > _SHORT_SECONDS
        if ended_late or time.monotonic() - logged > _LOG_EVERY_SECONDS:
            logged = time.monotonic()
            say(f"{stage}: {done}/{tasks} in {logged - started:.1f} s")

    yield advance


@contextmanager
def _bar(stage: str, tasks: int) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<12}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task(stage, total=tasks)
        yield lambda: bars.advance(bar)
