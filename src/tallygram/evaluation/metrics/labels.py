"""Classification: one label for each example, or a set of them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics import class_probabilities as per_class
from tallygram.evaluation.metrics.classes import (
    ACCURACY,
    CLASS_METRICS,
    ClassCounts,
    ClassMeasure,
    confusion_cells,
    natural_order,
)
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.metrics.probabilities import (
    PROBABILITY_METRICS,
    calibration_table,
    probability_measures,
)
from tallygram.evaluation.metrics.samples import (
    MAJORITY_ACCURACY,
    SAMPLES,
    pass_at_name,
    stored_by_all,
    with_sample_figures,
)
from tallygram.evaluation.metrics.spelling import plain_number, plain_spelling, tidy
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.inputs.list_cells import as_list
from tallygram.runs.statistics.measure import Figures, Measure, means, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.spellings import spelling_key

LABEL_METRICS = (
    ACCURACY,
    *CLASS_METRICS,
    Metric("samples_precision", "higher", "fraction"),
    Metric("samples_recall", "higher", "fraction"),
    Metric("samples_f1", "higher", "fraction", headline=True),
    *PROBABILITY_METRICS,
    Metric("balanced_accuracy", "higher", "fraction"),
    Metric("mcc", "higher", "correlation", headline=True),
    Metric("kappa", "higher", "correlation"),
    Metric("exact_match", "higher", "fraction", headline=True),
    Metric("hamming_loss", "lower", "fraction"),
)
_FOLDS = {"spelling": plain_spelling, "number": plain_number}
# Probabilities that one task scores.
_BATCH_CELLS = 1 << 21


class LabelEvaluator(Evaluator):
    kind = "labels"
    batch_rows = 1 << 19

    def __init__(self, settings: LabelSettings) -> None:
        self.settings = settings
        self.beta = settings.beta
        self._renamed = {self._folded(old): self._folded(new) for old, new in settings.map_label}
        self.declared = list(dict.fromkeys(map(self._meaning, settings.labels or ())))
        self.positive = None if settings.positive is None else self._meaning(settings.positive)
        self.top_k = sorted({*(settings.top_k or ())})
        self.pass_at = sorted({*(settings.pass_at or ())})
        self._of_samples = [*map(pass_at_name, self.pass_at), MAJORITY_ACCURACY]
        # The class of each place, where a row has a probability for every class.
        places = settings.prob_classes if settings.prob_column else None
        self.places = [self._meaning(label) for label in places or ()]
        repeated = [label for label, count in Counter(self.places).items() if count > 1]
        if repeated:
            raise InputError(
                f"several places of --prob-column stand for the class {repeated[0]!r}; "
                "give each class one place, with the sum of their probabilities"
            )
        if self.places:
            self.batch_rows = max(_BATCH_CELLS // len(self.places), 1)
        self._occurring: dict[int, tuple[pl.LazyFrame, dict[str, set[str]]]] = {}

    def signature(self) -> dict[str, str]:
        chosen = {
            "labels": ",".join(sorted(self.declared)),
            "positive": self.positive,
            "fold": self.settings.fold,
            "ignored": self.settings.ignore_label,
            "separator": self.settings.label_separator,
            "mapped": ",".join(sorted(map("=".join, self._renamed.items()))),
            "beta": self.beta and f"{self.beta:g}",
            "weights": self.settings.weight_column,
            "probabilities": self.settings.prob_column and "10-bins",
            "calibration": self.places and "top-label",
            "top": ",".join(map(str, self.top_k)),
        }
        return {name: str(value) for name, value in chosen.items() if value} | {"undefined": "0"}

    def declarations(self) -> Sequence[Metric]:
        names = [*map(per_class.top_k_name, self.top_k), *self._of_samples]
        top = [Metric(name, "higher", "fraction", headline=True) for name in names]
        # Summed over more than two classes, the Brier score can reach 2.
        others = [
            replace(m, scale="unbounded") if m.name == "brier" and len(self.places) > 2 else m
            for m in LABEL_METRICS[1:]
        ]
        # Answers are seldom classes, so means over classes lead only where one is asked for.
        if self.settings.extract and self.positive is None:
            others = [replace(metric, headline=False) for metric in others]
        return [ACCURACY, *top, *others]

    def number_columns(self) -> dict[str, tuple[str, str]]:
        weight, prob = self.settings.weight_column, self.settings.prob_column
        columns = {"weight": ("gold", weight)} if weight else {}
        return columns | ({"prob": ("pred", prob)} if prob else {})

    def clean(self, values: pl.Series, side: str) -> pl.Series:
        flat = values if values.dtype == pl.String else values.explode()
        # As categories, labels are joined, written and counted several times as fast.
        labels = flat.cast(pl.Categorical)
        meanings = {old: self._meaning(old) or None for old in labels.unique().drop_nulls()}
        changed = {old: new for old, new in meanings.items() if old != new}
        if values.dtype == pl.String:
            return values.replace(changed).cast(pl.Categorical) if changed else labels
        lists = values.list.eval(pl.element().replace(changed).drop_nulls())
        return lists if self.top_k and side == "pred" else lists.list.unique().list.sort()

    def _folded(self, label: str) -> str:
        fold = _FOLDS.get(self.settings.fold or "none")
        return fold(tidy(label)) if fold else tidy(label)

    def _meaning(self, label: str) -> str:
        folded = self._folded(label)
        return self._renamed.get(folded, folded)

    def completed(self, examples: pl.DataFrame, majority: pl.Series | None) -> pl.DataFrame:
        if SAMPLES in examples.columns:
            return examples
        if self.top_k or self.places:
            examples = _with_one_label(examples, "gold")
            if not self.top_k:
                examples = _with_one_label(examples, "pred")
            elif not self.places:
                examples = examples.with_columns(as_list("pred"))
        # One side's sets of labels make the other side's single labels sets too.
        elif examples["gold"].dtype != examples["pred"].dtype:
            examples = examples.with_columns(as_list("gold"), as_list("pred"))
        if majority is None:
            return examples
        value = pl.lit(majority).first()
        listed = pl.concat_list(value) if examples["pred"].dtype == pl.List else value
        return examples.with_columns(pl.col("pred").fill_null(listed))

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        if SAMPLES in examples.columns:
            return with_sample_figures(examples, self.pass_at)
        if self.top_k and examples["pred"].dtype == pl.List:
            examples = per_class.with_ranked_guesses(examples)
        if self.places:
            examples = per_class.with_class_statistics(examples, self.places)
        return examples.with_columns(correct=pl.col("gold").eq_missing(pl.col("pred")))

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        if any(map(_has_samples, systems)):
            shares = {"accuracy": pl.col("correct")} | stored_by_all(self._of_samples, systems)
            return [means(shares, self._weight)]
        occurring = set().union(*map(self._labels_in, systems))
        labels = [*self.declared, *natural_order(occurring - set(self.declared))]
        if self.positive is not None and self.positive not in labels:
            raise InputError(
                f"--positive {self.positive!r} is not a label here; choose from {some_of(labels)}"
            )
        several = _is_multilabel(systems[0])
        classes = ClassMeasure(
            labels,
            ["gold", "pred"],
            _set_cases if several else _single_cases,
            partial(self._figures, len(labels) if several else None),
            weighted=self.settings.weight_column is not None,
            always_listed=frozenset(label for label in (*self.declared, self.positive) if label),
        )
        if several and self.settings.prob_column:
            raise InputError("--prob-column is for one label a row, and these rows hold lists")
        measures: list[Measure] = [classes, self._by_sample()] if several else [classes]
        # Runs that are compared by force may not have stored the same statistics.
        shared = set.intersection(*({*system.collect_schema()} for system in systems))
        if self.top_k and "gold_rank" in shared:
            for system in systems:
                per_class.refuse_too_few_guesses(system, self.top_k[-1])
            measures.append(per_class.top_k_measure(self.top_k, self._weight))
        if self.places and "probs" in shared:
            measures += per_class.class_probability_measures(self._weight)
        elif self.settings.prob_column and "prob" in shared:
            measures += probability_measures(systems, self._scored_class(labels), self._weight)
        return measures

    @property
    def example_score(self) -> str:
        return "correct"

    def follows_example_score(self, metric: str) -> bool:
        return any(each.name == metric for each in LABEL_METRICS if each not in PROBABILITY_METRICS)

    def tables(self, examples: pl.LazyFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        if not (_is_multilabel(examples) or _has_samples(examples)):
            yield "confusion", confusion_cells(examples)
        if self.places:
            yield "calibration", calibration_table(examples, *per_class.TOP_LABEL, self._weight)
        elif self.settings.prob_column:
            scored = self.positive or self._scored_class(labels_in(examples, "gold", "pred"))
            hit = pl.col("gold") == scored
            yield "calibration", calibration_table(examples, pl.col("prob"), hit, self._weight)

    @property
    def _weight(self) -> pl.Expr:
        return pl.col("weight") if self.settings.weight_column else pl.lit(1.0)

    def _scored_class(self, labels: Collection[str]) -> str:
        """The class whose probability the column holds."""
        if self.positive is not None:
            return self.positive
        spelled = {spelling_key(label): label for label in labels}
        for no, yes in (("0", "1"), ("false", "true")):
            if len(spelled) == len(labels) and spelled.keys() <= {no, yes}:
                return spelled.get(yes, yes)
        raise InputError(
            "say with --positive whose probability --prob-column holds: "
            + some_of(natural_order(labels))
        )

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        gold = self._labels_in(examples, "gold") | {*self.declared}
        foreign = self._labels_in(examples, "pred") - gold
        # Wrong numbers and free answers are seldom among the gold ones.
        if foreign and not self.settings.extract:
            yield (
                f"the predicted labels {some_of(natural_order(foreign))} are none of the gold ones "
                f"({some_of(natural_order(gold))}); if they mean the same, pass --map-label FROM=TO"
            )
        if self.places:
            yield from per_class.class_probability_hints(examples)
        others = self._labels_in(examples) - set(self.declared)
        if self.declared and others:
            yield (
                f"labels that are not declared occur: {some_of(natural_order(others))}; "
                "their rows count, but the means leave these classes out"
            )

    def _labels_in(self, examples: pl.LazyFrame, *sides: str) -> set[str]:
        if id(examples) not in self._occurring:
            found = {side: labels_in(examples, side) for side in ("gold", "pred")}
            self._occurring[id(examples)] = examples, found
        _, found = self._occurring[id(examples)]
        return set().union(*(found[side] for side in sides or ("gold", "pred")))

    def _figures(self, set_size: int | None, counts: ClassCounts, labels: list[str]) -> Figures:
        declared = set(self.declared or labels)
        averaged = counts.only(np.array([label in declared for label in labels], bool))
        if set_size is None:
            figures = {"accuracy": ratio(counts.tp.sum(axis=1), counts.cases)}
            figures |= averaged.averages(self.beta) | _agreement(counts)
        else:
            errors = (counts.gold + counts.pred - 2 * counts.tp).sum(axis=1)
            figures = averaged.averages(self.beta)
            figures["hamming_loss"] = ratio(errors, counts.cases * set_size)
        if self.positive is not None:
            one = counts.only(np.array([label == self.positive for label in labels]))
            scores = one.scores(self.beta) | {"specificity": one.specificity()}
            figures |= {name: score[:, 0] for name, score in scores.items()}
        return figures

    def _by_sample(self) -> Measure:
        gold, pred = pl.col("gold"), pl.col("pred").fill_null([])
        if self.declared:
            declared = pl.lit(self.declared, pl.List(pl.String))
            gold, pred = gold.list.set_intersection(declared), pred.list.set_intersection(declared)
        hits = gold.list.set_intersection(pred).list.len()
        sizes = gold.list.len(), pred.list.len()
        values = {
            "accuracy": pl.col("correct"),
            "exact_match": pl.col("correct"),
            "samples_precision": (hits / sizes[1]).fill_nan(0),
            "samples_recall": (hits / sizes[0]).fill_nan(0),
            "samples_f1": (2 * hits / (sizes[0] + sizes[1])).fill_nan(0),
        }
        return means(values, self._weight)


def labels_in(examples: pl.LazyFrame, *columns: str) -> set[str]:
    schema = examples.collect_schema()
    flat = (pl.col(c).explode() if schema[c] == pl.List else pl.col(c) for c in columns)
    found = examples.select(labels.unique().drop_nulls().implode() for labels in flat).collect()
    return set().union(*found.row(0))


def _with_one_label(examples: pl.DataFrame, side: str) -> pl.DataFrame:
    """Unwrap lists of one label, which indicator rows and --list-cells give."""
    if examples[side].dtype != pl.List:
        return examples
    wrong = examples.filter(pl.col(side).list.len() != 1)
    if wrong.height:
        id, labels = wrong.select("id", side).row(0)
        mend = "; pass --top-k if they are ranked guesses" if side == "pred" else ""
        raise InputError(
            f"--top-k and --prob-column are for one label a row, and id {id} has {len(labels)} "
            f"{'gold' if side == 'gold' else 'predicted'} labels{mend}"
        )
    return examples.with_columns(pl.col(side).list.first().cast(pl.Categorical))


def _single_cases(examples: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
    right = examples.select(pl.when(pl.col("gold") == pl.col("pred")).then("gold"))
    return right.to_series(), examples["gold"], examples["pred"]


def _set_cases(examples: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
    gold, pred = examples["gold"], examples["pred"]
    return gold.list.set_intersection(pred), gold, pred


def _agreement(counts: ClassCounts) -> Figures:
    """Compute the figures that allow for chance. No prediction is a class that is never right."""
    cases, right = counts.cases, counts.tp.sum(axis=1)
    unanswered = cases - counts.pred.sum(axis=1)
    chance = (counts.gold * counts.pred).sum(axis=1)
    gold_spread = cases**2 - (counts.gold**2).sum(axis=1)
    pred_spread = cases**2 - (counts.pred**2).sum(axis=1) - unanswered**2
    # With weights, rounding can leave a trace where a spread is really 0.
    gold_spread, pred_spread, room = (
        np.where(spread > 1e-12 * cases**2, spread, 0)
        for spread in (gold_spread, pred_spread, cases**2 - chance)
    )
    supported = np.count_nonzero(counts.gold, axis=1).astype(np.float64)
    return {
        "balanced_accuracy": ratio(counts.recall(undefined=0).sum(axis=1), supported),
        "mcc": ratio(right * cases - chance, np.sqrt(gold_spread * pred_spread)),
        "kappa": ratio(right * cases - chance, room),
    }


def _has_samples(examples: pl.LazyFrame) -> bool:
    return SAMPLES in examples.collect_schema()


def _is_multilabel(examples: pl.LazyFrame) -> bool:
    return examples.collect_schema()["gold"] == pl.List
