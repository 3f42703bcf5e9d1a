import random

import polars as pl
import pytest
from helpers import write
from sklearn import metrics as sk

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
