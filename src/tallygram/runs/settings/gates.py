"""Settings for runs that nobody watches: quality gates, and guards against stale files."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from tallygram.command import values
from tallygram.command.options import Settings, flag, option, reads, suggestion
from tallygram.runs.dates import run_date


@dataclass(frozen=True)
class Gate:
    metric: str
    test: str  # >=, <=, >, <, or "not worse"
    limit: float | None = None
    system: str | None = None  # the system of the same run that the others must match
    part: str | None = None  # class=NAME or COLUMN=VALUE, where * stands for each one
    tolerance: float = 0
    relative: bool = False  # whether the tolerance is a percentage of the baseline's figure

    @property
    def needs_baseline(self) -> bool:
        return self.limit is None and self.system is None

    def admits(self, value: float) -> bool:
        tests = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
        if self.limit is None:
            return True
        # Rounding must not decide: the mean of ten scores of 0.1 comes out just below 0.1.
        at_limit = math.isclose(value, self.limit, rel_tol=1e-12)
        return bool(tests[self.test](self.limit if at_limit else value, self.limit))

    def allowed_loss(self, baseline: float) -> float:
        return self.tolerance * (abs(baseline) / 100 if self.relative else 1)

    def __str__(self) -> str:
        text = f"{self.metric}{f'[{self.part}]' if self.part else ''} {self.test}"
        if self.limit is not None:
            return f"{text} {self.limit:.12g}"
        text += f" than {self.system}" if self.system else ""
        return text + (f" by {self.tolerance:g}{'%' * self.relative}" if self.tolerance else "")


_GATE = re.compile(
    r"""(?P<metric>[\w+.@/:,()%-]+ (?:\ [\w+.@/:,()%-]+)*?) (?:\[\s*(?P<part>\S.*?)\s*\])?
    (?: \s*(?P<test>[<>]=?) \s*(?P<limit>\S+)
      | \s+not\ worse (?:\s+than\s+(?P<system>\S.*?))?
        (?:\s+by\s+(?P<tolerance>[^\s%]+) \s*(?P<percent>%)?)? )""",
    re.VERBOSE,
)


def parse_gate(value: Any) -> Gate:
    if not (match := _GATE.fullmatch(values.text(value).strip())):
        raise ValueError(
            "must be like 'accuracy >= 0.9', 'recall[class=spam] >= 0.8', 'bleu not worse', "
            f"'bleu not worse by 2%' or 'bleu not worse than SYSTEM', not {value!r}"
        )
    if part := match["part"]:
        column, name = part.split("=", 1) if "=" in part else ("class", part)
        part = f"{column.strip()}={name.strip()}"
    if match["test"]:
        return Gate(match["metric"], match["test"], values.number()(match["limit"]), part=part)
    tolerance = values.number("of 0 or more after 'by'", lambda t: t >= 0)(match["tolerance"] or 0)
    relative = bool(match["percent"])
    return Gate(match["metric"], "not worse", None, match["system"], part, tolerance, relative)


def _label(value: Any) -> str:
    return str(value) if isinstance(value, int) else values.text(value)


@dataclass(frozen=True, kw_only=True)
class Resampling(Settings):
    resamples: int = option(
        "bootstrap resamples; 0 turns intervals and tests off",
        values.whole_number(0, 100_000),
        1000,
    )
    confidence: float = option(
        "the intervals' coverage", values.number("between 0 and 1", lambda c: 0 < c < 1), 0.95
    )
    seed: int = option("the seed of the resampling", values.whole_number(0, 2**32 - 1), 0)


@dataclass(frozen=True, kw_only=True)
class Night(Settings):
    """What a run stands for. A job gives these to each of its steps."""

    date: str | None = option(
        "the night that the run stands for, such as 2026-03-01 (default: now)",
        run_date,
        None,
        recorded=False,
    )
    label: str | None = option(
        "a name for the run, such as a commit or a checkpoint", _label, None, recorded=False
    )
    param: tuple[tuple[str, str], ...] = option(
        "record a parameter with the run; may be repeated",
        values.assignment,
        (),
        repeated=True,
        recorded=False,
        metavar="NAME=VALUE",
    )
    trial: bool = flag("judge the run, but keep it out of the regular baselines and pages")
    accept: bool = flag("make a loss the new start, where a gate would fail against earlier runs")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.trial and self.accept:
            yield f"a {spell('trial')} is no baseline, so it has nothing to {spell('accept')}"


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    """Gates on the figures of a summary, for a command that keeps no history."""

    figures: ClassVar[tuple[str, ...]] = ()

    gate: tuple[Gate, ...] = option(
        "fail with exit code 3 unless this holds of a figure that --json prints: 'FIGURE >= X' or "
        "'FIGURE <= X'; may be repeated",
        parse_gate,
        (),
        recorded=False,
        repeated=True,
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        for gate in self.gate:
            if gate.metric not in self.figures:
                yield f"'{gate}' names no figure; {suggestion(gate.metric, self.figures)}"
            elif gate.limit is None or gate.part:
                yield f"'{gate}' must be a plain limit here, as in '{gate.metric} <= 0'"
            elif gate.metric.endswith("_rate") and gate.limit > 1:
                yield f"'{gate}' is beyond 1; a rate is a share, so write 5% as 0.05"


@dataclass(frozen=True, kw_only=True)
class Gating(Night):
    gate: tuple[Gate, ...] = option(
        "fail with exit code 3 unless this holds: 'METRIC >= X', 'METRIC <= X', "
        "'METRIC not worse [than SYSTEM] [by X]'; METRIC[class=NAME] and METRIC[COLUMN=VALUE] "
        "judge a class or a slice; may be repeated",
        parse_gate,
        (),
        recorded=False,
        repeated=True,
    )
    task: str | None = option(
        "what the run evaluates, for history and the leaderboard (default: the step's name, or "
        "else the report folder's)",
        values.text,
        None,
        recorded=False,
    )
    newest: bool = flag("where a glob or folder names the files to judge, take the newest")
    max_age: float | None = option(
        "refuse files to judge that last changed longer ago than this, such as 26h",
        values.duration,
        None,
        metavar="AGE",
    )


@dataclass(frozen=True, kw_only=True)
class Monitoring(Gating, Resampling):
    baseline: Path | None = reads(
        "the report that 'not worse' compares with (default: the run's own folder)",
        values.path,
        None,
        metavar="REPORT",
    )
    baseline_run: str | None = option("compare with this run alone", values.text, None)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        compares = any(gate.limit is None for gate in self.gate)
        if (self.baseline or self.baseline_run) and not any(g.needs_baseline for g in self.gate):
            yield f"{spell('baseline')} is for a {spell('gate')} such as 'accuracy not worse'"
        has_history = self.baseline or any(kind == "report" for kind, _ in self.outputs())
        for gate in self.gate:
            if gate.needs_baseline and not has_history:
                yield (
                    f"the gate '{gate}' has no earlier runs to look at; give a report folder that "
                    f"keeps them, or {spell('baseline')}"
                )
        if compares and self.resamples * (1 - self.confidence) < 2:
            yield f"{spell('resamples')} is too small for a 'not worse' gate ever to fail"
