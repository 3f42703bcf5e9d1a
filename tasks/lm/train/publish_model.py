"""Writing a model's manifest, views and page, which makes its tables the current ones."""

from pathlib import Path
from typing import Any

from tallygram.command.errors import DamagedCache, InputError
from tallygram.lm.counting.partitions import Layout
from tallygram.lm.output.folder import MODEL_PAGE
from tallygram.lm.output.model_page import model_page
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.smoothing.delta_tuning import GREATEST_DELTA, LEAST_DELTA
from tallygram.lm.stored_model import StoredModel
from tallygram.sql.lm.views import model_views
from tallygram.sql.views import views_script
from tallygram.store.files import write_text
from tallygram.store.folders import (
    SIZED_FORMAT_VERSION,
    SUBWORD_FORMAT_VERSION,
    VIEWS,
    Draft,
    Manifest,
    seal,
)
from tallygram.store.listing import FileEntries, Listing
from tallygram.store.table_sets import listed_tables, publish_tables
from tallygram.text.settings import SUBWORDS


def publish(draft: Draft, facts: dict[str, Any], files: FileEntries) -> Manifest:
    if facts["settings"]["tokenizer"].startswith(SUBWORDS):
        facts = facts | {"format_version": SUBWORD_FORMAT_VERSION}
    models = [each["model"] for each in facts.get("components", ())] or [facts]
    if any("vocab_size" in model["settings"] for model in models):
        facts = facts | {"format_version": SIZED_FORMAT_VERSION}
    manifest = seal("model", facts | listed_tables(files))
    page = model_page(draft.folder.name, manifest, Listing(draft.tables, files))
    publish_tables(draft, manifest, views_script(model_views(manifest)), {MODEL_PAGE: page})
    return manifest


def stale_pages(folder: Path, manifest: Manifest) -> list[Path]:
    """The views and the page, if they describe another model than the manifest does.

    They are replaced just before the manifest, so a kill can leave them one model ahead.
    """
    signs = {folder / VIEWS: manifest["tables"], folder / MODEL_PAGE: manifest["created_at"]}
    return [
        path
        for path, sign in signs.items()
        if path.exists() and sign.encode() not in path.read_bytes()
    ]


def mend_pages(folder: Path, manifest: Manifest) -> None:
    """Write the views and the page of a published model again, if they are stale."""
    if stale_pages(folder, manifest):
        tables = Listing(folder / manifest["tables"], manifest["files"])
        write_text(folder / VIEWS, views_script(model_views(manifest)))
        write_text(folder / MODEL_PAGE, model_page(folder.name, manifest, tables))


def publish_trained(
    draft: Draft,
    settings: TrainSettings,
    model: StoredModel,
    inputs: list[dict[str, Any]],
    key: str,
    warnings: list[str],
) -> Manifest:
    try:
        model.listing.verify(checksums=True)  # tables from before a crash may be incomplete
    except InputError:
        work = model.folder.parent
        raise DamagedCache(f"the unfinished work in {work} was damaged; run again") from None
    delta = model.settings["delta"]
    if settings.delta == "auto" and delta in (LEAST_DELTA, GREATEST_DELTA):
        warnings = [*warnings, f"the best delta is {delta:g}, the end of the range searched"]
    model.listing.link_into(draft.tables)
    facts = {"inputs": inputs, "key": key, "warnings": warnings + model.manifest["warnings"]}
    return publish(draft, model.manifest | facts, model.listing.entries)


def table_facts(order: int, layout: Layout, files: FileEntries) -> dict[str, Any]:
    """What a manifest says of a model's n-gram tables."""
    ngrams = [
        sum(entry["rows"] for name, entry in files.items() if name.startswith(f"ngrams_{n}/"))
        for n in range(1, order + 1)
    ]
    return {"ngrams": ngrams, "partitions": layout.starts}
