"""Evaluation: read both sides, join them, score each example, aggregate, publish."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tallygram.config.evaluation import EvalSettings
from tallygram.flows.outcome import Outcome
from tallygram.flows.report_outcome import report_outcome
from tallygram.flows.runner import Runner
from tallygram.metrics.evaluator import Evaluator
from tallygram.metrics.kinds import evaluator_for
from tallygram.report.schemas import run_table_file
from tallygram.report.stored import Report
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import check_writable
from tallygram.store.tables import scan_parquet
from tallygram.tasks.aggregate import aggregate
from tallygram.tasks.compare import Comparison, Contestant, compare_systems
from tallygram.tasks.join import SCORING_ROWS, Joining, JoinTarget, join_system
from tallygram.tasks.publish_run import new_run, publish_run
from tallygram.tasks.score_examples import score_examples
from tallygram.tasks.sides import plan_sides
from tallygram.tasks.stage import Staged, stage_side

Rows = dict[str, dict[str, int]]


def evaluate(settings: EvalSettings, runner: Runner) -> Outcome:
    evaluator = evaluator_for(settings)
    if settings.output:
        check_writable(settings.output, "report")
    run = new_run(evaluator.kind, "", settings)
    run_id = run["run_id"]

    with scratch_folder() as scratch:
        gold_sides, system_sides = plan_sides(settings, evaluator, scratch)
        work = [(side, scratch / f"side-{n}") for n, side in enumerate(gold_sides + system_sides)]
        staged = runner.map("read", partial(stage_side, evaluator), work)
        golds, systems = staged[: len(gold_sides)], staged[len(gold_sides) :]
        evaluator = evaluator.fitted(golds[0].scan())
        tables = scratch / "tables"
        joining = Joining(settings, evaluator, run_id, golds)
        rows, examples = _examples(joining, systems, scratch, tables, runner)
        warnings = runner.call(
            "aggregate", aggregate, settings, evaluator, run_id, examples, tables
        )
        if len(examples) > 1:
            comparison = Comparison(
                run_id, evaluator, settings, settings.by, settings.missing != "drop"
            )
            first, *others = (
                Contestant(name, scan_parquet(*files)) for name, files in examples.items()
            )
            runner.call("compare", compare_systems, comparison, first, others, tables)

        run |= {
            "signature": _signature(settings, evaluator),
            "example_score": evaluator.example_score,
            "inputs": [_recorded_input(side) for side in staged],
            "rows": rows,
            "warnings": _coverage_warnings(settings, golds, rows) + warnings,
        }
        output = settings.output or scratch / "report"
        runner.call("publish", publish_run, output, run, tables)
        return replace(report_outcome(Report(output, run_id)), output=settings.output)


def _examples(
    joining: Joining, systems: list[Staged], scratch: Path, tables: Path, runner: Runner
) -> tuple[Rows, dict[str, list[Path]]]:
    """For each system: how its rows matched, and the files of its examples."""
    evaluator = joining.evaluator
    rows, examples, scoring = {}, {}, []
    for number, system in enumerate(systems):
        name = system.side.name
        pairs = run_table_file(tables, "examples", number)
        if evaluator.scores_examples:
            pairs = scratch / f"pairs-{number}.parquet"
        target = JoinTarget(system, pairs, run_table_file(tables, "unmatched", number))
        # One at a time, since DuckDB uses every core for each.
        rows[name] = counts = runner.call("join", join_system, joining, target)
        examples[name] = [pairs]
        if evaluator.scores_examples:
            kept = counts["matched"] + (joining.settings.missing != "drop") * counts["missing"]
            starts = range(0, kept, SCORING_ROWS)
            examples[name] = [
                run_table_file(tables, "examples", number, n) for n in range(len(starts))
            ]
            scoring += [(pairs, *part) for part in zip(starts, examples[name], strict=True)]
    if scoring:
        runner.map("score", partial(score_examples, evaluator), scoring)
    return rows, examples


def _signature(settings: EvalSettings, evaluator: Evaluator) -> str:
    parts = {"eval": evaluator.kind, **evaluator.signature(), "missing": settings.missing}
    if evaluator.kind == "text":
        parts["gold_files"] = str(len(settings.gold))
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def _recorded_input(staged: Staged) -> dict[str, Any]:
    side = staged.side
    return {
        "role": side.role,
        "name": side.name,
        "read_as": side.choice(),
        "rows": staged.rows,
        "files": staged.fingerprints,
    }


def _coverage_warnings(settings: EvalSettings, golds: list[Staged], rows: Rows) -> list[str]:
    fate = {"wrong": "count as wrong", "drop": "are left out", "majority": "get the majority label"}
    warnings = []
    first = next(iter(rows.values()))
    for gold in golds:
        if absent := first["matched"] + first["missing"] - gold.rows:
            warnings.append(f"{gold.side.shown} lacks {absent:,} ids, which have fewer references")
    for system, counts in rows.items():
        if missing := counts["missing"]:
            warnings.append(
                f"{system}: {missing:,} rows without a prediction {fate[settings.missing]}"
            )
        if extra := counts["extra"]:
            warnings.append(f"{system}: {extra:,} predictions have no gold row, and are not scored")
    return warnings
