"""One run of a report folder, opened for reading."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.command.options import suggestion
from tallygram.command.urls import as_named
from tallygram.runs.kinds import run_kind
from tallygram.runs.new_run import schema_of
from tallygram.runs.pages.notebook_cell import report_cell
from tallygram.runs.run import Run, read_runs
from tallygram.runs.tables import all_tables
from tallygram.store.deferred_files import fetch_deferred
from tallygram.store.listing import Listing
from tallygram.store.table_files import scan_parquet


class Report:
    """One evaluation run: the latest in its folder, unless `run_id` names another."""

    def __init__(self, folder: str | os.PathLike[str], run_id: str | None = None) -> None:
        runs = {run.run_id: run for run in read_runs(Path(folder))}
        if run_id is not None and run_id not in runs:
            raise InputError(f"{folder} has no run {run_id!r}; it has {some_of([*runs][::-1])}")
        self._open(Path(folder), runs[run_id or [*runs][-1]])

    @classmethod
    def of(cls, folder: Path, run: Run) -> "Report":
        """Open a run that was read from this folder's manifest."""
        report = cls.__new__(cls)
        report._open(folder, run)
        return report

    def _open(self, folder: Path, run: Run) -> None:
        self._folder, self.run = folder.absolute(), run
        self._listing = Listing(self._folder / run.tables, run.files)
        self._verified: set[str] = set()

    def __repr__(self) -> str:
        return f"Report({as_named(self)!r}, run_id={self.run_id!r})"

    def _repr_html_(self) -> str:
        return report_cell(self.run, self.scan)

    def __fspath__(self) -> str:
        return str(self._folder)

    @property
    def run_id(self) -> str:
        return self.run.run_id

    @property
    def signature(self) -> str:
        return self.run.signature

    @property
    def metrics(self) -> pl.DataFrame:
        return self.table("metrics")

    @property
    def classes(self) -> pl.DataFrame:
        return self.table("classes")

    @property
    def confusion(self) -> pl.DataFrame:
        return self.table("confusion")

    @property
    def examples(self) -> pl.DataFrame:
        return self.table("examples")

    @property
    def unmatched(self) -> pl.DataFrame:
        return self.table("unmatched")

    @property
    def comparisons(self) -> pl.DataFrame:
        return self.table("comparisons")

    def __getitem__(self, metric: str) -> float | None:
        """One figure of the whole set, where there is one system."""
        summary = self.summary()
        if "metrics" not in summary:
            raise InputError("this run has several systems; use summary() or the metrics table")
        value: float | None = summary["metrics"][metric]
        return value

    def table(self, view: str) -> pl.DataFrame:
        """This run's rows of any view."""
        return self.scan(view).cast({pl.Categorical: pl.String}).collect()

    def scan(self, view: str) -> pl.LazyFrame:
        """The same, read lazily. A report without an output folder must be kept until then."""
        if view not in all_tables():
            raise InputError(f"a run has no table {view!r}; {suggestion(view, all_tables())}")
        if view == "alignments" and self.run.aligned:
            # Imported here, so that other tables do not wait for DuckDB.
            from tallygram.sql.runs.alignments import read_alignments

            return read_alignments(self._files("examples")).lazy()
        if view in ("ngram_gains", "word_f1"):
            from tallygram.sql.runs.translation import read_word_view

            return read_word_view(view, self.scan("bleu_words"), self.scan("comparisons")).lazy()
        files = self._files(view)
        return scan_parquet(*files) if files else pl.LazyFrame(schema=schema_of(view))

    def _files(self, view: str) -> list[Path]:
        if view not in self._verified:
            fetch_deferred([self._listing.folder], [view])
            self._listing.under(view).verify()
            self._verified.add(view)
        names = [name for name in self._listing.entries if name.startswith(f"{view}/")]
        return [self._listing.folder / name for name in names]

    def info(self) -> dict[str, Any]:
        """How the run was made: its time, kind, signature, settings, inputs and warnings."""
        return self.run.facts()

    def summary(self) -> dict[str, Any]:
        """The figures of the whole set, as `eval --json` prints them."""
        whole = self.metrics.filter(pl.col("slice").is_null())
        systems: dict[str, dict[str, Any]] = {}
        for system in self.run.rows or whole["system"].unique(maintain_order=True):
            own = whole.filter(pl.col("system") == system)
            bounds = own.drop_nulls("ci_low").select("metric", "ci_low", "ci_high").iter_rows()
            systems[system] = {
                "metrics": dict(own.select("metric", "value").iter_rows()),
                "intervals": {metric: [low, high] for metric, low, high in bounds},
            }
            if self.run.rows:
                systems[system]["rows"] = self.run.rows[system]
        figures: dict[str, Any] = (
            next(iter(systems.values())) if len(systems) == 1 else {"systems": systems}
        )
        compared = self.comparisons.filter(pl.col("slice").is_null()).drop("run_id", "slice")
        if compared.height:
            changes = self.scan("changes").drop("run_id").collect()
            figures = {**(figures if systems else {}), "comparisons": compared.to_dicts()}
            figures["changes"] = changes.to_dicts()
        if self.run.settings.get("human"):
            figures["agreement"] = self.table("agreement").drop("run_id").to_dicts()
        citations = run_kind(self.run.kind).citations(self.run, self.scan)
        if citations:
            figures["citations"] = citations
        return {**figures, "signature": self.signature, "run_id": self.run_id}
