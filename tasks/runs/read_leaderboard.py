"""Reading each system's latest figure on each task, and ranking those that compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.command.options import suggestion
from tallygram.runs.examples import digest
from tallygram.runs.folders import reports_under
from tallygram.runs.kinds import run_kind
from tallygram.runs.leaderboard import Cell, Leaderboard, Ranking, best_first
from tallygram.runs.paired_tests import usual_shuffles, with_tests
from tallygram.runs.report import Report
from tallygram.runs.run import Run, Warn
from tallygram.runs.series import gold_hashes, same_source, with_tasks
from tallygram.runs.settings.folders import LeaderboardSettings
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.units import slice_column
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.runs.views import competes, report_views

_MOST_SLICES = 200


@dataclass(frozen=True)
class _Entrant:
    system: str
    folder: Path
    run: Run
    report: Report

    @property
    def sliced_by(self) -> Sequence[str]:
        return self.run.settings.get("by") or ()

    def examples(self) -> pl.LazyFrame:
        return self.report.scan("examples").filter(system=self.system)

    def cells(self, metric: str, by: str | None) -> dict[str | None, Cell]:
        """The defined figures of each slice of a column, or without one of the whole, as None."""
        name = pl.col("slice")
        wanted = name.is_null() if by is None else name.str.starts_with(f"{by}=")
        rows = self.report.metrics.filter(wanted, system=self.system, metric=metric)
        found = rows.filter(pl.col("value").is_not_nan())
        return {
            slice: Cell(*cell)
            for slice, *cell in found["slice", "value", "ci_low", "ci_high", "n", "run_id"].rows()
        }

    def setup(self, metric: str, by: str | None) -> tuple[str, object, object]:
        """What systems must share to be ranked together: signature, examples, and their kind's."""
        whole = self.report.metrics.filter(pl.col("slice").is_null(), system=self.system)
        figures = dict(whole.select("metric", "value").iter_rows())
        own = run_kind(self.run.kind).ranks_apart(self.run, metric, figures)
        # Scored text is cut by each model's own tokenizer, so only its files can be compared.
        is_text = any(each.role == "text" for each in self.run.inputs)
        if is_text:
            return self.run.signature_for(metric), tuple(gold_hashes(self.run)), own
        examples = [digest(self.examples())]
        if by is not None:
            examples.append(digest(self.examples(), [slice_column(by)]))
        return self.run.signature_for(metric), tuple(examples), own


