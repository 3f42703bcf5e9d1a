import random

import numpy as np
import polars as pl
import pytest
from helpers import write
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

import tallygram


def assert_equals_scikit_learn(report, gold, pred, weights=None, labels=None):
    common = {"sample_weight": weights, "labels": labels, "zero_division": 0}
    expected = {"accuracy": sk.accuracy_score(gold, pred, sample_weight=weights)}
    for mean in ("macro", "weighted", "micro"):
        scores = sk.precision_recall_fscore_support(gold, pred, average=mean, **common)
        expected |= dict(
            zip([f"{mean}_precision", f"{mean}_recall", f"{mean}_f1"], scores, strict=False)
        )
        expected[f"{mean}_fbeta"] = sk.fbeta_score(gold, pred, beta=2, average=mean, **common)
    expected["balanced_accuracy"] = sk.balanced_accuracy_score(gold, pred, sample_weight=weights)
    expected["mcc"] = sk.matthews_corrcoef(gold, pred, sample_weight=weights)
    expected["kappa"] = sk.cohen_kappa_score(gold, pred, sample_weight=weights)
    assert report.summary()["metrics"] == pytest.approx(expected, abs=1e-12)

    classes = report.classes.fill_null(0)
    common["labels"] = names = classes["label"].to_list()
    per_class = sk.precision_recall_fscore_support(gold, pred, **common)
    for column, values in zip(["precision", "recall", "f1", "support"], per_class, strict=True):
        assert classes[column].to_list() == pytest.approx(values)
    cells = sk.multilabel_confusion_matrix(gold, pred, labels=names, sample_weight=weights)
    assert classes.select("tn", "fp", "fn", "tp").to_numpy().ravel() == pytest.approx(cells.ravel())
    matrix = sk.confusion_matrix(gold, pred, labels=names, sample_weight=weights)
    found = {(g, p): n for g, p, n in report.confusion.select("gold", "pred", "count").rows()}
    wanted = {(names[g], names[p]): matrix[g, p] for g, p in zip(*matrix.nonzero(), strict=True)}
    assert found == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(8))
def test_random_labels_equal_scikit_learn(seed):
    chance = random.Random(seed)
    size = chance.choice([8, 40, 3000])
    gold, pred = chance.choices("abcde", k=size), chance.choices("bcdef", k=size)
    weights = [chance.uniform(0.1, 3) for _ in gold] if seed % 2 else None
    declared = ["c", "b", "d"] if seed % 4 > 1 and size > 8 else None
    report = tallygram.evaluate_labels(
        gold=pl.DataFrame({"id": range(size), "gold": gold, "w": weights}),
        pred=dict(chance.sample(list(enumerate(pred)), size)),
        weight_column="w" if weights else None,
        labels=declared,
        beta=2,
    )
    assert_equals_scikit_learn(report, gold, pred, weights, declared)


@pytest.mark.parametrize(
    ("task", "macro_f1"),
    [("emoji", 0.315524), ("emotion", 0.798272), ("hate", 0.554711), ("offensive", 0.815509)],
)
def test_tweeteval(data, task, macro_f1):
    gold, pred = (data / "tweeteval" / task / f"{side}.txt" for side in ("gold", "pred"))
    report = tallygram.evaluate_labels(gold=gold, pred=pred, beta=2)
    assert report["macro_f1"] == pytest.approx(macro_f1, abs=1e-6)
    assert_equals_scikit_learn(report, gold.read_text().split(), pred.read_text().split())


def test_imagenet(data):
    path = data / "label-errors/imagenet_val_set.csv"
    report = tallygram.evaluate_labels(gold=path, beta=2)
    assert (report["accuracy"], report["macro_f1"]) == pytest.approx((0.72732, 0.720482), abs=1e-6)
    rows = pl.read_csv(path, infer_schema=False)
    assert_equals_scikit_learn(report, rows["gold"].to_list(), rows["pred"].to_list())


