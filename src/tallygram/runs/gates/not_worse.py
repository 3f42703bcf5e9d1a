"""Whether one system's figure is significantly worse than another's."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from tallygram.runs.examples import are_the_same, overlap, with_ids
from tallygram.runs.gates.baselines import NoComparison
from tallygram.runs.settings.gates import Gate, Resampling
from tallygram.runs.statistics.bootstrap import estimate, plain_figures
from tallygram.runs.statistics.comparison import Difference, differences
from tallygram.runs.statistics.measure import Measured
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.statistics.units import CLUSTER, sum_by_unit

Figure = dict[str, Any]  # a row of the metrics view


@dataclass(frozen=True)
class SystemResult:
    """One system's figures and examples, in one run."""

    called: str
    figures: dict[str, Figure]
    examples: pl.LazyFrame
    confidence: float  # of its intervals
    system: str
    run_id: str

    def value(self, metric: str) -> float:
        value = self.figures.get(metric, {}).get("value")
        if value is None or not math.isfinite(value):
            raise NoComparison(f"{self.called} has no finite {metric} to compare with")
        return float(value)


@dataclass(frozen=True)
class Compared:
    """What a gate found, before its p-value is corrected for the others of its kind."""

    before: SystemResult
    after: SystemResult
    difference: Difference  # the p-value is NaN where there was no test
    detail: str
    loss: bool  # beyond the tolerance
    paired: bool
    strictness: int = 1  # what its p-value is multiplied by, as one of several older baselines

    @property
    def p_of_loss(self) -> float:
        """A loss that cannot be tested counts as certain."""
        p_value = self.difference.p_value
        if not self.loss:
            return 1.0
        return 0.0 if math.isnan(p_value) else min(p_value * self.strictness, 1.0)


def compare(
    gate: Gate,
    metric: Metric,
    before: SystemResult,
    after: SystemResult,
    measured: Measured,
    how: Resampling,
) -> Compared:
    detail = f"{after.value(metric.name):.6g} against {before.value(metric.name):.6g}"
    detail += f" in {before.called}"
    fewest = min(each.figures[metric.name]["n"] for each in (before, after))
    paired = are_the_same(before.examples, after.examples)
    shared = None if paired or metric.scale == "count" else _shared_ids(before, after)
    if shared is not None:
        kept = [with_ids(each.examples, shared) for each in (before, after)]
        (before, after), paired = _measured_anew([before, after], kept, measured, how), True
        detail += (
            f"; on the {len(shared):,} examples of both, {after.value(metric.name):.6g} "
            f"against {before.value(metric.name):.6g}"
        )
    allowed = gate.allowed_loss(before.value(metric.name))
    terms = measured.on_equal_terms(
        metric, [before.examples, after.examples], [before.value, after.value]
    )
    if terms:
        # Another figure decides now, so the tolerance carries over as a share.
        share = allowed and allowed / max(before.value(metric.name), 1e-300)
        metric = terms.metric
        before, after = _measured_anew([before, after], terms.examples, measured, how)
        allowed = share * before.value(metric.name)
        detail += (
            f"; {terms.how}, the {metric.name} is "
            f"{after.value(metric.name):.6g} against {before.value(metric.name):.6g}"
        )
    if metric.scale == "count" and not paired:
        raise NoComparison(f"{metric.name} is a count, and {before.called} had other examples")
    old, new = before.value(metric.name), after.value(metric.name)
    found = Difference(metric.name, old, new, new - old, math.nan, math.nan, math.nan)
    if not metric.is_loss(new - old):
        return Compared(before, after, found, detail, False, paired)
    # Rounding must not push a loss of exactly the tolerance beyond it.
    if abs(new - old) <= allowed * (1 + 1e-9):
        return Compared(before, after, found, f"{detail}, within the tolerance", False, paired)

    fewest = min(fewest, *(each.figures[metric.name]["n"] for each in (before, after)))
    noun = "examples"
    # Where only the baseline has clusters, the test takes those.
    if clustered := [e.examples for e in (before, after) if CLUSTER in e.examples.collect_schema()]:
        clusters = clustered[-1].select(pl.n_unique(CLUSTER)).collect().item()
        fewest, noun = min((fewest, noun), (clusters, "clusters"))
    # With n examples, not even a loss on every one of them has a p-value below 2 / 2^n.
    if 2.0 ** (1 - fewest) >= 1 - how.confidence:
        detail += f"; there are too few {noun} for a test, so any loss counts"
        return Compared(before, after, found, detail, True, paired)
    found = (_paired if paired else _unpaired)(found, before, after, measured, how)
    if math.isnan(found.p_value):
        detail += "; no test is possible, so any loss counts"
    return Compared(before, after, found, detail, True, paired)


