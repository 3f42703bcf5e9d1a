"""The memory and cores of this machine, and the settings that limit their use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tallygram.command import values
from tallygram.command.options import Settings, option

# A model's vocabulary and unigrams are held whole, whatever the budget.
VOCABULARY_BYTES_A_WORD = 110


def available_cores(root: Path = Path("/")) -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for quota, period in _control_group_values(root, "", "cpu.max"):
        limits.append(math.ceil(quota / period))
    return min(limits)


def default_memory(root: Path = Path("/")) -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        limits += [limit for (limit,) in _control_group_values(root, controller, name)]
    return min(limits) // 2


def return_free_memory() -> None:
    """glibc keeps freed memory, which piles up in a thread that does many kinds of work in turn."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _control_group_values(root: Path, controller: str, name: str) -> Iterator[list[int]]:
    """The numbers in this file of the process's control group, and of each one above it."""
    own = Path()
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers == controller:
                own = Path(path.lstrip("/"))
    for group in (own, *own.parents):
        file = root / "sys/fs/cgroup" / controller / group / name
        with suppress(OSError, ValueError):  # no such file, or "max"
            yield [int(word) for word in file.read_text().split()]


@dataclass(frozen=True, kw_only=True)
class Resources(Settings):
    memory: int | None = option(
        "memory to stay within, such as 2GB (default: half of what is available)",
        values.byte_size,
        None,
        metavar="SIZE",
        recorded=False,
    )
    workers: int | None = option(
        "tasks to run at once (default: one a core)",
        values.whole_number(1, 1024),
        None,
        recorded=False,
    )
