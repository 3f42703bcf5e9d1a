"""The views of a vector set."""

from pathlib import Path
from typing import Any

from tallygram.sql.engine import read_parquet, select
from tallygram.sql.views import Views


def vector_views(manifest: dict[str, Any], folder: Path = Path()) -> Views:
    def stored(name: str) -> str:
        return read_parquet(folder / manifest["tables"], f"{name}/[0-9]*.parquet")

    cells = "weighted_cells" if manifest["settings"]["weighting"] == "tfidf" else "counted_cells"
    views = {
        "documents": f"from {stored('documents')}",
        "terms": f"from {stored('terms')}",
        "cells": select(f"corpus/{cells}").format(stored=stored("cells")),
        "bags": select("corpus/bags"),
    }
    more = ("document_vectors", "word_vectors", "singular_values", "skipped")
    present = {name.partition("/")[0] for name in manifest["files"]}
    return views | {name: f"from {stored(name)}" for name in more if name in present}
