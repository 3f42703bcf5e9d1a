"""A run as it is being written."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.options import Settings
from tallygram.command.version import VERSION
from tallygram.inputs.skips import Skip, by_reason
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.tables import SCHEMAS, scan_run_table, write_run_table
from tallygram.store.stand_in_names import with_urls


@dataclass(frozen=True)
class RunTables:
    """Where a run's tables are filled, before all else about it is known."""

    folder: Path
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    _random: str = field(default_factory=lambda: secrets.token_hex(3))

    @property
    def run_id(self) -> str:
        """Ids sort by time."""
        return f"{self.time:%Y%m%dT%H%M%S}.{self.time.microsecond // 1000:03d}-{self._random}"

    def write(self, view: str, rows: pl.DataFrame) -> None:
        """Rows without a `run_id`, whose other columns have any order and numeric types."""
        labelled = rows.with_columns(run_id=pl.lit(self.run_id)).select(*SCHEMAS[view])
        write_run_table(self.folder, view, labelled.cast(pl.Schema(SCHEMAS[view])))

    def scan(self, view: str) -> pl.LazyFrame:
        return scan_run_table(self.folder, view)


@dataclass(frozen=True)
class RunInput:
    role: str
    name: str
    read_as: str
    rows: int | None = None
    files: Sequence[Mapping[str, Any]] | None = None  # their fingerprints


@dataclass(frozen=True, kw_only=True)
class NewRun:
    tables: RunTables
    kind: str
    task: str | None  # None stands for the name of its report folder
    signature: str
    settings: Settings
    inputs: Sequence[RunInput]
    warnings: Sequence[str]
    skips: Sequence[Skip] = ()
    metrics: Sequence[Metric] = ()
    # For each system: its rows that were `matched`, `missing` and `extra`.
    rows: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    example_score: str | None = None  # the column that ranks examples
    gates: Sequence[Mapping[str, Any]] = ()
    # Where rows were dropped: the gold data's slices and classes, which the figures may lack.
    gold_slices: Sequence[str] = ()
    gold_classes: Sequence[str] = ()
    # Where there are no gold data: equal for runs on the same examples.
    examples_key: str | None = None

    def entry(self) -> dict[str, Any]:
        """As a report's manifest lists it."""
        inputs = (vars(each).items() for each in self.inputs)
        return {
            "run_id": self.tables.run_id,
            "time": self.tables.time.isoformat(timespec="milliseconds"),
            "tallygram_version": VERSION,
            **{name: getattr(self, name) for name in ("kind", "task", "signature", "rows")},
            "settings": self.settings.recorded(),
            "inputs": with_urls([{k: v for k, v in items if v is not None} for items in inputs]),
            "warnings": with_urls([*self.warnings]),
            "skipped": by_reason(self.skips),
            "metrics": [asdict(metric) for metric in self.metrics],
            "gates": with_urls([*self.gates]),
            "passed": all(gate["passed"] for gate in self.gates) if self.gates else None,
        } | {n: value for n in ("example_score", "examples_key") if (value := getattr(self, n))}
