"""Ending a process whose Prefect server is gone."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event, Lock, Thread
from typing import NoReturn

from tallygram.command.errors import TallygramError
from tallygram.command.urls import without_credentials
from tallygram.flows.jobs.prefect_setup import server_fault

# isort: split
from prefect.settings import get_current_settings

_PAUSE_SECONDS = 3
_ending = Lock()


@contextmanager
def ending_without_server(
    before: Callable[[], None] = lambda: None, times: int = 1
) -> Iterator[None]:
    """If the server stays silent for `times` the usual wait, calls `before` and exits with 1.

    An exception cannot do this: on its way out, Prefect retries each change of state for a minute,
    and then each event that it has queued. Outputs are safe from an abrupt end, as from a kill.
    """
    settings = get_current_settings()
    # Half of the time for which Prefect retries one request: 32 s, unless the user asks for more.
    patience = times * 2 ** max(settings.client.max_retries, 5)
    over = Event()

    def end(fault: Exception) -> NoReturn:
        with _ending:
            try:
                before()
                sys.stdout.flush()
                message = (
                    f"error: the Prefect server at {settings.api.url} stopped answering ({fault}); "
                    "finished steps are kept, so run again once there is a server"
                )
                print(without_credentials(message), file=sys.stderr, flush=True)
            finally:
                os._exit(1)

    def watch() -> None:
        silent_since = None
        while not over.wait(_PAUSE_SECONDS):
            asked = time.monotonic()
            if not (fault := server_fault()):
                silent_since = None
            elif silent_since is None:
                silent_since = asked
            elif time.monotonic() - silent_since > patience and not over.is_set():
                end(fault)

    Thread(target=copy_context().run, args=[watch], daemon=True).start()
    try:
        yield
    except Exception as error:
        # A client that has never connected fails at once, with no retries.
        if not isinstance(error, TallygramError) and (fault := server_fault()):
            end(fault)
        raise
    finally:
        over.set()
