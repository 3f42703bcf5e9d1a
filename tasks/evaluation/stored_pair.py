"""Choosing two stored runs to compare, and telling whether they do compare."""

from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.evaluators import evaluator_for
from tallygram.evaluation.runs import EVALUATIONS
from tallygram.evaluation.settings.shared import CompareSettings, EvalSettings
from tallygram.runs.examples import COUNTED_IN, overlap
from tallygram.runs.new_run import NewRun, RunTables
from tallygram.runs.numbered_rows import numbered_like
from tallygram.runs.report import Report
from tallygram.runs.run import (
    RunInput,
    Warn,
    read_runs,
    surviving_runs,
)
from tallygram.tasks.evaluation.compare_systems import Comparison, Contestant
from tallygram.tasks.evaluation.store_words import of_bleu
from tallygram.tracing.runs import TRACE

_KINDS = {**EVALUATIONS, TRACE.name: TRACE}


def plan_comparison(
    settings: CompareSettings, scratch: Path
) -> tuple[NewRun, Comparison, Contestant, Contestant]:
    warnings: list[str] = []
    first, second = _chosen_runs(settings, warnings.append)
    baseline = _contestant(first, settings.baseline_system, "A", "--baseline-system")
    system = _contestant(second, settings.report_system, "B", "--report-system")
    if second.run.examples_key:
        system = Contestant(system.name, numbered_like(baseline.examples, system.examples))
    objections = _unlike(first, second, baseline, system)
    if objections and not settings.force:
        raise InputError(f"{'; '.join(objections)}. Evaluate both alike, or pass --force")
    shared = _shared_settings(first, second)
    evaluator = evaluator_for(shared).fitted([system.examples])
    run = NewRun(
        tables=RunTables(scratch / "tables"),
        kind="compare",
        task=None,
        signature=second.signature,
        settings=settings,
        inputs=[
            RunInput("baseline", baseline.name, f"{settings.baseline}, run {first.run_id}"),
            RunInput("report", system.name, f"{settings.report}, run {second.run_id}"),
        ],
        warnings=[*dict.fromkeys(warnings), *objections],
        metrics=[*second.run.metrics.values()],
    )
    # Runs that are unlike may differ in their references or their words.
    words = None if objections else of_bleu(shared)
    comparison = Comparison(run.tables, evaluator, settings, shared.by, aligned=False, words=words)
    return run, comparison, baseline, system


def _chosen_runs(settings: CompareSettings, warn: Warn) -> tuple[Report, Report]:
    def evaluations(folder: Path) -> list[str]:
        runs = surviving_runs(folder, read_runs(folder), warn)
        ids = [run.run_id for run in runs if run.kind in _KINDS]
        if not ids:
            raise InputError(f"{folder} holds no run of `tallygram eval` to compare")
        return ids

    later = Report(settings.report, settings.report_run or evaluations(settings.report)[-1])
    candidates = evaluations(settings.baseline)
    # Two different systems may be those of one run, but a system's baseline is an earlier run.
    system = settings.report_system or next(iter(later.run.rows), None)
    one_system = settings.baseline_system in (None, system)
    if one_system and settings.baseline.samefile(settings.report):
        candidates = [run_id for run_id in candidates if run_id < later.run_id] or candidates
    earlier = Report(settings.baseline, settings.baseline_run or candidates[-1])
    if one_system and earlier.run_id == later.run_id:
        warn(f"run {later.run_id} is compared with itself, so nothing can differ")
    return earlier, later


def _contestant(report: Report, system: str | None, letter: str, flag: str) -> Contestant:
    systems = list(report.run.rows)
    if system not in systems and (system is not None or len(systems) != 1):
        raise InputError(f"choose a system of report {letter} with {flag}: {some_of(systems)}")
    name = system or systems[0]
    return Contestant(f"{letter}: {name}", report.scan("examples").filter(pl.col("system") == name))


def _unlike(first: Report, second: Report, baseline: Contestant, system: Contestant) -> list[str]:
    """Why the two runs' figures may not be comparable."""
    kinds = first.run.kind, second.run.kind
    sides = baseline.examples, system.examples
    if kinds[0] != kinds[1] or len({side.collect_schema()["gold"] for side in sides}) > 1:
        raise InputError(f"these runs evaluate different kinds of data ({' and '.join(kinds)})")
    counted = any(COUNTED_IN in side.collect_schema() for side in sides)
    if counted and overlap(*sides).same.is_empty():
        raise InputError(
            "counts do not say which examples two runs have in common, so the runs cannot be "
            "paired; test them unpaired, with `eval labels --baseline REPORT --gate 'METRIC not "
            "worse'`"
        )
    objections = []
    if first.signature != second.signature:
        objections.append(f"the signatures differ: {first.signature} and {second.signature}")
    found = overlap(*sides)
    # A row that --missing drop left out still belongs to the gold data.
    dropped = pl.concat(
        [run.table("unmatched").filter(reason="missing")["id"] for run in (first, second)]
    )
    one_sided = pl.concat([found.only_first, found.only_second])
    ids = sorted([*found.changed, *one_sided.filter(~one_sided.is_in(dropped.implode()))])
    if ids:
        what = {"scores": "documents", "trace": "texts"}.get(kinds[0], "gold data")
        objections.append(f"the {what} differ in {len(ids):,} rows: id {some_of(ids)}")
    return objections


def _shared_settings(first: Report, second: Report) -> EvalSettings:
    """The later run's settings, less whatever the earlier one has no statistics for."""
    earlier, settings = first.run.settings, dict(second.run.settings)
    for name in settings.keys() & {"metrics", "rouge_types", "by", "score_column", "functions"}:
        settings[name] = [item for item in settings[name] if item in earlier.get(name, ())]
    for name in settings.keys() & {"weight_column", "prob_column"}:
        settings[name] = earlier[name] and settings[name]
    if "metrics" in settings and not settings["rouge_types"]:
        settings["metrics"] = [name for name in settings["metrics"] if name != "rouge"]
    if [] in (settings.get("metrics"), settings.get("score_column")):
        raise InputError("the two runs have no metric in common; evaluate both alike")
    if "scheme" in settings and "gold_spans" not in first.scan("examples").collect_schema():
        settings["scheme"] = "none"
    return _KINDS[second.run.kind].settings.restored(settings)
