"""The part of a trace that fits a terminal."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.evaluation.output.terminal import report_outcome
from tallygram.runs.report import Report

_SHOWN_COPIES = 5


def trace_outcome(report: Report, output: Path | None) -> Outcome:
    outcome, min_words = report_outcome(report, output), report.run.settings["min_words"]
    novelty = report.table("novelty").filter(pl.col("n").is_in([1, 2, 4, 8, 16, min_words]))
    shares = novelty.select(
        "system", "n", "ngrams", "novel", share=pl.col("novel") / pl.col("ngrams")
    )
    printed = [PrintedTable.of_frame("Novel n-grams", shares)]
    order = [-pl.col("words"), "system", "id", "start"]
    longest = report.scan("copies").bottom_k(_SHOWN_COPIES, by=order).sort(order).collect()
    if longest.height:
        source = pl.format("{}:{}", "source_file", "source_line").alias("source")
        text = pl.col("text").str.replace_all(r"\s+", " ")
        short = pl.when(text.str.len_chars() > 50).then(text.str.head(49) + "…").otherwise(text)
        shown = longest.select("system", "id", "words", "count", short, source)
        printed.append(PrintedTable.of_frame("Longest copies", shown))
    notes = [f"{each.role.capitalize()}: {each.read_as}" for each in report.run.inputs]
    # A text has no gold value, and may be long: the longest copies say more than its changes do.
    figures = [table for table in outcome.printed if "baseline_pred" not in table.columns]
    return replace(
        outcome,
        printed=[*figures, *printed],
        notes=[*notes, f"Signature: {report.signature}"],
        query="select * from copies order by words desc limit 10",
    )
