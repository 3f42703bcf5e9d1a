import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import write
from sklearn import metrics as sk

import tallygram
from tallygram.cli.main import main
from tallygram.command.errors import InputError

PETS = ["cat", "dog", "eel"]
ROWS = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.25, 0.7, 0.05]]
GOLD = ["cat", "dog", "eel", "eel"]


def figures(gold, pred=None, **settings):
    report = tallygram.evaluate_labels(gold=gold, pred=pred, resamples=0, **settings)
    return report.summary()["metrics"]


def classified(seed, rows=150, classes=4, skill=1.5):
    random = np.random.default_rng(seed)
    gold = np.arange(rows) % classes
    odds = np.exp(random.normal(size=(rows, classes)) + skill * np.eye(classes)[gold])
    return gold, odds / odds.sum(axis=1, keepdims=True)


def test_cifar10_has_its_known_answers(data):
    found = figures(
        data / "cifar10/probabilities.parquet",
        prob_column="probs",
        top_k="2,5",
        label_names=data / "cifar10/classes.txt",
    )
    known = {"accuracy": 0.9294, "top_2_accuracy": 0.9776, "top_5_accuracy": 0.9974}
    known |= {"log_loss": 0.249171, "roc_auc": 0.996449}
    assert {name: found[name] for name in known} == pytest.approx(known, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_weighted_slices_equal_scikit_learn(seed):
    gold, probs = classified(seed, classes=3 + seed)
    # Repeated rows tie in the AUC.
    probs[100:] = probs[1:51]
    random = np.random.default_rng(seed)
    weights, part = random.uniform(0, 3, len(gold)), random.integers(2, size=len(gold))
    frame = pl.DataFrame({"gold": gold, "p": probs, "w": weights, "part": part})
    report = tallygram.evaluate_labels(
        gold=frame, prob_column="p", weight_column="w", by="part", top_k=2, resamples=50
    )
    for name, kept in {None: part >= 0, "part=0": part == 0, "part=1": part == 1}.items():
        y, p, w = gold[kept], probs[kept], weights[kept]
        gaps = w * (p.max(axis=1) - (p.argmax(axis=1) == y))
        expected = {
            "accuracy": sk.accuracy_score(y, p.argmax(axis=1), sample_weight=w),
            "top_2_accuracy": sk.top_k_accuracy_score(y, p, k=2, sample_weight=w),
            "log_loss": sk.log_loss(y, p, sample_weight=w),
            "brier": sk.brier_score_loss(y, p, sample_weight=w),
            "roc_auc": sk.roc_auc_score(y, p, multi_class="ovr", sample_weight=w),
            "calibration_error": abs(np.bincount((p.max(axis=1) * 10).astype(int), gaps)).sum()
            / w.sum(),
        }
        rows = report.table("metrics").filter(pl.col("slice").eq_missing(name))
        found = dict(rows.select("metric", "value").rows())
        assert {metric: found[metric] for metric in expected} == pytest.approx(expected)


def test_the_interval_of_the_auc_is_that_of_a_plain_bootstrap():
    gold, probs = classified(0, rows=300, classes=3)

    def auc(rows):
        y, p = gold[rows], probs[rows]
        return np.mean([(p[y == c, c, None] > p[y != c, c]).mean() for c in range(3)])

    draws = np.random.default_rng(0).integers(300, size=(1000, 300))
    expected = np.quantile([*map(auc, draws)], [0.025, 0.975])
    report = tallygram.evaluate_labels(gold=gold, pred=pl.Series(probs))
    found = report.table("metrics").filter(metric="roc_auc").select("ci_low", "ci_high").row(0)
    assert found == pytest.approx(expected, abs=0.006)


def test_every_layout_gives_the_same_figures():
    mappings = [dict(zip(PETS, row, strict=True)) for row in ROWS]
    mappings[1] = dict(reversed(mappings[1].items()))
    for name, cells in {"list": ROWS, "mapping": mappings}.items():
        write(f"{name}.jsonl", [{"gold": g, "p": p} for g, p in zip(GOLD, cells, strict=True)])
        pl.DataFrame({"gold": GOLD, "p": cells}).write_parquet(f"{name}.parquet")
        pl.DataFrame({"gold": GOLD, "p": [*map(str, cells)]}).write_csv(f"{name}.csv")
    pl.DataFrame({"gold": GOLD, "p": [*map(json.dumps, mappings)]}).write_csv("json.csv")
    pl.DataFrame({"gold": GOLD, "p": [str(np.array(row)) for row in ROWS]}).write_csv("numpy.csv")
    maps = pa.array([[*row.items()] for row in mappings], pa.map_(pa.string(), pa.float64()))
    pq.write_table(pa.table({"gold": GOLD, "p": maps}), "map.parquet")
    lists = ["list.jsonl", "list.parquet", "list.csv", "numpy.csv"]
    keyed = ["mapping.jsonl", "mapping.parquet", "mapping.csv", "json.csv", "map.parquet"]
    for source in [*lists, *keyed, pl.DataFrame({"gold": GOLD, "p": mappings})]:
        labels = PETS if isinstance(source, str) and source in lists else None
        found = figures(source, prob_column="p", top_k=2, labels=labels)
        assert (found["accuracy"], found["top_2_accuracy"]) == (0.5, 0.75)
        assert found["log_loss"] == pytest.approx(sk.log_loss(GOLD, ROWS))


def test_a_tie_earns_its_share_and_coarse_rows_are_taken():
    frame = pl.DataFrame({"gold": [0, 2], "p": [[0.33, 0.33, 0.33]] * 2})
    assert figures(frame, prob_column="p", top_k=2)["top_2_accuracy"] == pytest.approx(2 / 3)
    gold, probs = classified(0)
    found = figures(gold, pl.Series(probs.astype(np.float16)))
    assert found["log_loss"] == pytest.approx(sk.log_loss(gold, probs), abs=1e-3)


def test_rows_without_probabilities_can_be_dropped():
    rows = [{"gold": "a", "p": {"a": 0.8, "b": 0.2}}, {"gold": "b", "p": None}]
    found = figures(write("rows.jsonl", rows), prob_column="p", missing="drop")
    assert found["log_loss"] == pytest.approx(-np.log(0.8))


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ([2.0, -1.0, 0.5], {}, "row 3.*logits"),
        (np.log([0.5, 0.3, 0.2]).tolist(), {}, "log probabilities"),
        ([0.5, 0.2, 0.1], {}, "sums to 0.8"),
        ([0.5, 0.5], {}, "each of the 3 classes"),
        (ROWS[0], {"labels": "0,1"}, "3 places.*--prob-classes"),
        (ROWS[0], {"labels": "0,1,3"}, "gold label '2'.*no place"),
    ],
)
def test_what_is_no_distribution_over_the_classes_is_refused(row, settings, message):
    frame = pl.DataFrame({"gold": [0, 1, 2], "p": [*ROWS[:2], row]})
    with pytest.raises(InputError, match=message):
        figures(frame, prob_column="p", **settings)