def test_classes_that_are_never_predicted_keep_their_rows():
    classes = tallygram.evaluate_labels(gold=list("abc"), pred=list("aaa")).classes
    found = classes.select("label", "recall", "precision").rows()
    assert found == [("a", 1, 1 / 3), ("b", 0, None), ("c", 0, None)]


def test_labels_stay_text(cli):
    write("both.csv", ["gold,pred", "007,7", "7,7", "NA,NA", "true,true"])
    assert (
        cli.json("eval", "labels", "--gold", "both.csv", "-o", "r")["metrics"]["accuracy"] == 0.75
    )
    assert cli.sql("r", "select label from classes order by 1") == [
        ("007",),
        ("7",),
        ("NA",),
        ("true",),
    ]


def test_the_printed_report_has_the_matrix_the_classes_and_the_signature(cli):
    gold, pred = write("g.txt", ["cat", "dog", "dog"]), write("p.txt", ["cat", "cat", "dog"])
    lines = [
        line.split()
        for line in cli.ok("eval", "labels", "--gold", gold, "--pred", pred).out.splitlines()
    ]
    assert ["dog", "1", "1"] in lines
    assert ["accuracy", "0.6667"] in [line[:2] for line in lines]
    assert "Signature:" in [line[0] for line in lines if line]


def test_a_declared_class_that_never_occurs_is_null_and_left_out_of_the_means(cli):
    both = write("l.txt", ["ok"] * 3)
    command = ["eval", "labels", "--gold", both, "--pred", both, "--labels", "ok,bad", "-o", "r"]
    assert ["bad", "0", "0"] in [line.split() for line in cli.ok(*command).out.splitlines()]
    assert cli.sql("r", "select label, f1 from classes") == [("ok", 1), ("bad", None)]
    assert cli.sql("r", "select value from metrics where metric in ('macro_f1', 'mcc')") == [
        (1,),
        (None,),
    ]


def test_an_undeclared_prediction_keeps_its_row():
    with pytest.warns(tallygram.TallygramWarning, match="unsure"):
        report = tallygram.evaluate_labels(
            gold=list("abb"), pred=["a", "b", "unsure"], labels=["a", "b"]
        )
    assert (report["accuracy"], report.confusion["count"].sum()) == (2 / 3, 3)


@pytest.mark.parametrize(
    ("size", "digits", "weighted"), [(30, 1, False), (400, 2, True), (5000, 9, True)]
)
def test_probabilities_equal_scikit_learn(size, digits, weighted):
    chance = np.random.default_rng(size)
    prob = chance.random(size).round(digits)
    gold = chance.random(size) < prob
    weights = chance.random(size) if weighted else None
    rows = pl.DataFrame(
        {"gold": gold, "pred": prob > 0.5, "p": prob, "w": weights, "half": np.arange(size) % 2}
    )
    report = tallygram.evaluate_labels(
        gold=rows, prob_column="p", weight_column="w" if weighted else None, by="half"
    )
    for name, part in ((None, slice(None)), ("half=1", slice(1, None, 2))):
        found = dict(
            report.metrics.filter(pl.col("slice").eq_missing(name)).select("metric", "value").rows()
        )
        for metric, peer in (
            ("roc_auc", sk.roc_auc_score),
            ("average_precision", sk.average_precision_score),
            ("log_loss", sk.log_loss),
            ("brier", sk.brier_score_loss),
        ):
            expected = peer(
                gold[part], prob[part], sample_weight=weights[part] if weighted else None
            )
            assert found[metric] == pytest.approx(expected), metric
    if not weighted:
        bins = report.scan("calibration").filter(pl.col("slice").is_null()).collect()
        rate, mean = calibration_curve(gold, prob, n_bins=10)
        np.testing.assert_allclose(bins.select("positive_rate", "mean_prob"), np.c_[rate, mean])
        assert report["calibration_error"] == pytest.approx(
            abs(rate - mean) @ bins["count"].to_numpy() / size
        )


def test_imdb(data):
    path = data / "label-errors/imdb_test_set.csv"
    report = tallygram.evaluate_labels(gold=path, positive=1, prob_column="p1")
    rows = pl.read_csv(path)
    assert report["accuracy"] == pytest.approx(0.89576)
    assert report["f1"] == pytest.approx(sk.f1_score(rows["gold"], rows["pred"]))
    assert report["roc_auc"] == pytest.approx(sk.roc_auc_score(rows["gold"], rows["p1"]))


