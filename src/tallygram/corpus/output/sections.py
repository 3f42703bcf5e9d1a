"""What the page shows of runs that are no evaluations. Each has a template of its kind's name."""

from pathlib import Path
from typing import Any

import polars as pl

from tallygram.corpus.output.cut_marks import cut_marks
from tallygram.corpus.output.dendrogram import Dendrogram
from tallygram.corpus.output.short_names import with_short_names
from tallygram.runs.pages.plots import Axis
from tallygram.runs.tables import scan_run_table

_MOST_HISTOGRAMS = 20
_MOST_ROWS = 2000
_BAR_WIDTH = 30
_CUTS = {"head_cut": "head ends", "middle_cut": "middle ends", "min_kept": "cut", "max_kept": "cut"}


def _ablate(tables: Path) -> dict[str, Any]:
    variants = scan_run_table(tables, "ablation").collect()
    return {"rows": variants.to_dicts(), "axis": Axis.over([0, *variants["change"]], 500)}


def _score(tables: Path) -> dict[str, Any]:
    return {"lines": _rows(tables, "worst_lines"), "words": _rows(tables, "unknown_words")}


def _filter(tables: Path) -> dict[str, Any]:
    cuts, bins = (scan_run_table(tables, name).collect() for name in ("cuts", "histogram"))
    score = pl.coalesce("cross_entropy_difference", "perplexity")
    documents = scan_run_table(tables, "documents").group_by(pl.col("group").fill_null(""))
    ranges = documents.agg(least=score.min(), greatest=score.max()).collect()
    histograms = []
    for group in cuts.drop_nulls("head_cut").head(_MOST_HISTOGRAMS).to_dicts():
        own = bins.filter(pl.col("group").eq_missing(group["group"]))
        ends = ranges.filter(group=group["group"] or "").drop("group").row(0)
        marks = [
            {"name": _CUTS[key], "value": value, "x": _place(own, value) * _BAR_WIDTH}
            for key, value in cut_marks(group, *ends).items()
        ]
        axis = Axis.over([0, 4, *(own["kept"] + own["dropped"])], 180)
        histograms.append({"group": group, "bins": own.to_dicts(), "axis": axis, "marks": marks})
    return {
        "cuts": cuts.head(_MOST_ROWS).to_dicts(),
        "totals": cuts.select("read", "kept", "dropped").sum().row(0, named=True),
        "histograms": histograms,
        "dropped": _rows(tables, "dropped_texts"),
        "bar": _BAR_WIDTH,
    }


def _drift(tables: Path) -> dict[str, Any]:
    whole_names = scan_run_table(tables, "corpora").collect()["corpus"].to_list()
    corpora, pairs, changed, merges = (
        with_short_names(scan_run_table(tables, name).collect(), whole_names)
        for name in ("corpora", "drift", "changed_ngrams", "linkage")
    )
    names = corpora["corpus"].to_list()
    return {
        "corpora": corpora.to_dicts(),
        "pairs": pairs.filter(baseline=names[0]).to_dicts(),
        "changed": changed.top_k(_MOST_ROWS, by="log_likelihood")
        .sort("log_likelihood", "ngram", descending=[True, False])
        .to_dicts(),
        "tree": Dendrogram(names, merges).geometry(480, 18) if merges.height else None,
    }


def _rows(tables: Path, name: str) -> list[dict[str, Any]]:
    return scan_run_table(tables, name).collect().to_dicts()


def _place(bins: pl.DataFrame, value: float) -> float:
    """How many bins lie below the value."""
    filled = ((value - pl.col("low")) / (pl.col("high") - pl.col("low"))).fill_nan(1).clip(0, 1)
    return round(float(bins.select(filled.sum()).item()), 3)


SECTIONS = {"ablate": _ablate, "filter": _filter, "drift": _drift, "score": _score}
