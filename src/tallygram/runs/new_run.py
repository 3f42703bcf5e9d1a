"""A run as it is being written."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from tallygram.command.options import Settings
from tallygram.command.version import VERSION
from tallygram.inputs.skips import Skip, by_reason
from tallygram.runs.kinds import run_kind
from tallygram.runs.run import Run, RunInput, Verdict
from tallygram.runs.settings.gates import Night
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.tables import all_tables
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.store.url_names import with_urls

_POLARS_TYPES: dict[str, pl.DataType] = {
    "varchar": pl.String(),
    "bigint": pl.Int64(),
    "double": pl.Float64(),
    "boolean": pl.Boolean(),
    "timestamp": pl.Datetime("us"),
}


def schema_of(view: str) -> pl.Schema:
    return pl.Schema({name: _POLARS_TYPES[kind] for name, kind in all_tables()[view].items()})


@dataclass(frozen=True)
class RunTables:
    """Where a run's tables are filled, before all else about it is known."""

    folder: Path
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    _random: str = field(default_factory=lambda: secrets.token_hex(3))

    @property
    def run_id(self) -> str:
        """An id that sorts by time."""
        return f"{self.time:%Y%m%dT%H%M%S}.{self.time.microsecond // 1000:03d}-{self._random}"

    def file(self, view: str, system: int = 0, part: int = 0) -> Path:
        return self.folder / view / f"{system:03d}-{part:06d}.parquet"

    def write(self, view: str, rows: pl.DataFrame) -> None:
        """Store rows without a `run_id`, whose other columns have any order and numeric types."""
        schema = schema_of(view)
        labelled = rows.with_columns(run_id=pl.lit(self.run_id)).select(*schema)
        self.write_as_given(view, labelled.cast(schema))

    def write_as_given(self, view: str, rows: pl.DataFrame) -> None:
        """Store rows that may have further columns, or fractional counts."""
        if rows.height:
            save_parquet(rows, self.file(view))

    def scan(self, view: str) -> pl.LazyFrame:
        files = sorted((self.folder / view).glob("[0-9]*.parquet"))
        return scan_parquet(*files) if files else pl.LazyFrame(schema=schema_of(view))


@dataclass(frozen=True, kw_only=True)
class NewRun:
    """See Run, which it becomes."""

    tables: RunTables
    kind: str
    task: str | None
    signature: str
    settings: Settings
    inputs: Sequence[RunInput]
    warnings: Sequence[str]
    skips: Sequence[Skip] = ()
    metrics: Sequence[Metric] = ()
    rows: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    absent: Mapping[str, str] = field(default_factory=dict)
    example_score: str | None = None
    examples_key: str | None = None
    gates: Sequence[Verdict] = ()
    # Where rows were dropped: the gold data's slices and classes, which the figures may lack.
    gold_slices: Sequence[str] = ()
    gold_classes: Sequence[str] = ()

    def as_run(self) -> Run:
        """The run as it will be stored, with URLs in place of their local copies."""
        settings = self.settings.recorded()
        night = Night.taken_from(self.settings)
        return Run(
            run_id=self.tables.run_id,
            time=self.tables.time.isoformat(timespec="milliseconds"),
            date=night.date or self.tables.time.astimezone().isoformat(),
            label=night.label,
            params=dict(night.param),
            absent=with_urls(dict(self.absent)),
            tallygram_version=VERSION,
            kind=self.kind,
            task=self.task,
            signature=run_kind(self.kind).full_signature(self.signature, settings),
            rows=self.rows,
            settings=settings,
            inputs=[RunInput(**with_urls(vars(each))) for each in self.inputs],
            warnings=with_urls([*self.warnings]),
            skipped=by_reason(self.skips),
            metrics={metric.name: metric for metric in self.metrics},
            gates=[replace(each, detail=with_urls(each.detail)) for each in self.gates],
            example_score=self.example_score,
            examples_key=self.examples_key,
        )
