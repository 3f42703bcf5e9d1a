"""Systems by tasks: what is ranked together, what is averaged, and what is marked."""

import contextlib
import tarfile
from itertools import combinations, product
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import ROOT, write

import tallygram
from tallygram.command.markup import latex_text, markdown_text
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.comparison import pairwise_p_values
from tallygram.runs.statistics.measure import means
from tallygram.runs.statistics.multiple_tests import holm, letters


def add_run(task, system, wrong, gold="ab" * 20, **settings):
    pred = [{"a": "b", "b": "a"}[label] for label in gold[:wrong]] + [*gold[wrong:]]
    tallygram.evaluate_labels(
        gold=[*gold], systems={system: pred}, output=f"out/{task}", **settings
    )


def results(board, key):
    return {t["task"]: {r["system"]: r[key] for r in t["results"]} for t in board["tasks"]}


def test_holm_and_letters():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert letters("xyz", [("x", "z")]) == {"x": "a", "y": "ab", "z": "b"}


def test_separate_runs_are_tested_and_only_whole_rows_have_a_mean(cli):
    for system, wrong in (("good", 30), ("good", 0), ("near", 2), ("bad", 20)):
        add_run("one", system, wrong)
    add_run("two", "good", 4, gate="accuracy >= 0.5")
    add_run("two", "good", 20, trial=True)
    board = tallygram.leaderboard("out")
    assert [task["metric"] for task in board["tasks"]] == ["macro_f1", "accuracy"]
    assert results(board, "letters")["one"] == {"good": "a", "near": "a", "bad": "b"}
    assert [each["mean"] for each in board["systems"]] == [pytest.approx(0.95), None, None]
    assert results(cli.json("leaderboard", "out", "--trial"), "value")["two"] == {"good": 0.5}
    mixed = cli.json("leaderboard", "out", "--metric", "one=mcc", "--resamples", 10)
    assert {each["mean"] for each in mixed["systems"]} == {None}
    assert "--resamples 60" in mixed["tasks"][0]["pairs"][0]["untested"]
    assert "no task" in cli.refused("leaderboard", "out", "--metric", "three=mcc")
    with contextlib.chdir("out/two"), duckdb.connect() as database:
        database.execute(Path("views.sql").read_text())
        assert database.sql("select distinct task from runs").fetchall() == [("two",)]
        assert database.sql("select task, value from leaderboard").fetchall() == [("two", 0.9)]


def test_other_gold_data_are_ranked_apart(cli):
    add_run("one", "old", 0)
    add_run("one", "new", 2, gold="ba" * 20)
    board = cli.json("leaderboard", "out")
    assert [[*systems] for systems in results(board, "value").values()] == [["new"], ["old"]]
    assert "gold data" in board["warnings"][0]


def test_names_stay_text(cli):
    add_run("it's {a}", "<b>|50%_", 0)
    assert r"| \<b\>\|50%\_ |" in cli.ok("leaderboard", "out", "--format", "markdown").out
    cli.ok("leaderboard", "out", "-o", "table.tex")
    assert r"it's \{a\} (macro\_f1)" in Path("table.tex").read_text()
    cli.ok("leaderboard", "out")
    assert "&lt;b&gt;|50%_" in Path("out/leaderboard.html").read_text()
    assert markdown_text("1. a_b\n[x](http://y)") == r"1\. a_b \[x\](http\://y)"
    assert latex_text("[a]\\b--%") == r"{[}a{]}\textbackslash{}b-{}-\%"


def test_released_reports_have_tasks_and_a_leaderboard(cli):
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    tasks = {task["task"]: task for task in cli.json("leaderboard", "stored")["tasks"]}
    assert [tasks[name]["metric"] for name in ("score", "tags")] == ["perplexity", "span_f1"]
    assert tasks["systems"]["pairs"][0]["p_holm"] > 0
    assert cli.sql("stored/labels", "select task from runs") == [("labels",)]


def test_small_error_rates_keep_their_digits(cli):
    write("gold.txt", ["a b c d e f g h i j", "k l m n o p q r s t"] * 50)
    for name, wrong in (("one", 26), ("two", 34)):
        write(name, Path("gold.txt").read_text().replace("a", "x", wrong))
    systems = ["--pred", "one", "--pred", "two"]
    cli.ok("eval", "text", "--gold", "gold.txt", *systems, "--metrics", "wer", "-o", "board/asr")
    printed = cli.ok("leaderboard", "board", "--format", "latex").out
    assert "0.0260" in printed and "0.0340" in printed


def test_no_mean_over_unlike_scales_and_no_test_on_too_few_rows(cli):
    for task, scores in (("right", [0.9, 1, 0.8]), ("judged", [7, 8, 9])):
        file = write("s.csv", ["id,score", *(f"{n},{score}" for n, score in enumerate(scores))])
        cli.ok("eval", "scores", "--pred", f"a={file}", "--pred", f"b={file}", "-o", f"all/{task}")
    board = cli.json("leaderboard", "all")
    assert [each["mean"] for each in board["systems"]] == [None, None]
    assert "3 rows are too few for any test" in " ".join(board["notes"])


