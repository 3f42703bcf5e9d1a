"""Slices, intervals and comparisons, which are one mechanism for every metric."""

import random

import numpy as np
import polars as pl
import pytest
from helpers import write
from scipy import stats
from scipy.stats import binomtest

import tallygram
from tallygram.runs.statistics import units
from tallygram.runs.statistics.bootstrap import intervals

KINDS = {
    "labels": (tallygram.evaluate_labels, {}, lambda chance: chance.choice("abc")),
    "sets": (tallygram.evaluate_labels, {}, lambda chance: chance.sample("abcd", 2)),
    "tags": (tallygram.evaluate_tags, {}, lambda chance: chance.choices(["O", "B-A", "I-A"], k=4)),
    "text": (
        tallygram.evaluate_text,
        {"metrics": "rouge,bleu,chrf++,wer,cer,exact_match,levenshtein,hamming,cosine"},
        lambda chance: " ".join(chance.choices("abc", k=5)),
    ),
}


def figures(report, slice=None, columns=("value",)):
    rows = report.metrics.filter(pl.col("slice").eq_missing(slice))
    return rows.select(columns).fill_null(-9).to_numpy()


def random_rows(draw, seed=0):
    chance = random.Random(seed)
    gold, pred = ([draw(chance) for _ in range(40)] for _ in "gp")
    return pl.DataFrame(
        {"id": range(40), "gold": gold, "pred": pred, "part": ["x", "y", None, "x"] * 10}
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_slice_equals_its_rows_evaluated_alone_and_row_order_changes_nothing(kind, monkeypatch):
    evaluate, settings, draw = KINDS[kind]
    rows = random_rows(draw)
    sliced = evaluate(gold=rows, by="part", **settings)
    assert set(sliced.metrics["slice"]) == {None, "part=x", "part=y", "part=(missing)"}
    columns = ("value", "ci_low", "ci_high", "n")
    alone = evaluate(gold=rows.filter(part="y").reverse(), **settings)
    np.testing.assert_allclose(
        figures(sliced, "part=y", columns), figures(alone, None, columns), atol=1e-9
    )
    assert np.isfinite(figures(evaluate(gold=rows.head(1), **settings))).all()

    monkeypatch.setattr(units, "_CELLS", 1)  # one slice at a time
    in_turns = evaluate(gold=rows, by="part", resamples=0, **settings)
    assert in_turns.metrics["value"].to_list() == pytest.approx(sliced.metrics["value"].to_list())
    assert in_turns.metrics["ci_low"].count() == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_comparison_subtracts_the_two_reports(kind):
    evaluate, settings, draw = KINDS[kind]
    rows, other = random_rows(draw), random_rows(draw, seed=1).select("id", "pred")
    first, second = evaluate(gold=rows, **settings), evaluate(gold=rows, pred=other, **settings)
    stored = tallygram.compare(first, second).comparisons
    np.testing.assert_allclose(
        stored["difference"], (figures(second) - figures(first)).ravel(), atol=1e-12
    )
    together = evaluate(
        gold=rows, systems={"a": rows, "b": other, "same": rows}, **settings
    ).comparisons
    numbers = ["difference", "ci_low", "ci_high", "p_value"]
    np.testing.assert_allclose(
        together.filter(system="b").select(numbers), stored.select(numbers), atol=1e-9
    )
    assert together.filter(system="same").select(numbers).drop_nulls().unique().rows() == [
        (0, 0, 0, 1)
    ]


@pytest.mark.parametrize("size", [500, 60_000])  # example by example, and in blocks
def test_intervals_and_tests_agree_with_theory(size):
    chance = np.random.default_rng(size)
    # Sorted, as files often are, which must not narrow the interval.
    first = np.sort(chance.random(size) < 0.7)
    flips = chance.random(size) < np.where(first, 0.1, 0.7 / 3 + 1.5 / size**0.5)
    second = first ^ flips
    report = tallygram.evaluate_labels(
        gold=[True] * size, systems={"a": first, "b": second}, resamples=4000
    )
    low, high = report.summary()["systems"]["a"]["intervals"]["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(first), rel=0.08)
    [row] = report.comparisons.filter(metric="accuracy").to_dicts()
    assert row["ci_high"] - row["ci_low"] == pytest.approx(
        2 * 1.96 * stats.sem(1.0 * second - first), rel=0.08
    )
    mcnemar = stats.binomtest(int((second & flips).sum()), int(flips.sum())).pvalue
    assert row["p_value"] == pytest.approx(mcnemar, rel=0.25, abs=0.003)


def test_intervals_are_the_quantiles_of_the_defined_samples_less_any_bias():
    spread = np.random.default_rng(0).normal(5, 1, 200)
    holed = np.concatenate([spread[:150], [np.nan, np.inf] * 25])
    lone = np.concatenate([[5], np.full(199, np.nan)])
    samples = {"plain": spread, "holed": holed, "biased": spread, "lone": lone, "none": spread}
    values = {"plain": 5, "holed": 5, "biased": 6, "lone": 5, "none": np.nan, "tally": 3}
    bounds = np.quantile(spread, [0.05, 0.95])
    expected = [bounds, np.quantile(spread[:150], [0.05, 0.95]), bounds + 6 - spread.mean()]
    found = intervals(values, samples, 0.9)
    np.testing.assert_allclose([*found.values()], [*expected, *[[np.nan] * 2] * 3])


def test_slices_of_any_sizes_are_listed_by_name_with_their_own_classes():
    sizes = {"a": 9, "b": 3, "c": 6, "d": 3}
    parts = [name for name, size in sizes.items() for _ in range(size)]
    rows = pl.DataFrame({"id": range(21), "gold": parts, "part": parts})
    systems = {"same": rows.select("id", pred="gold"), "one": rows.select("id", pred=pl.lit("a"))}
    with pytest.warns(tallygram.TallygramWarning, match="has only 'a'"):
        report = tallygram.evaluate_labels(gold=rows, systems=systems, by="part")
    names = [None, *(f"part={name}" for name in sizes)]
    for view in ("metrics", "comparisons"):
        assert (
            report.table(view).filter(system="one", metric="accuracy")["slice"].to_list() == names
        )
    classes = report.table("classes").filter(system="same").drop_nulls("slice")
    assert classes.select("slice", "label", "tp").rows() == [
        (f"part={name}", name, size) for name, size in sizes.items()
    ]


def test_the_seed_decides_the_interval_and_not_the_value():
    rows = random_rows(KINDS["labels"][2])
    a, b, c = (tallygram.evaluate_labels(gold=rows, seed=seed).summary() for seed in (1, 1, 2))
    assert a["intervals"] == b["intervals"] != c["intervals"] and a["metrics"] == c["metrics"]


def test_compare_refuses_unlike_runs_unless_forced(cli):
    gold = write("g.txt", ["the cats sat", "a dog ran", "birds sing"])
    write("p.txt", ["the cat sat", "a dog ran", "fish swim"])

    def run(name, gold, pred, *flags):
        cli.ok("eval", "text", "--gold", gold, "--pred", pred, "-o", name, *flags)
        return name

    plain = run("plain", gold, "p.txt")
    stemmed = run("stemmed", gold, "p.txt", "--stem", "--metrics", "rouge,wer")
    assert "signatures differ" in cli.refused("compare", plain, stemmed)
    assert "signatures differ" in cli.ok("compare", plain, stemmed, "--force").err
    other = run("other", write("h.txt", ["the cats sat", "a dog ran", "bees hum"]), "p.txt")
    assert "gold data differ in 1 rows: id '3'" in cli.refused("compare", plain, other)

    result = cli.json("compare", run("plain", gold, gold), "plain", "-o", "difference")
    assert [row["id"] for row in result["changes"]] == ["3", "1"]
    [(difference,)] = cli.sql(
        "difference", "select difference from comparisons where metric = 'rouge1_f'"
    )
    assert difference == pytest.approx(4 / 9)
    assert "Changed most" in cli.ok("compare", "plain", "plain").out


@pytest.mark.parametrize("rows", [10, 30])
def test_a_shares_interval_covers_on_few_rows(rows):
    bounds = []
    for right in range(rows + 1):
        scores = [{"id": n, "score": int(n < right)} for n in range(rows)]
        report = tallygram.evaluate_scores(pred=scores, resamples=200)
        bounds.append(report.summary()["intervals"]["score"])
        peer = binomtest(right, rows).proportion_ci(method="wilson")
        assert bounds[-1] == pytest.approx([peer.low, peer.high])
    chance = np.random.default_rng(0)
    for share in (0, 0.05, 0.2, 0.5, 0.8, 0.9, 0.95, 1):
        low, high = np.array(bounds)[chance.binomial(rows, share, 5000)].T
        assert ((low <= share) & (share <= high)).mean() >= 0.9


def test_a_perfect_class_has_the_interval_of_its_own_rows():
    gold = ["a"] * 4 + ["b"] * 40
    found = tallygram.evaluate_labels(gold=gold, pred=gold, positive="a").summary()["intervals"]
    for metric, rows in (("recall", 4), ("accuracy", 44)):
        peer = binomtest(rows, rows).proportion_ci(method="wilson")
        assert found[metric] == pytest.approx([peer.low, 1])


def test_two_rows_get_a_wide_interval_and_a_penalty_is_no_share():
    gold = ["a b c d e f g h", "i j k l m n o p"]
    two = tallygram.evaluate_text(
        gold=gold, pred=["a b c d e f g x", "i j k l m n x x"], metrics="bleu"
    )
    low, high = two.metrics.filter(metric="bleu")["ci_low", "ci_high"].row(0)
    assert low < 50 and high == 100
    long = tallygram.evaluate_text(
        gold=gold * 20, pred=[f"{t} x" for t in gold] * 20, metrics="bleu"
    )
    assert long.metrics.filter(metric="bleu_brevity_penalty")["ci_low"].item() == 1
