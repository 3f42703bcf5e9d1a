"""The kind of run that `trace` stores, and its tables."""

from typing import TYPE_CHECKING

from tallygram.evaluation.runs import EvaluationKind
from tallygram.runs.tables import text, whole
from tallygram.tracing.settings import TraceSettings

if TYPE_CHECKING:
    import polars as pl

    from tallygram.runs.report import Report

_SOURCE = text("source_file") | whole("source_line") | text("source_id")

TABLES = {
    "copies": text("run_id system id")
    | whole("start words")
    | text("text")
    | whole("count")
    | _SOURCE,
    "novelty": text("run_id system") | whole("n ngrams novel"),
    # The texts that the page shows, in pieces. One at which a listed copy ends has its source.
    "excerpts": text("run_id system id text")
    | {"marked": "boolean"}
    | whole("words count")
    | _SOURCE
    | text("source_before source_text source_after"),
}


class TraceKind(EvaluationKind):
    template, section = "trace.html", "tracing.page:trace_section"
    gives_slices = True

    def slice_rows(self, report: "Report") -> "pl.LazyFrame":
        from tallygram.tracing.slices import slice_rows

        return slice_rows(report)


TRACE = TraceKind("trace", "Trace", TraceSettings)
KINDS = [TRACE]
