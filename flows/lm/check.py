"""Checking a model's files and distributions."""

from functools import partial

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.lm.scoring.ensemble import components_of
from tallygram.lm.settings.making import CheckSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.sums import check_sums
from tallygram.store.folders import COUNTS, INDEX, VECTOR_SET, kind_of
from tallygram.store.table_sets import StoredFolder
from tallygram.tasks.lm.train.publish_model import stale_pages

_WRITTEN_BY = {".sql": "--views", ".html": "--page"}


def check(settings: CheckSettings, runner: Runner) -> Outcome:
    if kind_of(settings.model) in (INDEX, COUNTS, VECTOR_SET):
        listing = StoredFolder(settings.model, str(kind_of(settings.model))).listing
        runner.call("checksums", listing.verify, True)
        return Outcome({"files": len(listing.entries)}, [], ["Every file is whole."])
    components = components_of(settings.model)
    stored = StoredModel.open(settings.model)
    listing = stored.listing
    runner.call("checksums", listing.verify, True)
    stale = stale_pages(settings.model, stored.manifest)
    if stale:
        flags = " ".join(f"{_WRITTEN_BY[path.suffix]} {path}" for path in stale)
        raise InputError(
            f"{stale[0]} describes another model than the manifest does, as after an interrupted "
            f"run. The tables are whole: run that command again, or `tallygram info "
            f"{settings.model} {flags}`"
        )
    models = [each.model for each in components if each.model.method.normalized]
    results = []
    for model in models:
        results += runner.map("sums", partial(check_sums, model), range(len(model.layout)))
    summary = {
        "files": len(listing.entries),
        "contexts": sum(contexts for contexts, _ in results),
        "greatest_error": max((error for _, error in results), default=None),
    }
    sums = "every distribution sums to 1" if models else "its scores are not meant to sum to 1"
    printed = [PrintedTable.of_figures("Checked", summary)]
    return Outcome(summary, printed, [f"Every file is whole, and {sums}."])
