"""Faults of a disk or a network file system that may be gone at the next try."""

import errno
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

RETRY_SECONDS = (1, 5, 30)

_PASSING = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.EBUSY, errno.ECONNRESET)


def may_pass(error: object) -> bool:
    return isinstance(error, OSError) and error.errno in _PASSING


def retried(work: Callable[[], Result], allowed: Callable[[], bool] = lambda: True) -> Result:
    for pause in RETRY_SECONDS:
        try:
            return work()
        except OSError as error:
            if not (may_pass(error) and allowed()):
                raise
        time.sleep(pause)
    return work()
