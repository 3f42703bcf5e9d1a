"""What any evaluation may have beside its kind's metrics: extracted answers, users' functions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.extraction.math_answers import TIMED_OUT, with_equal_answers_alike
from tallygram.evaluation.metrics.evaluator import Evaluator, Scored
from tallygram.evaluation.metrics.samples import ANSWERS, SAMPLES
from tallygram.evaluation.metrics.scores import SCORE, mean_measure, score_metrics
from tallygram.evaluation.settings.shared import AnswerSettings
from tallygram.runs.statistics.measure import Measure, means
from tallygram.runs.statistics.metric import Metric

# The examples' column that says whether --extract found no answer, or in what share of samples.
NO_MATCH = "no_match"
_NO_MATCH_RATE = Metric("no_match_rate", "lower", "fraction", headline=True)
# These take the answer that a response states. Stored runs may have taken its last mention.
_READY_MADE = {"choice", "number", "math"}


@dataclass
class WithAdditions(Evaluator):
    plain: Evaluator
    settings: AnswerSettings

    def __post_init__(self) -> None:
        vars(self).update(kind=self.plain.kind)  # a class variable of the other evaluators
        self.batch_rows, self.beta = self.plain.batch_rows, self.plain.beta
        taken = {metric.name for metric in self.plain.declarations()} & {*self.settings.functions}
        if taken:
            raise InputError(f"{some_of(sorted(taken))} is a built-in metric; rename the function")

    def signature(self) -> dict[str, str]:
        is_ready_made = {self.settings.extract, self.settings.gold_extract} & _READY_MADE
        added = {
            "extract": self.settings.extract,
            "gold_extract": self.settings.gold_extract,
            "answers": "stated" if is_ready_made else None,
            "functions": ",".join(sorted(self.settings.functions)),
            "lower": ",".join(sorted(self.settings.lower_is_better)),
        }
        return {name: value for name, value in added.items() if value} | self.plain.signature()

    def declarations(self) -> Sequence[Metric]:
        own = score_metrics(self.settings.functions, self.settings.lower_is_better)
        plain = self.plain.declarations()
        after = 1 if self.kind == "labels" else len(plain)  # next to accuracy, where there is one
        return [*own, *plain[:after], _NO_MATCH_RATE, *plain[after:]]

    def number_columns(self) -> dict[str, tuple[str, str]]:
        return self.plain.number_columns()

    def clean(self, values: pl.Series, side: str) -> pl.Series:
        return self.plain.clean(values, side)

    def fitted(self, gold: Iterable[pl.LazyFrame]) -> Evaluator:
        return WithAdditions(self.plain.fitted(gold), self.settings)

    def completed(self, examples: pl.DataFrame, majority: pl.Series | None) -> pl.DataFrame:
        examples = self.plain.completed(examples, majority)
        if not self.settings.extract:
            return examples
        if SAMPLES in examples.columns:
            examples = examples.with_columns(pl.col(NO_MATCH).fill_null(0))
        else:
            lost = pl.col(NO_MATCH).fill_null(False)
            examples = examples.with_columns(lost, pl.when(~lost).then("pred"))
        if self.settings.extract != "math":
            return examples
        alike = with_equal_answers_alike(examples.cast({pl.Categorical: pl.String}))
        return examples.with_columns(alike["pred"].cast(examples["pred"].dtype), alike[TIMED_OUT])

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        return self.scored(examples).examples

    def scored(self, examples: pl.DataFrame) -> Scored:
        scored, word_errors = self.plain.scored(examples)
        for name, function in zip(self.settings.functions, self.settings.callables, strict=True):
            columns = [
                c for c in ("id", "gold", "pred", "references", ANSWERS) if c in scored.columns
            ]
            values = [self._mean_value(name, function, row) for row in scored[columns].to_dicts()]
            scored = scored.with_columns(pl.Series(SCORE + name, values, pl.Float64))
        return Scored(scored, word_errors)

    def _mean_value(
        self, name: str, function: Callable[[Any, Any], Any], row: dict[str, Any]
    ) -> float:
        answers = row.get(ANSWERS) or [row["pred"]]
        return fmean(self._value(name, function, row | {"pred": answer}) for answer in answers)

    def _value(self, name: str, function: Callable[[Any, Any], Any], row: dict[str, Any]) -> float:
        if row["pred"] is None and name not in self.settings.lower_is_better:
            return 0.0
        try:
            value = float(function(row.get("references") or row["gold"], row["pred"] or ""))
        except Exception as error:
            raise InputError(f"the metric {name} fails on id {row['id']!r}: {error!r}") from error
        if not math.isfinite(value):
            raise InputError(f"the metric {name} gives {value} on id {row['id']!r}; give a number")
        return value

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        weighted = all("weight" in each.collect_schema() for each in systems)
        weight = pl.col("weight") if weighted else None
        measures = self.plain.measures(systems)
        if self.settings.functions:
            measures = [mean_measure(self.settings.functions, weight), *measures]
        if all(NO_MATCH in each.collect_schema() for each in systems):
            measures = [*measures, means({_NO_MATCH_RATE.name: pl.col(NO_MATCH)}, weight)]
        return measures

    @property
    def example_score(self) -> str:
        return self.plain.example_score

    def example_size(self) -> pl.Expr:
        return self.plain.example_size()

    def example_column(self, metric: str) -> str:
        if metric == _NO_MATCH_RATE.name:
            return NO_MATCH
        own = metric in self.settings.functions
        return SCORE + metric if own else self.plain.example_column(metric)

    def follows_example_score(self, metric: str) -> bool:
        return self.plain.follows_example_score(metric)

    def tables(self, examples: pl.LazyFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        return self.plain.tables(examples)

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        for name in sorted({*self.settings.functions} - {*self.settings.lower_is_better}):
            unfair = (pl.min(SCORE + name) < 0) & pl.col("pred").is_null().any()
            if examples.select(unfair).collect().item():
                raise InputError(
                    f"a row without an answer scores 0, which is not the worst value of {name}; "
                    "make its values 0 or more"
                )
        if self.settings.extract:
            size = pl.col(SAMPLES).fill_null(1) if SAMPLES in examples.collect_schema() else 1
            sizes = examples.with_columns(size=size)
            unanswered = (pl.col(NO_MATCH) * pl.col("size")).sum().round().cast(pl.Int64)
            columns = pl.first("system"), pl.sum("size"), unanswered
            system, rows, lost = sizes.select(columns).collect().row(0)
            if lost == rows > 1:
                raise InputError(f"--extract matches no prediction of {system}; mend the pattern")
            if lost:
                lacking = examples.filter(pl.col(NO_MATCH).cast(pl.Boolean))
                ids = lacking.select("id").collect()["id"]
                yield (
                    f"{system}: --extract finds no answer in {lost:,} of {rows:,} predictions, "
                    f"which earn nothing: id {some_of(ids[:10].to_list(), len(ids))}"
                )
        if TIMED_OUT in examples.collect_schema():
            slow = examples.filter(TIMED_OUT).select("system", "id").collect()
            if slow.height:
                yield (
                    f"{slow['system'][0]}: in {slow.height:,} of the rows a comparison ran out of "
                    f"time, and counts as unequal: id "
                    f"{some_of(slow['id'][:10].to_list(), len(slow))}"
                )
        yield from self.plain.hints(examples)
