"""A job of one small step, beside an empty Prefect flow. Each starts an embedded server."""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import TALLYGRAM, Contender, Race

_JOB = """\
[[step]]
run = "eval labels"
gold = "gold.txt"
pred = "predicted.txt"
output = "report"
"""
_EMPTY_FLOW = """\
from prefect import flow

@flow
def empty():
    pass

empty()
"""
# Both run without telemetry, and the peer gets as long as we do to migrate its database.
_SETTINGS = [
    "PREFECT_API_URL=",
    "DO_NOT_TRACK=1",
    "PREFECT_SERVER_ANALYTICS_ENABLED=false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS=180",
]


def first_job(work: Path) -> Race:
    return Race("A job that evaluates 200 labels, with a new PREFECT_HOME", _contenders(work))


def later_job(work: Path) -> Race:
    used = [replace(each, cold=(), after=each) for each in _contenders(work)]
    return Race("A job that evaluates 200 labels, with a used PREFECT_HOME", used)


def _contenders(work: Path) -> list[Contender]:
    (folder := work / "small-job").mkdir(exist_ok=True)
    for name, step in ("gold.txt", 1), ("predicted.txt", 2):
        labels = (("cat", "dog", "hen")[row * step % 3] for row in range(200))
        (folder / name).write_text("\n".join(labels) + "\n")
    (job := folder / "job.toml").write_text(_JOB)
    (flow := folder / "empty_flow.py").write_text(_EMPTY_FLOW)
    home = folder / "prefect-home"
    start = ["env", f"PREFECT_HOME={home}", *_SETTINGS]
    cold = [home, folder / "report", work / "cache"]
    return [
        Contender("tallygram run", [*start, *TALLYGRAM, "run", job], cold),
        Contender("an empty Prefect flow", [*start, sys.executable, flow], [home]),
    ]
