"""A stored run, as a report's manifest lists it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from tallygram.command.errors import some_of
from tallygram.runs.dates import instant_of, shown_date
from tallygram.runs.kinds import run_kind
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.upgrade import upgraded
from tallygram.store.folders import read_manifest
from tallygram.store.listing import FileEntries

Warn = Callable[[str], None]

PAGE = "report.html"

# The fields of a run that describe its files.
_STORAGE = ("aligned", "gold_lists", "tables", "files")


@dataclass(frozen=True)
class RunInput:
    role: str
    name: str
    read_as: str
    rows: int | None = None
    files: Sequence[Mapping[str, Any]] | None = None  # their fingerprints


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What one gate found for one system, on the whole set or on a class or slice."""

    system: str
    gate: str
    metric: str
    part: str | None
    value: float | None
    passed: bool | None  # None where nothing was judged
    detail: str
    accepted: bool = False  # whether --accept made a failure the system's new start

    @property
    def verdict(self) -> str:
        return {True: "passed", False: "failed", None: "not judged"}[self.passed]


@dataclass(frozen=True, kw_only=True)
class Run:
    run_id: str
    time: str  # when it was made
    date: str  # the night that it stands for
    label: str | None
    params: Mapping[str, Any]  # of its job
    tallygram_version: str
    kind: str
    task: str | None  # None stands for the name of its report folder
    signature: str
    # For each system: its rows that were `matched`, `missing` and `extra`.
    rows: Mapping[str, Mapping[str, int]]
    absent: Mapping[str, str]  # for each system whose predictions were not there: why
    settings: Mapping[str, Any]
    inputs: Sequence[RunInput]
    warnings: list[str]
    skipped: Mapping[str, int]
    metrics: Mapping[str, Metric]
    gates: Sequence[Verdict]
    example_score: str | None = None  # the column that ranks examples
    # Where there are no gold data: equal for runs on the same examples.
    examples_key: str | None = None
    aligned: bool = False  # whether its examples have word alignments
    gold_lists: bool = False  # whether its examples' gold values are lists
    tables: str = ""  # its folder, inside the report's
    files: FileEntries = field(default_factory=dict)

    @classmethod
    def from_entry(cls, stored: Mapping[str, Any]) -> "Run":
        """The run that a manifest of any release lists."""
        entry = upgraded(stored)
        del entry["passed"]
        entry["inputs"] = [RunInput(**each) for each in entry["inputs"]]
        entry["metrics"] = {each["name"]: Metric(**each) for each in entry["metrics"]}
        entry["gates"] = [Verdict(**each) for each in entry["gates"]]
        return cls(**entry)

    def entry(self) -> dict[str, Any]:
        """The run as a manifest lists it."""
        return self.facts() | {name: getattr(self, name) for name in _STORAGE}

    def facts(self) -> dict[str, Any]:
        """How the run was made and judged, as plain data."""
        facts = {
            each.name: getattr(self, each.name)
            for each in fields(self)
            if each.name not in _STORAGE
        }
        facts["inputs"] = [
            {name: value for name, value in vars(each).items() if value is not None}
            for each in self.inputs
        ]
        facts["metrics"] = [asdict(metric) for metric in self.metrics.values()]
        facts["gates"] = [asdict(verdict) for verdict in self.gates]
        return facts | {"passed": self.passed}

    @property
    def passed(self) -> bool | None:
        """None for a run without gates, or with one that judged nothing."""
        return {"passed": True, "failed": False}.get(_worst(self.gates) or "")

    def verdict_of(self, system: str) -> str | None:
        """The worst of the system's verdicts, or None if it has no gate."""
        return _worst([each for each in self.gates if each.system == system])

    @cached_property
    def place(self) -> tuple[datetime, str]:
        """What runs are ordered by."""
        return instant_of(self.date, self.time), self.run_id

    @property
    def is_dated(self) -> bool:
        """Whether it was given a date, or stands for the moment of its making."""
        return (
            abs(
                datetime.fromisoformat(self.date) - datetime.fromisoformat(self.time)
            ).total_seconds()
            > 0.01
        )

    @property
    def night(self) -> tuple[str, str | None]:
        """What runs share if one repeats the other."""
        return self.date, self.label

    @property
    def day(self) -> str:
        return self.date[:10]

    @property
    def called(self) -> str:
        """Its name in messages."""
        return shown_date(self.date) + (f" ({self.label})" if self.label else "")

    @property
    def trial(self) -> bool:
        return bool(self.settings.get("trial"))

    @property
    def gated_metrics(self) -> list[str]:
        return list(dict.fromkeys(verdict.metric for verdict in self.gates))

    def task_in(self, folder: Path) -> str:
        """The name of its task, given the report folder that holds it."""
        return self.task or folder.resolve().name

    def signature_for(self, metric: str) -> str:
        """What another run must share with it, for this metric of theirs to compare."""
        return run_kind(self.kind).signature_for(self, metric)


def _worst(verdicts: Sequence[Verdict]) -> str | None:
    found = {each.verdict for each in verdicts}
    return next((name for name in ("failed", "not judged", "passed") if name in found), None)


def read_runs(folder: Path) -> list[Run]:
    """The runs that a report's manifest lists, in the order of their storing."""
    return [Run.from_entry(entry) for entry in read_manifest(folder, "report")["runs"]]


def surviving_runs(folder: Path, runs: Sequence[Run], warn: Warn) -> list[Run]:
    """The runs that were not deleted by hand."""
    deleted = [run.run_id for run in runs if not (folder / run.tables).is_dir()]
    if deleted:
        warn(
            f"{folder} lists runs whose folders were deleted, and they are left out: "
            f"{some_of(deleted)}; `tallygram forget {folder} --run ID` takes one off the list"
        )
    return [run for run in runs if run.run_id not in deleted]
