import numpy as np
import polars as pl
import pytest
from scipy import stats

import tallygram
from tallygram.evaluation.metrics.correlation import correlations


def by_scipy(x, y):
    tests = stats.pearsonr, stats.spearmanr, stats.kendalltau
    return pytest.approx((*(test(x, y).statistic for test in tests), len(x)), abs=1e-9)


def test_correlations_equal_scipys_with_and_without_ties():
    random = np.random.default_rng(0)
    for _ in range(100):
        x, noise = random.normal(size=(2, random.integers(20, 400)))
        y = random.uniform(-2, 2) * x + noise
        x, y = (side.round(random.choice([0, 1, 9])) for side in (x, y))
        x *= random.choice([1e-200, 1, 1e99])
        assert correlations(pl.Series(x), pl.Series(y)) == by_scipy(x, y)


@pytest.mark.parametrize(
    ("x", "y", "n"),
    [([0.1] * 3, [1, 2, 3], 3), ([1, None], [1, 2], 1), ([float("nan"), 1.0], [1, None], 0)],
)
def test_an_undefined_correlation_is_null(x, y, n):
    assert correlations(pl.Series(x), pl.Series(y)) == (None, None, None, n)


def test_realsumms_known_correlations(data):
    rows = pl.read_ndjson(data / "realsumm" / "pairs.jsonl")
    found = correlations(rows["rouge_2_recall"], rows["litepyramid_recall"])
    assert (found.pearson, found.kendall) == pytest.approx((0.637619, 0.466514), abs=1e-6)


def text_systems(count):
    random, words = np.random.default_rng(1), np.array([*"abcdefgh"])
    pl.DataFrame({"text": [" ".join(words)] * 20, "shared": range(20)}).write_ndjson("gold.jsonl")
    arguments = ["eval", "text", "--gold", "gold.jsonl", "--pair-by-row", "--missing", "wrong"]
    for system in range(count):
        kept = random.random((20, 8)) < 0.5 + system / 10
        people = [None, *(kept.sum(axis=1) + random.integers(3, size=20)).tolist()[1:]]
        rows = {"text": [" ".join(np.where(row, words, "x")) for row in kept], "people": people}
        rows["text"][0] = None
        pl.DataFrame(rows).write_ndjson(f"s{system}.jsonl")
        arguments += ["--pred", f"s{system}.jsonl"]
    return [*arguments, "--gold-column", "text", "--pred-column", "text", "--metrics", "wer"]


def test_agreement_by_row_and_by_system_is_shown_everywhere(cli, tmp_path):
    result = cli.ok(*text_systems(4), "--human", "people", "-o", "r")
    assert "4 rows have no --human score" in result.err
    report = tallygram.Report("r")
    table = report.table("agreement").drop("run_id")
    found = {level: row for _, level, *row in table.filter(metric="wer").rows()}
    rated = report.examples.drop_nulls("human")
    assert rated.height == 76
    assert found["row"] == by_scipy(rated["wer"], rated["human"])
    means = rated.group_by("system").agg(pl.mean("human"))
    systems = report.metrics.filter(metric="wer").join(means, on="system")
    assert found["system"] == by_scipy(systems["value"], systems["human"])
    assert cli.sql("r", "select * exclude (run_id) from agreement") == table.rows()
    for shown in (result.out, (tmp_path / "r" / "report.html").read_text()):
        assert "Agreement with" in shown
        assert "Lower is better for wer" in shown


def test_systems_are_ranked_only_if_three_have_scores_of_their_own(cli):
    two = cli.json(*text_systems(2), "--human", "people")
    assert {row["level"] for row in two["agreement"]} == {"row"}
    shared = cli.ok(*text_systems(3), "--human", "shared", "--json")
    assert "is a column of the gold data" in shared.err
    assert '"level": "system"' not in shared.out
    assert "agreement" not in cli.json(*text_systems(1))


def test_accuracy_agrees_by_whether_each_row_is_right():
    pred = pl.DataFrame({"label": [*"abba"], "people": [5, 4, 1, 2]})
    report = tallygram.evaluate_labels(gold=[*"abab"], pred=pred, human="people")
    [row] = report.table("agreement").drop("run_id", "level").rows()
    assert (row[0], row[1:]) == ("accuracy", by_scipy([1, 1, 0, 0], pred["people"]))
