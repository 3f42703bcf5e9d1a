"""The documents or words of a vector set that are most like one."""

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.corpus.folders import VectorSet
from tallygram.corpus.settings.vectors import Likeness, NearestSettings
from tallygram.store.table_files import write_table


def nearest(settings: NearestSettings, runner: Runner) -> Outcome:
    names = (*Likeness.declarations(), "memory", "workers")
    rows = VectorSet(settings.folder).nearest(**{name: getattr(settings, name) for name in names})
    if settings.output:
        write_table(rows.lazy(), settings.output)
    return Outcome(
        {"nearest": rows.to_dicts()},
        [PrintedTable("Nearest", rows.columns, rows.rows())],
        notes=[] if rows.height else ["Nothing has a term or a document in common with it."],
        output=settings.output,
    )
