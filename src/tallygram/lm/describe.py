"""What `info` says of a model."""

from typing import Any

from tallygram.sql.model_views import model_views
from tallygram.store.folders import Manifest

_INTERNAL = ("format", "tables", "partitions", "files", "backs_off", "checksum", "key")


def describe(manifest: Manifest) -> dict[str, Any]:
    facts = {key: value for key, value in manifest.items() if key not in _INTERNAL}
    if "components" in facts:
        facts["components"] = [
            {"name": part["name"], "weight": part["weight"], "settings": part["model"]["settings"]}
            for part in facts["components"]
        ]
    size = sum(entry["bytes"] for entry in manifest["files"].values())
    return {"kind": "model", **facts, "bytes": size, "views": list(model_views(manifest))}
