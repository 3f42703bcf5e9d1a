"""Reaching a Prefect server: the user's, or an embedded one that lasts for a block."""

import logging
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies_environment
from uuid import UUID

# Prefect reads this as it loads, so every module that needs Prefect imports this one first.
os.environ.setdefault("DO_NOT_TRACK", "1")

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import Settings, get_current_settings, temporary_settings

from tallygram.command.errors import InputError, TallygramError
from tallygram.store.locks import create_locked

# A user's own choice, in the environment or in a Prefect file, stands.
_DEFAULTS: dict[Any, Any] = {
    "server.analytics_enabled": False,
    "cloud.enable_orchestration_telemetry": False,
    # A first start migrates a new database, which takes longer than the usual 20 s allow.
    "server.ephemeral.startup_timeout_seconds": 180,
    # One event at a time, the embedded server falls far behind and loses records as it stops.
    "server.services.task_run_recorder.batch_size": 100,
    "server.services.task_run_recorder.flush_interval": 0.2,
}
_FINAL_STATES = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]
_RECORDING_SECONDS = 60
_HEALTH_SECONDS = 12
_STOPPING_SECONDS = 5
_SERVER_LOG = "tallygram-server.log"


def _bypass_proxy_for_loopback() -> None:
    """Prefect's clients obey HTTP_PROXY, but a proxy cannot reach a server on this machine."""
    proxies = getproxies_environment()
    if proxies.keys() & {"http", "https", "all"} and proxies.get("no") != "*":
        hosts = [host for host in proxies.get("no", "").split(",") if host]
        hosts += ["127.0.0.1", "localhost"]
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(dict.fromkeys(hosts))


_bypass_proxy_for_loopback()


@contextmanager
def prefect_server(meanwhile: Callable[[], None] = lambda: None) -> Iterator[Callable[[], None]]:
    """Yields a function that stops the server if it is ours, for an exit that skips clean-ups.

    `meanwhile` is called before the server is needed, and so while an embedded one starts.
    """
    with temporary_settings(set_defaults=_DEFAULTS) as settings, ExitStack() as stack:
        if settings.api.url:
            with _password_apart(settings.api.url) as url:
                meanwhile()
                _require_server(url)
                yield lambda: None
            return
        settings.home.mkdir(0o700, parents=True, exist_ok=True)  # its records quote users' data
        # Servers that start together on a new database race to migrate it, and all fail.
        lock = create_locked(settings.home)
        try:
            server, url = _start_server(settings)
            stack.callback(_stop_server, server)
            meanwhile()
            _wait_for_server(url, settings)
        finally:
            lock.release()
        ours: dict[Any, Any] = {"api.url": url}
        if password := settings.server.api.auth_string:
            ours["api.auth_string"] = password
        with temporary_settings(ours):
            yield partial(_stop_server, server)


def _start_server(settings: Settings) -> tuple[subprocess.Popen[bytes], str]:
    """Returns at once, with the API's URL. The port is open, so a request waits for the server."""
    script = Path(__file__).with_name("embedded_server.py")
    ours = {"PREFECT_UI_ENABLED": "0"}
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        (settings.home / _SERVER_LOG).open("wb") as log,  # one stopped mid-query prints errors
    ):
        server = subprocess.Popen(
            [sys.executable, "-P", script, str(listener.fileno())],
            env=os.environ | ours | settings.to_environment_variables(exclude_unset=True),
            stderr=log,
            pass_fds=[listener.fileno()],
        )
        return server, f"http://127.0.0.1:{listener.getsockname()[1]}/api"


def _wait_for_server(url: str, settings: Settings) -> None:
    seconds = settings.server.ephemeral.startup_timeout_seconds
    try:
        httpx.get(f"{url}/health", timeout=seconds).raise_for_status()
    except httpx.HTTPError as error:
        raise TallygramError(
            f"the embedded Prefect server did not start ({error}); check its database "
            f"and {_SERVER_LOG} in {settings.home}, or set PREFECT_HOME to another folder"
        ) from None


def _stop_server(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(_STOPPING_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()


@contextmanager
def _password_apart(url: str) -> Iterator[str]:
    """Move a URL's USER:PASSWORD to Prefect's setting for it, and yield the bare URL.

    Prefect and httpx repeat the URL in logs, links and errors, but never that setting.
    """
    found = re.fullmatch(r"(\w+://)?(.*)@(.*)", url, re.S)
    if not found:
        yield url
        return
    user, _, password = found[2].partition(":")
    bare, secret = f"{found[1] or ''}{found[3]}", f"{unquote(user)}:{unquote(password)}"
    # Also for the processes that `serve` starts.
    os.environ.update(PREFECT_API_URL=bare, PREFECT_API_AUTH_STRING=secret)
    apart: dict[Any, Any] = {"api.url": bare, "api.auth_string": secret}
    with temporary_settings(apart):
        yield bare


@contextmanager
def recording(task_runs: Sequence[UUID], embedded: bool) -> Iterator[None]:
    """Ends once the server has our logs and events.

    An embedded server is about to stop, so it must also have recorded the `task_runs`.
    """
    timeout = 5 if embedded else None
    try:
        yield
    except Exception:
        _wait_until_recorded(task_runs if embedded else [])
        raise
    else:
        _wait_until_recorded(task_runs if embedded else [])
    finally:
        # Left to the end of the process, they could call a server that is gone.
        APILogWorker.drain_all(timeout=timeout)
        EventsWorker.drain_all(timeout=timeout)


def has_own_server() -> bool:
    return bool(get_current_settings().api.url)


def require_own_server(purpose: str) -> None:
    if not has_own_server():
        raise InputError(
            f"{purpose} needs a running Prefect server. Start one with\n"
            "  PREFECT_SERVER_ANALYTICS_ENABLED=false prefect server start --host 127.0.0.1\n"
            "and name it with\n"
            "  export PREFECT_API_URL=http://127.0.0.1:4200/api"
        )


def server_fault() -> Exception | None:
    """What one health check met, if not a healthy server."""
    with temporary_settings({"client.max_retries": 0}):
        client = get_client({"timeout": _HEALTH_SECONDS}, sync_client=True)
        with client:
            return client.api_healthcheck()


def _require_server(url: str) -> None:
    try:
        with get_client(sync_client=True) as client:
            if fault := client.api_healthcheck():
                raise fault
            client.read_flows(limit=1)  # the health check alone needs no password
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403):
            raise InputError(
                f"the Prefect server at {url} refuses access; set PREFECT_API_AUTH_STRING to its "
                "USER:PASSWORD (or, for Prefect Cloud, PREFECT_API_KEY)"
            ) from None
        reason = str(error).partition("\n")[0]
        raise TallygramError(
            f"the Prefect server at {url} does not answer ({reason}); start it with "
            "`prefect server start`, or unset PREFECT_API_URL"
        ) from None


def silence_console() -> None:
    """Leave the terminal to our progress lines and messages. The server still gets every log."""
    if "level" in get_current_settings().logging.model_fields_set:
        return
    for logger in (logging.getLogger(), *map(logging.getLogger, logging.root.manager.loggerDict)):
        for handler in logger.handlers:
            if handler.name == "console":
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
                time.sleep(0.05)
