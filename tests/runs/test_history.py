"""Series that never mix tasks, reports of several kinds, and removing runs."""

import contextlib
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest
from helpers import ROOT, write

import tallygram


def add_run(cli, *flags, gold="gold.txt", labels="abab", pred=None, output="r"):
    sides = [
        "--gold",
        write(gold, [*labels * 5]),
        "--pred",
        write("p.txt", [*(pred or labels) * 5]),
    ]
    assert cli("eval", "labels", *sides, "-o", output, *flags).code in (0, 3)
    return tallygram.load(output).run_id


def series(cli, folder):
    found = cli.json("history", folder, "--metric", "accuracy")["trends"]
    return [(each["task"], [point["value"] for point in each["points"]]) for each in found]


def test_each_report_folder_has_its_own_series(cli):
    add_run(cli, output="all/hate", pred="abba")
    add_run(cli, output="all/irony")
    add_run(cli, output="all/hate")
    shutil.copytree("all/irony", "all/copy")
    assert series(cli, "all") == [("copy", [1]), ("hate", [0.5, 1]), ("irony", [1])]
    assert "irony" in Path("all/history.html").read_text()


def test_a_run_without_a_task_joins_the_one_that_it_repeats(cli):
    add_run(cli, pred="abba")
    add_run(cli, "--task", "tickets")
    add_run(cli, pred="abbb")
    assert series(cli, "r") == [("tickets", [0.5, 1, 0.75])]
    assert [each["task"] for each in cli.json("leaderboard", "r")["tasks"]] == ["tickets"]
    assert cli.ok("sql", "r", "select task from runs").out.count("tickets") == 3


def test_a_run_without_a_task_joins_none_that_is_unlike_or_in_doubt(cli):
    add_run(cli, pred="abba")
    add_run(cli, "--task", "other signature", "--positive", "a")
    add_run(cli, "--task", "other systems", "--pred", "second=p.txt")
    add_run(cli, "--task", "other gold", labels="aabb")
    assert ("r", [0.5]) in series(cli, "r")
    add_run(cli, "--task", "alike")
    add_run(cli, "--task", "alike too")
    assert ("r", [0.5]) in series(cli, "r")


def test_gold_data_of_another_task_begin_another_series(cli):
    add_run(cli, gold="hate/day-9.txt", pred="abba")
    add_run(cli, gold="irony/day-9.txt", labels="aabb")
    add_run(cli, gold=Path("hate/day-10.txt").absolute(), labels="abbb")
    add_run(cli, gold="hate/day-11.txt", labels="xyxy", pred="xyxx")
    assert [values for _, values in series(cli, "r")] == [[0.5, 1], [1], [0.75]]


def test_examples_span_reports_of_every_kind(cli):
    add_run(cli, output="all/labels")
    for kind, name, gold in (("tags", "tags", ["B-X", "O"]), ("labels", "labels", ["a", "b"])):
        rows = write("rows.jsonl", [{"gold": gold, "pred": gold}])
        cli.ok("eval", kind, "--gold", rows, "-o", f"all/{name}")
    found = cli.sql("all", "select gold, count(*) from examples group by gold order by gold")
    assert found == [("B-X O", 1), ("a", 10), ("a b", 1), ("b", 10)]
    assert cli.sql("all/tags", "select gold from examples") == [(["B-X", "O"],)]


def test_a_run_deleted_by_hand_is_left_out_with_a_warning(cli):
    ids = [add_run(cli, pred=pred) for pred in ("abba", "abaa", "abab")]
    shutil.rmtree(f"r/runs/{ids[1]}")
    assert series(cli, "r") == [("r", [0.5, 1])]
    query = ["sql", "r", "from runs"]
    for command in (query, [*query, "-o", "runs.csv"], ["history", "r"], ["compare", "r", "r"]):
        assert ids[1] in cli.ok(*command).err
    with pytest.warns(tallygram.TallygramWarning, match="forget"):
        assert len(tallygram.connect("r").sql("from runs").fetchall()) == 2
    assert cli.json("forget", "r", "--run", ids[1])["removed"] == [ids[1]]
    assert cli.ok(*query).err == ""


def test_forget_keeps_the_baseline_unless_it_is_named(cli):
    gate = ["--gate", "accuracy not worse"]
    ids = [add_run(cli, *gate, pred=pred) for pred in ("abab", "abab", "baba", "baba")]
    ids.append(add_run(cli, pred="baba"))
    assert cli.json("forget", "r", "--older-than", "1d", "--keep", 1)["removed"] == []
    assert cli.json("forget", "r", "--keep", 2)["removed"] == [ids[2]]
    assert cli.json("forget", "r", "--older-than", "0.001s")["kept"] == [ids[0], ids[1], ids[4]]
    assert cli.json("forget", "r", "--run", ids[0], "--run", ids[4])["kept"] == [ids[1]]
    assert [path.name for path in Path("r/runs").iterdir()] == [ids[1]]
    assert ids[1] in Path("r/report.html").read_text()
    with contextlib.chdir("r"), duckdb.connect() as database:
        database.execute(Path("views.sql").read_text())
        assert database.sql("select run_id from runs").fetchall() == [(ids[1],)]
    assert "without a run" in cli.refused("forget", "r", "--run", ids[1])
    assert "has no run 'x'" in cli.refused("forget", "r", "--run", "x")
    assert "--keep" in cli.refused("forget", "r")
    assert "does not exist" in cli.refused("forget", "nowhere", "--keep", 1)


def test_labels_history_and_sql_load_no_numba():
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    script = """if True:
        import sys
        from tallygram.cli.main import main
        labels = "eval labels --gold demo/tickets-gold.csv --pred demo/tickets-pred.csv -o r"
        for command in (labels.split(), ["history", "stored"], ["sql", "stored", "from examples"]):
            assert main(command) == 0
        assert "numba" not in sys.modules
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "rougeL_f" in Path("stored/history.html").read_text()


def test_plain_duckdb_sees_every_run_through_views_sql(monkeypatch):
    monkeypatch.chdir(tallygram.evaluate_labels(gold=["a"], pred=["a"], output="r"))
    tallygram.evaluate_tags(gold=[["O"]], pred=[["O"]], output=".")
    with duckdb.connect() as database:
        database.execute(Path("views.sql").read_text())
        assert database.sql("select gold from examples order by 1").fetchall() == [("O",), ("a",)]


def test_a_named_task_is_one_series_of_its_gated_metric_without_trials(cli):
    add_run(cli, "--task", "hate", output="all/b", pred="abba")
    add_run(cli, "--task", "irony", "--gate", "mcc >= 0", output="all/b")
    add_run(cli, "--task", "hate", "--gate", "accuracy >= 0", output="all/a", gold="other.txt")
    add_run(cli, "--task", "hate", "--trial", output="all/a", pred="baba")
    found = cli.json("history", "all")["trends"]
    assert [(t["task"], t["metric"], [p["value"] for p in t["points"]]) for t in found] == [
        ("hate", "accuracy", [0.5, 1]),
        ("irony", "mcc", [1]),
    ]
