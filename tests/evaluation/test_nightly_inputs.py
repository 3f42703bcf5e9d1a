"""What changes from night to night: a file's name, its order, and whether it is there."""

import json
from pathlib import Path

import pytest
from helpers import write

import tallygram
from tallygram.command.values import Input
from tallygram.evaluation.directions import is_named_like_a_cost
from tallygram.evaluation.sides.system_names import system_names

SCORES = ["eval", "scores", "--resamples", 200]


def scores(name, shift=0.0, header="id,score", step=1, rows=40):
    lines = [f"item {n % 38 if 'question' in header else n},{n + shift}" for n in range(rows)]
    return write(name, [header, *lines[::step]])


def test_names_of_costs():
    assert all(map(is_named_like_a_cost, ["val_loss", "latencyMs", "WER", "a cost", "judge.error"]))
    assert not any(map(is_named_like_a_cost, ["answer", "sentiment", "gloss", "acc,strict-match"]))


def test_a_cost_is_asked_about_where_its_direction_matters(cli):
    old, new = scores("old.csv", 0, "id,loss"), scores("new.csv", 5, "id,loss")
    cli.ok(*SCORES, "--pred", old)
    both = [*SCORES, "--pred", old, "--pred", new, "--gate", "loss not worse than old"]
    assert "--higher-is-better loss" in cli.refused(*both)
    assert cli(*both, "--lower-is-better", "loss").code == 3
    cli.ok(*both, "--higher-is-better", "loss")


def test_the_summary_of_the_harness_gives_the_direction(cli):
    for name, biased in (("old", 5), ("new", 25)):
        Path(name).mkdir()
        samples = [{"doc_id": n, "filtered_resps": [""], "bias": n < biased} for n in range(30)]
        write(f"{name}/samples_t_2026-01-02T03-04-05.6.jsonl", [*map(json.dumps, samples)])
    summary = {"higher_is_better": {"t": {"bias": False}, "other": {"bias": True}}}
    write("old/results_2026-01-02T03-04-05.6.json", json.dumps(summary))
    both = [*SCORES, "--pred", "old", "--pred", "new", "--gate", "bias not worse than old"]
    assert cli(*both).code == 3
    cli.ok(*both, "--higher-is-better", "bias")


@pytest.mark.parametrize("header", ["question,score", "Frage,score"])
def test_rows_are_known_by_their_text(cli, header):
    old, new = scores("old.csv", 0, header), scores("new.csv", -0.5, header, step=-1)
    assert cli(*SCORES, "--pred", old, "--pred", new, "-o", "both").code == 0
    found = tallygram.load("both").comparisons.filter(metric="score").row(0, named=True)
    # The two questions that repeat pair in the order of their rows.
    assert (found["n"], found["broken"]) == (40, 38 if "question" in header else 40)


def test_a_run_with_numbered_rows_still_compares(cli):
    header = "Frage,score"
    cli.ok(*SCORES, "--pred", scores("m.csv", 0, header), "--pair-by-row", "-o", "r")
    cli.ok(*SCORES, "--pred", scores("m.csv", -0.5, header), "-o", "r")
    cli.ok("compare", "r", "r", "-o", "c")
    assert tallygram.load("c").comparisons.filter(metric="score")["broken"].item() == 40


@pytest.mark.parametrize("content", [None, "", "id,score\n", "id,score\n1,x\n", "<html>\n<p>\n"])
def test_a_bad_file_does_not_lose_the_other_system(cli, content):
    if content is not None:
        write("bad.csv", content)
    command = [*SCORES, "--pred", "bad.csv", "--pred", scores("good.csv"), "--gate", "score > 1"]
    assert "not evaluated" not in cli.refused(*command)
    result = cli(*command, "-o", "r")
    assert result.code == 2 and "bad was not evaluated" in result.err
    run = tallygram.load("r").run
    assert ([*run.rows], [*run.absent], run.verdict_of("good")) == (["good"], ["bad"], "passed")


def test_a_cut_file_is_absent_and_no_system_at_all_is_an_error(cli):
    gold, cut = scores("gold.csv", header="id,label"), scores("cut.csv", 0, "id,label", rows=9)
    command = ["eval", "labels", "--gold", gold, "--pred", cut, "--resamples", 0, "-o", "r"]
    cli.refused(*command, "--pred", "none.csv")
    assert not Path("r/manifest.json").exists()
    assert cli(*command, "--pred", scores("whole.csv", header="id,label")).code == 2
    assert [*tallygram.load("r").run.absent] == ["cut"]


def test_a_system_that_left_a_long_table_is_absent_until_accepted(cli):
    def night(systems, *flags):
        rows = [f"why {n},{system},{n}" for system in systems for n in (0, 1)]
        table = write("s.csv", ["question,model,score", *rows])
        code = cli(*SCORES, "--pred", table, "--system-column", "model", "-o", "r", *flags).code
        return code, [*tallygram.load("r").run.absent]

    nights = [night("ab"), night("a"), night("a"), night("a", "--accept"), night("a")]
    assert nights == [(0, []), (2, ["b"]), (2, ["b"]), (0, []), (0, [])]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ("model-2026-03-01.csv 20260301_b.csv c_2026-03-01T02-00-00.jsonl", "model b c"),
        ("large/2026-03-01.csv small/2026-03-01/2026-03-01.csv.gz", "large small"),
        ("m-2026-03-01.csv m-2026-03-02.csv n-2026-03-02.csv", "m-2026-03-01 m-2026-03-02 n"),
        ("step-20000000.csv", "step-20000000"),
    ],
)
def test_a_name_loses_its_date(files, names):
    assert system_names([(None, Input(file)) for file in files.split()]) == names.split()


def test_a_function_named_like_a_cost_is_asked_about():
    given = {"gold": ["a"], "pred": ["ab"], "metrics": {"cost": lambda gold, pred: 2}}
    with pytest.raises(tallygram.InputError, match="higher_is_better"):
        tallygram.evaluate_text(**given)
    report = tallygram.evaluate_text(**given, higher_is_better="cost")
    assert report.run.metrics["cost"].direction == "higher"
