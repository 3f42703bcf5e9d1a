"""Scores that were made elsewhere: by a judge, a reward model, a harness or a person."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.metrics.samples import (
    SAMPLES,
    pass_at,
    pass_at_name,
    refuse_too_few_samples,
    stored_by_all,
)
from tallygram.evaluation.settings.scores import ReadyScoreSettings
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Summed, means, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.statistics.units import CLUSTER

# Before a score's name, in the examples' columns: its value and, where it is pooled, the row's
# log-likelihood and its words or bytes.
SCORE, LIKELIHOOD, UNITS = "score_", "log_likelihood_", "units_"
DOCUMENT = "pred_document"
WEIGHT = "weight"  # of a row, where tasks weigh equally


def score_metrics(names: Sequence[str], lower_is_better: Collection[str]) -> list[Metric]:
    """Declare each score's mean, its standard error, and its column, which ranks the examples."""
    metrics = [
        Metric(prefix + name, "lower" if name in lower_is_better else "higher", "unbounded", shown)
        for prefix, shown in ((SCORE, False), ("", True))
        for name in names
    ]
    return metrics + [Metric(f"{name}_stderr", None, "unbounded") for name in names]


@dataclass(frozen=True)
class _Means(Summed):
    names: Sequence[str] = ()

    def exact(self, examples: pl.LazyFrame) -> dict[str, dict[str, float]]:
        """Each mean's standard error. Without clusters, it is the usual one."""
        errors = {f"{name}_stderr": pl.col(SCORE + name) for name in self.names}
        if CLUSTER in examples.collect_schema():
            sums = (score.sum() for score in errors.values())
            rows = examples.group_by("slice", CLUSTER).agg(pl.len(), *sums)
            size = pl.col("len")
            errors = {
                name: (total - size * total.sum() / size.sum()).std() * pl.len().sqrt() / size.sum()
                for name, total in errors.items()
            }
        else:
            rows = examples
            errors = {name: value.std() / pl.len().sqrt() for name, value in errors.items()}
        found = rows.group_by("slice").agg(**errors).fill_null(math.nan).collect()
        return {row.pop("slice"): row for row in found.to_dicts()}


def mean_measure(names: Sequence[str], weight: pl.Expr | None = None) -> Measure:
    plain = means({name: pl.col(SCORE + name) for name in names}, weight)
    return _Means(plain.statistics, plain.formula, names=names) if weight is None else plain


def pooled_figure(name: str, nats: Any) -> Any:
    """Turn the loss for each word or byte into bits per byte, or into a perplexity."""
    return nats / math.log(2) if name.startswith("bits_per_byte") else np.exp(nats)


def _pooled_figures(name: str, sums: Mapping[str, Floats]) -> Figures:
    with np.errstate(over="ignore"):
        return {name: pooled_figure(name, -ratio(sums["likelihood"], sums["units"]))}


