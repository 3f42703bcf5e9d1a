"""Ready-made scores, long tables, and functions as metrics."""

import json
import math

import pytest
from helpers import write

import tallygram
from tallygram import InputError


def figures(cli, *words):
    result = cli("eval", "scores", *words, "--json")
    assert result.code == 0, result
    return json.loads(result.out)


def test_a_score_that_never_varies_is_warned_of_and_still_has_an_interval(cli):
    result = cli("eval", "scores", "--pred", write("right.txt", ["1"] * 10), "--json")
    assert "is 1 in every row; is it the right column?" in result.err
    assert json.loads(result.out)["intervals"]["score"] == pytest.approx([0.7225, 1], abs=1e-4)


def test_realsumm_by_row_and_by_document(cli, data):
    command = ["--pred", data / "realsumm/pairs.jsonl", "--score-column", "litepyramid_recall"]
    for flags, error in (([], 0.006838), (["--cluster", "doc_id"], 0.016687)):
        found = figures(cli, *command, *flags)
        assert [*found["metrics"].values()] == pytest.approx([0.438679, error], abs=1e-6)
        low, high = found["intervals"]["litepyramid_recall"]
        assert high - low == pytest.approx(2 * 1.96 * error, rel=0.08)


def test_realsumm_as_a_long_table_agrees_with_people(cli, data):
    found = figures(
        cli,
        *("--pred", data / "realsumm/pairs.jsonl", "--score-column", "rouge_2_recall"),
        *("--system-column", "system", "--human", "litepyramid_recall", "--resamples", "0"),
    )
    assert [each["rows"]["matched"] for each in found["systems"].values()] == [100] * 12
    by_row, by_system = found["agreement"]
    assert (by_row["pearson"], by_row["kendall"]) == pytest.approx((0.637619, 0.466514), abs=1e-6)
    assert by_system["n"] == 12


def test_real_logs(cli, data):
    logs = data / "harness-logs"
    found = figures(cli, "--pred", logs / "popularity.eval")["metrics"]
    assert found == pytest.approx({"match": 0.8, "match_stderr": 0.13333}, abs=1e-5)
    assert 1.0 in figures(cli, "--pred", logs / "pubmedqa.json")["metrics"].values()
    assert figures(cli, "--pred", next(logs.glob("samples*")))["metrics"]["exact_match"] == 0
    assert "no score" in cli.refused("eval", "scores", "--pred", logs / "popularity-unscored.eval")


def harness_log(name, questions, **scores):
    rows = [
        {"doc_id": n, "doc": {"q": question}, "target": "", "resps": [[""]], "filtered_resps": [""]}
        | {"filter": "none", "metrics": [*scores], **{key: own[n] for key, own in scores.items()}}
        for n, question in enumerate(questions)
    ]
    return write(name, rows)


def test_logs_pool_perplexity_and_pair_only_the_same_documents(cli):
    pairs = [[-10.0, 2], [-2.0, 10]]
    first = harness_log("a.jsonl", "xy", word_perplexity=pairs, bits_per_byte=pairs)
    found = figures(cli, "--pred", first, "-o", "a")["metrics"]
    assert found == pytest.approx({"word_perplexity": math.e, "bits_per_byte": 1 / math.log(2)})
    other = harness_log("b.jsonl", "xz", word_perplexity=pairs, bits_per_byte=pairs)
    assert "different documents" in cli.refused("eval", "scores", "--pred", first, "--pred", other)
    figures(cli, "--pred", other, "-o", "b")
    assert "documents differ" in cli.refused("compare", "a", "b")


@pytest.mark.parametrize(
    ("lower", "codes"),
    [(["--higher-is-better", "a cost"], (3, 0)), (["--lower-is-better", "a cost"], (0, 3))],
)
def test_a_gate_follows_the_direction_and_the_ids(cli, lower, codes):
    def night(shift, folder):
        rows = [{"qid": n, "a cost": n + shift, "x": 1} for n in range(40)]
        scores = write(
            "s.csv",
            "qid,a cost\n" + "".join(f"{r['qid']},{r['a cost']}\n" for r in rows[:: shift or 1]),
        )
        return cli(
            "eval", "scores", "--pred", scores, *lower, "--gate", "a cost not worse", "-o", folder
        ).code

    for shift, code in zip((-1, 1), codes, strict=True):
        assert (night(0, f"r{shift}"), night(shift, f"r{shift}")) == (0, code)
    assert "a cost" in cli("leaderboard", "r1").out


