"""Several samples a question, and the report of answers."""

import random
from collections import Counter
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev

import polars as pl
import pytest
from helpers import write

import tallygram

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")


def drawn(seed):
    """Questions with 3 to 6 samples each, of which None has no answer."""
    rng = random.Random(seed)
    return [
        (rng.choice("123"), rng.choices(["1", "2", "3", None], k=rng.randint(3, 6)))
        for _ in range(30)
    ] + [("1", [None] * 3)]


def listed(questions):
    return [
        {"id": i, "topic": i % 2, "gold": gold, "pred": [f"So {a}." if a else "Hm." for a in said]}
        for i, (gold, said) in enumerate(questions)
    ]


def spread(rows, column):
    long = [row | {"try": j, column: cell} for row in rows for j, cell in enumerate(row[column])]
    random.Random(0).shuffle(long)
    return long


def brute_force(questions):
    def vote(gold, said):
        votes = Counter(filter(None, said))
        leaders = [answer for answer, n in votes.items() if n == max(votes.values())]
        return leaders.count(gold) / len(leaders) if leaders else 0

    def passes(k):
        return fmean(fmean(g in some for some in combinations(said, k)) for g, said in questions)

    return {
        "accuracy": passes(1),
        "pass_at_2": passes(2),
        "pass_at_3": passes(3),
        "majority_accuracy": fmean(vote(*question) for question in questions),
        "no_match_rate": fmean(said.count(None) / len(said) for _, said in questions),
    }


def figures(report, slice=None):
    rows = report.metrics.filter(pl.col("slice").eq_missing(slice))
    return dict(rows.select("metric", "value").rows())


def test_lists_and_rows_equal_brute_force_and_have_one_interval():
    questions = drawn(1)
    how = {"extract": "number", "pass_at": [2, 3], "by": ["topic"]}
    lists = tallygram.evaluate_labels(gold=write("a.jsonl", listed(questions)), **how)
    rows = write("b.jsonl", spread(listed(questions), "pred"))
    long = tallygram.evaluate_labels(gold=rows, sample_column="try", **how)
    for report in (lists, long):
        assert figures(report) == pytest.approx(brute_force(questions))
        assert figures(report, "topic=1") == pytest.approx(brute_force(questions[1::2]))
    assert long.metrics["n"].max() == len(questions)
    assert [*long.metrics["ci_low"]] == pytest.approx([*lists.metrics["ci_low"]])


def test_scores_equal_brute_force():
    questions = drawn(2)
    rows = [{"id": i, "score": [a == g for a in said]} for i, (g, said) in enumerate(questions)]
    expected = brute_force(questions)
    error = stdev(fmean(row["score"]) for row in rows) / len(rows) ** 0.5
    for table, how in ((rows, {}), (spread(rows, "score"), {"sample_column": "try"})):
        report = tallygram.evaluate_scores(pred=write("s.jsonl", table), pass_at=[3], **how)
        assert figures(report) == pytest.approx(
            {
                "score": expected["accuracy"],
                "pass_at_3": expected["pass_at_3"],
                "score_stderr": error,
            }
        )


def test_systems_in_one_table_with_clusters():
    first = drawn(3)
    second = [(gold, [gold, *said]) for gold, said in first]
    rows = [
        row | {"model": model}
        for model, questions in (("a", first), ("b", second))
        for row in spread(listed(questions), "pred")
    ]
    report = tallygram.evaluate_labels(
        gold=write("a.jsonl", rows),
        extract="number",
        system_column="model",
        sample_column="try",
        cluster="topic",
        pass_at=[2, 3],
    )
    before, after = brute_force(first), brute_force(second)
    assert dict(report.comparisons.select("metric", "difference").rows()) == pytest.approx(
        {name: after[name] - before[name] for name in before}
    )
    assert {*report.comparisons["n"]} == {len(first)}


def test_a_stored_run_of_one_sample_compares_with_one_of_several(cli):
    questions = drawn(4)
    single = [row | {"pred": row["pred"][0]} for row in listed(questions)]
    how = {"gold": write("gold.jsonl", single), "extract": "number", "output": "r"}
    one = tallygram.evaluate_labels(systems={"one": write("one.jsonl", single)}, **how)
    many = tallygram.evaluate_labels(
        systems={"many": write("many.jsonl", listed(questions))}, pass_at=[2], **how
    )
    gain = brute_force(questions)["accuracy"] - fmean(g == said[0] for g, said in questions)
    for pair, expected in (((one, many), gain), ((many, one), -gain)):
        found = tallygram.compare(*pair).comparisons.filter(metric="accuracy")
        assert found["difference"].item() == pytest.approx(expected)
    board = cli("leaderboard", "r").out
    assert "many" in board and "one" in board
    [(mean,)] = cli.sql("r", "select avg(correct) from examples where system = 'many'")
    assert mean == pytest.approx(many["accuracy"])