def _shared_ids(before: SystemResult, after: SystemResult) -> pl.Series | None:
    """The examples that both have, if the ids name the same examples in both."""
    schemas = [each.examples.collect_schema() for each in (before, after)]
    has_lists = {schema["gold"] == pl.List for schema in schemas}
    if "pred" not in schemas[0] or len(has_lists) > 1:
        return None  # scored text has no ids but its lines' numbers
    # Scores with neither ids nor documents: once the rows differ, their numbers say nothing.
    numbered = pl.col("id").cast(pl.Int64, strict=False).max() == pl.len()
    unnamed = (pl.col("gold").cast(pl.String) == "").all() & numbered
    if has_lists == {False} and before.examples.select(unnamed).collect().item():
        return None
    found = overlap(before.examples, after.examples)
    in_both = len(found.same) + len(found.changed)
    # A few labels may have been corrected, but numbers reused for other rows agree by chance only.
    if len(found.same) <= 0.95 * in_both:
        return None
    if in_both < len(found.only_first):
        raise NoComparison(
            f"this run has only {in_both:,} of the {in_both + len(found.only_first):,} examples "
            f"of {before.called}"
        )
    return found.same


def on_shared_examples(
    pair: list[SystemResult], measured: Measured, how: Resampling
) -> list[SystemResult]:
    """Two systems of one run, each without the examples that the other dropped."""
    found = overlap(pair[0].examples, pair[1].examples)
    if found.is_whole:
        return pair
    shared = [with_ids(each.examples, found.same) for each in pair]
    if found.same.is_empty():
        raise NoComparison(f"{pair[0].called} and {pair[1].called} have no example in common")
    return _measured_anew(pair, shared, measured, how)


def _measured_anew(
    pair: list[SystemResult], examples: list[pl.LazyFrame], measured: Measured, how: Resampling
) -> list[SystemResult]:
    measures, results = measured.measures(examples), []
    for result, rows in zip(pair, examples, strict=True):
        [whole] = sum_by_unit([rows], measures, None, how)
        figures = {
            e.metric: {"value": e.value, "ci_low": e.low, "ci_high": e.high, "n": whole.examples}
            for e in estimate(whole, measures, how)
        }
        results.append(replace(result, figures=figures, examples=rows, confidence=how.confidence))
    return results


def _paired(
    found: Difference,
    before: SystemResult,
    after: SystemResult,
    measured: Measured,
    how: Resampling,
) -> Difference:
    pair = [before.examples, after.examples]
    # Each gate makes its own test, so the statistics of other metrics are not summed.
    measures = [
        measure
        for measure in measured.measures(pair)
        if found.metric in plain_figures(measure, np.zeros((1, measure.width)))
    ]
    if not measures:
        return found
    [whole] = sum_by_unit(pair, measures, None, how)
    tested = differences(whole, measures, how)
    return next((each for each in tested if each.metric == found.metric), found)


def _unpaired(
    found: Difference,
    before: SystemResult,
    after: SystemResult,
    measured: Measured,
    how: Resampling,
) -> Difference:
    """A z-test, with the standard errors that the two intervals imply."""
    errors = []
    for result in (before, after):
        if "ci_low" not in result.figures[found.metric]:  # a class's figures are stored without
            [result] = _measured_anew([result], [result.examples], measured, how)
        figure = result.figures[found.metric]
        if figure["ci_low"] is None:
            return found
        errors.append((figure["ci_high"] - figure["ci_low"]) / 2 / _z(result.confidence))
    error = max(math.hypot(*errors), 1e-300)
    margin = _z(how.confidence) * error
    p_value = 2 * NormalDist().cdf(-abs(found.difference) / error)
    low, high = found.difference - margin, found.difference + margin
    return replace(found, low=low, high=high, p_value=p_value)


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
