"""Confusion matrices and counted rows, against the same examples row by row."""

import re

import numpy as np
import polars as pl
import pytest
from helpers import peer, write

import tallygram
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.sides import counted_rows
from tallygram.evaluation.sides.matrix import Matrix
from tallygram.inputs.sources import Source

MATRIX = "eval", "labels", "--input-format", "matrix", "--gold"
CELLS = {("a", "a"): 38, ("a", "b"): 17, ("b", "a"): 3, ("b", "b"): 42}
NUMBERED = {("0", "0"): 38, ("0", "1"): 17, ("1", "0"): 3, ("1", "1"): 42}


def cells_of(text, tmp_path, **settings):
    path = tmp_path / write("m.csv", text.split("/"))
    matrix = Matrix(Source(path, "m.csv"), LabelSettings(gold=(), **settings))
    return {(row["gold"], row["pred"]): row["count"] for row in matrix.cells.to_dicts()}


def tables(report, *views):
    return [report.table(view).drop("run_id", "system", strict=False).rows() for view in views]


def test_a_matrix_gives_what_its_rows_give():
    write("m.csv", [",C,A,B", "A,1,205,10", "B,,6,199", "C,223,9,17"])
    counts = zip("AAABBCCC", "ABCABABC", [205, 10, 1, 6, 199, 9, 17, 223], strict=True)
    write("rows.csv", ["gold,pred", *(f"{g},{p}" for g, p, n in counts for _ in range(n))])
    grid = tallygram.evaluate_labels(gold="m.csv", input_format="matrix", positive="B")
    rows = tallygram.evaluate_labels(gold="rows.csv", positive="B")
    views = "metrics", "classes", "confusion"
    assert tables(grid, *views) == tables(rows, *views)


def test_counted_rows_give_what_their_examples_give(monkeypatch):
    monkeypatch.setattr(counted_rows, "_BATCH_ROWS", 100)
    random = np.random.default_rng(0)
    columns = {name: random.choice([*"xyz"], 40) for name in ("gold", "a", "b", "topic")}
    counted = pl.DataFrame(columns | {"n": random.integers(0, 20, 40), "w": random.random(40)})
    rows = counted[np.repeat(np.arange(40), counted["n"])].drop("n")
    how = {"pred_column": ["a", "b"], "by": "topic", "weight_column": "w"}
    how["gate"] = ["accuracy not worse than a by 0.5", "macro_f1 >= 0.01"]
    counted.write_csv("counted.csv")
    rows.write_csv("rows.csv")
    found = tallygram.evaluate_labels(gold="counted.csv", count_column="n", **how)
    expected = tallygram.evaluate_labels(gold="rows.csv", **how)
    for view in ("metrics", "comparisons", "classes"):
        ours, theirs = tables(found, view)[0], tables(expected, view)[0]
        assert ours and ours == [pytest.approx(row) for row in theirs]
    assert found.run.gates == expected.run.gates


def test_two_matrices_are_tested_as_rows_with_ids_of_their_own(cli):
    details = []
    for night, right in enumerate([80, 72]):
        write("m.csv", [",a,b", f"a,{right},{90 - right}", "b,10,70"])
        pairs = ["a,a"] * right + ["a,b"] * (90 - right) + ["b,a"] * 10 + ["b,b"] * 70
        write("r.csv", ["id,gold,pred", *(f"{night}-{n},{row}" for n, row in enumerate(pairs))])
        for command in [
            (*MATRIX, "m.csv", "-o", "m"),
            ("eval", "labels", "--gold", "r.csv", "-o", "r"),
        ]:
            details.append(cli.json(*command, "--gate", "accuracy not worse")["gates"][0]["detail"])
    assert "unpaired" in details[2]
    p_values = [float(re.search(r"p = ([\d.]+)", detail)[1]) for detail in details[2:]]
    assert p_values[0] == pytest.approx(p_values[1], abs=0.05)  # other ids, other resamples
    assert "cannot be paired" in cli.refused("compare", "m", "m")


@pytest.mark.parametrize(
    "text",
    [
        "gold,b,a/a,17,38/b,42,3",
        "Model 3/,,/actual\\predicted,a,b,Total/a,38,17,55/b,3,42,45/Total,41,59,100/From May",
        "pred\\gold;a;b/a;38;3/b;17;42",
        "Predicted → Actual ↓,a,b/a,38,17/b,3,42",
        '"rows: predicted, columns: actual"/,a,b/a,38,3/b,17,42',
        ",,Actual,/,,a,b/Predicted,a,38,3/,b,17,42",
        ",Actual a,Actual b/Predicted a,38,3/Predicted b,17,42",
        "Count of id,Column Labels,,/Row Labels,a,b,Grand Total/a,38,17,55/b,3,42,45",
        ",a,b,/a,38,17,55/b,3,42,45/,41,59,100",
        "a,b/38,17/3,42",
        "a,38,17/b,3,42",
        '"a","b"/"a",38,17/"b",3,42',
        "pred   a   b/gold/a     38  17/b      3  42",
        "gold   a   b/pred/a     38  3/b      17  42",
        "          Reference/Prediction  a  b/         a 38  3/         b 17 42",
        "|   | a | b |/|---|--:|--:|/| a | 38 | 17 |/| b | 3 | 42 |",
    ],
)
def test_named_grids(text, tmp_path):
    assert cells_of(text, tmp_path) == CELLS


