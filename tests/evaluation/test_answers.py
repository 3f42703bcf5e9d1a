"""Answers in free text."""

import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.evaluation.metrics.spelling import plain_number
from tallygram.evaluation.sides.answers import Extractor

CHOICES = {
    "The answer is (B)": "B",
    "A cat is no dog. Answer: **C**": "C",
    "The answer is A. No, wait: the answer is D.": "D",
    "The answer is B, not (C)": "B",
    "Answer: I think that it is (C).": "C",
    "B) Paris": "B",
    " b.": "B",
    r"so \boxed{\text{E}}": "E",
    "A. no\nB. yes\nso option B": "B",
    "The correct option is C. Option A is wrong.": "C",
    "Answer: A good look shows it is C": "C",
    "The answer is A because of that": "A",
    '{"answer": "D"}': "D",
    "<answer>B</answer>": "B",
    r"The answer is $\mathbf{C}$": "C",
    "The answer is A or B": None,
    "A cat, I think": None,
    "The answer is Berlin": None,
    "The answer is a dog": None,
}
NUMBERS = {
    "it costs $1,234.50.": "1234.5",
    "between 3-4": "4",
    "down to -$5": "-5",
    "1,2,3": "3",
    "about .5": "0.5",
    "3/4 of it": "0.75",
    r"\boxed{-\frac{1}{2}}": "-0.5",
    r"\boxed{1{,}200}": "1200",
    r"10,\!000": "10000",
    r"-\$5": "-5",
    "25 m^{12}": "25",
    "2^{10}": "2^{10}",
    "2/6": "1/3",
    "it is 1e3": "1000",
    "12345678901234567890123456789012.0": "12345678901234567890123456789012",
}


def test_the_ready_patterns():
    assert Extractor("choice", "").answers(pl.Series([*CHOICES])).to_list() == [*CHOICES.values()]
    found = Extractor("number", "").answers(pl.Series([*NUMBERS]))
    assert [*map(plain_number, found)] == [*NUMBERS.values()]
    assert [*map(plain_number, ["1½", "2²", "1/0", "1,5", "-0.0"])] == [
        "1½",
        "2²",
        "1/0",
        "1,5",
        "0",
    ]


def test_gsm8k(data):
    with pytest.warns(tallygram.TallygramWarning, match="finds no answer"):
        report = tallygram.evaluate_labels(
            gold=data / "gsm8k/solutions.jsonl",
            gold_column="ground_truth",
            pred_column=["6b_verification.solution", "175b_finetuning.solution"],
            extract="A: (.*)",
            gold_extract="A: (.*)",
            fold="number",
        )
    counts = report.examples.group_by("system", maintain_order=True).agg(pl.sum("correct"))
    assert counts["correct"].to_list() == [515, 458]
    assert report.examples["no_match"].sum() == 6
    found = report.comparisons.filter(metric="accuracy").row(0, named=True)
    assert (found["broken"], found["fixed"]) == (209, 152)
    assert found["p_value"] == pytest.approx(0.00315, abs=0.004)


@pytest.mark.parametrize("policy", ["drop", "majority", "wrong"])
def test_no_match_is_wrong_whatever_a_missing_row_is(policy):
    with pytest.warns(tallygram.TallygramWarning, match="1 of 3"):
        report = tallygram.evaluate_labels(
            gold=["A", "A", "B"], pred=["(A)", "no idea", "B."], extract="choice", missing=policy
        )
    assert (report["accuracy"], report["no_match_rate"]) == pytest.approx((2 / 3, 1 / 3))
    assert report.classes["label"].to_list() == ["A", "B"]


def test_no_match_is_no_right_answer_to_an_unanswerable_question():
    with pytest.warns(tallygram.TallygramWarning):
        report = tallygram.evaluate_text(
            gold=[[], ["x"]], pred=["?", "A: x"], extract="(?<=A:).*", metrics="squad,exact_match"
        )
    assert (report["squad_em"], report["squad_f1"], report["exact_match"]) == (0.5, 0.5, 0.5)


def test_bad_patterns_are_refused(cli):
    rows = write("r.jsonl", [{"gold": "1", "pred": "a" * 60 + "!"}] * 2)
    for flag, pattern, message in (
        ("--extract", "(", "no regular expression"),
        ("--extract", "^(a|aa)+$", "takes too long"),
        ("--extract", "((a{999}){999}){999}", "counted repeats"),
        ("--extract", "z", "matches no prediction"),
        ("--gold-extract", "z", "line 1"),
    ):
        assert message in cli.refused("eval", "labels", "--gold", rows, flag, pattern)
