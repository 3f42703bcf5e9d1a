"""The part of a report that fits a terminal."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from tallygram.command.outcome import MOST_ROWS, Outcome, PrintedTable
from tallygram.evaluation.output.answers import is_of_answers, shown_metrics, shows_classes, tally
from tallygram.evaluation.output.confusion import WIDEST_GRID, confusion_grid, most_confused
from tallygram.evaluation.output.notes import agreement_note, moved_rows
from tallygram.runs.cells import shown_columns
from tallygram.runs.kinds import run_kind
from tallygram.runs.output.gates import with_gates
from tallygram.runs.output.headline import headline_of
from tallygram.runs.report import Report
from tallygram.runs.statistics.metric import headlines, with_whole_counts

_WHOLE = pl.col("slice").is_null()


def report_outcome(report: Report, output: Path | None) -> Outcome:
    run, summary = report.run, report.summary()
    printed: list[PrintedTable] = []
    notes = [f"{side.role.capitalize()}: {side.read_as}" for side in run.inputs]
    for system, rows in run.rows.items():
        # Rounded down, so that only full coverage reads 100%.
        percent = 1000 * rows["matched"] // (rows["matched"] + rows["missing"]) / 10
        counts = ", ".join(f"{count:,} {name}" for name, count in rows.items())
        notes.append(f"Coverage of {system}: {percent:g}% ({counts})")
        if is_of_answers(run):
            examples = report.scan("examples").filter(system=system)
            notes.append(f"Answers of {system}: {tally(examples)}")
        named = f" of {system}" if len(run.rows) > 1 else ""
        printed += _printed_tables(report, system, run.settings, named)
    printed += _comparisons(report)
    human = run.settings.get("human")
    if human:
        agreement = report.table("agreement").drop("run_id")
        for (level,), own in agreement.group_by("level", maintain_order=True):
            title = f"Agreement with {human}, by {level}"
            printed.append(PrintedTable.of_frame(title, own.drop("level"), own.height))
        note = agreement_note(run, agreement["metric"])
        if note:
            notes.append(note)
    notes += [f"Cite {name} as: {cited}" for name, cited in summary.get("citations", {}).items()]
    outcome = Outcome(
        summary,
        printed,
        notes=[*notes, f"Signature: {report.signature}"],
        warnings=run.warnings,
        output=output,
        headline=headline_of(report),
        query="select * from examples limit 10",
    )
    return with_gates(outcome, report)


def _printed_tables(
    report: Report, system: str, settings: Mapping[str, object], named: str
) -> Iterator[PrintedTable]:
    """One system's tables. `named` follows each title, to tell them from another system's."""

    def rows_of(view: str) -> pl.DataFrame:
        return report.scan(view).filter(pl.col("system") == system).collect()

    metrics, of_answers = rows_of("metrics"), is_of_answers(report.run)
    shown = ["metric", "value", *(["ci_low", "ci_high"] if metrics["ci_low"].count() else [])]
    figures = _figures(f"Metrics of {system}", metrics.filter(_WHOLE).select(shown), report)
    if of_answers:
        yield figures
    kept = _WHOLE & shows_classes(report.run, report.scan)
    classes, confusion = rows_of("classes").filter(kept), rows_of("confusion").filter(kept)
    if confusion.height:
        no_label = "(no answer)" if of_answers else "(missing)"
        yield _confusion(confusion, classes["label"].to_list(), named, no_label)
    if classes.height:
        hidden = ["run_id", "system", "slice", *([] if settings.get("beta") else ["fbeta"])]
        if classes.height > MOST_ROWS:
            classes = classes.sort("support", descending=True, maintain_order=True)
        yield PrintedTable.of_frame(f"Classes{named}", classes.drop(hidden))
    spans = rows_of("spans").filter(_WHOLE, mode="conlleval")
    if spans.height:
        yield PrintedTable.of_frame(
            f"Spans{named}, as conlleval counts", spans.drop("run_id", "system", "slice", "mode")
        )
        outcomes = rows_of("span_confusion").filter(_WHOLE).group_by("outcome").agg(pl.sum("count"))
        yield PrintedTable.of_frame(
            f"Span outcomes{named}", outcomes.sort("count", "outcome", descending=True)
        )
    sliced = metrics.filter(~_WHOLE)
    if sliced.height:
        names = headlines(report.run.metrics.values(), sliced["metric"])
        details = run_kind(report.run.kind).slice_details(report.run)
        wide = sliced.pivot("metric", [*names, *details], index=["slice", "n"], values="value")
        counts = [name for name in names if report.run.metrics[name].scale == "count"]
        wide = wide.with_columns(pl.col([*counts, *details]).cast(pl.Int64))
        yield PrintedTable.of_frame(f"Slices{named}", wide)
    if not of_answers:
        yield figures


def _comparisons(report: Report) -> Iterator[PrintedTable]:
    changes = report.scan("changes").collect()
    whole = report.comparisons.filter(_WHOLE)
    for (baseline, system), rows in whole.group_by("baseline", "system", maintain_order=True):
        hidden = "run_id", "baseline", "system", "slice", "n", "fixed", "broken"
        title = f"{system} against {baseline}, on {rows['n'][0]:,} examples"
        moved, own = moved_rows(rows, changes), changes.filter(system=system)
        if moved:
            title += f": {moved}"
        yield _figures(title, rows.select(pl.exclude(hidden)), report)
        if own.height:
            inputs = shown_columns(own.columns)
            texts = pl.col(*inputs, "gold", "baseline_pred", "pred").str.head(30)
            yield PrintedTable.of_frame(
                f"Changed most in {system}", own.select("id", "metric", "difference", texts).head(5)
            )


def _figures(title: str, rows: pl.DataFrame, report: Report) -> PrintedTable:
    declared = report.run.metrics
    by_name = {row["metric"]: row for row in rows.to_dicts()}
    names = shown_metrics(report.run, report.scan, by_name)
    shown = [(*with_whole_counts(by_name[name], declared).values(),) for name in names]
    return PrintedTable(title, rows.columns, shown)


def _confusion(cells: pl.DataFrame, labels: list[str], named: str, no_label: str) -> PrintedTable:
    if len(labels) > WIDEST_GRID:
        return PrintedTable.of_frame(f"Most confused{named}", most_confused(cells), 10)
    return PrintedTable(f"Confusion{named}", *confusion_grid(cells, labels, no_label))
