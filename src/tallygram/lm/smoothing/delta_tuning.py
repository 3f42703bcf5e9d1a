"""The δ of add-δ that makes held-out tokens likeliest.

A token with count c after a context with total t adds log(c + δ) - log(t + δU) to the likelihood,
so two histograms are all that the search needs.
"""

import functools
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import contexts_file, ngrams_file
from tallygram.lm.scoring.lookup import Layer, Lookup
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, Ids

# Counts, their contexts' totals, and how many tokens have each such pair.
Observations = Iterable[tuple[Floats, Floats, Floats]]

LEAST_DELTA, GREATEST_DELTA = 1e-9, 1e3


def best_delta(observations: Observations, outcomes: int) -> float:
    histograms: tuple[Counter[float], Counter[float]] = Counter(), Counter()
    for *both, tokens in observations:
        for histogram, values in zip(histograms, both, strict=True):
            distinct, places = np.unique(values, return_inverse=True)
            histogram.update(
                dict(zip(distinct.tolist(), np.bincount(places, tokens).tolist(), strict=True))
            )
    (counts, with_count), (totals, with_total) = (np.array(sorted(h.items())).T for h in histograms)

    low, high = LEAST_DELTA, GREATEST_DELTA
    for _ in range(4):  # each grid is a finer one around the best point of the last
        grid = np.geomspace(low, high, 49)
        likelihood = [
            with_count @ np.log(counts + d) - with_total @ np.log(totals + d * outcomes)
            for d in grid
        ]
        best = int(np.argmax(likelihood))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(f"{grid[best]:.3g}")


def left_out_in_turn(model: StoredModel) -> Observations:
    """Each training token, against the counts of all the others."""
    for order in range(min(model.order, 2), model.order + 1):
        for partition in model.partitions_with(order):
            rows = model.read(ngrams_file(order, partition), ["w1", "count", "context"])
            # Only a whole context predicts a token: one of full length, or a sentence's start.
            rows = rows.filter(rows["count"] > 0, (rows["w1"] == BOS_ID) | (order == model.order))
            totals = model.read(contexts_file(order, partition), ["total"])["total"].to_numpy()
            count = rows["count"].to_numpy().astype(np.float64)
            yield count - 1, totals[rows["context"].to_numpy()] - 1.0, count


def held_out(model: StoredModel, batches: Iterable[Ids]) -> Observations:
    """`model` is unsmoothed, so that a count is a probability times a total."""
    shares, totals = Lookup(model), _TotalLookup(model)
    for windows in batches:
        total = totals.score(windows)[0]
        yield np.round(shares.score(windows)[0] * total), total, np.ones(len(windows))


class _TotalLookup(Lookup):
    """Gives every word the total of its context."""

    @functools.cached_property
    def unigrams(self) -> Floats:
        counts: NDArray[np.int64] = self.model.vocabulary["count"].to_numpy()
        return np.full(len(counts), float(counts.sum()))

    def read_layer(self, order: int, partition: int) -> Layer:
        return Layer.of_contexts(self.model, order, partition, "total")
