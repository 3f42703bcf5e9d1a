import contextlib
import gzip
import importlib
import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import tallygram

zstd = importlib.import_module(
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
)

ROOT = Path(__file__).resolve().parent.parent
TALLYGRAM = [sys.executable, "-m", "tallygram"]


def require(condition, reason):
    """Skip on a machine that lacks something, except in CI, which must have it all."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def peer(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        require(False, f"{module} is not installed")


def write(name, content):
    """Write bytes, text, a list of lines or a list of JSON records."""
    if isinstance(content, list):
        lines = (line if isinstance(line, str) else json.dumps(line) for line in content)
        content = "".join(f"{line}\n" for line in lines)
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def run_process(*arguments, **options):
    command = [*TALLYGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def random_corpus(seed, lines=60, words=12, longest=9):
    """Sentences over a Zipfian vocabulary."""
    chance = random.Random(seed)
    vocabulary = [f"w{number}" for number in range(words)]
    weights = [1 / rank for rank in range(1, words + 1)]
    return [
        " ".join(chance.choices(vocabulary, weights, k=chance.randint(1, longest)))
        for _ in range(lines)
    ]


def read_arpa(path):
    """For each n-gram: its log10 probability and backoff."""
    entries = {}
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        for line in file:
            if "\t" in line:
                prob, words, *backoff = line.rstrip("\n").split("\t")
                entries[tuple(words.split(" "))] = float(prob), float(*backoff or [0])
    return entries


def all_rows(model):
    with tallygram.connect(model) as database:
        return database.sql("from ngrams order by n, ngram").fetchall()


def program(name):
    return str(Path(sys.executable).with_name(name))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def background(command, log, **options):
    """A process that is stopped, with all that it started, when the block ends."""
    with Path(log).open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
        )
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_until(condition, seconds, *ignored, pause=0.1):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(*ignored):
            if result := condition():
                return result
        time.sleep(pause)
    pytest.fail(f"not so after {seconds} s")


def tables_of(folder):
    """The name of a model's tables, which is a hash of their content."""
    return json.loads(Path(folder, "manifest.json").read_text())["tables"]


def zst_lines(path):
    return pl.read_lines(path)["line"].to_list()