def test_scores_that_are_absent_or_no_numbers(cli):
    command = ["eval", "scores", "--pred", write("s.csv", "id,score\n1,True\n2,\n3,0.5\n")]
    assert "--missing" in cli.refused(*command)
    for policy, mean in (("drop", 0.75), ("wrong", 0.5)):
        assert figures(cli, *command[2:], "--missing", policy)["metrics"]["score"] == mean
    assert "not the worst" in cli.refused(
        *command, "--missing", "wrong", "--lower-is-better", "score"
    )
    assert "line 3" in cli.refused(*command[:3], write("t.csv", "id,score\n1,1\n2,4/5\n"))
    few, more = write("f.csv", "id,score\n1,1\n"), write("m.csv", "id,score\n1,1\n2,0\n")
    assert "1 ids that" in cli.refused(*command[:3], few, "--pred", more)


@pytest.mark.parametrize(
    "rows",
    [
        ["id,score", "1,0.5", "2,0.9", "Total,1.4"],
        ["id,score", "AVERAGE:,1.4", "1,0.5", "2,0.9"],
        ["question,score", "How many in total,0.5", "Why,0.9", "Gesamt,1.4"],
        ["question,score", "average,0.5", "average,0.9", "Math Total,1.4"],
    ],
)
def test_a_total_row_is_asked_about(cli, rows):
    table = ["--pred", write("s.csv", rows)]
    assert "--total-rows skip" in cli.refused("eval", "scores", *table)
    assert figures(cli, *table, "--total-rows", "skip")["metrics"]["score"] == pytest.approx(0.7)
    kept = figures(cli, *table, "--total-rows", "keep", "-o", "r")
    assert kept["metrics"]["score"] == pytest.approx(2.8 / 3)
    assert not any("row_name" in name for name in tallygram.load("r").examples.columns)


def test_each_system_of_a_long_table_may_have_a_mean_row(cli):
    rows = ["id,model,score", "1,a,1", "2,a,0", "Mean,a,50%", "1,b,1", "2,b,1", "Mean,b,100%"]
    table = ["--pred", write("s.csv", rows), "--system-column", "model"]
    assert "line 4" in cli.refused("eval", "scores", *table)
    systems = figures(cli, *table, "--total-rows", "skip")["systems"]
    assert [each["metrics"]["score"] for each in systems.values()] == [0.5, 1]


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        (["1.250,5", "749,5"], 1000),
        (["1,250.5", "749.5"], 1000),
        (["1\u202f250,5", "749,5"], 1000),
        (["1.250", "749,5", "1.000,5"], 1000),
        (["1.250", "0.750"], 1),
        (["1,23,456.5", "0.5"], 61728.5),
    ],
)
def test_a_column_shows_its_decimal_mark(cli, cells, mean):
    table = write("s.csv", ["id;score", *(f"{n};{cell}" for n, cell in enumerate(cells))])
    assert figures(cli, "--pred", table)["metrics"]["score"] == pytest.approx(mean)


@pytest.mark.parametrize(("mark", "other"), [("point", "comma"), ("comma", "point")])
def test_a_mark_that_could_group_thousands_is_asked_about(cli, mark, other):
    sign = "." if mark == "point" else ","
    table = ["--pred", write("s.csv", ["id;score", f"1;1{sign}250", f"2;2{sign}500", "3;750"])]
    assert "--decimal-mark" in cli.refused("eval", "scores", *table)
    assert figures(cli, *table, "--decimal-mark", mark)["metrics"]["score"] == 251.25
    assert figures(cli, *table, "--decimal-mark", other)["metrics"]["score"] == 1500


