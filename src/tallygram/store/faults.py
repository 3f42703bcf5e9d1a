"""Telling which file a failed write was for, so that a message blames the right disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallygram.command.errors import TallygramError

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def as_full_disk(error: Exception) -> OSError | None:
    if isinstance(error, OSError) and error.errno:
        return error if error.errno in _OUT_OF_SPACE else None
    if isinstance(error, TallygramError):
        return None
    # Polars, Arrow, DuckDB and XlsxWriter report the system's errors in words alone.
    for code in _OUT_OF_SPACE:
        if os.strerror(code) in str(error):
            return OSError(code, os.strerror(code))
    return None


@contextmanager
def naming_faults(target: Path, *drafts: Path) -> Iterator[None]:
    """Have a system error name `target`, if it names no file or one in `drafts`."""
    try:
        yield
    except Exception as error:
        fault = as_full_disk(error) or error
        if isinstance(fault, OSError):
            # A failed copy or rename names its source first, and its destination second.
            named = fault.filename2 or fault.filename
            if not isinstance(named, str | Path) or any(map(Path(named).is_relative_to, drafts)):
                named = str(target)
            fault.filename = named
        if fault is error:
            raise
        raise fault from None
