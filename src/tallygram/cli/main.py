"""The entry point, and the one place where errors become exit codes."""

import errno
import gc
import os
import signal
import sys

from tallygram.cli.parser import parse_arguments
from tallygram.cli.printing import say
from tallygram.errors import GateError, InputError, TallygramError

_USER_FAULTS = (
    errno.ENOENT,
    errno.EACCES,
    errno.EISDIR,
    errno.ENOTDIR,
    errno.ENAMETOOLONG,
    errno.ELOOP,
)


def main(arguments: list[str] | None = None) -> int:
    try:
        command, settings, as_json = parse_arguments(
            sys.argv[1:] if arguments is None else arguments
        )
        # As an exception, so that drafts are removed and an embedded server is stopped.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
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
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        return 2 if error.errno in _USER_FAULTS else 1
    except MemoryError:
        say("error: out of memory; lower --memory or --workers")
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 128 + signal.SIGINT
    return 0