@pytest.mark.parametrize("policy, expected", [("wrong", 1 / 4), ("drop", 1)])
def test_missing_samples_and_questions(cli, policy, expected):
    for kind, rows in (
        ("labels", [{"gold": "a", "pred": ["a", None]}, {"gold": "b", "pred": []}]),
        ("scores", [{"score": [1, None]}, {"score": []}]),
    ):
        table = write("a.jsonl", rows)
        side = {"gold" if kind == "labels" else "pred": table}
        evaluate = getattr(tallygram, f"evaluate_{kind}")
        with pytest.raises(tallygram.InputError, match="a sample of id '1' is missing"):
            evaluate(pass_at=[1], **side)
        assert evaluate(pass_at=[1], missing=policy, **side)["pass_at_1"] == expected


def test_equal_expressions_vote_together():
    pytest.importorskip("math_verify")
    said = [r"\boxed{0.5}", r"\boxed{\frac{2}{4}}", r"\boxed{3}", "No idea."]
    report = tallygram.evaluate_labels(
        gold=[{"gold": r"\frac{1}{2}", "pred": said}], extract="math"
    )
    assert (report["accuracy"], report["majority_accuracy"]) == (0.5, 1)


def test_doubtful_samples_stop(cli):
    rows = [{"gold": "a", "pred": ["a", "a", "b"]}, {"gold": "b", "pred": ["a", "a"]}]
    command = "eval", "labels", "--gold", write("a.jsonl", rows)
    assert "--list-cells samples" in cli.refused(*command)
    assert "choose 2 at most" in cli.refused(*command, "--pass-at", "3")
    assert tallygram.evaluate_labels(gold=rows, list_cells="samples")["accuracy"] == 1 / 3

    Path("a.csv").write_text("gold,pred\n4,\"['So 4.', 'So 5.']\"\n")
    command = "eval", "labels", "--gold", "a.csv", "--extract", "number"
    assert "--list-cells samples" in cli.refused(*command)
    assert "1 right, 1 wrong" in cli(*command, "--list-cells", "samples").out

    graded = write("s.jsonl", [{"id": 1, "try": 1, "score": 0.5}])
    assert "0 and 1" in cli.refused("eval", "scores", "--pred", graded, "--pass-at", "1")
    twice = write("t.jsonl", [{"id": 1, "try": 1, "score": 1}] * 2)
    assert "duplicate" in cli.refused("eval", "scores", "--pred", twice, "--sample-column", "try")


def test_a_report_of_answers(cli):
    reasoning = "Step <b>. " * 200
    rows = [{"gold": n, "pred": f"The answer is {n}."} for n in range(40)]
    rows += [{"gold": 1, "pred": f"{reasoning}The answer is 77."}, {"gold": 2, "pred": "No idea."}]
    command = "eval", "labels", "--gold", write("a.jsonl", rows), "--extract", "number"
    printed = cli(*command, "-o", "r").out
    assert "40 right, 1 wrong, 1 without an answer" in printed
    assert "no_match_rate" in printed and "macro_f1" not in printed and "Classes" not in printed
    page = Path("r/report.html").read_text()
    assert page.count("Step &lt;b&gt;.") == 200 and "<mark>77</mark>" in page
    assert page.index("Responses without an answer") < page.index("No idea.")
    assert "macro_f1" in cli(*command, "--gate", "macro_f1 >= 0.5").out


def test_checks_of_classes_do_not_stop_free_answers():
    gold = ["Paris", "paris", "New York", "Rome"]
    pred = ["A: Paris", "A: Paris", "A: #N/A", "A: new-york"]
    assert tallygram.evaluate_labels(gold=gold, pred=pred, extract="A: (.*)")["accuracy"] == 0.5
    with pytest.raises(tallygram.InputError, match="--fold spelling"):
        tallygram.evaluate_labels(gold=["Rome"], pred=["A: Rome."], extract="A: (.*)")
