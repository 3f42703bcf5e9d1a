"""A report folder as `--slices`: the rows of its latest run, where its kind offers any."""

from pathlib import Path

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.sides.side import Side
from tallygram.inputs import names
from tallygram.inputs.sources import Source, printable
from tallygram.runs.kinds import run_kind
from tallygram.runs.report import Report
from tallygram.runs.run import Run, read_runs


def stored_slices(folder: Path, gold: Side, scratch: Path) -> Source:
    """Copy the rows into a file, which is read as any table of slices is."""
    called = printable(folder)
    runs = [run for run in read_runs(folder) if run_kind(run.kind).gives_slices]
    if not runs:
        raise InputError(
            f"{called} holds no run of `tallygram trace`; give --slices one, or a table"
        )
    tasks = sorted({run.task for run in runs if run.task})
    if len(tasks) > 1 and not _is_renamed(runs):
        raise InputError(
            f"{called} holds the traces of several tasks ({some_of(tasks)}); for --slices, give "
            "the items' trace a folder of its own"
        )
    # The one that was made last, since a trial or a backfilled night has just made its own.
    run = runs[-1]
    _refuse_other_ids(run, gold, called)
    _refuse_changed_items(run, gold, called)
    target = scratch / "stored-slices.parquet"
    run_kind(run.kind).slice_rows(Report.of(folder, run)).sink_parquet(target)
    return Source(target, called)


def _is_renamed(runs: list[Run]) -> bool:
    """Whether each task's last run read the same files, so that they are one task."""
    last = {run.task: run for run in runs}.values()
    return len({tuple(each.read_as for each in run.inputs) for run in last}) == 1


def _refuse_other_ids(run: Run, gold: Side, called: str) -> None:
    """Two columns of numbers would pair without a gap, and wrongly."""
    own = run.settings["id_columns"]
    differ = [*map(names.folded, own)] != [*map(names.folded, gold.ids)]
    if own and gold.ids and differ and all(map(gold.table.has_column, own)):
        raise InputError(
            f"{called} knows its rows by {' + '.join(map(repr, own))}, and {gold.shown} is read by "
            f"{' + '.join(map(repr, gold.ids))}; give both commands the same --id"
        )


def _refuse_changed_items(run: Run, gold: Side, called: str) -> None:
    files = (file for each in run.inputs for file in each.files or () if file["sha256"])
    traced = {Path(file["name"]).resolve(): file["sha256"] for file in files}
    for source in (table.source for table in gold.tables):
        before = traced.get(source.path.resolve())
        if before and before != source.fingerprint()["sha256"]:
            raise InputError(f"{source.name} has changed since {called} was made; trace it again")
