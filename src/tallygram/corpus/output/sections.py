"""What the page of a filter or of drift shows."""

from typing import Any

import polars as pl

from tallygram.corpus.cuts import cut_marks
from tallygram.corpus.output.dendrogram import Dendrogram, with_short_names
from tallygram.runs.kinds import Scan
from tallygram.runs.pages.plots import Axis
from tallygram.runs.run import Run

_MOST_HISTOGRAMS = 20
_MOST_ROWS = 2000
_BAR_WIDTH = 30
_CUTS = {"head_cut": "head ends", "middle_cut": "middle ends", "min_kept": "cut", "max_kept": "cut"}


def filter_section(run: Run, scan: Scan) -> dict[str, Any]:
    cuts, bins = (scan(name).collect() for name in ("cuts", "histogram"))
    score = pl.coalesce("cross_entropy_difference", "perplexity")
    documents = scan("documents").group_by(pl.col("group").fill_null(""))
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
        "dropped": scan("dropped_texts").collect().to_dicts(),
        "bar": _BAR_WIDTH,
    }


def drift_section(run: Run, scan: Scan) -> dict[str, Any]:
    whole_names = scan("corpora").collect()["corpus"].to_list()
    corpora, pairs, changed, merges = (
        with_short_names(scan(name).collect(), whole_names)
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


def _place(bins: pl.DataFrame, value: float) -> float:
    """How many bins lie below the value."""
    filled = ((value - pl.col("low")) / (pl.col("high") - pl.col("low"))).fill_nan(1).clip(0, 1)
    return round(float(bins.select(filled.sum()).item()), 3)
