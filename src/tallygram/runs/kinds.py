"""The kinds of run. Each subject declares its own, in a module that imports no engine."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tallygram.command.errors import InputError
from tallygram.command.imports import load
from tallygram.runs.statistics.metric import Metric

if TYPE_CHECKING:
    import polars as pl

    from tallygram.runs.report import Report
    from tallygram.runs.run import Run
    from tallygram.runs.statistics.measure import Measured

# Each has KINDS, a list of RunKind, and TABLES, as runs/tables.py has.
SUBJECTS = ("evaluation.runs", "lm.runs", "corpus.runs", "tracing.runs")

# A run's tables, by name.
Scan = Callable[[str], "pl.LazyFrame"]


class RunKind:
    """What the code for all runs must ask of one kind."""

    name: str
    title: str
    # The page's template, which extends report.html, and the function that gives its `section`
    # from the run and its tables, as module:name.
    template: str
    section: str
    # Any function that chooses, from the run and the stored ones, those that its page shows too.
    shown_before: str | None = None
    # Whether a leaderboard ranks its systems.
    competes = False
    # Whether its report may be given as --slices.
    gives_slices = False
    # The tables that a notebook's cell shows beside the metrics, with a pattern for their columns.
    notebook_views: tuple[tuple[str, str], ...] = ()

    def notebook_grids(self, scan: Scan) -> list[str]:
        """Any further tables for a notebook's cell, as HTML."""
        return []

    def built_in_metrics(self) -> Sequence[Metric]:
        """The metrics of a stored run that declares none."""
        return ()

    def leading_metric(self, run: "Run") -> str | None:
        """The metric that the user's own settings put first, if they do."""
        return None

    def slice_details(self, run: "Run") -> list[str]:
        """The counts that a table of slices shows after the headline metrics."""
        return []

    def full_signature(self, signature: str, settings: Mapping[str, Any]) -> str:
        """The signature with any parts that follow from the settings."""
        return signature

    def signature_for(self, run: "Run", metric: str) -> str:
        """The parts of the run's signature that decide this metric."""
        return run.signature

    def citations(self, run: "Run", scan: Scan) -> dict[str, str]:
        """For each metric that has one, the signature that papers cite."""
        return {}

    def ranks_apart(self, run: "Run", metric: str, figures: Mapping[str, float]) -> object:
        """A value that systems must share, beside their signature and examples, to be ranked."""
        return None

    def slice_rows(self, report: "Report") -> "pl.LazyFrame":
        """A row for each example, with its `id` unless that only numbers them."""
        raise NotImplementedError("these runs give no slices")

    def measured(self, run: "Run", examples: "pl.LazyFrame") -> "Measured | None":
        """What computes a stored run's figures from its examples, for a paired test."""
        return None


@functools.cache
def run_kind(name: str) -> RunKind:
    for subject in SUBJECTS:
        kinds: Sequence[RunKind] = load(f"{subject}:KINDS")
        for kind in kinds:
            if kind.name == name:
                return kind
    raise InputError(f"this version of tallygram knows no run of the kind {name!r}; upgrade it")
