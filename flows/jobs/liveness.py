"""Telling a deployment's dead runs from its live ones, so that the dead give up their slot.

A run locks a file until its process ends. A run with no file here is on another machine, or has
not reached its first step. It counts as dead once its record on the server stops changing.
"""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from datetime import datetime
from pathlib import Path
from threading import Thread
from uuid import UUID

# isort: split
import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import PrefectException
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Crashed

_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
_HEARTBEAT_SECONDS = 60
_SILENCE_SECONDS = 300  # as long as Prefect's lease on a slot
_MESSAGE = "Its process ended without reporting a result."


def show_alive(run: FlowRun) -> None:
    """Show life until the process ends, as Prefect reports a result after the flow returns."""
    folder = _lock_folder(run.deployment_id)
    if folder.is_dir():  # only `serve` makes and tidies it
        # Named only once it is locked, or it would look dead for a moment.
        draft = folder / f"{run.id}.new"
        fcntl.flock(os.open(draft, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_EX)
        draft.replace(draft.with_suffix(".lock"))
    repeat(lambda client: client.update_flow_run(run.id, name=run.name), _HEARTBEAT_SECONDS)


def repeat(request: Callable[[SyncPrefectClient], object], seconds: float) -> None:
    """Repeat a request in the background until the process ends, even if it fails."""

    def loop() -> None:
        while True:
            time.sleep(seconds)
            with (
                suppress(httpx.HTTPError, PrefectException, OSError),
                get_client(sync_client=True) as client,
            ):
                request(client)

    Thread(target=copy_context().run, args=[loop], daemon=True).start()


class DeadRuns:
    def __init__(self, deployment: UUID, silence: float = _SILENCE_SECONDS) -> None:
        self._deployment, self._silence = deployment, silence
        self._folder = _lock_folder(deployment)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._first_seen: dict[tuple[UUID, datetime | None], float] = {}

    def mark(self, client: SyncPrefectClient) -> list[str]:
        """Ends them on the server, and returns their names."""
        # Locks are read first, so that a run which ends well meanwhile is not taken for dead.
        held = {file.stem: _is_locked(file) for file in self._folder.glob("*.lock")}
        runs = _unfinished(client, deployment_id=self._deployment)
        now = time.monotonic()
        records = [(run.id, run.updated) for run in runs]
        self._first_seen = {record: self._first_seen.get(record, now) for record in records}
        silent = {id for (id, _), seen in self._first_seen.items() if now - seen > self._silence}
        dead = [run for run in runs if not held.get(str(run.id), run.id not in silent)]
        for run in dead:
            _end(client, run)
        for name in (name for name, locked in held.items() if not locked):
            (self._folder / f"{name}.lock").unlink(missing_ok=True)
        return [run.name for run in dead]


def _lock_folder(deployment: UUID | None) -> Path:
    return get_current_settings().home / "tallygram-runs" / str(deployment)


def _is_locked(path: Path) -> bool:
    try:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:  # held, or else beyond our judging
        return True
    return False


def _unfinished(client: SyncPrefectClient, **ids: UUID) -> list[FlowRun]:
    asked = {key: {"any_": [value]} for key, value in ids.items()} | _UNFINISHED
    return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(asked))


def _end(client: SyncPrefectClient, run: FlowRun) -> None:
    for subflow in _unfinished(client, parent_flow_run_id=run.id):
        _end(client, subflow)
    tasks = TaskRunFilter.model_validate({"flow_run_id": {"any_": [run.id]}, **_UNFINISHED})
    for task in client.read_task_runs(task_run_filter=tasks):
        client.set_task_run_state(task.id, Crashed(message=_MESSAGE), force=True)
    ending = Cancelled if run.state and run.state.is_cancelling() else Crashed
    client.set_flow_run_state(run.id, ending(message=_MESSAGE), force=True)