@pytest.mark.parametrize("name", ["judge.right", "gpt-4.1", "^a.*$", "pass@1"])
def test_a_scores_name_is_plain_text(cli, name):
    table = write("s.csv", [f"id,{name}", "1,1", "2,0"])
    found = figures(cli, "--pred", f"a={table}", "--pred", f"b={table}", "-o", "r")
    assert found["systems"]["b"]["metrics"][name] == 0.5


def test_a_long_table_gives_what_separate_files_do(cli):
    rows = [
        {"id": n, "model": model, "gold": "ab"[n % 2], "pred": "ab"[n % step > 0]}
        for n in range(30)
        for model, step in (("x", 2), ("y", 3))
    ]
    long = tallygram.evaluate_labels(gold=write("l.jsonl", rows), system_column="model")
    apart = tallygram.evaluate_labels(gold=rows[::2], systems={"x": rows[::2], "y": rows[1::2]})
    for view in ("metrics", "comparisons"):
        assert long.table(view).drop("run_id").equals(apart.table(view).drop("run_id"))
    command = ["eval", "labels", "--system-column", "model", "--gold"]
    assert "system 'y'" in cli.refused(*command, write("l.jsonl", rows[:-1]))
    assert "duplicate" in cli.refused(*command, write("l.jsonl", rows + rows[:1]))
    rows[1]["gold"] = "b"
    assert "'gold' differs" in cli.refused(*command, write("l.jsonl", rows))


def test_a_function_is_a_metric():
    def excess(gold, pred):
        return len(pred) - len(gold)

    def run(pred):
        return tallygram.evaluate_text(
            gold=[f"a {n}" for n in range(10)],
            pred=[f"{pred} {n}" for n in range(10)],
            metrics=["wer", excess],
            lower_is_better="excess",
            gate="excess not worse",
            output="r",
        )

    report = run("aa")
    assert (report["excess"], report["wer"]) == (1, 0.5)
    with pytest.raises(tallygram.GateError):
        run("aaaa")
    assert tallygram.compare("r", "r").comparisons.filter(metric="excess")["difference"].item() == 2
    with pytest.raises(InputError, match="fails on id '1'"):
        tallygram.evaluate_labels(gold=["a"], pred=["a"], metrics={"f": lambda g, p: 1 / 0})
    assert (
        tallygram.evaluate_scores(systems={"a": [1, 0], "b": [0.5, 2]}).metrics["value"][0] == 0.5
    )


def test_nights_are_one_series_that_lost_rows_cannot_reset(cli):
    def night(name, rows, *flags):
        scores = write(f"{name}.csv", ["id,score", *(f"{id},{score}" for id, score in rows)])
        command = ["--pred", f"m={scores}", "--gate", "score not worse", *(flags or ["-o", "r"])]
        return cli("eval", "scores", *command).code

    good = [(n, n % 9 + 1) for n in range(60)]
    assert night("a", good) == 0
    assert night("b", [(float(n), score - 0.25) for n, score in good]) == 3
    assert tallygram.compare("r", "r").comparisons["difference"].to_list() == [-0.25]
    assert "task 2" not in cli.ok("history", "r").out
    assert night("c", good[:40]) == 3
    dropping = ["--missing", "drop", "-o", "s"]
    nights = good, good[:40], good[:40] + [(n, 0) for n in range(40, 60)]
    assert [night("e", rows, *dropping) for rows in nights] == [0, 0, 3]


def test_a_leaderboard_tests_scores():
    tallygram.evaluate_scores(systems={"a": [*range(20)], "b": [*range(1, 21)]}, output="r")
    [pair] = tallygram.leaderboard("r")["tasks"][0]["pairs"]
    assert (pair["first"], pair["difference"], pair["significant"]) == ("b", 1, True)


def test_no_answer_cannot_be_a_functions_best_value():
    with pytest.raises(InputError, match="not the worst"):
        tallygram.evaluate_labels(
            gold=["1", "2"], pred=["1", "?"], extract="number", metrics={"f": lambda g, p: -1}
        )
