"""Judging a run's figures by its gates. A gate that cannot make its comparison fails."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.options import suggestion
from tallygram.runs.examples import overlap
from tallygram.runs.gates.baselines import Baselines, NoComparison, find_baselines, gold_labels
from tallygram.runs.gates.evidence import Evidence
from tallygram.runs.gates.not_worse import Compared, SystemResult, compare, on_shared_examples
from tallygram.runs.gates.parts import Part, parts_of
from tallygram.runs.kinds import Scan
from tallygram.runs.new_run import NewRun
from tallygram.runs.report import Report
from tallygram.runs.run import Run, Verdict, Warn
from tallygram.runs.settings.gates import Gate, Monitoring
from tallygram.runs.statistics.measure import Measured
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.statistics.multiple_tests import holm

_WHOLE = pl.col("slice").is_null()

_FIRST_RUN = "nothing to compare with: this is the first run of its kind"


@dataclass(frozen=True)
class _Finding:
    """What a gate found where it needed no test."""

    passed: bool
    detail: str
    judged: bool = True


@dataclass(frozen=True)
class GatedRun:
    settings: Monitoring
    measured: Measured | None  # None where there are no examples to pair
    new: NewRun
    history: Path | None  # the report folder that the run will join

    @cached_property
    def run(self) -> Run:
        return self.new.as_run()

    def scan(self, view: str) -> pl.LazyFrame:
        return self.new.tables.scan(view)


def judge(gated: GatedRun) -> tuple[list[Verdict], list[str]]:
    """A verdict for each gate, system and class or slice, and warnings.

    The comparisons behind them are written to the run's tables.
    """
    systems = gated.scan("metrics").select("system").unique(maintain_order=True).collect()["system"]
    verdicts: list[Verdict] = []
    warnings: list[str] = []
    evidence = Evidence(gated.run, gated.measured)
    for gate in gated.settings.gate:
        parts = parts_of(gate, gated.scan, gated.new)
        _refuse_meaningless(gated, gate, parts, systems.to_list())
        for system in systems:
            if system != gate.system:
                verdicts += _judge_system(gated, gate, parts, system, evidence, warnings.append)
    evidence.write(gated.new.tables)
    return verdicts, list(dict.fromkeys(warnings))


def judge_figures(gates: Sequence[Gate], figures: Mapping[str, float]) -> list[Verdict]:
    """The verdicts of limits on a corpus's own figures, which have no examples or baseline."""
    verdicts = []
    for gate in gates:
        value = figures[gate.metric]
        finding = _undefined(value) or _by_limit(gate, value)
        verdicts.append(_verdict(gate, Part(gate.metric), "corpus", value, finding))
    return verdicts


def _judge_system(
    gated: GatedRun, gate: Gate, parts: list[Part], system: str, evidence: Evidence, warn: Warn
) -> Iterator[Verdict]:
    values: dict[Part, float | None] = {}
    for part in parts:
        figure = part.figures(gated.scan, system).get(gate.metric)
        # A named class or slice that only some systems have is undefined for the others.
        if figure or part.name:
            values[part] = figure["value"] if figure else None
    found = {part: _finding(gated, gate, part, system, values[part], warn) for part in values}
    tested = {part: each.p_of_loss for part, each in found.items() if isinstance(each, Compared)}
    p_values = dict(zip(tested, holm([*tested.values()]), strict=True))
    for part, finding in found.items():
        if isinstance(finding, Compared):
            passed = p_values[part] >= 1 - gated.settings.confidence
            test = evidence.add(gate, part, finding, p_values[part], passed, len(p_values))
            finding = _Finding(passed, finding.detail + test)
        yield _verdict(gate, part, system, values[part], finding)


def _verdict(gate: Gate, part: Part, system: str, value: float | None, found: _Finding) -> Verdict:
    named = "" if part.name == gate.part else f"{part.name}: "
    return Verdict(
        system=system,
        gate=str(gate),
        metric=gate.metric,
        part=part.name,
        value=value,
        passed=found.passed,
        detail=named + found.detail,
        judged=found.judged,
    )


def _undefined(value: float | None) -> _Finding | None:
    if value is None:
        return _Finding(False, "the value is undefined")
    return None if math.isfinite(value) else _Finding(False, "the value is infinite")


def _by_limit(gate: Gate, value: float) -> _Finding:
    shown = f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
    return _Finding(gate.admits(value), f"it is {shown}")


def _declared(gated: GatedRun, gate: Gate, part: Part) -> Metric:
    if part.label is not None:
        return Metric(gate.metric, "higher", "fraction")
    return gated.run.metrics[gate.metric]


