"""What is printed of a count table or a vector set."""

from pathlib import Path
from typing import Any

from tallygram.command.numbers import figure
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.folders import Counts
from tallygram.corpus.index.stored_index import Index
from tallygram.lm.output.folder import folder_notes


def count_outcome(folder: Path, counts: Counts) -> Outcome:
    summary = counts.info()
    return Outcome(
        summary,
        [PrintedTable("Counts", ["n", "rows"], [*enumerate(summary["rows"], 1)])],
        notes=[
            f"Words: {summary['words']:,}",
            f"Parquet files: {summary['parquet']}",
            f"Views: {', '.join(summary['views'])}",
            "Macros: ngram(PHRASE), trend(PHRASE), keywords(SOURCES)",
        ],
        warnings=summary["warnings"],
        output=folder,
        query="select * from totals where n = 1 order by count desc limit 10",
        headline=f"{summary['words']:,} words, {sum(summary['rows']):,} rows",
    )


def index_outcome(folder: Path, index: Index, files_read: int | None = None) -> Outcome:
    summary, notes = index.info(), []
    if files_read is not None:
        summary["files_read"] = files_read
        notes.append(f"New to the index: {files_read:,} file(s)")
    figures = {name: summary[name] for name in ("words", "sentences", "segments", "bytes")}
    notes.append(f"Views: {', '.join(summary['views'])}, and the macros ngram and following")
    return Outcome(
        summary,
        [PrintedTable.of_figures("Index", figures)],
        notes=notes,
        warnings=summary["warnings"],
        output=folder,
        query="select * from following('of the') limit 10",
        headline=f"{summary['words']:,} words",
    )


def vector_set_outcome(folder: Path, summary: dict[str, Any]) -> Outcome:
    figures = {name: summary[name] for name in ("documents", "empty", "terms", "cells")}
    values = ", ".join(figure(value) for value in summary["singular_values"][:10])
    largest = [f"Largest singular values: {values}"] if values else []
    return Outcome(
        summary,
        [PrintedTable.of_figures("Vector set", figures)],
        notes=folder_notes(summary, *largest),
        warnings=summary["warnings"],
        output=folder,
        query="select * from bags order by weight desc limit 10",
        headline="{documents:,} documents, {terms:,} terms".format(**figures),
    )
