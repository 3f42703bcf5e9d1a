"""Judging a run by its gates. A gate passes only what it has judged."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.options import suggestion
from tallygram.runs.examples import overlap
from tallygram.runs.gates.baselines import Baseline, History, NoComparison, gold_labels
from tallygram.runs.gates.evidence import Evidence
from tallygram.runs.gates.not_worse import Compared, SystemResult, compare, on_shared_examples
from tallygram.runs.gates.parts import Part, parts_of
from tallygram.runs.kinds import Scan
from tallygram.runs.new_run import NewRun
from tallygram.runs.numbered_rows import numbered_like
from tallygram.runs.report import Report
from tallygram.runs.run import Run, Verdict
from tallygram.runs.settings.gates import Gate, Monitoring
from tallygram.runs.statistics.measure import Measured
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.statistics.multiple_tests import holm

# The older baselines together may raise a false alarm a fifth as often as the last one may.
_OLDER_STRICTNESS = 5


@dataclass(frozen=True)
class _Finding:
    passed: bool | None  # None where nothing was judged
    detail: str


def judge(
    new: NewRun, measured: Measured | None, output: Path | None
) -> tuple[list[Verdict], list[str]]:
    """A verdict for each gate, system and class or slice, and warnings.

    `measured` is None where there are no examples to pair. `output` is the report folder that the
    run will join. The comparisons behind the verdicts are written to the run's tables.
    """
    judging = _Judge(new, measured, output)
    verdicts = [each for gate in judging.settings.gate for each in judging.verdicts(gate)]
    judging.evidence.write(new.tables)
    return verdicts, list(dict.fromkeys(judging.warnings))


def judge_figures(gates: Sequence[Gate], figures: Mapping[str, float]) -> list[Verdict]:
    """The verdicts of limits on a corpus's own figures, which have no examples or baseline."""
    verdicts = []
    for gate in gates:
        value = figures[gate.metric]
        finding = _undefined(value) or _by_limit(gate, value)
        verdicts.append(_verdict(gate, Part(gate.metric), "corpus", value, finding))
    return verdicts


