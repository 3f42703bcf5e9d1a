"""A column, a sheet or a class that the user names is the one that is read."""

import re

import openpyxl
from helpers import write

import tallygram

LABELS = ("eval", "labels", "--resamples", 0, "--gold")


def test_the_number_of_an_empty_column_does_not_choose_the_next(cli):
    command = [*LABELS, write("rows.csv", ["1,a,,a", "2,b,,b"]), "--no-header", "--gold-column", 2]
    assert "has no column '3'" in cli.refused(*command, "--pred-column", 3)


def test_an_empty_sheet_is_not_swapped_for_another(cli):
    book = openpyxl.Workbook()
    for row in (["gold", "pred"], ["a", "a"]):
        book.active.append(row)
    book.create_sheet("new")
    book.save("rows.xlsx")
    assert "is empty" in cli.refused(*LABELS, "rows.xlsx", "--sheet", "new")


def test_messages_name_the_flag_that_helps(cli):
    write("rows.jsonl", [{"gold": 0, "probs": [0.8, 0.2]}])
    assert "--prob-column" in cli.refused(*LABELS, "rows.jsonl", "--prob-column", "prbs")
    write("parts/1.csv", ["id,gold,pred,p", "1,1,1,0.9"])
    write("parts/2.csv", ["id,gold,pred", "2,0,0"])
    assert "same columns" in cli.refused(*LABELS, "parts", "--prob-column", "p")
    write("same.txt", ["a"] * 20)
    warnings = cli.ok(*LABELS, "same.txt", "--pred", "same.txt").err
    assert "has only 'a'" in warnings and "-column" not in warnings
    assert "-column" not in cli.refused(*LABELS, "same.txt", "--pred", write("n.txt", ["1"] * 20))
    counts = write("counts.txt", ["a\tmany"])
    assert "--on-error" not in cli.refused("train", counts, "--counts", "--order", 1, "-o", "m")


def test_classes_may_be_named_by_other_numbers():
    rows = [{"gold": 0, "p": [0.8, 0.1, 0.1]}, {"gold": 2, "p": [0.1, 0.1, 0.8]}]
    for names in ("123", "210"):
        listed = write("names.txt", [*names])
        report = tallygram.evaluate_labels(gold=rows, prob_column="p", label_names=listed)
        assert report.examples["pred"].to_list() == [names[0], names[2]]


def test_a_vocabulary_has_its_column_in_any_case(cli):
    write("words.csv", ["Word,count", "a,1", "b,2"])
    cli.ok("train", write("c.txt", ["a b c"]), "--vocab", "words.csv", "--order", 1, "-o", "m")
    assert cli.sql("m", "select word from vocab where word < '<' or word > '=' order by 1") == [
        ("a",),
        ("b",),
    ]


def test_grouped_thousands_prove_no_decimal_comma(cli):
    write("s.csv", ["id,score", '1,"1,000"', '2,"1,234.5"', "3,2", "4,4"])
    mean = cli.json("eval", "scores", "--pred", "s.csv")["metrics"]["score"]
    assert mean == (1000 + 1234.5 + 2 + 4) / 4


def test_only_the_summary_beside_a_harnesss_logs_is_left_out(cli):
    def log(id, **scores):
        return [{"doc_id": id, "doc": {"q": id}, "filtered_resps": ["x"], **scores}]

    write("logs/first.jsonl", log(0, acc=1, f1=1))
    write("logs/results_b.json", log(1, acc=0) + log(2, acc=0) + log(3, acc=0))
    write("logs/results_2024.json", [{"results": {"task": {"acc,none": 0.9}}}])
    printed = cli.ok("eval", "scores", "--pred", "logs", "--score-column", "acc").out
    assert re.search(r"\nacc +0.2500", printed)
    assert "'results_2024.json' left out" in printed
    assert [*cli.json("eval", "scores", "--pred", "logs")["tasks"]] == ["first", "results_b"]
