"""The page of a model or a mixture."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.describe import describe
from tallygram.lm.top_ngrams import ranked_unigrams, top_ngrams
from tallygram.runs.pages.plots import Axis
from tallygram.runs.pages.templating import render
from tallygram.store.folders import Manifest
from tallygram.store.listing import Listing

MODEL_PAGE = "model.html"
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