def test_ranked_guesses():
    gold, guesses = GOLD * 5, [["eel", "cat"], ["dog", "cat"], ["eel", "dog"], ["dog", "cat"]] * 5
    found = figures(gold, guesses, top_k=2)
    assert found.pop("top_2_accuracy") == 0.75
    assert found == figures(gold, [row[0] for row in guesses])
    found = figures(gold, [None, *guesses[1:]], top_k=2, missing="wrong")
    assert found["top_2_accuracy"] == pytest.approx(0.7)
    with pytest.raises(InputError, match=r"--top-k 2.*--list-cells set"):
        figures(gold, guesses)
    with pytest.raises(InputError, match="no row has more than 2"):
        figures(gold, guesses, top_k=5)
    assert figures(gold, guesses, list_cells="set")["samples_recall"] == 0.75


def test_stored_runs_are_compared_gated_and_ranked(capsys):
    for name, skill in {"good": 2.5, "poor": 0.5}.items():
        gold, probs = classified(0, skill=skill)
        pl.DataFrame({"id": range(len(gold)), "p": probs}).write_parquet(f"{name}.parquet")
    pl.DataFrame({"id": range(len(gold)), "gold": gold}).write_parquet("gold.parquet")
    command = ["eval", "labels", "--gold", "gold.parquet", "--prob-column", "p", "--top-k", "2"]
    assert (
        main([*command, "--pred", "good.parquet", "-o", "a", "--gate", "top_2_accuracy>0.8"]) == 0
    )
    gate = ["--baseline", "a", "--gate", "roc_auc not worse"]
    assert main([*command, "--pred", "poor.parquet", "-o", "b", *gate]) == 3
    p_values = dict(tallygram.compare("a", "b").comparisons.select("metric", "p_value").rows())
    assert max(p_values[name] for name in ("roc_auc", "top_2_accuracy", "log_loss")) < 0.01
    assert main([*command, "--pred", "good.parquet", "--pred", "poor.parquet", "-o", "c"]) == 0
    for metric in ("roc_auc", "top_2_accuracy"):
        capsys.readouterr()
        assert main(["leaderboard", "c", "--metric", metric, "--json"]) == 0
        assert '"significant": true' in json.dumps(json.loads(capsys.readouterr().out))
