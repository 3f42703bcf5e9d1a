"""Reading each system's latest figure on each task, and ranking those that compare."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.command.options import suggestion
from tallygram.runs.examples import digest
from tallygram.runs.folders import reports_under
from tallygram.runs.kinds import run_kind
from tallygram.runs.leaderboard import Cell, Leaderboard, Ranking, best_first
from tallygram.runs.report import Report
from tallygram.runs.run import Run, Warn
from tallygram.runs.series import gold_hashes, same_source
from tallygram.runs.settings.folders import LeaderboardSettings
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.runs.views import competes, report_views
from tallygram.tasks.runs.paired_tests import with_tests


@dataclass(frozen=True)
class _Entrant:
    system: str
    folder: Path
    run: Run
    report: Report

    def examples(self) -> pl.LazyFrame:
        return self.report.scan("examples").filter(system=self.system)

    def cell(self, metric: str) -> Cell | None:
        rows = self.report.metrics.filter(pl.col("slice").is_null(), system=self.system)
        found = rows.filter(metric=metric).select("value", "ci_low", "ci_high", "n", "run_id")
        defined = (row for row in found.rows() if row[0] is not None and not math.isnan(row[0]))
        return next((Cell(*row) for row in defined), None)

    def setup(self, metric: str) -> tuple[str, object, object]:
        """What systems must share to be ranked together: signature, examples, and their kind's."""
        whole = self.report.metrics.filter(pl.col("slice").is_null(), system=self.system)
        figures = dict(whole.select("metric", "value").iter_rows())
        own = run_kind(self.run.kind).ranks_apart(self.run, metric, figures)
        # Scored text is cut by each model's own tokenizer, so only its files can be compared.
        is_text = any(each.role == "text" for each in self.run.inputs)
        examples = tuple(gold_hashes(self.run)) if is_text else digest(self.examples())
        return self.run.signature_for(metric), examples, own


def read_leaderboard(settings: LeaderboardSettings) -> Leaderboard:
    warnings: list[str] = []
    since = settings.since or ""
    reports = {
        folder: [run for run in stored if run.time >= since or not run.trial]
        for folder, stored in reports_under(
            settings.folder, warnings.append, ("gates", "runs", "metrics")
        ).items()
    }
    runs: dict[str, dict[str, tuple[Path, Run]]] = {}
    for folder, stored in reports.items():
        for run in stored:
            if competes(run, settings.trial):
                runs.setdefault(run.task_in(folder), {})[run.run_id] = folder, run
    if not runs:
        raise InputError(
            f"{settings.folder} holds no run of `eval` or `score`; trials count only with --trial"
        )
    views = report_views(reports, trials=settings.trial)
    needed = {name: views[name] for name in ("gates", "runs", "metrics", "leaderboard")}
    with connect_with(needed, {}) as database, explained("reading the runs"):
        latest = database.sql("select task, system, run_id, metric from leaderboard").fetchall()
    entrants: dict[str, list[_Entrant]] = {}
    for task, system, run_id, _ in latest:
        folder, run = runs[task][run_id]
        entrants.setdefault(task, []).append(_Entrant(system, folder, run, Report.of(folder, run)))
    metrics = {task: metric for task, *_, metric in latest} | _chosen(settings, entrants)
    if trials := [t for t, own in entrants.items() if any(e.run.trial for e in own)]:
        warnings.append(f"the figures for {some_of(trials, shown=50)} are from trials")
    if old := [t for t, own in entrants.items() if any(e.run.time < since for e in own)]:
        warnings.append(f"figures for {some_of(old, shown=50)} are from an earlier run")
    rankings: list[Ranking] = []
    for task, own in entrants.items():
        warnings += _hidden_runs(task, own, [*runs[task].values()])
        rankings += _rankings(task, metrics[task], own, settings, warnings.append)
    if not rankings:
        raise InputError(f"no run in {settings.folder} has a value; choose another --metric")
    used = (each.run.settings for own in entrants.values() for each in own)
    coverages = sorted({each["confidence"] for each in used if each.get("resamples")})
    title = settings.folder.resolve().name
    return Leaderboard(title, rankings, settings.confidence, coverages, warnings)


def _chosen(settings: LeaderboardSettings, entrants: dict[str, list[_Entrant]]) -> dict[str, str]:
    """By task, what --metric asks for. A bare name serves the tasks that have such a metric."""
    chosen: dict[str, str] = {}
    if not settings.metric:
        return chosen
    known = {
        task: dict.fromkeys(name for each in own for name in each.report.metrics["metric"])
        for task, own in entrants.items()
    }
    named: dict[tuple[str, str], str] = {}
    for given in settings.metric:
        task, _, metric = given.rpartition("=")
        if task and task not in known:
            raise InputError(f"--metric {given} names no task; {suggestion(task, known)}")
        tasks = [task] if task else [*known]
        if not (having := [each for each in tasks if metric in known[each]]):
            names = dict.fromkeys(name for each in tasks for name in known[each])
            raise InputError(
                f"--metric {given} names no stored metric; {suggestion(metric, names)}"
            )
        rivals = [each for each in having if named.get((task, each), metric) != metric]
        if rivals:
            raise InputError(
                f"--metric gives the task {rivals[0]!r} two metrics, {named[task, rivals[0]]} and "
                f"{metric}; keep one, or make a leaderboard for each"
            )
        named |= {(task, each): metric for each in having}
        chosen = chosen | {task: metric} if task else dict.fromkeys(having, metric) | chosen
    return chosen


def _hidden_runs(task: str, latest: list[_Entrant], runs: list[tuple[Path, Run]]) -> Iterator[str]:
    """Without --task, runs may share a name by chance, and the later one then hides the other."""
    for entrant in latest:
        if any(
            not run.task
            and entrant.system in run.rows
            and (folder != entrant.folder or not same_source(run, entrant.run))
            for folder, run in runs
        ):
            yield (
                f"{task}: {entrant.system} also has runs on other gold files or in other folders, "
                "and only the latest counts; tell them apart with --task or --pred NAME=FILE"
            )


def _rankings(
    task: str, name: str, entrants: list[_Entrant], settings: LeaderboardSettings, warn: Warn
) -> Iterator[Ranking]:
    groups: dict[tuple[str, object, object], list[_Entrant]] = {}
    cells = {each.system: cell for each in entrants if (cell := each.cell(name))}
    for each in sorted(entrants, key=lambda each: each.run.place, reverse=True):
        if each.system in cells:
            groups.setdefault(each.setup(name), []).append(each)
        else:
            warn(f"{task}: the latest run of {each.system} has no value of {name}")
    if len(groups) > 1:
        what = "signatures" if len({key[0] for key in groups}) > 1 else "gold data or scored rows"
        if len({key[:2] for key in groups}) == 1:
            what = "models' unknown words"
        sides = " against ".join(some_of([e.system for e in group]) for group in groups.values())
        warn(f"{task}: the {what} differ, so these are ranked apart and not tested: {sides}")
    for number, ((signature, *_), group) in enumerate(groups.items(), 1):
        run = group[0].run
        metric = run.metrics[name]
        ranked = best_first({each.system: cells[each.system] for each in group}, metric)
        title = f"{task}, setup {number}" if len(groups) > 1 else task
        examples = {each.system: each.examples() for each in group}
        yield with_tests(Ranking(title, metric, signature, ranked), run, examples, settings)
