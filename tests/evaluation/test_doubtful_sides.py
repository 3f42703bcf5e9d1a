"""Sides with one sensible reading get it. Those with two are refused, with a flag for each."""

import pytest
from helpers import write

import tallygram


def two_files(kind, gold, pred, suffix="txt"):
    gold, pred = write(f"g.{suffix}", gold), write(f"p.{suffix}", pred)
    return ["eval", kind, "--gold", gold, "--pred", pred]


@pytest.mark.parametrize(
    ("gold", "pred", "readings"),
    [
        (
            ["0", "1", "-100", "-100"],
            ["0", "1", "-100", "0"],
            {"--ignore-label=-100": 1, "--ignore-label none": 0.75},
        ),
        (["yes", "no"], ["Y", "N"], {"--map-label Y=yes --map-label N=no": 1, "--fold none": 0}),
        (
            ["spam", "ham"] * 3,
            ["spam", "fine"] * 3,
            {"--map-label fine=ham": 1, "--fold none": 0.5},
        ),
        (["positive", "other"], ["POS", "other"], {"--map-label pos=positive": 1}),
        (
            ["a;b", "a", "b"],
            ["b;a", "a", "b"],
            {"--label-separator ;": 1, "--list-cells text": 2 / 3},
        ),
        (["a b", "a", "b"], ["b a", "a", "b"], {"--list-cells text": 2 / 3}),
        (["a", "b"] * 2000, ["a", "b"] * 1999 + ["a", "['b']"], {"--list-cells list": 1}),
    ],
)
def test_labels_with_two_readings(cli, gold, pred, readings):
    command = two_files("labels", gold, pred)
    message = cli.refused(*command)
    for flags, accuracy in readings.items():
        assert flags.split()[0] in message
        assert cli.json(*command, *flags.split())["metrics"]["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("gold", "pred"),
    [
        (["__label__a __label__b", "__label__c"], ["__label__b __label__a", "__label__c"]),
        (["__label__a some text", "__label__b more"], ["__label__a 0.9", "__label__b 0.7"]),
    ],
)
def test_fasttexts_lines(cli, gold, pred):
    assert cli.json(*two_files("labels", gold, pred))["metrics"]["accuracy"] == 1


@pytest.mark.parametrize("name", ["count", "rows"])
def test_rows_of_counts(cli, name):
    file = write("m.csv", [f"gold,pred,{name}", "a,a,6", "a,b,1", "b,b,3"])
    assert "--pair-by-row" in cli.refused("eval", "labels", "--gold", file)
    found = cli.json("eval", "labels", "--gold", file, "--weight-column", name)
    assert found["metrics"]["accuracy"] == 0.9


def test_ids_that_became_floats(cli):
    gold, pred = (
        ["id,label", "1,a", "2,b", "2.0,c", "3,d"],
        ["id,label", "2.0,c", "1.0,a", "3.00,d"],
    )
    found = cli.json(*two_files("labels", gold, pred, "csv"), "--missing", "drop")
    assert (found["metrics"]["accuracy"], found["rows"]["matched"]) == (1, 3)


def test_lines_that_are_blank_on_every_side_are_no_examples(cli):
    found = cli.json(*two_files("text", ["a b", "", "c d", "e", ""], ["a b", " ", "c d", "", ""]))
    assert (found["metrics"]["rouge1_f"], found["rows"]["matched"]) == (2 / 3, 3)


def test_one_reference_that_is_a_list_among_many(cli):
    gold, pred = ["a b"] * 30 + ["['c', 'd']"], ["a b"] * 30 + ["d"]
    assert "--list-cells list" in cli.refused(*two_files("text", gold, pred))


def test_tags_of_other_tokens(cli):
    command = two_files("tags", ["Ana B-X", "ran O"], ["Bo B-X", "sat O"], "conll")
    assert "100% of the tokens" in cli.refused(*command)
    assert cli.json(*command, "--pair-by-row")["metrics"]["span_f1"] == 1


def test_a_gold_file_that_also_has_predictions(cli):
    command = two_files("tags", ["a B-X O", "b B-X B-X"], ["a O", "b B-X"], "conll")
    assert "--gold-column -2" in cli.refused(*command)
    assert cli.json(*command, "--gold-column", -2)["metrics"]["span_recall"] == 0.5


def test_probabilities_in_another_order_than_the_classes():
    rows = [{"gold": 0, "pred": 0, "p": [0.1, 0.9]}, {"gold": 1, "pred": 1, "p": [0.8, 0.2]}]
    with pytest.raises(tallygram.InputError, match="--prob-classes"):
        tallygram.evaluate_labels(gold=rows, prob_column="p")
    assert (
        tallygram.evaluate_labels(gold=rows, prob_column="p", prob_classes=[1, 0])["roc_auc"] == 1
    )


def test_each_metric_counts_the_rows_that_it_fixed():
    systems = {"old": ["a b", "x y"], "new": ["b a", "c d"]}
    report = tallygram.evaluate_text(gold=["a b", "c d"], systems=systems, metrics="rouge,wer")
    counts = {row[0]: row[1:] for row in report.comparisons["metric", "fixed", "broken"].rows()}
    assert (counts["rouge1_f"], counts["rouge2_f"], counts["wer"]) == ((1, 0), (1, 1), (1, 1))


def test_each_systems_tables_bear_its_name(cli):
    file = write("d.csv", ["gold,old,new,part", "a,a,a,x", "b,a,b,y"])
    systems = ["--pred-column", "old", "--pred-column", "new"]
    printed = cli.ok("eval", "labels", "--gold", file, *systems, "--by", "part", "-o", "r").out
    for table in ("Confusion", "Classes", "Slices"):
        assert f"{table} of old" in printed and f"{table} of new" in printed


def test_gold_that_holds_its_answer_as_the_responses_do(cli):
    command = two_files("labels", ["(A)", "(B)"], ["The answer is A", "The answer is B"])
    assert cli.json(*command, "--extract", "choice")["metrics"]["accuracy"] == 1
    assert "--gold-extract" in cli.refused(*command, "--extract", r"\b([AB])\b")
