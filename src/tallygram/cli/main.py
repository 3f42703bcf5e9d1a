"""The entry point, and the one place where errors become exit codes."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from threading import Timer
from types import FrameType

from tallygram.cli.parser import parse_arguments
from tallygram.cli.printing import discard_output, say
from tallygram.command.errors import GateError, InputError, TallygramError

_BAD_PATHS = (errno.ENOENT, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


def _stop(number: int, frame: FrameType | None) -> None:
    """Raise a signal as an exception, so that drafts are removed and our server is stopped."""
    modules = (each.f_globals.get("__name__") for each, _ in traceback.walk_stack(frame))
    if any(str(module).startswith(("numba.", "llvmlite.")) for module in modules):
        # Numba calls Python as it compiles and as a loop returns. An exception raised there is
        # lost, or leaves a broken result, so the signal is sent again until Numba is done.
        again = Timer(0.01, os.kill, (os.getpid(), number))
        again.daemon = True
        again.start()
    else:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def main(arguments: list[str] | None = None) -> int:
    if arguments is not None:
        return _run(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are in any script, which the locale's encoding may not hold.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    codes: list[int] = []
    atexit.register(_leave, codes)  # first, so that it runs after every other clean-up
    codes.append(_run(sys.argv[1:]))
    return codes[0]


def _leave(codes: list[int]) -> None:
    """Exit before Python shuts down, since an engine's thread that then calls it would abort."""
    if codes:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(codes[0])


def _run(arguments: list[str]) -> int:
    try:
        command, settings, as_json = parse_arguments(arguments)
        signal.signal(signal.SIGTERM, _stop)
        # `serve` keeps Python's handler, which asyncio looks for, and an ignored Ctrl-C stays so.
        if command != "serve" and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _stop)
        # Imports make millions of objects that stay, and collecting among them only costs time.
        gc.set_threshold(200_000)
        from tallygram.cli.commands import execute

        execute(command, settings, as_json)
        sys.stdout.flush()
    except TallygramError as error:
        say(f"error: {error}")
        return 2 if isinstance(error, InputError) else 3 if isinstance(error, GateError) else 1
    except BrokenPipeError:
        # The reader has what it wanted. This keeps Python from complaining as it exits.
        discard_output(sys.stdout)
    except OSError as error:
        from tallygram.store.cache import full_disk_message
        from tallygram.store.faults import as_full_disk

        if error.filename and as_full_disk(error):
            say(f"error: {full_disk_message(error)}")
            return 1
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        return 2 if error.errno in (errno.EACCES, *_BAD_PATHS) else 1
    except MemoryError:
        say("error: out of memory; lower --memory or --workers")
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 128 + signal.SIGINT
    return 0
