"""Running contenders in turn, each in a process of its own, and printing how they compare."""

import itertools
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

TALLYGRAM = [str(Path(sys.executable).with_name("tallygram"))]


class Unavailable(Exception):
    """A peer or the data is missing."""


class Cost(NamedTuple):
    """The peaks are sampled every 50 ms."""

    seconds: float
    processor: float  # seconds of the whole process, on all cores
    memory: int  # resident in all its processes together
    disk: int  # by which the file system grew


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[str | Path]
    # Removed before each run, so that nothing is reused.
    cold: Sequence[Path] = ()
    # Whether the last word of its output is the seconds to count, and not the whole process's.
    times_itself: bool = False
    after: "Contender | None" = None  # run before it each time, and not timed


@dataclass(frozen=True)
class Race:
    title: str
    contenders: Sequence[Contender]  # ratios are to the first
    # Started before the runs, such as a server, and stopped after them.
    setting: AbstractContextManager[object] = field(default_factory=nullcontext)


def calling(name: str, function: Callable[..., object], *arguments: object) -> Contender:
    """A function that prepares its data, and then prints the seconds that its work takes."""
    shown = ", ".join(repr(str(value)) for value in arguments)
    code = f"from {function.__module__} import {function.__name__} as run; run({shown})"
    return Contender(name, [sys.executable, "-c", code], times_itself=True)


def print_seconds(work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(time.perf_counter() - started)


def in_turn(name: str, *contenders: Contender) -> Contender:
    script = " && ".join(shlex.join(map(str, each.command)) for each in contenders)
    return Contender(
        name, ["sh", "-c", script], [path for each in contenders for path in each.cold]
    )


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise Unavailable(f"{name} is not on PATH; docs/reference/benchmarks.md says how to build it")


def run_race(race: Race, runs: int) -> None:
    results: dict[str, list[Cost]] = {each.name: [] for each in race.contenders}
    with race.setting:
        for _ in range(runs):
            for contender in race.contenders:
                results[contender.name].append(measure(contender))
    print(f"\n{race.title}")
    ours = [cost.seconds for cost in results[race.contenders[0].name]]
    for name, costs in results.items():
        times = [cost.seconds for cost in costs]
        ratios = [theirs / own for theirs, own in zip(times, ours, strict=True)]
        _, processor, memory, disk = map(max, zip(*costs, strict=True))
        peaks = f"processor {processor:6.1f} s  memory {memory / 1e6:6,.0f} MB"
        peaks += f"  disk {disk / 1e6:6,.0f} MB"
        print(f"  {name:34} {_spread(times)} s  {peaks}  ratio {_spread(ratios)}", flush=True)


def measure(contender: Contender) -> Cost:
    if contender.after:
        measure(contender.after)
    for path in contender.cold:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    os.sync()  # so that nobody pays for the writes of the one before
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        started, spent = time.perf_counter(), _processor_seconds()
        process = subprocess.Popen(contender.command, stdout=out, stderr=log)
        with ThreadPoolExecutor(1) as pool:
            sampling = pool.submit(_peak_bytes, process)
            status = process.wait()
            seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            raise RuntimeError(f"{contender.name} failed:\n{log.read().decode()[-2000:]}")
        if contender.times_itself:
            out.seek(0)
            seconds = float(out.read().split()[-1])
    return Cost(seconds, _processor_seconds() - spent, *sampling.result())


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _peak_bytes(process: subprocess.Popen) -> tuple[int, int]:
    """Sampled rarely enough not to take a core from the contender."""
    peak, family, ticks = 0, [], itertools.count()
    cache = Path(os.environ["TALLYGRAM_CACHE"]).parent
    before = fullest = shutil.disk_usage(cache).used
    while process.returncode is None:
        fullest = max(fullest, shutil.disk_usage(cache).used)
        with suppress(psutil.Error):
            if next(ticks) % 20 == 0:
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    return peak, fullest - before


def _spread(values: list[float]) -> str:
    return f"{statistics.median(values):7.3g} ({min(values):.3g} to {max(values):.3g})"
