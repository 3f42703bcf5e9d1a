"""Systems by tasks: what is ranked together, what is averaged, and what is marked."""

import contextlib
import tarfile
from pathlib import Path

import duckdb
import pytest
from helpers import ROOT, write

import tallygram
from tallygram.command.markup import latex_text, markdown_text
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
