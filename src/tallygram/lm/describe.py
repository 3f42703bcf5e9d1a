"""What `info` says of a model."""

from typing import Any

from tallygram.sql.model_views import model_view_names
from tallygram.store.folders import Manifest


def describe(manifest: Manifest) -> dict[str, Any]:
    shown = ("format_version", "created_at", "settings", "read", "ngrams", "discounts", "warnings")
    return {
        "kind": "model",
        **{key: manifest[key] for key in shown},
        "inputs": manifest["inputs"],
        "bytes": sum(entry["bytes"] for entry in manifest["files"].values()),
        "views": model_view_names(manifest["settings"]["order"]),
    }
