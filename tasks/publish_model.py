"""Writing a model's manifest and views, which makes its tables the current ones."""

from typing import Any

from tallygram.lm.partitions import Layout
from tallygram.sql.model_views import model_views
from tallygram.sql.views import views_script
from tallygram.store.folders import Draft, Manifest, seal
from tallygram.store.listing import FileEntries
from tallygram.store.models import publish_model, tables_name


def publish(draft: Draft, facts: dict[str, Any], files: FileEntries) -> Manifest:
    manifest = seal(
        "model", facts | {"tables": tables_name(files), "files": dict(sorted(files.items()))}
    )
    publish_model(draft, manifest, views_script(model_views(manifest)))
    return manifest


def table_facts(order: int, layout: Layout, files: FileEntries) -> dict[str, Any]:
    """What a manifest says of a model's n-gram tables."""
    ngrams = [
        sum(entry["rows"] for name, entry in files.items() if name.startswith(f"ngrams_{n}/"))
        for n in range(1, order + 1)
    ]
    return {"ngrams": ngrams, "partitions": layout.starts}
