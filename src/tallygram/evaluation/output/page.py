"""What the page of an evaluation or a comparison shows, for templates/evaluation.html."""

from typing import Any

import polars as pl

from tallygram.evaluation.output.answers import (
    failed_responses,
    is_of_answers,
    marked_response,
    shows_classes,
    tally,
)
from tallygram.evaluation.output.confusion import confusion_matrix, most_confused
from tallygram.evaluation.output.mistakes import mistakes_of
from tallygram.evaluation.output.notes import agreement_note, moved_rows
from tallygram.evaluation.output.translation import translation_section, with_own_matches
from tallygram.evaluation.output.word_errors import word_errors_of
from tallygram.evaluation.sides.answers import RESPONSE
from tallygram.runs.cells import shown_columns
from tallygram.runs.kinds import Scan
from tallygram.runs.run import Run
from tallygram.runs.statistics.metric import headlines, with_whole_counts

_WIDEST_MATRIX = 20
_MOST_ROWS = 2000


def evaluation_section(run: Run, scan: Scan) -> dict[str, Any]:
    agreement = scan("agreement").collect().to_dicts()
    return {
        "systems": {name: _system(run, scan, name) for name in run.rows},
        "shown": shown_columns(c for c in scan("examples").collect_schema() if c != RESPONSE),
        "comparisons": comparison_sections(
            run, scan("comparisons").collect(), scan("changes").collect()
        ),
        "translation": translation_section(run, scan),
        "agreement": agreement,
        "agreement_note": agreement_note(run, (row["metric"] for row in agreement)),
    }


def _system(run: Run, scan: Scan, name: str) -> dict[str, Any]:
    views = "classes", "confusion", "spans", "span_confusion", "calibration"
    classes, cells, spans, outcomes, calibration = pl.collect_all(
        scan(view).filter(pl.col("slice").is_null(), system=name) for view in views
    )
    if not shows_classes(run, scan):
        classes, cells = classes.clear(), cells.clear()
    examples, of_answers = scan("examples").filter(system=name), is_of_answers(run)
    largest = classes.sort("support", descending=True).head(_MOST_ROWS)
    fits = cells.height and classes.height <= _WIDEST_MATRIX
    return {
        "classes": (classes if classes.height <= _MOST_ROWS else largest).to_dicts(),
        "all_classes": classes.height,
        "matrix": fits and confusion_matrix(cells, classes["label"].to_list()),
        "confused": most_confused(cells).head(25).to_dicts(),
        "spans": spans.to_dicts(),
        "span_confusion": outcomes.sort("count", descending=True).head(60).to_dicts(),
        "calibration": calibration.to_dicts(),
        "mistakes": None if of_answers else mistakes_of(run, examples),
        "word_errors": word_errors_of(scan, name),
        "tally": tally(examples) if of_answers else None,
        "responses": failed_responses(run, examples) if of_answers else {},
    }


def _response(run: Run, text: str | None) -> list[tuple[str, bool]]:
    """A comparison of stored runs does not know how their answers were found."""
    if run.settings.get("extract"):
        return marked_response(run, text or "")
    return [(text or "", False)]


def comparison_sections(
    run: Run, figures: pl.DataFrame, changes: pl.DataFrame
) -> list[dict[str, Any]]:
    sections, declared = [], run.metrics
    for (baseline, system), rows in figures.group_by("baseline", "system", maintain_order=True):
        names = headlines(declared.values(), rows["metric"], most=12)
        shown = [
            with_whole_counts(row, declared)
            | {"better": not declared[row["metric"]].is_loss(row["difference"] or 0)}
            for row in rows.filter(pl.col("metric").is_in(names)).head(_MOST_ROWS).to_dicts()
        ]
        moved = changes.filter(system=system).head(10)
        responses = moved[RESPONSE].to_list() if RESPONSE in moved.columns else []
        sections.append(
            {
                "baseline": baseline,
                "system": system,
                "rows": shown,
                "tally": moved_rows(rows, changes),
                "changes": [with_own_matches(row) for row in moved.to_dicts()],
                "shown": shown_columns(c for c in moved.columns if c != RESPONSE),
                "responses": [_response(run, text) for text in responses],
            }
        )
    return sections
