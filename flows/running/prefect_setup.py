"""Reaching a Prefect server: the user's, or an embedded one that lasts for a block."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

# Prefect reads this as it loads, so every module that needs Prefect imports this one first.
os.environ.setdefault("DO_NOT_TRACK", "1")

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings, temporary_settings

from tallygram.errors import InputError, TallygramError
from tallygram.store.locks import create_locked

# A user's own choice, in the environment or in a Prefect file, stands.
_DEFAULTS: dict[Any, Any] = {
    "server.analytics_enabled": False,
    "cloud.enable_orchestration_telemetry": False,
    # A first start migrates a new database, which takes longer than the usual 20 s allow.
    "server.ephemeral.startup_timeout_seconds": 180,
    # One event at a time, the embedded server falls far behind and loses records as it stops.
    "server.services.task_run_recorder.batch_size": 100,
    "server.services.task_run_recorder.flush_interval": 1,
}
_FINAL_STATES = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]
_RECORDING_SECONDS = 60


@contextmanager
def prefect_server(task_runs: Sequence[UUID]) -> Iterator[None]:
    """An embedded server stops only when it has recorded the `task_runs` listed by then."""
    with temporary_settings(set_defaults=_DEFAULTS) as settings:
        if settings.api.url:
            require_server(settings.api.url)
            yield
            return
        from prefect.server.api.server import SubprocessASGIServer

        server = SubprocessASGIServer()
        # Servers that start together on a new database race to migrate it, and all fail.
        lock = create_locked(settings.home)
        try:
            server.start()
            lock.release()
            with temporary_settings({"api.url": server.api_url}):
                try:
                    yield
                except Exception:
                    _wait_until_recorded(task_runs)
                    raise
                else:
                    _wait_until_recorded(task_runs)
                finally:
                    # Left to the end of the process, they would call a server that is gone.
                    APILogWorker.drain_all(timeout=5)
                    EventsWorker.drain_all(timeout=5)
        finally:
            lock.release()
            server.stop()


def require_own_server(purpose: str) -> None:
    if not get_current_settings().api.url:
        raise InputError(
            f"{purpose} needs a running Prefect server. Start one with\n"
            "  PREFECT_SERVER_ANALYTICS_ENABLED=false prefect server start --host 127.0.0.1\n"
            "and name it with\n"
            "  export PREFECT_API_URL=http://127.0.0.1:4200/api"
        )


def require_server(url: str) -> None:
    with get_client(sync_client=True) as client:
        if fault := client.api_healthcheck():
            raise TallygramError(
                f"the Prefect server at {url} does not answer ({fault}); start it with "
                "`prefect server start`, or unset PREFECT_API_URL"
            )


def silence_console() -> None:
    """Leave the terminal to our progress lines and messages. The server still gets every log."""
    for logger in (logging.getLogger(), *map(logging.getLogger, logging.root.manager.loggerDict)):
        for handler in logger.handlers:
            if (
                handler.name == "console"
                and "level" not in get_current_settings().logging.model_fields_set
            ):
                handler.setLevel(logging.CRITICAL + 1)


def _wait_until_recorded(task_runs: Sequence[UUID]) -> None:
    waiting = set(task_runs)
    deadline = time.monotonic() + _RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while waiting and time.monotonic() < deadline:
            asked = {"id": {"any_": [*waiting][:200]}, "state": {"type": {"any_": _FINAL_STATES}}}
            ended = client.read_task_runs(task_run_filter=TaskRunFilter.model_validate(asked))
            waiting -= {run.id for run in ended}
            if ended:
                deadline = time.monotonic() + _RECORDING_SECONDS
            else:
                time.sleep(0.2)
