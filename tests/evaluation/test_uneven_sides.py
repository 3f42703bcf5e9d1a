"""Systems and runs that differ in more than their predictions."""

import pytest
from helpers import write

import tallygram

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")
QUICK = {"resamples": 100}


def test_systems_with_their_own_slices_are_compared_in_those_of_the_baseline():
    def rows(long, wrong):
        return [{"id": n, "pred": "ab"[n == wrong], "long": n < long} for n in range(8)]

    systems = {"old": rows(long=4, wrong=None), "new": rows(long=2, wrong=3)}
    gold = dict.fromkeys(range(8), "a")
    report = tallygram.evaluate_labels(gold=gold, systems=systems, by="long", **QUICK)
    found = report.comparisons.filter(metric="accuracy").select("slice", "value", "n", "broken")
    assert found.rows()[1:] == [("long=false", 1, 4, 0), ("long=true", 0.75, 4, 1)]


def test_a_missing_row_lacks_the_columns_of_the_predictions_too():
    pred = [{"id": 0, "pred": "a", "w": 3}, {"id": 1, "pred": None, "w": 1}]
    sides = {"gold": {0: "a", 1: "b", 2: "a"}, "pred": pred, "missing": "wrong", **QUICK}
    with pytest.raises(tallygram.InputError, match="nor a weight for 1 rows"):
        tallygram.evaluate_labels(**sides, weight_column="w")
    sliced = tallygram.evaluate_labels(**sides, by="w")
    assert any("slice 'w=(missing)'" in warning for warning in sliced.info()["warnings"])
    sides["gold"] = {0: "a", 1: "b"}
    assert tallygram.evaluate_labels(**sides, weight_column="w")["accuracy"] == 0.75


def test_one_system_of_a_folder_is_compared_with_its_earlier_run():
    def evaluate(new):
        systems = {"old": ["b", "a"], "new": new}
        tallygram.evaluate_labels(gold=["a", "b"], systems=systems, output="r", **QUICK)

    def compare(baseline):
        report = tallygram.compare("r", "r", baseline_system=baseline, report_system="new", **QUICK)
        return report.comparisons.filter(metric="accuracy")["difference"].item(), report.info()

    evaluate(["a", "b"])
    assert "with itself" in compare("new")[1]["warnings"][0]
    evaluate(["b", "b"])
    assert [compare("new")[0], compare("old")[0]] == [-0.5, 0.5]


def test_the_few_clusters_of_a_baseline_do_not_let_a_loss_through():
    gold = [{"id": n, "gold": "ab"[n % 2], "doc": n % 4} for n in range(40)]
    gated = {"gold": gold, "output": "r", "gate": "accuracy not worse", **QUICK}
    tallygram.evaluate_labels(pred={n: "ab"[n % 2] for n in range(40)}, cluster="doc", **gated)
    with pytest.raises(tallygram.GateError, match="too few clusters"):
        tallygram.evaluate_labels(pred={n: "ba"[n % 2] for n in range(40)}, **gated)


def test_forget_keeps_the_baseline_that_dropped_the_fewest_rows(cli):
    gated = {"missing": "drop", "output": "r", "gate": "accuracy not worse", **QUICK}
    gold = {n: "ab"[n % 2] for n in range(10)}
    ids = [
        tallygram.evaluate_labels(gold=gold, pred=dict([*gold.items()][:rows]), **gated).run_id
        for rows in (9, 10, 9, 9, 9, 9, 8)
    ]
    kept = cli.json("forget", "r", "--keep", 1)["kept"]
    assert ids[1] in kept and ids[2] not in kept


def test_a_gate_warns_of_rows_that_nothing_names(cli):
    gate = ["--gate", "score not worse", "--resamples", 100]
    command = ["eval", "scores", "--pred", write("s.csv", ["topic,score", "x,1", "x,0"]), *gate]
    assert "its rows have no ids" in cli.ok(*command, "-o", "bare").err
    assert "no ids" not in cli.ok(*command, "-o", "bare", "--pair-by-row").err


def test_rounding_does_not_decide_a_limit(cli):
    command = ["eval", "scores", "--pred", write("s.txt", ["0.1"] * 10), "--json"]
    cli.ok(*command, "--gate", "score >= 0.1", "--gate", "score <= 0.1")
    assert cli(*command, "--gate", "score < 0.1").code == 3
