"""Judging a run's figures by its gates."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any

import polars as pl

from tallygram.config.monitoring import Gate, Monitoring
from tallygram.config.options import suggestion
from tallygram.errors import InputError
from tallygram.metrics.comparison import differences
from tallygram.metrics.measure import Measured
from tallygram.metrics.units import sum_by_unit
from tallygram.report.metric_names import lower_is_better
from tallygram.report.schemas import scan_run_table
from tallygram.report.stored import Report
from tallygram.store.folders import kind_of, read_manifest

_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

Figure = dict[str, Any]  # a row of the metrics view


@dataclass(frozen=True)
class Judging:
    settings: Monitoring
    measured: Measured | None  # None where there are no examples to pair
    run: dict[str, Any]
    tables: Path
    history: Path | None  # the report folder that the run will join


def judge(judging: Judging) -> list[dict[str, Any]]:
    """A row for each gate and system: `system, gate, value, passed, detail`."""
    figures = scan_run_table(judging.tables, "metrics").filter(pl.col("slice").is_null()).collect()
    verdicts = []
    for gate in judging.settings.gate:
        if gate.metric not in figures["metric"]:
            known = figures["metric"].unique(maintain_order=True)
            raise InputError(
                f"the gate '{gate}' names no metric of this run; {suggestion(gate.metric, known)}"
            )
        for figure in figures.filter(metric=gate.metric).to_dicts():
            passed, detail = _verdict(judging, gate, figure)
            verdicts.append(
                {
                    "system": figure["system"],
                    "gate": str(gate),
                    "value": figure["value"],
                    "passed": passed,
                    "detail": detail,
                }
            )
    return verdicts


def _verdict(judging: Judging, gate: Gate, figure: Figure) -> tuple[bool, str]:
    if figure["value"] is None:
        return False, "the value is undefined"
    if gate.limit is not None:
        return _TESTS[gate.test](figure["value"], gate.limit), f"it is {figure['value']:.6g}"
    baseline = _baseline(judging)
    if baseline is None:
        return True, "nothing to compare with: this is the first passing run of its kind"
    if baseline.signature != judging.run["signature"]:
        return False, f"the baseline has another signature, {baseline.signature}"
    earlier = baseline.metrics.filter(pl.col("slice").is_null(), metric=gate.metric)
    if earlier.height > 1:
        earlier = earlier.filter(system=figure["system"])
    if earlier.drop_nulls("value").is_empty():
        return (
            not judging.settings.baseline,
            "nothing to compare with: the baseline lacks this figure",
        )
    before = earlier.row(0, named=True)
    change = figure["value"] - before["value"]
    against = f"{figure['value']:.6g} against {before['value']:.6g} in run {baseline.run_id}"
    if not (change > 0 if lower_is_better(gate.metric) else change < 0):
        return True, against
    p_value, test = _p_value(judging, baseline, before, figure)
    return p_value >= 1 - judging.settings.confidence, f"{against}, p = {p_value:.3g} ({test})"


def _baseline(judging: Judging) -> Report | None:
    settings, history = judging.settings, judging.history
    if pinned := settings.baseline or (settings.baseline_run and history):
        return Report(pinned, settings.baseline_run)
    if history is None or kind_of(history) != "report":
        return None
    for run in reversed(read_manifest(history, "report")["runs"]):
        alike = all(run[key] == judging.run[key] for key in ("kind", "signature"))
        if alike and run["passed"] is not False:
            return Report(history, run["run_id"])
    return None


def _p_value(
    judging: Judging, baseline: Report, before: Figure, after: Figure
) -> tuple[float, str]:
    pair = [
        baseline.scan("examples").filter(system=before["system"]),
        scan_run_table(judging.tables, "examples").filter(system=after["system"]),
    ]
    if judging.measured and _same_examples(*pair):
        for p_value in _paired(judging.measured, judging.settings, pair, after["metric"]):
            return p_value, "paired"
    if before["ci_low"] is None or after["ci_low"] is None:
        return 0.0, "no test is possible, so any loss counts"
    coverages = baseline.info()["settings"]["confidence"], judging.settings.confidence
    errors = (
        (row["ci_high"] - row["ci_low"]) / 2 / NormalDist().inv_cdf((1 + coverage) / 2)
        for row, coverage in zip((before, after), coverages, strict=True)
    )
    distance = abs(after["value"] - before["value"]) / max(math.hypot(*errors), 1e-300)
    return 2 * NormalDist().cdf(-distance), "unpaired, as the gold data differ"


def _same_examples(first: pl.LazyFrame, second: pl.LazyFrame) -> bool:
    def digest(rows: pl.LazyFrame) -> Any:
        gold = (
            pl.col("gold")
            if rows.collect_schema()["gold"] == pl.List
            else pl.col("gold").cast(pl.String)
        )
        return rows.select(pl.len(), pl.struct("id", gold).hash().bitwise_xor()).collect().row(0)

    return bool(digest(first) == digest(second))


def _paired(
    measured: Measured, how: Monitoring, pair: list[pl.LazyFrame], metric: str
) -> Iterator[float]:
    measures = measured.measures(pair)
    for part in sum_by_unit(pair, measures, None, how):
        for found in differences(part, measures, how):
            if found.metric == metric and not math.isnan(found.p_value):
                yield found.p_value
