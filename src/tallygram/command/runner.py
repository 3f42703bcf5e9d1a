"""Where a flow's tasks run. This runner keeps them in the process; another uses Prefect."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from tallygram.command.errors import InputError
from tallygram.command.options import Settings
from tallygram.command.resources import (
    VOCABULARY_BYTES_A_WORD,
    Resources,
    available_cores,
    default_memory,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

# Given a stage's name and number of tasks, a block that yields a function to call after each task.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

# What the interpreter with its libraries takes, and what one task takes at most.
_BASE_BYTES = 250_000_000
_TASK_BYTES = 250_000_000


@contextmanager
def no_progress(stage: str, tasks: int) -> Iterator[Callable[[], None]]:
    yield lambda: None


def worker_count(settings: Settings) -> int:
    resources = settings if isinstance(settings, Resources) else Resources()
    affordable = ((resources.memory or default_memory()) - _BASE_BYTES) // _TASK_BYTES
    return max(min(resources.workers or available_cores(), affordable), 1)


def memory_warnings(settings: Resources, words: int) -> list[str]:
    least = _BASE_BYTES + max(_TASK_BYTES // 2, words * VOCABULARY_BYTES_A_WORD)
    if not settings.memory or settings.memory * 1.25 >= least:
        return []
    return [f"--memory cannot hold: {words:,} distinct words take about {least / 1e6:,.0f} MB"]


class Runner:
    # Whether a warning is an error. Dispatch sets it from --strict.
    strict = False
    # Whether tasks run on other machines, and the job's folder or URL that those share.
    is_cluster = False
    scratch: Path | None = None
    # The output folder, if Python made it up for a call that named none.
    temporary_report: Path | None = None

    def __init__(self, settings: Settings, progress: Progress = no_progress) -> None:
        memory = settings.memory if isinstance(settings, Resources) else None
        if memory and memory < _BASE_BYTES:
            raise InputError(
                f"--memory cannot hold: tallygram itself takes {_BASE_BYTES / 1e6:,.0f} MB; "
                "give at least that"
            )
        self.workers = worker_count(settings)
        self._progress = progress
        memory = memory or default_memory()
        # What tasks may hold in common, such as a lookup table, while each takes little else.
        self.shared_memory = memory - _BASE_BYTES - self.workers * _TASK_BYTES // 2

    def map(
        self, stage: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Run `task` on every item. The first failure, in the items' order, is raised."""
        results = []
        with self._progress(stage, len(items)) as advance:
            for result in self._results(stage, task, items):
                results.append(result)
                advance()
        return results

    def local(self) -> "Runner":
        """The runner for tasks that need this process's files."""
        return self

    def warn(self, warnings: Sequence[str]) -> None:
        """Tell of warnings before an output is written, so that --strict can still stop that."""
        if self.strict and warnings:
            raise InputError(f"{'. '.join(warnings)} (--strict makes a warning an error)")

    def call(self, stage: str, task: Callable[..., Result], *arguments: object) -> Result:
        return self.map(stage, partial(_apply, task), [arguments])[0]

    def _results(
        self, stage: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        if len(items) == 1:
            yield task(items[0])  # on this thread, where Ctrl-C reaches it
            return
        # Threads suffice: NumPy, Polars, Arrow and DuckDB release the interpreter's lock.
        yield from in_threads(task, items, self.workers)


def _apply(task: Callable[..., Result], arguments: tuple[object, ...]) -> Result:
    return task(*arguments)


def in_batches(items: Sequence[Item], size: Callable[[Item], int], limit: int) -> list[list[Item]]:
    """Consecutive items, gathered while their sizes stay within `limit`."""
    batches: list[list[Item]] = []
    filled = limit
    for item in items:
        if not batches or filled + size(item) > limit:
            batches.append([])
            filled = 0
        batches[-1].append(item)
        filled += size(item)
    return batches


def in_threads(
    task: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Yield each item's result in order. A ThreadPoolExecutor's worker can hang after Ctrl-C."""
    waiting = deque(enumerate(items))
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def work() -> None:
        with suppress(IndexError):  # nothing is left
            while True:
                place, item = waiting.popleft()
                try:
                    finished.put((place, task(item), None))
                except BaseException as error:
                    waiting.clear()  # every earlier item has begun, and later ones are not needed
                    finished.put((place, None, error))

    threads, early = [], {}
    try:
        for _ in range(min(workers, len(items))):
            thread = Thread(target=work, daemon=True)
            thread.start()
            threads.append(thread)
        for wanted in range(len(items)):
            while wanted not in early:
                place, result, error = finished.get()
                early[place] = result, error
            result, error = early.pop(wanted)
            if error is not None:
                raise error
            yield result
    finally:
        waiting.clear()
        for thread in threads:
            thread.join()


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Do the work on another thread during the block, and then raise any error that it did."""
    errors: list[BaseException] = []

    def run() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        thread.join()
    if errors:
        raise errors[0]
