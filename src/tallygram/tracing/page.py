"""What the page of a trace shows, for templates/trace.html."""

from typing import Any

import polars as pl

from tallygram.evaluation.output.page import comparison_sections
from tallygram.runs.kinds import Scan
from tallygram.runs.run import Run
from tallygram.tracing.excerpts import MOST_SOURCES
from tallygram.tracing.figures import CURVE_LENGTH


def trace_section(run: Run, scan: Scan) -> dict[str, Any]:
    novelty = scan("novelty").filter(pl.col("n") <= CURVE_LENGTH).collect()
    novelty = novelty.with_columns(share=pl.col("novel") / pl.col("ngrams"))
    return {
        "comparisons": comparison_sections(run, *pl.collect_all(map(scan, _COMPARED))),
        "curves": {name: novelty.filter(system=name).to_dicts() for name in run.rows},
        "curve_length": CURVE_LENGTH,
        "most_sources": MOST_SOURCES,
        "texts": {name: _texts(scan, name) for name in run.rows},
    }


_COMPARED = "comparisons", "changes"


def _texts(scan: Scan, system: str) -> list[dict[str, Any]]:
    pieces = scan("excerpts").filter(system=system).collect()
    shown = scan("examples").filter(pl.col("id").is_in(pieces["id"].implode()), system=system)
    figures = shown.select("id", "words", "copied_words", "longest_copy").collect()
    return [
        figures.filter(id=id).row(0, named=True) | {"pieces": own.to_dicts()}
        for (id,), own in pieces.group_by("id", maintain_order=True)
    ]
