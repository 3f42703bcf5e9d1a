import polars as pl
import pytest
from helpers import snapshot, write

import tallygram

GOLD = ["id,label", "q1,a", "q2,b", "q3,b"]


def evaluate(gold, pred, *flags, kind="labels"):
    return ["eval", kind, "--gold", gold, "--pred", pred, *flags]


@pytest.mark.parametrize("kind", ["labels", "text"])
@pytest.mark.parametrize(
    ("name", "pred", "message"),
    [
        ("p.csv", [*GOLD, "q1,b"], "p.csv has 1 duplicate id(s): 'q1' (lines 2, 5)"),
        ("p.csv", GOLD[:2], "for 2 of 3 gold rows: id 'q2', 'q3'"),
        ("p.jsonl", [{"id": f"q{n}", "pred": None} for n in (1, 2, 3)], "for 3 of 3 gold rows"),
        ("p.csv", ["id,label", "1,a", "2,b"], "No id matches"),
        ("p.txt", ["a", "b"], "g.csv has 3 lines, but p.txt has 2"),
        ("p.csv", ["name,label", "q1,a"], "--pair-by-row"),
        ("p.csv", ["id,label", ",a"], "p.csv, line 2: the id 'id' is blank"),
        ("p.csv", ["id,label"], "p.csv is empty"),
    ],
)
def test_rows_that_do_not_pair_are_an_error(cli, kind, name, pred, message):
    gold, flags = write("g.csv", GOLD), ["-o", "r", "--gold-column", "label"]
    cli.ok(*evaluate(gold, gold, *flags, kind=kind))
    before = snapshot("r")
    if name == "p.csv":
        flags += ["--pred-column", "label"]
    assert message in cli.refused(*evaluate(gold, write(name, pred), *flags, kind=kind))
    assert snapshot("r") == before


def test_an_empty_line_is_a_text(cli):
    gold, pred = write("g.txt", ["a b", "c", ""]), write("p.txt", ["", "c", "d"])
    assert cli.json(*evaluate(gold, pred, kind="text"))["metrics"]["rouge1_f"] == 1 / 3


def test_extra_predictions_are_counted_and_stored(cli):
    result = cli.json(*evaluate(write("g.csv", GOLD), write("p.csv", [*GOLD, "q9,a"]), "-o", "r"))
    assert result["rows"] == {"matched": 3, "missing": 0, "extra": 1}
    assert cli.sql("r", "select id, reason, pred from unmatched") == [("q9", "extra", "a")]


def test_a_whole_number_id_matches_its_spelling_only():
    gold = write("g.csv", ["id,label", "7,a", "8,b"])
    assert tallygram.evaluate_labels(gold=gold, pred={8: "b", 7: "a"})["accuracy"] == 1
    with pytest.raises(tallygram.InputError, match="'007'"):
        tallygram.evaluate_labels(gold={"007": "a"}, pred=pl.DataFrame({"id": [7], "pred": ["a"]}))


def test_views_span_every_run_under_a_folder(cli):
    gold = write("g.csv", GOLD)
    cli.ok(*evaluate(gold, gold, "-o", "all/one"))
    cli.ok(*evaluate(gold, gold, "-o", "all/one", kind="text"))
    cli.ok(*evaluate(gold, gold, "-o", "all/two"))
    query = "select kind, count(*) from runs join examples using (run_id) group by 1 order by 1"
    assert cli.sql("all/one", query) == [("labels", 3), ("text", 3)]
    assert cli.sql("all", query) == [("labels", 6), ("text", 3)]
    assert [run["kind"] for run in cli.json("info", "all/one")["runs"]] == ["labels", "text"]


@pytest.mark.parametrize(
    ("missing", "accuracy", "n"), [("wrong", 1 / 3, 3), ("drop", 1, 1), ("majority", 1, 3)]
)
def test_what_a_missing_prediction_means(cli, missing, accuracy, n):
    command = evaluate(write("g.csv", GOLD), write("p.csv", ["id,label", "q1,a", "q2,"]), "-o", "r")
    assert "33.3% (1 matched, 2 missing, 0 extra)" in cli.ok(*command, "--missing", missing).out
    assert cli.sql("r", "select value, n from metrics where metric = 'accuracy'") == [(accuracy, n)]
    assert cli.sql("r", "select sum(count) from confusion") == [(n,)]
    assert cli.sql("r", "select id, reason from unmatched") == [
        ("q2", "missing"),
        ("q3", "missing"),
    ]


def test_a_missing_text_can_count_as_empty():
    report = tallygram.evaluate_text(
        gold={1: "a b", 2: "c d"}, pred={1: "a b"}, missing="wrong", metrics="wer"
    )
    assert (report["wer"], report["wer_deletions"]) == (0.5, 2)


def test_ids_of_several_columns_never_run_together(cli):
    gold = write("g.csv", ["doc,part,label", "a|b,c,x", "a,b|c,y"])
    pred = write("p.csv", ["part,doc,label", "b|c,a,y", "c,a|b,x"])
    assert (
        cli.json(*evaluate(gold, pred, "--id", "doc", "--id", "part"))["metrics"]["accuracy"] == 1
    )


def test_reference_files_join_by_id_and_may_lack_some(cli):
    first, second = (
        write("a.csv", ["id,text", "1,x", "2,y"]),
        write("b.csv", ["id,text", "3,z", "1,w"]),
    )
    pred = write("p.csv", ["id,text", "1,w", "2,y", "3,z"])
    result = cli.ok(
        *evaluate(first, pred, "--gold", second, "--metrics", "exact_match", "-o", "r", kind="text")
    )
    assert "b.csv lacks 1 ids" in result.err
    found = cli.sql("r", 'select id, "references", exact_match from examples order by id')
    assert found == [("1", ["x", "w"], 1), ("2", None, 1), ("3", None, 1)]


def test_an_id_that_stands_for_a_column_which_both_sides_have_is_named(cli):
    write("gold.csv", ["qid,label", "1,a", "2,b"])
    write("pred.csv", ["id,qid,pred", "1,7,a", "2,8,b"])
    assert "--id 'qid'" in cli.refused("eval", "labels", "--gold", "gold.csv", "--pred", "pred.csv")
