"""Figures with their bootstrap intervals."""

import functools
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from threadpoolctl import ThreadpoolController

from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.measure import Figures, Floats, Measure, ratio
from tallygram.runs.statistics.shares import share_intervals
from tallygram.runs.statistics.units import SliceSums

# Resamples computed at once: as many as have this many weights or sums, and at least these.
_CHUNK_CELLS = 200_000
_CHUNK_RESAMPLES = 100


@dataclass(frozen=True)
class FigureWithInterval:
    metric: str
    value: float
    low: float
    high: float


def estimate(
    part: SliceSums, measures: Sequence[Measure], how: Resampling
) -> Iterator[FigureWithInterval]:
    others = dict(part.exact[0])
    for measure, [sums] in narrowed(part, measures):
        samples, summed = resampled(measure, sums, how), plain_figures(measure, sums)
        values = {metric: part.exact[0].get(metric, plain) for metric, plain in summed.items()}
        shifted = {m: samples[m] + (values[m] - summed[m]) for m in samples}
        draws_per_unit = (part.clusters or part.examples) / len(sums)
        shares = share_intervals(measure, sums, values, shifted, draws_per_unit, how.confidence)
        for metric, (low, high) in intervals(values, shifted, how.confidence).items():
            value = values[metric]
            if part.few_draws:
                # A figure that keeps from 0 to 1, or above 0, most likely must.
                floor, ceiling = 0 if low >= 0 else -np.inf, 1 if high <= 1 else np.inf
                low, high = widened(value, (low, high), part.few_draws, how.confidence)
                low, high = max(low, floor), min(high, ceiling)
            if metric in shares and math.isfinite(low):
                (least, most), exact = shares[metric]
                low, high = (least, most) if exact else (min(low, least), max(high, most))
            yield FigureWithInterval(metric, value, low, high)
            others.pop(metric, None)
    for metric, value in others.items():
        yield FigureWithInterval(metric, value, np.nan, np.nan)


def narrowed(part: SliceSums, measures: Sequence[Measure]) -> Iterator[tuple[Measure, Floats]]:
    for measure, sums in zip(measures, part.sums, strict=True):
        narrow, kept = measure.narrowed(sums.sum(axis=(0, 1)))
        yield narrow, sums if len(kept) == measure.width else sums[:, :, kept]


def plain_figures(measure: Measure, sums: Floats) -> dict[str, float]:
    figures = measure.figures(sums.sum(axis=0, keepdims=True))
    return {metric: float(values[0]) for metric, values in figures.items()}


def resampled(measure: Measure, sums: Floats, how: Resampling) -> Figures:
    """The figures of each resample. The same seed and units give the same resamples."""
    if len(sums) < 2 or not how.resamples:
        return {}
    weights = _resample_weights(len(sums), how.resamples, how.seed)
    totals = (weighted_sums(chunk, sums) for chunk in in_chunks(weights, measure))
    parts = [*map(measure.figures, totals)]
    metrics = (metric for metric in parts[0] if metric not in measure.tallies)
    return {metric: np.concatenate([part[metric] for part in parts]) for metric in metrics}


def in_chunks(weights: np.typing.NDArray[np.uint8], measure: Measure) -> Iterator[Floats]:
    size = max(_CHUNK_CELLS // max(weights.shape[1], measure.width), _CHUNK_RESAMPLES)
    for start in range(0, len(weights), size):
        yield weights[start : start + size].astype(np.float64)


def intervals(
    values: Mapping[str, float], samples: Figures, confidence: float
) -> dict[str, tuple[float, float]]:
    """For each figure, the percentile interval of the samples in which it is defined."""
    found = dict.fromkeys(values, (np.nan, np.nan))
    samples = {metric: own for metric, own in samples.items() if math.isfinite(values[metric])}
    if not samples:
        return found
    # NumPy's nanquantile, nanmean and nanstd would be most of the cost of a slice.
    value = np.array([values[metric] for metric in samples])
    rising = np.array([*samples.values()], np.float64)
    rising[~np.isfinite(rising)] = np.nan
    rising.sort(axis=1)
    undefined = np.isnan(rising)
    sizes = rising.shape[1] - undefined.sum(axis=1)
    places = np.outer([0, (1 - confidence) / 2, (1 + confidence) / 2, 1], (sizes - 1).clip(0))
    neighbours = np.array([np.floor(places), np.ceil(places)], np.intp)
    below, above = rising[np.arange(len(rising)), neighbours]
    least, *bounds, most = below + (above - below) * (places % 1)
    # Resamples lose rare classes, which pulls a macro mean so far that the interval can miss the
    # value itself. A bias under a quarter of the spread is noise (Efron and Tibshirani, 1993).
    errors = rising - value[:, None]
    errors[undefined] = 0
    bias, square = ratio(np.array([errors.sum(axis=1), (errors**2).sum(axis=1)]), sizes)
    biased = 16 * bias**2 > square - bias**2
    floor = np.where(np.minimum(least, value) >= 0, 0, -np.inf)
    ceiling = np.where(np.maximum(most, value) <= 1, 1, np.inf)
    lows, highs = np.where(biased, np.clip(bounds - bias, floor, ceiling), bounds).tolist()
    for metric, size, low, high in zip(samples, sizes, lows, highs, strict=True):
        if size > 1:
            found[metric] = min(low, values[metric]), max(high, values[metric])
    return found


def widened(
    value: float, bounds: tuple[float, float], draws: float, confidence: float
) -> tuple[float, float]:
    """The bootstrap is too narrow on few draws, by as much as z is less than Student's t."""
    z, freedom = NormalDist().inv_cdf((1 + confidence) / 2), max(draws - 1, 1)
    # Fisher's expansion of t, which is within 1% from 2 degrees of freedom.
    terms = (
        (z**2 + 1) / 4,
        (5 * z**4 + 16 * z**2 + 3) / 96,
        (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384,
        (79 * z**8 + 776 * z**6 + 1482 * z**4 - 1920 * z**2 - 945) / 92160,
    )
    factor = 1 + sum(term / freedom**power for power, term in enumerate(terms, 1))
    low, high = (value + (each - value) * factor * (1 + 1 / freedom) ** 0.5 for each in bounds)
    return low, high


@functools.lru_cache(8)
def _resample_weights(units: int, resamples: int, seed: int) -> np.typing.NDArray[np.uint8]:
    """How often each resample draws each unit."""
    random = np.random.default_rng(seed)
    weights = np.empty((resamples, units), np.uint8)
    for chunk in np.split(weights, range(_CHUNK_RESAMPLES, resamples, _CHUNK_RESAMPLES)):
        draws = random.integers(units, size=chunk.shape) + units * np.arange(len(chunk))[:, None]
        chunk[:] = np.bincount(draws.ravel(), minlength=chunk.size).reshape(chunk.shape)
    return weights


# Below this many multiplications, BLAS threads wait for each other longer than they work.
_THREADED_PRODUCTS = 50_000_000
# The number of BLAS threads belongs to the process, so two callers must not both restore it.
_LIMITING = threading.Lock()


def weighted_sums(weights: Floats, sums: Floats) -> Floats:
    """`weights @ sums`, stored by column, since NumPy is slow to add up short rows."""
    if weights.size * sums.shape[1] >= _THREADED_PRODUCTS:
        return (sums.T @ weights.T).T
    with _LIMITING, _blas().limit(limits=1):
        return (sums.T @ weights.T).T


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
