"""A trace's rows, as the `--slices` of an evaluation."""

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.command.urls import as_named
from tallygram.runs.examples import digest
from tallygram.runs.report import Report

_COLUMNS = ("copied", "words", "copied_words", "copied_rate", "longest_copy")


def slice_rows(report: Report) -> pl.LazyFrame:
    run, called = report.run, as_named(report)
    if run.settings["other_readings"]:
        items, responses = run.settings["other_readings"]
        raise InputError(
            f"{called} is a trace of a model's words, and not of what it was asked; trace again, "
            f"with {items} to slice by the items, or with {responses} to slice by the responses"
        )
    first, *others = (report.scan("examples").filter(system=name) for name in run.rows)
    if any(digest(other, ["pred"]) != digest(first, ["pred"]) for other in others):
        raise InputError(
            f"{called} has other texts for each system ({some_of([*run.rows])}); for --slices, "
            "trace the items alone"
        )
    rows = first.select("id", *_COLUMNS, text="pred")
    if run.settings["id_columns"]:
        return rows
    if run.skipped:
        raise InputError(
            f"{called} skipped records and has no ids, so its rows cannot pair by position; "
            "mend those records, or give the items ids"
        )
    # Row numbers must not be taken for the gold data's ids, which may be numbers too.
    return rows.drop("id")
