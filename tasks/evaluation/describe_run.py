"""What an evaluation's run records: its signature, inputs, coverage and warnings."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import polars as pl

from tallygram.command.errors import some_of
from tallygram.evaluation.settings.shared import ClassSettings
from tallygram.evaluation.sides.join import Evaluation
from tallygram.evaluation.sides.side import ReadSide
from tallygram.inputs.skips import skip_warnings
from tallygram.runs.examples import digest
from tallygram.runs.new_run import NewRun
from tallygram.runs.run import RunInput
from tallygram.runs.statistics.units import slice_column, slice_name

# For each system: its rows that were `matched`, `missing` and `extra`.
Coverage = Mapping[str, Mapping[str, int]]

_FATES = {"wrong": "count as wrong", "drop": "are left out", "majority": "get the majority label"}


def describe_run(
    evaluation: Evaluation, sides: Sequence[ReadSide], coverage: Coverage, found: Sequence[str]
) -> NewRun:
    """`found` are the warnings of the checks and the metrics."""
    settings, evaluator = evaluation.settings, evaluation.evaluator
    skips = list({skip: None for each in sides for skip in each.skips})
    warnings = [*skip_warnings(skips), *(text for each in sides for text in each.side.warnings)]
    warnings = [
        *dict.fromkeys([*warnings, *_coverage_warnings(evaluation, sides, coverage), *found])
    ]
    parts = {"eval": evaluator.kind, **evaluator.signature(), "missing": settings.missing}
    used = {*evaluation.tables.scan("metrics").collect()["metric"], evaluator.example_score}
    dropped = settings.missing == "drop" and any(each["missing"] for each in coverage.values())
    sweeping = dropped and any((gate.part or "").endswith("=*") for gate in settings.gate)
    slices = [
        slice_name(by)
        for by in settings.by
        if sweeping and slice_column(by) in evaluation.gold.columns
    ]
    classes = [pl.col("gold")] if sweeping and isinstance(settings, ClassSettings) else []
    return NewRun(
        tables=evaluation.tables,
        kind=evaluator.kind,
        task=settings.task,
        signature="|".join(f"{name}:{value}" for name, value in parts.items()),
        settings=settings,
        inputs=[
            RunInput(s.side.role, s.side.name, s.side.choice(), len(s.rows), s.fingerprints)
            for s in sides
        ],
        warnings=warnings,
        skips=skips,
        metrics=[metric for metric in evaluator.declarations() if metric.name in used],
        rows=coverage,
        example_score=evaluator.example_score,
        gold_slices=_distinct(evaluation.gold, slices),
        gold_classes=_distinct(evaluation.gold, classes),
        examples_key=None if settings.gold else _key_of_examples(evaluation.gold),
    )


def _key_of_examples(gold: ReadSide) -> str:
    parts = (digest(frame.lazy(), ["gold"])[1] for frame in gold.rows.frames(["id", "gold"]))
    return f"{reduce(operator.xor, parts):016x}"


def _distinct(gold: ReadSide, columns: Sequence[pl.Expr]) -> list[str]:
    found: set[str] = set()
    for column in columns:
        for frame in gold.rows.frames(column.meta.root_names()):
            values = frame.select(column).to_series()
            values = values.explode() if values.dtype == pl.List else values
            found |= {*values.drop_nulls().unique()}
    return sorted(found)


def _coverage_warnings(
    evaluation: Evaluation, sides: Sequence[ReadSide], coverage: Coverage
) -> Iterator[str]:
    for gold in (each for each in sides if each.side.role == "gold"):
        absent = len(evaluation.gold.rows) - len(gold.rows)
        if absent > 0:
            yield f"{gold.side.shown} lacks {absent:,} ids, which have fewer references"
    own_slices = [
        f"{by}=(missing)"
        for by in evaluation.settings.by
        if slice_column(by) not in evaluation.gold.columns
    ]
    for system, counts in coverage.items():
        if missing := counts["missing"]:
            fate = _FATES[evaluation.settings.missing]
            if own_slices and evaluation.settings.missing != "drop":
                fate += f"; those that it has no row for are in the slice {some_of(own_slices)}"
            yield f"{system}: {missing:,} rows without a prediction {fate}"
        if extra := counts["extra"]:
            yield f"{system}: {extra:,} predictions have no gold row, and are not scored"
