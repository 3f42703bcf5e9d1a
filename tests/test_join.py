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
