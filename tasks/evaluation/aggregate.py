"""From examples to a run's figures, classes and confusion cells, whole and by slice."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.classes import ClassMeasure
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.join import Evaluation
from tallygram.evaluation.sides.label_reader import CLASS_ORDER
from tallygram.runs.new_run import schema_of
from tallygram.runs.statistics.bootstrap import estimate
from tallygram.runs.statistics.measure import Floats
from tallygram.runs.statistics.units import slice_name, sum_by_unit
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.evaluation.word_errors import sum_word_errors

MOST_SLICES = 10_000


def aggregate(evaluation: Evaluation, examples: Mapping[str, Sequence[Path]]) -> list[str]:
    """Write the run's summary tables, and return warnings."""
    settings, evaluator = evaluation.settings, evaluation.evaluator
    run_id = pl.lit(evaluation.tables.run_id).alias("run_id")
    found: dict[str, list[pl.DataFrame]] = {}
    warnings: list[str] = []
    for system, files in examples.items():
        rows = scan_parquet(*files)
        for name, frame in _tables(settings, evaluator, rows):
            if name == "classes" and not evaluator.signature().get("labels"):
                frame = _in_order(frame, evaluation.tables.folder.with_name(CLASS_ORDER))
            labelled = frame.select(run_id, pl.lit(system).alias("system"), pl.all())
            found.setdefault(name, []).append(labelled)
        warnings += evaluator.hints(rows)
    for name, frames in found.items():
        evaluation.tables.write_as_given(name, pl.concat(frames))
    sum_word_errors(evaluation, examples)
    return list(dict.fromkeys(warnings))


def _in_order(classes: pl.DataFrame, listed: Path) -> pl.DataFrame:
    """Put the named classes first, in the order of their numbers."""
    if not listed.exists():
        return classes
    names = scan_parquet(listed).collect()["label"].to_list()
    place = pl.col("label").replace_strict(names, range(len(names)), default=len(names))
    return classes.sort("slice", place, maintain_order=True)


def _tables(
    settings: EvalSettings, evaluator: Evaluator, examples: pl.LazyFrame
) -> Iterator[tuple[str, pl.DataFrame]]:
    measures = evaluator.measures([examples])
    for by in (None, *dict.fromkeys(settings.by)):
        if by is not None:
            _refuse_many_slices(examples, by)
        figures, own = [], dict(evaluator.tables(examples.with_columns(slice_name(by))))
        tables = {
            place: _ClassTable(measure, own.get("confusion"))
            for place, measure in enumerate(measures)
            if isinstance(measure, ClassMeasure)
        }
        for part in sum_by_unit([examples], measures, by, settings):
            figures += [
                (part.name, found.metric, found.value, found.low, found.high, part.examples)
                for found in estimate(part, measures, settings)
            ]
            for place, table in tables.items():
                table.add(part.name, part.sums[place][0])
        for view in dict.fromkeys(table.view for table in tables.values()):
            frames = [t.frame(evaluator.beta) for t in tables.values() if t.view == view]
            yield view, pl.concat(frames).sort("slice", maintain_order=True)
        rows = pl.DataFrame(figures, list(schema_of("metrics").items())[2:], orient="row")
        yield (
            "metrics",
            _within_scale(rows.fill_nan(None), evaluator).sort("slice", maintain_order=True),
        )
        yield from own.items()


def _within_scale(rows: pl.DataFrame, evaluator: Evaluator) -> pl.DataFrame:
    """An interval that was widened for its few rows must not pass 100."""
    bounded = [metric.name for metric in evaluator.declarations() if metric.scale == "0-100"]
    top = pl.when(pl.col("metric").is_in(bounded)).then(pl.max_horizontal("value", 100))
    return rows.with_columns(pl.col("ci_high").clip(upper_bound=top))


class _ClassTable:
    """Gathers all slices' classes, since making a frame costs more than a slice's figures."""

    def __init__(self, measure: ClassMeasure, confusion: pl.DataFrame | None) -> None:
        self.view = "spans" if measure.span_mode else "classes"
        self._measure = measure
        self._rows: dict[str | None, Floats] = {}
        # Spans and sets of labels have no confusion matrix to count from.
        self._counted = (
            None if confusion is None or measure.span_mode else measure.totals_by_slice(confusion)
        )

    def add(self, name: str | None, sums: Floats) -> None:
        totals = self._counted(name) if self._counted else sums.sum(axis=0)
        self._rows[name] = self._measure.class_rows(totals)

    def frame(self, beta: float | None) -> pl.DataFrame:
        return self._measure.table(self._rows, beta)


def _refuse_many_slices(examples: pl.LazyFrame, by: str) -> None:
    slices = examples.select(slice_name(by).n_unique()).collect().item()
    if slices > MOST_SLICES:
        raise InputError(
            f"--by {by} would make {slices:,} slices, and the limit is {MOST_SLICES:,}; "
            "slice by a column with fewer values"
        )
