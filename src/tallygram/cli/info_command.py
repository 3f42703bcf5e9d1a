"""Describing a stored folder."""

from dataclasses import replace

from tallygram.command.inspection import InfoSettings
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.corpus.folders import Counts, VectorSet
from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.output.folders import count_outcome, index_outcome, vector_set_outcome
from tallygram.lm.arpa.foreign import refuse_file_as_model
from tallygram.lm.output.folder import model_outcome
from tallygram.lm.output.model_page import model_page
from tallygram.lm.stored_model import StoredModel
from tallygram.runs.run import read_runs, surviving_runs
from tallygram.sql.lm.views import model_views
from tallygram.sql.runs.views import report_views
from tallygram.sql.views import views_script
from tallygram.store.files import prepare_output_file, write_text
from tallygram.store.folders import COUNTS, INDEX, VECTOR_SET, kind_of, read_manifest


def info(settings: InfoSettings, runner: Runner) -> Outcome:
    # The folder was only read, so it is not shown as an output.
    return replace(_described(settings), output=None)


def _described(settings: InfoSettings) -> Outcome:
    refuse_file_as_model(settings.folder)
    if settings.views:
        views_of_model = model_views(read_manifest(settings.folder, "model"))
        prepare_output_file(settings.views)
        write_text(settings.views, views_script(views_of_model))
    if settings.page:
        model = StoredModel.open(settings.folder)
        model.listing.verify()
        prepare_output_file(settings.page)
        title = settings.folder.resolve().name
        write_text(settings.page, model_page(title, model.manifest, model.listing))
        return model_outcome(settings.folder, model.manifest, settings.page)
    kind = kind_of(settings.folder)
    if kind == COUNTS:
        return count_outcome(settings.folder, Counts(settings.folder))
    if kind == INDEX:
        return index_outcome(settings.folder, Index(settings.folder))
    if kind == VECTOR_SET:
        return vector_set_outcome(settings.folder, VectorSet(settings.folder).info())
    if kind != "report":
        return model_outcome(settings.folder, read_manifest(settings.folder, "model"))
    manifest = read_manifest(settings.folder, "report")
    warnings: list[str] = []
    stored = surviving_runs(settings.folder, read_runs(settings.folder), warnings.append)
    runs = [run.facts() for run in stored]
    views = list(report_views({settings.folder: stored}))
    columns = ["run_id", "kind", "signature"]
    version = manifest["format_version"]
    return Outcome(
        {"kind": "report", "format_version": version, "runs": runs, "views": views},
        [PrintedTable("Runs", columns, [tuple(run[name] for name in columns) for run in runs])],
        notes=[f"Views: {', '.join(views)}"],
        warnings=warnings,
    )