def two_domains(cli, *more):
    """`new` is right where `old` is wrong, on news alone."""
    rows = [(gold, "a", gold, gold, "news") for gold in "ab" * 20]
    rows += [(gold, "a", "a", gold, "50% & web") for gold in "aab" * 10]
    file = write("d.csv", ["gold,old,new,best,domain", *map(",".join, rows)])
    systems = [word for name in ("old", "new", "best") for word in ("--pred-column", name)]
    return cli.json("eval", "labels", "--gold", file, *systems, "-o", "out/task", *more)


def test_a_column_for_each_metric_and_slice(cli):
    two_domains(cli, "--by", "domain")
    board = cli.json("leaderboard", "out", "--metric", "accuracy", "--by", "domain")
    columns = {task["slice"]: task["results"] for task in board["tasks"]}
    found = {
        name: {cell["system"]: (round(cell["value"], 3), cell["letters"]) for cell in cells}
        for name, cells in columns.items()
    }
    assert found == {
        "domain=50% & web": {"best": (1, "a"), "old": (0.667, "b"), "new": (0.667, "b")},
        "domain=news": {"best": (1, "a"), "new": (1, "a"), "old": (0.5, "b")},
        None: {"best": (1, "a"), "new": (0.857, "b"), "old": (0.571, "c")},
    }
    assert {each["mean"] for each in board["systems"]} == {None}
    both = ["--metric", "mcc", "--metric", "kappa", "--format", "markdown"]
    assert cli.ok("leaderboard", "out", *both).out.startswith("| system | mcc | kappa |")
    assert "only by 'domain'" in cli.refused("leaderboard", "out", "--by", "genre")


def test_systems_that_slice_rows_differently_are_ranked_apart(cli):
    write("gold.csv", ["id,label", *(f"{n},a" for n in range(20))])
    for name, cut in (("one", 5), ("two", 15)):
        write("p.csv", ["id,label,sure", *(f"{n},a,{n < cut}" for n in range(20))])
        sides = ["--gold", "gold.csv", "--pred", f"{name}=p.csv"]
        cli.ok("eval", "labels", *sides, "--by", "sure", "-o", "out/task")
    board = cli.json("leaderboard", "out", "--by", "sure")
    assert [len(task["results"]) for task in board["tasks"]] == [1, 1, 1, 1, 2]


def test_every_pairs_p_value_is_that_of_the_two_alone():
    sums = np.random.default_rng(0).integers(1, 4, (4, 12, 2)).astype(float)
    measure = means({"score": pl.col("score")})
    found = pairwise_p_values(measure, sums, Resampling(resamples=20_000))["score"]

    def gap(first, second):
        return abs(np.divide(*first.sum(axis=0)) - np.divide(*second.sum(axis=0)))

    swaps = np.array([*product([False, True], repeat=12)])[:, :, None]
    for p_value, (a, b) in zip(found, combinations(sums, 2), strict=True):
        exact = [gap(np.where(s, a, b), np.where(s, b, a)) >= gap(a, b) - 1e-9 for s in swaps]
        assert p_value == pytest.approx(np.mean(exact), abs=0.012)


def test_the_page_of_several_systems_opens_with_the_leaderboards_letters(cli, browse):
    two_domains(cli)
    table = browse("out/task/report.html").find_element("css selector", "table")
    rows = table.find_elements("css selector", "tbody tr")
    shown = [[row.find_element("tag name", tag).text for tag in ("td", "sup")] for row in rows]
    assert shown == [["best", "a"], ["new", "b"], ["old", "c"]]


def test_a_query_prints_as_markdown_and_latex(cli):
    two_domains(cli, "--by", "domain")
    query = "select '[a]_1|%' as \"x&y\", 2024 as year, -0.25 as share, null as nothing"
    assert cli.ok("sql", "out/task", query, "--format", "markdown").out.splitlines()[::2] == [
        r"| x\&y | year | share | nothing |",
        r"| \[a\]\_1\|% | 2024 | -0.25 | – |",
    ]
    tables = [
        cli.ok("sql", "out/task", query, "--format", "latex").out,
        cli.ok("leaderboard", "out", "--by", "domain", "--format", "latex").out,
    ]
    assert r"{[}a{]}\_1\textbar{}\% & 2024 & $-$0.25 & – \\" in tables[0]
    assert r"system & 50\% \& web & news & all \\" in tables[1]
    assert "LIMIT" in cli.refused("sql", "out/task", "from range(1001)", "--format", "latex")


def test_a_close_call_does_not_turn_on_the_seed(cli):
    """14 rows for one system and 5 for the other have an exact p-value of 0.0636."""
    gold, one, two = ["a"] * 19, [*"a" * 14, *"b" * 5], [*"b" * 14, *"a" * 5]
    tallygram.evaluate_labels(gold=gold, systems={"one": one, "two": two}, output="out/t")
    for seed in range(12):
        board = tallygram.leaderboard("out", metric="accuracy", resamples=400, seed=seed)
        assert not board["tasks"][0]["pairs"][0]["significant"]