@pytest.mark.parametrize(
    "text",
    [
        "38,17/3,42",
        "[[38 17]/ [ 3 42]]",
        "[[38, 17], [3, 42]]",
        "3.8e+01 1.7e+01/3.0e+00 4.2e+01",
        ",0,1/0,38,17/1,3,42",
        "0,1/38,17/3,42",
        "0,38,17/1,3,42",
        "row_0,1,0,All/0,17,38,55/1,42,3,45/All,59,41,100",
        "    0   1/0  38  17/1   3  42",
    ],
)
def test_numbered_grids(text, tmp_path):
    assert cells_of(text, tmp_path) == NUMBERED


@pytest.mark.parametrize(
    "text, cause, settings",
    [
        ("Predicted,a,b/a,38,3/b,17,42", "--matrix-rows", {"matrix_rows": "pred"}),
        (",a,b,recall/a,38,17,0.69/b,3,42,0.93", "'recall'", {"total_rows": "skip"}),
        (",a,b,n/a,38,17,55/b,3,42,45", "is the sum", {"total_rows": "skip"}),
        (",a,b/a,38,17/b,3,42/Total,41,60", "not the sum", {"total_rows": "skip"}),
        ("38,17,55/3,42,45/41,59,100", "is the sum", None),
        (",a,b/a,0.69,0.31/b,0.07,0.93", "shares", None),
        (",a,b/a,69%,31%/b,7%,93%", "shares", None),
        ("In percent/,a,b/a,69,31/b,7,93", "shares", None),
        (",a,b/a,38,-1/b,3,42", "line 2: the count under 'b'", None),
        (",a,c/a,38,17/b,3,42", "only as rows", None),
        (",a,b/a,38,17/a,3,42", "several rows", None),
        (",a,b/a,38,17/b,3", "line 3: 2 cells", None),
        ("38,17/3,42/41,59", "3 rows and 2 columns", None),
        ("0,1,2/1,38,17/2,3,42", "--no-header", None),
        ("gold,pred,count/a,a,3/a,b,4", "--count-column", None),
        ("", "no confusion matrix", None),
    ],
)
def test_doubtful_grids(text, cause, settings, tmp_path):
    with pytest.raises(tallygram.InputError, match=cause):
        cells_of(text, tmp_path)
    if settings:
        assert cells_of(text, tmp_path, **settings) == CELLS


def test_what_pandas_and_scikit_learn_give():
    pandas, metrics = peer("pandas"), peer("sklearn.metrics")
    gold, pred = pandas.Series([*"aaabbbcc"], name="gold"), pandas.Series([*"aabbbaab"], name="y")
    table = pandas.crosstab(gold, pred, margins=True)
    table.to_excel("m.xlsx")
    table.to_parquet("m.parquet")
    recall = metrics.recall_score(gold, pred, average="macro")
    for given in (table, "m.xlsx", "m.parquet", metrics.confusion_matrix(gold, pred)):
        report = tallygram.evaluate_labels(gold=given, input_format="matrix", resamples=0)
        assert report["macro_recall"] == pytest.approx(recall)


@pytest.mark.parametrize(
    "text, flag",
    [
        ("actual,a,b/a,38,17/b,3,42", "--input-format matrix"),
        (",gold,pred,count/3,b,b,42/0,a,a,38/1,a,b,17", "--count-column"),
        ('gold,pred,count/a,a,"1,205"/a,b,/b,b,3', "--count-column"),
        ("gold,pred,count/a,a,1/a,b,2/b,b,3", "--count-column"),
        ("gold,pred,proportion/a,a,0.7/a,b,0.1/b,b,0.2", "--weight-column"),
        ("gold,pred,Anzahl,note/a,a,38,x/a,b,17,x/b,a,3,x/b,b,42,x", "--count-column"),
    ],
)
def test_counts_without_their_flag(cli, text, flag):
    assert flag in cli.refused("eval", "labels", "--gold", write("m.csv", text.split("/")))


@pytest.mark.parametrize(
    "row, cause",
    [("b,a,0.5", "--weight-column"), ("a,All,9", "--total-rows"), ("b,a,1e30", "20,000,000")],
)
def test_rows_that_are_no_counts(cli, row, cause):
    file = write("m.csv", ["gold,pred,n", "a,a,9", "b,b,4", row])
    assert cause in cli.refused("eval", "labels", "--gold", file, "--count-column", "n")


def test_axes_that_half_name_their_sides(cli):
    command = ("eval", "labels", "--input-format", "matrix", "--gold", "m.csv")
    write("m.csv", ["system\\gold,a,b", "a,8,2", "b,0,10"])
    assert cli.json(*command)["metrics"]["macro_recall"] == pytest.approx((1 + 10 / 12) / 2)
    write("m.csv", [",,True status,", ",,a,b", "Predicted status,a,8,2", ",b,0,10"])
    assert "--matrix-rows pred" in cli.refused(*command)
    write("m.csv", [",ill,well", "positive,8,2", "negative,0,10"])
    names = ("--map-label", "positive=ill", "--map-label", "negative=well")
    assert "--matrix-rows pred" in cli.refused(*command, *names)


@pytest.mark.parametrize("rows", [["a,90,10", "b,30,70"], ["a,90,30", "b,10,70"]])
def test_whole_numbers_that_may_be_percentages_stop(cli, rows):
    command = ["eval", "labels", "--gold", write("m.csv", ["gold,a,b", *rows])]
    command += ["--input-format", "matrix"]
    assert "--matrix-counts" in cli.refused(*command)
    assert cli.json(*command, "--matrix-counts")["metrics"]["accuracy"] == 0.8
