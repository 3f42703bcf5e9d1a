"""Writing a model's manifest and views, which makes its tables the current ones."""

from typing import Any

from tallygram.lm.partitions import Layout
from tallygram.sql.model_views import model_views
from tallygram.sql.views import views_script
from tallygram.store.folders import Draft, Manifest, seal
from tallygram.store.listing import FileEntries
from tallygram.store.models import publish_model, tables_name


def publish(draft: Draft, facts: dict[str, Any], layout: Layout, files: FileEntries) -> Manifest:
    """`facts` has the manifest's `settings`, `inputs`, `read`, `discounts` and `warnings`."""
    ngrams = [
        sum(entry["rows"] for name, entry in files.items() if name.startswith(f"ngrams_{order}/"))
        for order in range(1, facts["settings"]["order"] + 1)
    ]
    stored = {
        "ngrams": ngrams,
        "tables": tables_name(files),
        "partitions": layout.starts,
        "files": dict(sorted(files.items())),
    }
    manifest = seal("model", facts | stored)
    publish_model(draft, manifest, views_script(model_views(manifest)))
    return manifest
