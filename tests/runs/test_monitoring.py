"""Gates, history, fresh files and ablation."""

import math
import os
import time
from pathlib import Path

import pytest
from helpers import random_corpus, write
from oracle_lm import Oracle

import tallygram


def evaluation(wrong, *flags, first_id=0):
    write("g.csv", ["id,label", *(f"{first_id + n},a" for n in range(200))])
    write(
        "p.csv", ["id,label", *(f"{first_id + n},{'b' if n < wrong else 'a'}" for n in range(200))]
    )
    return ["eval", "labels", "--gold", "g.csv", "--pred", "p.csv", "-o", "r", *flags]


def test_a_floor_or_ceiling_fails_with_3_and_the_report_is_written(cli):
    cli.ok(*evaluation(20, "--gate", "accuracy >= 0.9", "--gate", "accuracy<=0.9"))
    failed = cli(*evaluation(21, "--gate", "accuracy >= 0.9"))
    assert failed.code == 3 and "'accuracy >= 0.9' failed for p: it is 0.895" in failed.err
    assert cli(*evaluation(0, "--gate", "mcc >= 0")).code == 3  # undefined
    assert cli.sql("r", "select passed from runs order by time") == [(True,), (False,), (False,)]
    assert "did you mean accuracy" in cli.refused(*evaluation(0, "--gate", "acuracy > 0"))


def test_not_worse_compares_with_the_last_passing_run(cli):
    gate = ["--gate", "accuracy not worse"]
    assert "nothing to compare with" in cli.ok(*evaluation(20, *gate)).out
    assert "(paired)" in cli.ok(*evaluation(22, *gate)).out
    assert [cli(*evaluation(wrong, *gate)).code for wrong in (40, 40, 5)] == [3, 3, 0]
    # With new gold data there are no pairs, and a loss must be larger to show.
    assert "unpaired" in cli.ok(*evaluation(9, *gate, first_id=1000)).out
    assert cli(*evaluation(60, *gate, first_id=2000)).code == 3


def test_a_pinned_baseline_catches_a_slow_slide(cli):
    cli.ok(*evaluation(10))
    Path("r").rename("pinned")
    gate = ["--gate", "accuracy not worse", "--baseline", "pinned"]
    assert [cli(*evaluation(wrong, *gate)).code for wrong in (13, 16, 19)][::2] == [0, 3]
    assert "another signature" in cli(*evaluation(10, *gate, "--beta", 2)).err


def test_perplexity_runs_have_history_and_gates(cli, browse):
    write("held.txt", random_corpus(2, lines=200))
    codes = []
    for lines in (400, 500, 15):
        tallygram.train(random_corpus(1, lines=lines), "m", vocab="held.txt")
        codes.append(
            cli("score", "m", "held.txt", "--report", "r", "--gate", "perplexity not worse").code
        )
    assert codes == [0, 0, 3]
    [trend] = cli.json("history", "r", "--metric", "perplexity")["trends"]
    last = trend["points"][-1]
    assert (
        last["ci_low"]
        < last["value"]
        == cli.json("score", "m", "held.txt")["perplexity"]
        < last["ci_high"]
    )
    assert "█" in cli.ok("history", "r").out
    plot = browse("r/history.html").find_element("class name", "trend")
    assert [len(plot.find_elements("class name", name)) for name in ("dot", "failed")] == [2, 1]


def test_the_newest_predictions_are_taken_unless_they_are_stale(cli):
    for name, label, hours in (("b", "x", 50), ("a", "y", 30)):
        os.utime(write(f"day-{name}.txt", label), (time.time() - hours * 3600,) * 2)
    command = ["eval", "labels", "--gold", write("g.txt", "y"), "--pred", "day-*.txt", "--newest"]
    assert cli.json(*command, "--max-age", "2d")["metrics"]["accuracy"] == 1
    assert "day-a.txt is stale" in cli.refused(*command, "--max-age", "26h")


def test_an_ablation_scores_every_variant_on_one_vocabulary(all_progress, cli, browse):
    parts = {"a": random_corpus(1, words=9), "b": random_corpus(2, words=14)}
    held_out = random_corpus(3, lines=20, words=16)
    sources = [
        flag
        for name, lines in parts.items()
        for flag in ("--source", f"{name}={write(f'{name}.txt', lines)}")
    ]
    sweeps = ["--order", "3,2", "--smoothing", "kneser-ney,witten-bell", "--max-vocab", "all,3"]
    result = cli.ok("ablate", *sources, "--held-out", write("h.txt", held_out), *sweeps, "-o", "r")
    assert (result.err.count("tokenize:"), result.err.count("count:")) == (3, 4 + 2)
    found = dict(cli.sql("r", "select variant, perplexity from ablation"))
    everything, words = parts["a"] + parts["b"], [f"w{n}" for n in range(14)]

    def perplexity(lines, order, smoothing, kept):
        oracle = Oracle(lines, order, smoothing, vocabulary=kept)
        unknown = sum(word not in kept for line in held_out for word in line.split())
        logs = [math.log(p) for line in held_out for p in oracle.sentence(line)]
        return math.exp(-(sum(logs) - unknown * math.log(1 + len(words) - len(kept))) / len(logs))

    assert len(found) == 10
    assert found["baseline"] == pytest.approx(perplexity(everything, 3, "kneser-ney", words))
    assert found["without b"] == pytest.approx(perplexity(parts["a"], 3, "kneser-ney", words))
    small = perplexity(everything, 2, "witten-bell", words[:3])
    assert found["order 2, witten-bell, max_vocab 3"] == pytest.approx(small)
    assert len(browse("r/report.html").find_elements("css selector", ".ablation rect")) == 10


def test_a_run_stores_only_the_tables_that_it_fills(cli):
    cli.ok("eval", "labels", "--gold", write("d.csv", ["gold,pred", "a,a", "b,a"]), "-o", "r")
    stored = {path.parent.name for path in Path("r").rglob("*.parquet")}
    assert stored == {"runs", "metrics", "examples", "classes", "confusion"}
    assert cli.sql("r", "select count(p_value) from comparisons") == [(0,)]


def test_a_filters_failed_gate_is_stored(cli):
    cli.ok("train", write("c.txt", ["a b", "a c", "b b a"]), "-o", "m")
    gated = ["--keep", "head", "--report", "r", "--gate", "dropped_rate <= 0.1"]
    assert cli("filter", "m", "c.txt", *gated).code == 3
    assert cli.sql("r", "select passed from runs join gates using (run_id, passed)") == [(False,)]
