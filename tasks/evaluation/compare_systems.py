"""Comparing systems on the examples that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.settings.text import TextSettings
from tallygram.evaluation.sides.join import Evaluation
from tallygram.runs.cells import SHOWN, shown_columns, spelled_out
from tallygram.runs.new_run import RunTables, schema_of
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.comparison import differences
from tallygram.runs.statistics.units import slice_column, slice_name, sum_by_unit
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.evaluation.store_words import of_bleu, store_words

_MOST_CHANGES = 50


@dataclass(frozen=True)
class Contestant:
    name: str
    examples: pl.LazyFrame


@dataclass(frozen=True)
class Comparison:
    tables: RunTables
    evaluator: Evaluator
    how: Resampling
    by: Sequence[str]
    # Whether every contestant has the same ids in the same slices, which saves joining them.
    aligned: bool
    # The settings of BLEU, if its words are to be kept.
    words: TextSettings | None = None


def compare_with_first(evaluation: Evaluation, examples: Mapping[str, Sequence[Path]]) -> None:
    settings = evaluation.settings
    first, *others = (Contestant(name, scan_parquet(*files)) for name, files in examples.items())
    sliced_by_gold = {*map(slice_column, settings.by)} <= {*evaluation.gold.columns}
    aligned = sliced_by_gold and settings.missing != "drop"
    comparison = Comparison(
        evaluation.tables, evaluation.evaluator, settings, settings.by, aligned, of_bleu(settings)
    )
    compare_systems(comparison, first, others)


def compare_systems(
    comparison: Comparison, baseline: Contestant, systems: Sequence[Contestant]
) -> None:
    figures, changes = [], []
    for system in systems:
        names = comparison.tables.run_id, baseline.name, system.name
        pair = [baseline.examples, system.examples]
        if not comparison.aligned:
            pair = _aligned(baseline.examples, system.examples, comparison.by)
            if pair[0].head(1).collect().is_empty():
                raise InputError(f"{baseline.name} and {system.name} have no example in common")
        measures = comparison.evaluator.measures(pair)
        for by in (None, *comparison.by):
            moves = _Moves(comparison.evaluator, pair[0], pair[1], by)
            slices: dict[str, list[tuple[object, ...]]] = {}
            for part in sum_by_unit(pair, measures, by, comparison.how):
                rows = slices[part.name or ""] = []
                for found in differences(part, measures, comparison.how):
                    moved = moves.fixed_and_broken(found.metric, part.name)
                    rows.append((*names, part.name, *astuple(found), part.examples, *moved))
            figures += [row for name in sorted(slices) for row in slices[name]]
        labels = dict(zip(("run_id", "baseline", "system"), map(pl.lit, names), strict=True))
        changes.append(_changes(pair[0], pair[1], comparison.evaluator).with_columns(**labels))
    table = pl.DataFrame(figures, schema_of("comparisons"), orient="row")
    comparison.tables.write("comparisons", table.fill_nan(None))
    changed = pl.concat(changes)
    changed = changed.select(*schema_of("changes"), *shown_columns(changed.columns))
    changed = changed.cast(schema_of("changes")).fill_nan(None)
    comparison.tables.write_as_given("changes", changed)
    if comparison.words:
        examples = {each.name: each.examples for each in (baseline, *systems)}
        store_words(comparison.tables, comparison.words, examples)


def _aligned(baseline: pl.LazyFrame, system: pl.LazyFrame, by: Sequence[str]) -> list[pl.LazyFrame]:
    """The examples that both have, each in the slices that the baseline puts it in."""
    slices = [*dict.fromkeys(map(slice_column, by))]
    return [
        baseline.join(system, on="id", how="semi", maintain_order="left"),
        system.drop(slices).join(baseline.select("id", *slices), on="id", maintain_order="left"),
    ]


class _Moves:
    """Counts the examples that got better and worse, each metric by its own figures."""

    def __init__(
        self, evaluator: Evaluator, baseline: pl.LazyFrame, system: pl.LazyFrame, by: str | None
    ) -> None:
        self._evaluator, self._pair, self._by = evaluator, (baseline, system), by
        self._columns = {*baseline.collect_schema()} & {*system.collect_schema()}
        self._directions = {metric.name: metric.direction for metric in evaluator.declarations()}
        self._rises_and_falls: dict[str, dict[str | None, tuple[int, int]]] = {}

    def fixed_and_broken(self, metric: str, slice: str | None) -> tuple[int | None, int | None]:
        """Count the better and the worse examples; None if they have no such figure."""
        column, named = self._evaluator.example_column(metric), metric
        if column not in self._columns and self._evaluator.follows_example_score(metric):
            column = named = self._evaluator.example_score
        direction = self._directions.get(named, "higher")
        if column not in self._columns or direction is None:
            return None, None
        if column not in self._rises_and_falls:
            rose = pl.col("difference") > 0
            moved = _moved(*self._pair, column, self._by).group_by("slice")
            counts = moved.agg(rises=rose.sum(), falls=(~rose).sum()).collect()
            self._rises_and_falls[column] = {name: (up, down) for name, up, down in counts.rows()}
        rises, falls = self._rises_and_falls[column].get(slice, (0, 0))
        return (falls, rises) if direction == "lower" else (rises, falls)


def _moved(
    baseline: pl.LazyFrame, system: pl.LazyFrame, score: str, by: str | None, *kept: pl.Expr
) -> pl.LazyFrame:
    """The examples whose own score differs."""
    value = pl.col(score).cast(pl.Float64).fill_nan(None)
    return (
        baseline.select("id", slice_name(by), baseline_value=value)
        .join(system.select("id", "line", *kept, value=value), on="id")
        .with_columns(difference=pl.col("value") - pl.col("baseline_value"))
        .filter(pl.col("difference") != 0)
    )


def _changes(baseline: pl.LazyFrame, system: pl.LazyFrame, evaluator: Evaluator) -> pl.DataFrame:
    """The examples whose own score moved most, weighed by their size.

    Among equals, gains and losses take turns.
    """
    score, weighed = evaluator.example_score, pl.col("difference") * pl.col("size")
    candidates = _moved(baseline, system, score, None, evaluator.example_size().alias("size"))
    size, turn = weighed.abs(), pl.col("line").rank("min").over(weighed)
    # Ranking all the rows would take several times the memory of the rest of a run.
    least = candidates.select(size.top_k(_MOST_CHANGES).min()).collect().item()
    moved = (
        candidates.filter(size >= (least or 0))
        .sort(-size, turn, "line", "id")
        .head(_MOST_CHANGES)
        .collect()
    )
    chosen = pl.col("id").is_in(moved["id"].implode())
    # Tags mean little without their words.
    if {"gold_tokens", f"{SHOWN}tokens"} & {*system.collect_schema()} == {"gold_tokens"}:
        system = system.with_columns(pl.col("gold_tokens").alias(f"{SHOWN}tokens"))
    own, earlier = (shown_columns(side.collect_schema()) for side in (system, baseline))
    only_earlier = (name for name in earlier if name not in own)
    before = baseline.filter(chosen).select("id", *only_earlier, baseline_pred="pred")
    for side in (before, system.filter(chosen).select("id", "gold", "pred", *own)):
        moved = moved.join(spelled_out(side.collect()), on="id", maintain_order="left")
    return moved.with_columns(metric=pl.lit(score))
