"""The documents or words of a vector set that are most like one."""

from tallygram.config.curation import Likeness, NearestSettings
from tallygram.curation.vector_set import VectorSet
from tallygram.flows.outcomes.outcome import Exhibit, Outcome
from tallygram.flows.running.runner import Runner
from tallygram.store.tables import write_table


def nearest(settings: NearestSettings, runner: Runner) -> Outcome:
    names = (*Likeness.declarations(), "memory", "workers")
    rows = VectorSet(settings.folder).nearest(**{name: getattr(settings, name) for name in names})
    if settings.output:
        write_table(rows.lazy(), settings.output)
    return Outcome(
        {"nearest": rows.to_dicts()},
        [Exhibit("Nearest", rows.columns, rows.rows())],
        notes=[] if rows.height else ["Nothing has a term or a document in common with it."],
        output=settings.output,
    )