class _Judge:
    def __init__(self, new: NewRun, measured: Measured | None, output: Path | None) -> None:
        self.new, self.run, self.scan, self.measured = new, new.as_run(), new.tables.scan, measured
        self.settings = Monitoring.taken_from(new.settings)
        self.warnings: list[str] = []
        labels = gold_labels(self.scan("classes").collect())
        self.history = History(self.settings, self.run, output, labels, self.warnings.append)
        self.evidence = Evidence(self.run, measured)
        figures = self.scan("metrics").select("system", "metric").collect()
        self.systems = figures["system"].unique(maintain_order=True).to_list()
        self.metrics = figures["metric"].unique(maintain_order=True).to_list()

    def verdicts(self, gate: Gate) -> Iterator[Verdict]:
        parts = parts_of(gate, self.scan, self.new)
        problem = self._why_meaningless(gate, parts)
        if problem:
            raise InputError(f"the gate '{gate}' {problem}")
        for system in self.systems:
            if system == gate.system:
                continue
            for verdict in self._system_verdicts(gate, parts, system):
                if verdict.passed is False and gate.needs_baseline and self.settings.accept:
                    detail = f"accepted as the new start: {verdict.detail}"
                    verdict = replace(verdict, passed=None, accepted=True, detail=detail)
                yield verdict

    def _why_meaningless(self, gate: Gate, parts: list[Part]) -> str | None:
        if parts[0].label is None and gate.metric not in self.metrics:
            return f"names no metric of this run; {suggestion(gate.metric, self.metrics)}"
        if gate.metric == "fbeta" and not {"fbeta", "macro_fbeta"} & {*self.metrics}:
            return "needs --beta"
        if gate.limit is not None:
            return None
        if self._declared(gate, parts[0]).direction is None:
            return "names a figure that is neither better nor worse; give a limit, with >= or <="
        systems = [*self.systems, *self.run.absent]
        if gate.system is not None and len(systems) < 2:
            return "needs two systems in one evaluation; repeat --pred NAME=FILE"
        if gate.system is not None and gate.system not in systems:
            return f"names no system of this run; {suggestion(gate.system, systems)}"
        fewest_resamples = len(parts) / (1 - self.settings.confidence)
        if self.settings.resamples < fewest_resamples:
            return (
                f"makes {len(parts):,} tests, too many for any to be significant; "
                f"give --resamples {round(2 * fewest_resamples)}"
            )
        return None

    def _declared(self, gate: Gate, part: Part) -> Metric:
        if part.label is not None:
            return Metric(gate.metric, "higher", "fraction")
        return self.run.metrics[gate.metric]

    def _system_verdicts(self, gate: Gate, parts: list[Part], system: str) -> Iterator[Verdict]:
        values: dict[Part, float | None] = {}
        for part in parts:
            figure = part.figures(self.scan, system).get(gate.metric)
            # A named class or slice that only some systems have is undefined for the others.
            if figure or part.name:
                values[part] = figure["value"] if figure else None
        found = {part: self._finding(gate, part, system, values[part]) for part in values}
        tested = {
            part: each.p_of_loss for part, each in found.items() if isinstance(each, Compared)
        }
        p_values = dict(zip(tested, holm([*tested.values()]), strict=True))
        for part, finding in found.items():
            if isinstance(finding, Compared):
                passed = p_values[part] >= 1 - self.settings.confidence
                test = self.evidence.add(gate, part, finding, p_values[part], passed, len(p_values))
                finding = _Finding(passed, finding.detail + test)
            yield _verdict(gate, part, system, values[part], finding)

    def _finding(
        self, gate: Gate, part: Part, system: str, value: float | None
    ) -> _Finding | Compared:
        undefined = _undefined(value)
        if undefined:
            return undefined
        assert value is not None
        try:
            if gate.limit is not None:
                if not self.settings.accept:
                    self._refuse_lost_rows(self.history.last_run_of(system), system, system)
                return _by_limit(gate, value)
            if gate.system is not None:
                return self._against_system(gate, part, gate.system, system)
            return self._against_baselines(gate, part, system)
        except NoComparison as reason:
            curable = gate.system is None and not (self.run.trial or self.settings.accept)
            cure = "; if that is intended, run once with --accept" if curable else ""
            return _Finding(False, f"{reason}{cure}")

    def _against_system(self, gate: Gate, part: Part, other: str, system: str) -> Compared:
        assert self.measured is not None
        if other in self.run.absent:
            raise NoComparison(f"{other} has no predictions to compare with")
        measured = part.measured(self.measured)
        pair = [_result(self.scan, self.run, part, n, f"system {n}") for n in (other, system)]
        if self.run.settings.get("missing") == "drop":
            pair = on_shared_examples(pair, measured, self.settings)
        before, after = pair
        return compare(gate, self._declared(gate, part), before, after, measured, self.settings)

    def _against_baselines(self, gate: Gate, part: Part, system: str) -> _Finding | Compared:
        """The comparison with the last passing run, unless an older one shows a loss."""
        baselines = self.history.baselines(gate, system)
        if not baselines:
            self.warnings += self._losses_within_run(gate, system)
            return _Finding(
                None, f"nothing to compare with: {system} has no run of an earlier date"
            )
        last = [each for each in baselines if each.is_last]
        older = [each for each in baselines if not each.is_last]
        found = []
        for baseline in last:
            found.append(self._against(gate, part, baseline, system, strictness=1))
            if self.run.examples_key:
                self._refuse_lost_rows(baseline.report, baseline.system, system)
        worst = min(found, key=lambda each: each.p_of_loss)
        level = 1 - self.settings.confidence
        for baseline in older:
            if worst.p_of_loss < level / 10:
                break  # it fails plainly, and the nearest run shows best what broke
            try:
                slide = self._against(gate, part, baseline, system, _OLDER_STRICTNESS * len(older))
            except NoComparison:
                continue  # the last run did compare, so the gold data have moved on since this one
            if slide.p_of_loss < min(level, worst.p_of_loss):
                worst = slide
        if self.run.examples_key and not worst.paired:
            self.warnings.append(
                f"{system} has other ids or documents than {worst.before.called}, so the test is "
                "weaker"
            )
        return worst

    def _against(
        self, gate: Gate, part: Part, baseline: Baseline, system: str, strictness: int
    ) -> Compared:
        assert self.measured is not None
        stored = baseline.report
        called = f"the run of {stored.run.called}"
        if baseline.system != system:
            called += f", system {baseline.system}"
        before = _result(stored.scan, stored.run, part, baseline.system, called)
        after = _result(self._scan_like(stored), self.run, part, system, f"system {system}")
        # A stricter level needs more resamples, or no p-value could fall below it.
        needed = math.ceil(4 * strictness / (1 - self.settings.confidence))
        how = replace(self.settings, resamples=max(self.settings.resamples, needed))
        metric, measured = self._declared(gate, part), part.measured(self.measured)
        return replace(compare(gate, metric, before, after, measured, how), strictness=strictness)

    def _scan_like(self, stored: Report) -> Scan:
        """This run's tables, with examples that pair with the stored run's."""
        if not self.run.examples_key:
            return self.scan
        examples = numbered_like(stored.scan("examples"), self.scan("examples"))
        return lambda view: examples if view == "examples" else self.scan(view)

    def _refuse_lost_rows(self, earlier: Report | None, name: str, system: str) -> None:
        """Fail a run that has only a part of an earlier run's examples, as a cut file has."""
        if earlier is None or "missing" not in self.run.settings:
            return
        if self.run.settings["missing"] == "drop":
            return
        has_fewer = sum(self.run.rows[system].values()) < sum(earlier.run.rows[name].values())
        if not has_fewer and self.run.examples_key in (None, earlier.run.examples_key):
            return
        before = earlier.scan("examples").filter(system=name)
        found = overlap(before, self._scan_like(earlier)("examples").filter(system=system))
        # Mostly other examples are another test set, and no part of this one.
        is_part = len(found.same) > len(found.changed) + len(found.only_second)
        if is_part and len(found.only_first):
            can_drop = self.run.examples_key and "missing" in self.new.settings.declarations()
            allowed = "; --missing drop allows that" if can_drop else ""
            raise NoComparison(
                f"this run lacks {len(found.only_first):,} examples of the run of "
                f"{earlier.run.called}{allowed}"
            )

    def _losses_within_run(self, gate: Gate, system: str) -> list[str]:
        """Warnings for whoever gates two systems on a first run, and thinks them compared."""
        between = any(each.system and each.metric == gate.metric for each in self.settings.gate)
        if between or gate.part or gate.tolerance:
            return []
        significant = pl.col("p_value") < 1 - self.settings.confidence
        rows = self.scan("comparisons").filter(
            pl.col("slice").is_null(), significant, system=system, metric=gate.metric
        )
        return [
            f"{system} is worse than {row['baseline']} (p = {row['p_value']:.3g}), but "
            f"'{gate}' compares only with earlier runs; to fail on this, use "
            f'--gate "{gate} than {row["baseline"]}"'
            for row in rows.collect().to_dicts()
            if self.run.metrics[gate.metric].is_loss(row["difference"])
        ]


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
    )


def _undefined(value: float | None) -> _Finding | None:
    if value is None:
        return _Finding(False, "the value is undefined")
    return None if math.isfinite(value) else _Finding(False, "the value is infinite")


def _by_limit(gate: Gate, value: float) -> _Finding:
    shown = f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
    if value != gate.limit and shown == f"{gate.limit:.6g}":
        shown = f"{value:.12g}"  # or it would seem to be at the limit
    return _Finding(gate.admits(value), f"it is {shown}")


def _result(scan: Scan, run: Run, part: Part, system: str, called: str) -> SystemResult:
    figures = part.figures(scan, system)
    if part.name and not figures:
        raise NoComparison(f"{called} has no {part.name} to compare with")
    examples = part.rows(scan("examples").filter(system=system))
    return SystemResult(called, figures, examples, run.settings["confidence"], system, run.run_id)
