"""Whether one system's figure is significantly worse than another's."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from tallygram.lm.scoring.metrics import VOCABULARY_DEPENDENT, with_unknowns_priced_alike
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

    @property
    def p_of_loss(self) -> float:
        """A loss that cannot be tested counts as certain."""
        p_value = self.difference.p_value
        return 1.0 if not self.loss else 0.0 if math.isnan(p_value) else p_value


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
    paired = _same_rows(before, after, "gold")
    if (
        not paired
        and metric.scale != "count"
        and (shared := _shared_ids(before, after)) is not None
    ):
        kept = [
            each.examples.join(shared.lazy(), "id", "semi", maintain_order="left")
            for each in (before, after)
        ]
        (before, after), paired = _measured_anew([before, after], kept, measured, how), True
        detail += (
            f"; on the {shared.height:,} examples of both, {after.value(metric.name):.6g} "
            f"against {before.value(metric.name):.6g}"
        )
    allowed = gate.allowed_loss(before.value(metric.name))
    if metric in VOCABULARY_DEPENDENT and not _same_unknown_words(before, after):
        # Another figure decides now, so the tolerance carries over as a share.
        share = allowed and allowed / max(before.value(metric.name), 1e-300)
        in_bits = allowed and metric.name == "cross_entropy"
        metric = VOCABULARY_DEPENDENT[1 if in_bits else 0]
        before, after = _with_unknowns_priced_alike([before, after], measured, how)
        allowed = share * before.value(metric.name)
        detail += (
            f"; with unknown words priced alike, the {metric.name} is "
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


def _same_rows(first: SystemResult, second: SystemResult, column: str) -> bool:
    def digest(rows: pl.LazyFrame) -> Any:
        listed = rows.collect_schema()[column] == pl.List
        values = pl.col(column) if listed else pl.col(column).cast(pl.String)
        return rows.select(pl.len(), pl.struct("id", values).hash().bitwise_xor()).collect().row(0)

    return bool(digest(first.examples) == digest(second.examples))


def _shared_ids(before: SystemResult, after: SystemResult) -> pl.DataFrame | None:
    """The examples that both have, if the ids name the same examples in both."""
    schemas = [each.examples.collect_schema() for each in (before, after)]
    if "pred" not in schemas[0] or (schemas[0]["gold"] == pl.List) != (
        schemas[1]["gold"] == pl.List
    ):
        return None  # scored text has no ids but its lines' numbers
    gold = pl.col("gold") if schemas[0]["gold"] == pl.List else pl.col("gold").cast(pl.String)
    first, second = (each.examples.select("id", gold) for each in (before, after))
    # Scores with neither ids nor documents: once the rows differ, their numbers say nothing.
    numbered = pl.col("id").cast(pl.Int64, strict=False).max() == pl.len()
    unnamed = (pl.col("gold").cast(pl.String) == "").all() & numbered
    if schemas[0]["gold"] != pl.List and first.select(unnamed).collect().item():
        return None
    both = (
        first.join(second, "id").select("id", same=pl.col("gold") == pl.col("gold_right")).collect()
    )
    # A few labels may have been corrected, but numbers reused for other rows agree by chance only.
    if both["same"].sum() <= 0.95 * both.height:
        return None
    if 2 * both.height < (most := first.select(pl.len()).collect().item()):
        raise NoComparison(
            f"this run has only {both.height:,} of the {most:,} examples of {before.called}"
        )
    return both.filter("same").select("id")


def _same_unknown_words(first: SystemResult, second: SystemResult) -> bool:
    return first.value("oov_rate") == second.value("oov_rate") == 0 or (
        _same_rows(first, second, "gold") and _same_rows(first, second, "oov")
    )


def _with_unknowns_priced_alike(
    pair: list[SystemResult], measured: Measured, how: Resampling
) -> list[SystemResult]:
    for result in pair:
        result.value("perplexity")  # an infinite one cannot be repriced
    repriced = with_unknowns_priced_alike(
        [each.examples for each in pair], [each.value("perplexity_without_oov") for each in pair]
    )
    return _measured_anew(pair, repriced, measured, how)


def on_shared_examples(
    pair: list[SystemResult], measured: Measured, how: Resampling
) -> list[SystemResult]:
    """Two systems of one run, each without the examples that the other dropped."""
    if _same_rows(pair[0], pair[1], "gold"):
        return pair
    shared = [
        a.examples.join(b.examples, on="id", how="semi", maintain_order="left")
        for a, b in (pair, pair[::-1])
    ]
    if shared[0].head(1).collect().is_empty():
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
