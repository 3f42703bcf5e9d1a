"""The views of a count table and of a vector set."""

from pathlib import Path
from typing import Any

from tallygram.sql.engine import read_parquet, select
from tallygram.sql.phrase_tokens import phrase_tokens
from tallygram.sql.views import Macro, Views


def count_views(manifest: dict[str, Any], folder: Path = Path()) -> Views:
    tables, settings = folder / manifest["tables"], manifest["settings"]
    order, least, words = settings["order"], settings["min_count"], phrase_tokens(settings)
    stored = read_parquet(tables, "counts/[0-9]*.parquet")
    views = {
        "sources": f"from {read_parquet(tables, 'sources.parquet')}",
        "counts": select("corpus/count/counts").format(stored=stored),
        "totals": select("corpus/count/totals"),
        Macro("counted_ngram(phrase)"): select("corpus/count/counted_ngram").format(
            words=words, order=order
        ),
        Macro("sources_with(phrase)"): select("corpus/count/sources_with"),
        Macro("ngram(phrase)"): select("corpus/count/ngram").format(min_count=least),
        Macro("trend(phrase)"): select("corpus/count/trend"),
        Macro("keywords(target, size := 1)"): select("corpus/count/keywords").format(order=order),
    }
    if order > 1:
        views["collocations"] = select("corpus/count/collocations")
    if "skipped.parquet" in manifest["files"]:
        views["skipped"] = f"from {read_parquet(tables, 'skipped.parquet')}"
    return views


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


def index_views(manifest: dict[str, Any], folder: Path = Path()) -> Views:
    """Its macros need the index itself, and are in index_macros.py."""
    tables = folder / manifest["tables"]
    return {
        "sources": f"from {read_parquet(tables, 'sources.parquet')}",
        "words": select("corpus/index/words").format(
            stored=read_parquet(tables, "*/*/words.parquet")
        ),
    }