def test_a_probability_out_of_range_is_refused_with_its_line(cli):
    write("b.csv", ["gold,pred,p", "1,1,0.9", "0,1,73"])
    assert "b.csv, line 3: 'p' must be" in cli.refused(
        "eval", "labels", "--gold", "b.csv", "--prob-column", "p"
    )


@pytest.mark.parametrize("seed", range(3))
def test_label_sets_equal_scikit_learn(seed):
    chance = random.Random(seed)
    gold, pred = (
        [chance.choices("abcde", k=chance.randint(0, 3)) for _ in range(60)] for _ in "gp"
    )
    binarizer = MultiLabelBinarizer().fit(gold + pred)
    matrices = binarizer.transform(gold), binarizer.transform(pred)
    report = tallygram.evaluate_labels(gold=gold, pred=pred)
    for mean in ("micro", "macro", "weighted", "samples"):
        expected = sk.precision_recall_fscore_support(*matrices, average=mean, zero_division=0)
        assert [
            report[f"{mean}_{name}"] for name in ("precision", "recall", "f1")
        ] == pytest.approx(expected[:3])
    assert report["accuracy"] == pytest.approx(sk.accuracy_score(*matrices))
    assert report["hamming_loss"] == pytest.approx(sk.hamming_loss(*matrices))


def test_audioset(data):
    report = tallygram.evaluate_labels(gold=data / "label-errors/audioset_eval_set.jsonl")
    found = [report[name] for name in ("micro_f1", "macro_f1", "samples_f1", "exact_match")]
    assert found == pytest.approx([0.406613, 0.220968, 0.356041, 0.034166], abs=1e-6)


def test_ten_thousand_classes_are_stored_sparsely_with_intervals_around_their_values():
    gold = np.arange(30_000) % 10_000
    pred = np.where(np.arange(30_000) % 7, gold, (gold + 1) % 10_000)
    report = tallygram.evaluate_labels(gold=gold, pred=pred, resamples=200)
    assert report.confusion.height == len(set(zip(gold, pred, strict=True)))
    assert report["macro_f1"] == pytest.approx(sk.f1_score(gold, pred, average="macro"))
    low, high = report.summary()["intervals"]["macro_f1"]
    assert low < report["macro_f1"] < high < low + 0.02


@pytest.mark.parametrize(
    ("gold", "pred", "accuracy"),
    [
        (["1,000", "2,500"], ["1", "2.5"], 0),
        (["1,000", "2,500"], ["1000", "2500"], 1),
        (["-1,234,567.50", "1,00,000", "1.000.000"], ["-1234567.5", "100000", "1000000"], 1),
        (["2,5", "0,500", "1.000", "1.234,5"], ["2.5", "0.5", "1", "1234.5"], 1),
    ],
)
def test_folding_tells_thousands_from_decimals(cli, gold, pred, accuracy):
    rows = write("rows.jsonl", [{"gold": g, "pred": p} for g, p in zip(gold, pred, strict=True)])
    # One label in common, so that the sides are plainly of one task.
    rows.write_text(rows.read_text() + '{"gold": "none", "pred": "none"}\n')
    found = cli.json("eval", "labels", "--gold", rows, "--fold", "spelling")["metrics"]
    assert found["accuracy"] == pytest.approx((accuracy * len(gold) + 1) / (len(gold) + 1))


def test_float32_probabilities_are_clipped_as_float64(cli):
    prob = pl.Series([1, 1, 0.9, 0.2], dtype=pl.Float32)
    pl.DataFrame({"gold": [1, 0, 1, 0], "pred": [1, 1, 1, 0], "p": prob}).write_parquet("r.parquet")
    found = cli.json("eval", "labels", "--gold", "r.parquet", "--prob-column", "p")["metrics"]
    assert found["log_loss"] == pytest.approx(9.093, abs=1e-3)
