"""Intervals and tests on rows that come in groups."""

import numpy as np
import polars as pl
import pytest
from helpers import write
from scipy import stats

from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import estimate, widened
from tallygram.runs.statistics.comparison import differences
from tallygram.runs.statistics.measure import means
from tallygram.runs.statistics.units import sum_by_unit

HOW = Resampling(resamples=400)
MEASURES = [means({"mean": pl.col("x")})]


def simulated(random, sizes):
    """Each slice is one experiment, with a true mean of 0."""
    cluster = np.repeat(np.arange(sizes.size), sizes.ravel())
    x = random.normal(size=sizes.size)[cluster] + random.normal(size=len(cluster))
    columns = {"id": np.arange(len(x)), "cluster": cluster, "by_trial": cluster // sizes.shape[1]}
    return pl.DataFrame(columns).cast(pl.String).with_columns(x=x).lazy()


def coverage(rows):
    parts = sum_by_unit([rows], MEASURES, "trial", HOW)
    return np.mean([e.low <= 0 <= e.high for part in parts for e in estimate(part, MEASURES, HOW)])


@pytest.mark.parametrize("clusters", [12, 60])
def test_intervals_cover_the_truth_and_equal_systems_pass(clusters):
    random = np.random.default_rng(clusters)
    sizes = random.integers(2, 14, (1000, clusters))
    first, second = simulated(random, sizes), simulated(random, sizes)
    assert 0.93 <= coverage(first) <= 0.97
    # The baseline was stored without clusters.
    parts = sum_by_unit([first.drop("cluster"), second], MEASURES, "trial", HOW)
    found = [each for part in parts for each in differences(part, MEASURES, HOW)]
    assert 0.01 < np.mean([each.p_value < 0.05 and each.difference < 0 for each in found]) < 0.05
    assert 0.93 <= np.mean([each.low <= 0 <= each.high for each in found]) <= 0.97


def test_without_clusters_the_interval_is_too_narrow():
    rows = simulated(np.random.default_rng(0), np.full((100, 20), 10))
    assert coverage(rows.drop("cluster")) < 0.7


@pytest.mark.parametrize("clusters", [3, 5, 20, 500])
def test_the_widening_is_students(clusters):
    expected = stats.t.ppf(0.975, clusters - 1) / 1.959964 * (clusters / (clusters - 1)) ** 0.5
    assert widened(0, (-1, 1), clusters, 0.95)[1] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("size", "wrong", "code"), [(10, 20, 0), (1, 20, 3), (50, 50, 3)])
def test_a_gate_counts_clusters(cli, size, wrong, code):
    """Two bad documents of twenty may be chance. Four documents allow no test."""
    rows = [
        {"id": n, "doc": n // size, "gold": "ab"[n % 2], "new": "ab"[(n + (n < wrong)) % 2]}
        for n in range(200)
    ]
    command = ["eval", "labels", "--gold", write("r.jsonl", [r | {"old": r["gold"]} for r in rows])]
    command += ["--pred-column", "old", "--pred-column", "new", "--cluster", "doc"]
    assert cli(*command, "--gate", "accuracy not worse than old").code == code
