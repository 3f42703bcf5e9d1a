"""What `info` says of a model."""

from typing import Any

from tallygram.sql.lm.views import model_views
from tallygram.sql.views import names_of
from tallygram.store.folders import Manifest
from tallygram.store.table_sets import stored_facts


def describe(manifest: Manifest) -> dict[str, Any]:
    facts = stored_facts(manifest)
    if "components" in facts:
        facts["components"] = [
            {"name": each["name"], "weight": each["weight"], "settings": each["model"]["settings"]}
            for each in facts["components"]
        ]
    return {"kind": "model", **facts, "views": names_of(model_views(manifest))}
