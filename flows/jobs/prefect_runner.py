"""The runner that gives a flow's tasks to Prefect, as task runs."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import UUID

from tallygram.command.options import Settings
from tallygram.command.passing_faults import RETRY_SECONDS, may_pass
from tallygram.command.runner import Item, Progress, Result, Runner

# isort: split
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

_CLUSTER_BACKLOG = 1000
# A task run costs Prefect a third of a partition's work, so a long stage's tasks share runs.
_RUNS_A_WORKER = 4


def _may_pass(task: Any, run: Any, state: Any) -> bool:
    return may_pass(state.result(raise_on_failure=False))


# Prefect hashes and walks a task's arguments. A partial is opaque to it, and so costs nothing.
@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=list(RETRY_SECONDS),
    retry_condition_fn=_may_pass,
)
def _task_run(work: Callable[[], Any]) -> Any:
    return work()


def _each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [work(item) for item in items]


class PrefectRunner(Runner):
    def __init__(
        self,
        settings: Settings,
        progress: Progress,
        task_runs: list[UUID],
        scratch: Path | None = None,
    ) -> None:
        super().__init__(settings, progress)
        self.scratch, self._in_process = scratch, Runner(settings, progress)
        self._task_runs = task_runs
        self.task_failed = False
        context = FlowRunContext.get()
        if context and not isinstance(context.task_runner, ThreadPoolTaskRunner):
            self.workers = _CLUSTER_BACKLOG  # a cluster's own scheduler decides what runs
            self.shared_memory = 0
            self.is_cluster = True

    def local(self) -> Runner:
        self._in_process.strict = self.strict
        return self._in_process if self.is_cluster else self

    def _results(
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        size = math.ceil(len(items) / (_RUNS_A_WORKER * self.workers)) or 1
        groups = [items[start : start + size] for start in range(0, len(items), size)]
        return chain.from_iterable(self._task_results(stage, partial(_each, work), groups))

    def _task_results(
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        named = _task_run.with_options(name=stage)
        # Submitting only as workers come free bounds memory, and lets a failure stop the rest.
        free = threading.Semaphore(self.workers)
        pending: deque[tuple[PrefectFuture[Any], threading.Event]] = deque()

        def finish(done: threading.Event, _: object) -> None:
            done.set()
            free.release()

        try:
            for item in items:
                free.acquire()
                while pending and pending[0][1].is_set():
                    yield pending.popleft()[0].result()
                future, done = named.submit(partial(work, item)), threading.Event()
                future.add_done_callback(partial(finish, done))
                pending.append((future, done))
                self._task_runs.append(future.task_run_id)
            while pending:
                yield pending.popleft()[0].result()
        except Exception:
            self.task_failed = True
            raise
        finally:
            for future, _ in pending:
                future.wait()
