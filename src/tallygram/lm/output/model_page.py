"""The page of a model or a mixture."""

import math
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tallygram.lm.model_tables import VOCAB_FILE, word_columns
from tallygram.lm.output.folder import describe
from tallygram.lm.vocabulary import EOS_ID
from tallygram.runs.pages.plots import Axis
from tallygram.runs.pages.templating import render
from tallygram.store.folders import Manifest
from tallygram.store.listing import Listing

_TOP_NGRAMS = 10
_ZIPF_POINTS = 60


def model_page(title: str, manifest: Manifest, tables: Listing) -> str:
    model = describe(manifest)
    by = "prob" if model["counts"] == "absent" else "count"
    zipf, top = None, []
    if "components" not in model:
        zipf = _zipf_plot(ranked_unigrams(tables, by))
        top = top_ngrams(tables, model["settings"]["order"], by, _TOP_NGRAMS)
    return render("model.html", title=title, model=model, by=by, zipf=zipf, top=top)


def _zipf_plot(values: NDArray[Any]) -> dict[str, Any] | None:
    if len(values) < 2:
        return None
    ranks = sorted({round(rank) for rank in np.geomspace(1, len(values), _ZIPF_POINTS).tolist()})
    points = [(math.log10(rank), math.log10(values[rank - 1])) for rank in ranks]
    across = _powers_of_ten(0, points[-1][0], 560)
    up = _powers_of_ten(points[-1][1], points[0][1], 260)
    return {"across": across, "up": up, "points": points}


def _powers_of_ten(least: float, greatest: float, length: float) -> Axis:
    low = math.floor(least)
    high = max(math.ceil(greatest), low + 1)
    return Axis(low, high, list(range(low, high + 1, math.ceil((high - low) / 10))), length)


def top_ngrams(tables: Listing, order: int, by: str, k: int) -> list[list[dict[str, Any]]]:
    """For each order, the `k` rows with the most `count` or `prob`. Ties go to the first stored."""
    words = _read(tables.folder / VOCAB_FILE, ["word"])["word"]
    orders = []
    for n in range(1, order + 1):
        best = _best_places(_files(tables, n), by, k)
        found: dict[tuple[Path, int], tuple[Any, ...]] = {}
        for file, places in groupby(sorted(best), key=lambda place: place[0]):
            stored = _read(file, [*word_columns(n), "prob"])
            found |= {place: stored.row(place[1]) for place in places}
        rows = []
        for place, value in best.items():
            *ngram, prob = found[place]
            rows.append({"ngram": " ".join(words[i] for i in ngram), "prob": prob, by: value})
        orders.append(rows)
    return orders


def ranked_unigrams(tables: Listing, by: str) -> NDArray[Any]:
    """The `count` or `prob` of each word that has any, falling, without the special words."""
    unigrams = pl.concat(_read(file, ["w1", by]) for file in _files(tables, 1))
    values = unigrams[by].to_numpy()
    return np.sort(values[(unigrams["w1"].to_numpy() > EOS_ID) & (values > 0)])[::-1]


def _best_places(files: list[Path], by: str, k: int) -> dict[tuple[Path, int], float]:
    """The greatest values by their file and row, falling."""
    best: list[tuple[tuple[Path, int], float]] = []
    for file in files:
        values = _read(file, [by])[by].to_numpy()
        rows = np.flatnonzero(values > (best[-1][1] if len(best) == k else 0))
        if len(rows) > k:
            rows = rows[values[rows] >= np.partition(values[rows], -k)[-k]]
            rows = rows[np.argsort(-values[rows], kind="stable")[:k]]
        best += [((file, int(row)), values[row].item()) for row in rows]
        best = sorted(best, key=lambda each: -each[1])[:k]
    return dict(best)


def _files(tables: Listing, order: int) -> list[Path]:
    inside = tables.under(f"ngrams_{order}")
    return [inside.folder / name for name, entry in sorted(inside.entries.items()) if entry["rows"]]


def _read(file: Path, columns: list[str]) -> pl.DataFrame:
    with file.open("rb") as stream:
        return pl.DataFrame(pq.ParquetFile(stream).read(columns, use_threads=False))