def read_leaderboard(settings: LeaderboardSettings) -> Leaderboard:
    warnings: list[str] = []
    since = settings.since or ""
    reports = {
        folder: [run for run in with_tasks(stored) if run.time >= since or not run.trial]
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
    metrics = {task: [metric] for task, *_, metric in latest} | _chosen(settings, entrants)
    _refuse_unknown_slices(settings, entrants)
    if trials := [t for t, own in entrants.items() if any(e.run.trial for e in own)]:
        warnings.append(f"the figures for {some_of(trials, shown=50)} are from trials")
    if old := [t for t, own in entrants.items() if any(e.run.time < since for e in own)]:
        warnings.append(f"figures for {some_of(old, shown=50)} are from an earlier run")
    rankings: list[Ranking] = []
    for task, own in entrants.items():
        warnings += _hidden_runs(task, own, [*runs[task].values()])
        for metric in metrics[task]:
            for by in (*dict.fromkeys(settings.by), None):
                sliced = [each for each in own if by is None or by in each.sliced_by]
                if sliced and len(sliced) < len(own):
                    lacking = some_of([each.system for each in own if by not in each.sliced_by])
                    warnings.append(f"{task}: the latest run of {lacking} had no --by {by}")
                rankings += _rankings(task, metric, by, sliced, settings, warnings.append)
    if not rankings:
        raise InputError(f"no run in {settings.folder} has a value; choose another --metric")
    used = (each.run.settings for own in entrants.values() for each in own)
    coverages = sorted({each["confidence"] for each in used if each.get("resamples")})
    title = settings.folder.resolve().name
    return Leaderboard(title, rankings, settings.confidence, coverages, [*dict.fromkeys(warnings)])


def _chosen(
    settings: LeaderboardSettings, entrants: dict[str, list[_Entrant]]
) -> dict[str, list[str]]:
    """By task, what --metric asks for. A bare name serves the tasks that are given no other."""
    if not settings.metric:
        return {}
    known = {
        task: dict.fromkeys(name for each in own for name in each.report.metrics["metric"])
        for task, own in entrants.items()
    }
    for_all: dict[str, list[str]] = {}
    for_one: dict[str, list[str]] = {}
    for given in dict.fromkeys(settings.metric):
        task, _, metric = given.rpartition("=")
        if task and task not in known:
            raise InputError(f"--metric {given} names no task; {suggestion(task, known)}")
        tasks = [task] if task else [*known]
        if not (having := [each for each in tasks if metric in known[each]]):
            names = dict.fromkeys(name for each in tasks for name in known[each])
            raise InputError(
                f"--metric {given} names no stored metric; {suggestion(metric, names)}"
            )
        for each in having:
            (for_one if task else for_all).setdefault(each, []).append(metric)
    return for_all | for_one


def _refuse_unknown_slices(
    settings: LeaderboardSettings, entrants: dict[str, list[_Entrant]]
) -> None:
    known = dict.fromkeys(by for own in entrants.values() for each in own for by in each.sliced_by)
    for by in settings.by:
        if by not in known:
            others = f", only by {some_of([*known])}" if known else ""
            raise InputError(
                f"no latest run in {settings.folder} is sliced by {by}{others}; "
                f"evaluate again with --by {by}"
            )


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
    task: str,
    name: str,
    by: str | None,
    entrants: list[_Entrant],
    settings: LeaderboardSettings,
    warn: Warn,
) -> Iterator[Ranking]:
    groups: dict[tuple[str, object, object], list[_Entrant]] = {}
    cells = {each.system: each.cells(name, by) for each in entrants}
    for each in sorted(entrants, key=lambda each: each.run.place, reverse=True):
        if cells[each.system]:
            groups.setdefault(each.setup(name, by), []).append(each)
        elif by is None:
            warn(f"{task}: the latest run of {each.system} has no value of {name}")
    if len(groups) > 1:
        what = "gold data or scored rows" if by is None else f"rows in each {by}"
        if len({key[0] for key in groups}) > 1:
            what = "signatures"
        elif len({key[1] for key in groups}) == 1:
            what = "models' unknown words"
        sides = " against ".join(some_of([e.system for e in group]) for group in groups.values())
        warn(f"{task}: the {what} differ, so these are ranked apart and not tested: {sides}")
    for number, ((signature, *_), group) in enumerate(groups.items(), 1):
        run = group[0].run
        metric = run.metrics[name]
        title = f"{task}, setup {number}" if len(groups) > 1 else task
        slices: dict[str | None, dict[str, Cell]] = {}
        for each in group:
            for slice, cell in cells[each.system].items():
                slices.setdefault(slice, {})[each.system] = cell
        if len(slices) > _MOST_SLICES:
            raise InputError(
                f"--by {by} gives {task} {len(slices):,} slices, and a leaderboard holds "
                f"{_MOST_SLICES}; read them with `tallygram sql`, from the view metrics"
            )
        rankings = [
            Ranking(title, metric, signature, best_first(own, metric), by=by, slice=slice)
            for slice, own in slices.items()
        ]
        shuffles = settings.resamples
        if shuffles is None:
            shuffles = usual_shuffles(len(group), settings.confidence)
        how = Resampling(resamples=shuffles, confidence=settings.confidence, seed=settings.seed)
        yield from with_tests(rankings, run, {each.system: each.examples() for each in group}, how)