class ScoreEvaluator(Evaluator):
    kind = "scores"
    batch_rows = 1 << 19

    def __init__(self, settings: ReadyScoreSettings) -> None:
        self.settings, self.names = settings, settings.score_column
        # For each metric of --pass-at: its score, and k.
        self._passes = {
            (f"{name}_" if self.names[1:] else "") + pass_at_name(k): (name, k)
            for name in self.names
            for k in sorted(settings.pass_at or ())
        }

    def signature(self) -> dict[str, str]:
        lower = sorted({*self.settings.lower_is_better} & {*self.names})
        scores = {"scores": ";".join(sorted(self.names))}
        if self.settings.task_weights == "equal":
            scores["tasks"] = "equal"
        return scores | {"lower": ";".join(lower)} if lower else scores

    def declarations(self) -> Sequence[Metric]:
        lower = self.settings.lower_is_better
        return score_metrics(self.names, lower) + [
            Metric(metric, "lower" if name in lower else "higher", "fraction", headline=True)
            for metric, (name, _) in self._passes.items()
        ]

    def clean(self, values: pl.Series, side: str) -> pl.Series:
        return values

    def completed(self, examples: pl.DataFrame, majority: pl.Series | None) -> pl.DataFrame:
        if DOCUMENT in examples.columns:
            other = examples.filter(pl.col(DOCUMENT) != pl.col("gold"))
            if other.height:
                raise InputError(
                    f"the files have different documents under id {some_of(other['id'].to_list())}"
                    ", so their scores do not pair; run each system on the same documents"
                )
            examples = examples.drop(DOCUMENT)
        if self.settings.missing != "wrong" or SAMPLES in examples.columns:
            return examples
        return examples.with_columns(pl.col(SCORE + name).fill_null(0) for name in self.names)

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        if SAMPLES in examples.columns:
            return self._scored_samples(examples)
        for name in self._pooled_in(examples.columns):
            likelihood, units = pl.col(SCORE + name), pl.col(UNITS + name)
            examples = examples.with_columns(
                likelihood.alias(LIKELIHOOD + name),
                pooled_figure(name, -likelihood / units).fill_nan(None).alias(SCORE + name),
            )
        return examples

    def _scored_samples(self, examples: pl.DataFrame) -> pl.DataFrame:
        """Score questions that have a list for each score. A score becomes its list's mean."""
        refuse_too_few_samples(examples, max(self.settings.pass_at or [1]))
        for metric, (name, k) in self._passes.items():
            lists = examples[SCORE + name]
            others = lists.list.eval(pl.element().filter(~pl.element().is_in([0.0, 1.0])))
            graded = examples.with_columns(others).filter(others.list.len() > 0)
            if graded.height:
                id, scores = graded.select("id", SCORE + name).row(0)
                raise InputError(
                    f"--pass-at needs scores of 0 and 1, and {name} is {scores[0]:g} in id {id!r}; "
                    "choose such a score with --score-column, or leave out --pass-at"
                )
            right = lists.list.sum().cast(pl.Int64)
            examples = examples.with_columns(pass_at(k, examples[SAMPLES], right).alias(metric))
        for name in self.names:
            lists = examples[SCORE + name]
            has_gaps = (lists.list.drop_nulls().list.len() < lists.list.len()).any()
            if has_gaps and self.settings.missing == "wrong":
                self._refuse_zero_as_worst(name, bool((lists.list.min() < 0).any()))
            examples = examples.with_columns((lists.list.sum() / lists.list.len()).fill_null(0))
        return examples.with_columns(pred=pl.col("pred").list.join(" "))

    def _refuse_zero_as_worst(self, name: str, has_negatives: bool) -> None:
        if has_negatives or name in self.settings.lower_is_better:
            raise InputError(
                f"--missing wrong scores 0, which is not the worst value of {name}; "
                "fill in the missing scores, or pass --missing drop"
            )

    def _pooled_in(self, columns: Collection[str]) -> list[str]:
        return [name for name in self.names if UNITS + name in columns]

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        pooled = self._pooled_in(systems[0].collect_schema())
        averaged = [name for name in self.names if name not in pooled]
        weight = pl.col(WEIGHT) if WEIGHT in systems[0].collect_schema() else None
        measures = [mean_measure(averaged, weight)] if averaged else []
        passes = stored_by_all(self._passes, systems)
        if passes:
            measures.append(means(passes, weight))
        return measures + [
            Summed(
                {"likelihood": pl.col(LIKELIHOOD + name), "units": pl.col(UNITS + name)},
                partial(_pooled_figures, name),
            )
            for name in pooled
        ]

    @property
    def example_score(self) -> str:
        return SCORE + self.names[0]

    def example_column(self, metric: str) -> str:
        return metric if metric in self._passes else SCORE + metric

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        for name in self.names:
            score = pl.col(SCORE + name)
            facts = pl.first("system"), score.min().alias("low"), score.max(), pl.any("missing")
            system, low, high, missing = examples.select(facts).collect().row(0)
            if missing:
                self._refuse_zero_as_worst(name, low < 0)
            if low is not None and low == high:
                yield f"{system}: {name} is {low:g} in every row; is it the right column?"
