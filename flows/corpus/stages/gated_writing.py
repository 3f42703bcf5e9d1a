"""Judging a cleaning command's gates before it writes, so that a bad run replaces no output."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.runner import Runner
from tallygram.corpus.output.division import Division, division_figures
from tallygram.corpus.settings.document_outputs import DocumentOutputs
from tallygram.flows.corpus.stages.documents import Documents
from tallygram.flows.corpus.stages.writing import writing_documents
from tallygram.runs.gates.judge import judge_figures
from tallygram.store.table_files import draft_table
from tallygram.tasks.corpus.clean.write_outputs import Fates


def write_if_gates_hold(
    settings: DocumentOutputs,
    names: Sequence[str],
    documents: Documents,
    fates: Fates,
    reasons: Sequence[Mapping[str, int]],
    runner: Runner,
    *,
    figures: Mapping[str, Any] | None = None,
    table: tuple[Path, pl.LazyFrame] | None = None,
    before_publishing: Callable[[Division], None] | None = None,
) -> Division:
    """Write the documents and any `table` of the command's own, or nothing if a gate fails.

    `figures` are what gates may judge beside the counts of documents.
    """
    dropped = sum(map(Counter, reasons), Counter()).total()
    judged = division_figures(len(documents), dropped) | dict(figures or {})
    verdicts = judge_figures(settings.gate, judged)
    passed = all(verdict.passed for verdict in verdicts)
    withheld = not passed and bool(settings.output or table)
    if withheld:
        settings, table = replace(settings, output=None, dropped=None, output_format=None), None
    target = table[0] if table else None
    with writing_documents(settings, names, documents, fates, reasons, runner, target) as done:
        division, drafts = done
        division = replace(division, verdicts=verdicts, withheld=withheld)
        if table:
            runner.call("table", draft_table, table[1], table[0], drafts[table[0]])
        if before_publishing:
            before_publishing(division)
    return division
