"""What a comparison of corpora has to show."""

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.output.dendrogram import Dendrogram, with_short_names
from tallygram.runs.output.headline import headline_of
from tallygram.runs.report import Report

_DRAWN_CORPORA = 60


def drift_outcome(report: Report) -> Outcome:
    corpora, changed, merges = (
        report.table(name).drop("run_id") for name in ("corpora", "changed_ngrams", "linkage")
    )
    names = corpora["corpus"].to_list()
    sizes, pairs, top = (
        with_short_names(rows, names) for rows in (corpora, report.table("drift"), changed)
    )
    baseline = sizes["corpus"][0]
    pairs = pairs.filter(baseline=baseline).drop("run_id", "baseline")
    top = top.drop("baseline").filter(pl.int_range(pl.len()).over("corpus", "n") < 5)
    printed = [
        PrintedTable.of_frame("Corpora", _filled(sizes.drop("cluster"))),
        PrintedTable.of_frame(f"Against {baseline}", _filled(pairs)),
        *([PrintedTable.of_frame("Changed most", top)] if top.height else []),
    ]
    notes = [] if top.height else ["No n-gram's share differs from the baseline's."]
    if 2 < corpora.height <= _DRAWN_CORPORA:
        notes += Dendrogram(sizes["corpus"].to_list(), merges).as_text()
    listed = {"corpora": corpora, "changed_ngrams": changed, "linkage": merges}
    return Outcome(
        report.summary() | {name: rows.to_dicts() for name, rows in listed.items()},
        printed,
        notes=notes,
        warnings=report.run.warnings,
        query="select * from drift",
        headline=headline_of(report),
    )


def drift_warnings(corpora: pl.DataFrame) -> list[str]:
    empty = corpora["empty"].sum()
    return [f"{empty:,} document(s) have no words, and no length to compare"] if empty else []


def _filled(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(column.name for column in rows if column.count())
