"""What an evaluation's run records: its signature, inputs, coverage and warnings."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import polars as pl

from tallygram.command.errors import some_of
from tallygram.evaluation.settings.shared import ClassSettings
from tallygram.evaluation.sides.join import Evaluation
from tallygram.evaluation.sides.side import ReadSide, flattened, reading_faults
from tallygram.runs.examples import digest
from tallygram.runs.new_run import NewRun
from tallygram.runs.run import RunInput
from tallygram.runs.statistics.units import slice_column, slice_name

# For each system: its rows that were `matched`, `missing` and `extra`.
Coverage = Mapping[str, Mapping[str, int]]

_EFFECTS = {"wrong": "count as wrong", "drop": "are left out", "majority": "get the majority label"}


def describe_run(
    evaluation: Evaluation, sides: Sequence[ReadSide], coverage: Coverage, found: Sequence[str]
) -> NewRun:
    """Describe the run for its manifest. `found` are the warnings of the checks and metrics."""
    settings, evaluator = evaluation.settings, evaluation.evaluator
    skips, warnings = reading_faults(sides)
    warnings += [*_coverage_warnings(evaluation, sides, coverage), *found]
    parts = {"eval": evaluator.kind, **evaluator.signature(), "missing": settings.missing}
    used = {*evaluation.tables.scan("metrics").collect()["metric"], evaluator.example_score}
    dropped = settings.missing == "drop" and any(each["missing"] for each in coverage.values())
    sweeping = dropped and any((gate.part or "").endswith("=*") for gate in settings.gate)
    of_gold = [by for by in settings.by if slice_column(by) in evaluation.gold.columns]
    slices = [slice_name(by) for by in of_gold] if sweeping else []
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
        warnings=list(dict.fromkeys(warnings)),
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
            found.update(flattened(frame.select(column).to_series()).unique())
    return sorted(found)


def _coverage_warnings(
    evaluation: Evaluation, sides: Sequence[ReadSide], coverage: Coverage
) -> Iterator[str]:
    for gold in (each for each in sides if each.side.role == "gold"):
        absent = len(evaluation.gold.rows) - len(gold.rows)
        if absent > 0:
            yield f"{gold.side.shown} lacks {absent:,} ids, which have fewer references"
    settings, columns = evaluation.settings, evaluation.gold.columns
    own_slices = [f"{by}=(missing)" for by in settings.by if slice_column(by) not in columns]
    for system, counts in coverage.items():
        if counts["missing"]:
            effect = _EFFECTS[settings.missing]
            if own_slices and settings.missing != "drop":
                effect += f"; those that it has no row for are in the slice {some_of(own_slices)}"
            yield f"{system}: {counts['missing']:,} rows without a prediction {effect}"
        if counts["extra"]:
            yield f"{system}: {counts['extra']:,} predictions have no gold row, and are not scored"