def _refuse_meaningless(gated: GatedRun, gate: Gate, parts: list[Part], systems: list[str]) -> None:
    metrics = gated.scan("metrics").select("metric").unique(maintain_order=True).collect()["metric"]
    least = len(parts) / (1 - gated.settings.confidence)
    if parts[0].label is None and gate.metric not in metrics:
        problem = f"names no metric of this run; {suggestion(gate.metric, metrics)}"
    elif gate.metric == "fbeta" and gate.metric not in metrics and "macro_fbeta" not in metrics:
        problem = "needs --beta"
    elif gate.limit is None and _declared(gated, gate, parts[0]).direction is None:
        problem = "names a figure that is neither better nor worse; give a limit, with >= or <="
    elif gate.system is not None and len(systems) < 2:
        problem = "needs two systems in one evaluation; repeat --pred NAME=FILE"
    elif gate.system is not None and gate.system not in systems:
        problem = f"names no system of this run; {suggestion(gate.system, systems)}"
    elif gate.limit is None and gated.settings.resamples < least:
        problem = (
            f"makes {len(parts):,} tests, too many for any to be significant; "
            f"give --resamples {round(2 * least)}"
        )
    else:
        return
    raise InputError(f"the gate '{gate}' {problem}")


def _finding(
    gated: GatedRun, gate: Gate, part: Part, system: str, value: float | None, warn: Warn
) -> _Finding | Compared:
    undefined = _undefined(value)
    if undefined:
        return undefined
    if gate.limit is not None and value is not None:
        return _by_limit(gate, value)
    try:
        if gate.system is not None:
            return _against(gated, gate, part, _own_result(gated, part, gate.system), system)
        if (baselines := _baselines(gated, gate, warn)) is None:
            for warning in _losses_within_run(gated, gate, system):
                warn(warning)
            return _Finding(True, _FIRST_RUN, judged=False)
        found = [
            _against(gated, gate, part, _stored_result(report, part, name, system), system)
            for report, name in baselines.for_system(system)
        ]
        for each in found:
            _check_examples(gated, each, system, warn)
        if gated.run.settings.get("system_column"):
            for name in baselines.runs[-1].rows.keys() - gated.run.rows.keys():
                warn(f"the baseline has the system {name}, and this run does not")
        return min(found, key=lambda each: each.p_of_loss)
    except NoComparison as reason:
        return _Finding(False, f"{reason}{_new_baseline(gated) if gate.needs_baseline else ''}")


def _check_examples(gated: GatedRun, compared: Compared, system: str, warn: Warn) -> None:
    """Without gold data, only the baseline can show that rows were lost."""
    if not gated.new.examples_key:
        return
    before = compared.before
    if not compared.paired:
        warn(f"{system} has other ids or documents than {before.called}, so the test is weaker")
    elif gated.run.settings["missing"] != "drop":
        folder = gated.settings.baseline or gated.history
        assert folder is not None
        stored = Report(folder, before.run_id).scan("examples").filter(system=before.system)
        count = len(overlap(stored, gated.scan("examples").filter(system=system)).only_first)
        if count:
            raise NoComparison(
                f"this run lacks {count:,} examples of {before.called}; --missing drop allows that"
            )


def _new_baseline(gated: GatedRun) -> str:
    if gated.settings.baseline or gated.history is None:
        return ". To start a new baseline, give --baseline a report that was made like this one"
    return (
        ". To start a new baseline, use a new report folder, or accept this run by running once "
        f"with --baseline-run {gated.run.run_id}"
    )


def _baselines(gated: GatedRun, gate: Gate, warn: Warn) -> Baselines | None:
    labels = gold_labels(gated.scan("classes").collect())
    return find_baselines(gated.settings, gate, gated.run, labels, gated.history, warn)


def _losses_within_run(gated: GatedRun, gate: Gate, system: str) -> Iterator[str]:
    """Whoever gates two systems without a history may believe that they are being compared."""
    gates, level = gated.settings.gate, 1 - gated.settings.confidence
    between_systems = any(each.system and each.metric == gate.metric for each in gates)
    if between_systems or gate.part or gate.tolerance or len(gated.run.rows) < 2:
        return
    rows = gated.scan("comparisons").filter(_WHOLE, pl.col("p_value") < level)
    for row in rows.filter(system=system, metric=gate.metric).collect().to_dicts():
        if gated.run.metrics[gate.metric].is_loss(row["difference"]):
            yield (
                f"{system} is worse than {row['baseline']} (p = {row['p_value']:.3g}), but "
                f"'{gate}' compares only with earlier runs; to fail on this, use "
                f'--gate "{gate} than {row["baseline"]}"'
            )


def _against(
    gated: GatedRun, gate: Gate, part: Part, before: SystemResult, system: str
) -> Compared:
    assert gated.measured is not None
    after, measured = _own_result(gated, part, system), part.measured(gated.measured)
    if gate.system is not None:
        before, after = on_shared_examples([before, after], measured, gated.settings)
    return compare(gate, _declared(gated, gate, part), before, after, measured, gated.settings)


def _own_result(gated: GatedRun, part: Part, system: str) -> SystemResult:
    return _result(gated.scan, gated.run, part, system, f"system {system}")


def _stored_result(report: Report, part: Part, system: str, judged: str) -> SystemResult:
    called = f"run {report.run_id}" + ("" if system == judged else f", system {system}")
    return _result(report.scan, report.run, part, system, called)


def _result(scan: Scan, run: Run, part: Part, system: str, called: str) -> SystemResult:
    if not (figures := part.figures(scan, system)) and part.name:
        raise NoComparison(f"{called} has no {part.name} to compare with")
    examples = part.rows(scan("examples").filter(system=system))
    confidence = run.settings["confidence"]
    return SystemResult(called, figures, examples, confidence, system, run.run_id)
