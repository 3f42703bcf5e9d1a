import json
from pathlib import Path

import pytest

import tallygram

DATE = "2026-05-06T07-08-09.000010"
SCORES = ("eval", "scores", "--pred", "logs")


def log(task, rows, folder="logs"):
    path = Path(folder, f"samples_{task}_{DATE}.jsonl")
    path.parent.mkdir(exist_ok=True)
    usual = {"target": "1", "filtered_resps": ["?"], "filter": "none"}
    samples = ({"doc_id": n, "doc": {"q": f"{task}{n}"}} | usual | r for n, r in enumerate(rows))
    path.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    return str(path)


def scored(task, metric, values, **more):
    return log(task, [{metric: value} for value in values], **more)


def summary(figures, date=DATE, metric="acc", **more):
    results = {name: {f"{metric},none": value} for name, value in figures.items()}
    Path(f"logs/results_{date}.json").write_text(json.dumps({"results": results, **more}))


def test_the_models_own_text_is_scored_once_for_each_document(cli):
    texts = ["I count 1.", "I count 2.", "Only 1."]
    rows = [
        {"doc_id": n, "doc": {"q": n}, "resps": [[text]], "filter": each, "filtered_resps": ["1"]}
        for each in ("a", "b")
        for n, text in enumerate(texts)
    ]
    path = log("count", rows)
    report = tallygram.evaluate_labels(gold=Path(path), extract="number")
    assert report.table("examples")["pred"].to_list() == ["1", "2", "1"]
    filtered = cli.json("eval", "labels", "--gold", path, "--pred-column", "response,a")
    assert filtered["metrics"]["accuracy"] == 1


def test_text_takes_the_target_and_the_response(cli):
    rows = [{"target": "a red kite", "resps": [[text]]} for text in ("a red kite", "a red hat")]
    found = cli.json("eval", "text", "--gold", log("say", rows), "--metrics", "wer")
    assert found["metrics"]["wer"] == pytest.approx(1 / 6)


def test_repeats_are_samples(cli):
    path = log("vote", [{"resps": [["1", "1", "2"]]}, {"resps": [["2", "2", "1"]]}])
    assert cli.json("eval", "labels", "--gold", path)["metrics"]["accuracy"] == 0.5
    assert "several responses" in cli.refused("eval", "text", "--gold", path)


@pytest.mark.parametrize(
    "row",
    [
        {"resps": [[["-1.5", "False"]], [["-0.5", "True"]]]},
        {"resps": [[["-1.5", "False"]]]},
        {"resps": [["-20.5"]], "word_perplexity": [-20.5, 4]},
    ],
)
def test_log_likelihoods_are_no_text(cli, row):
    assert "log-likelihoods" in cli.refused("eval", "labels", "--gold", log("pick", [row]))


def test_another_logs_targets_are_refused(cli):
    first = log("t", [{"resps": [["1"]]}], "a")
    second = log("t", [{"resps": [["2"]], "target": "2"}], "b")
    assert "targets" in cli.refused("eval", "labels", "--gold", first, "--pred", second)


def test_unlike_logs_are_a_task_each(cli):
    scored("ash", "acc", [1, 1, 1, 0])
    scored("fir", "acc", [0, 0, 0, 1, 0])
    log("yew", [{"em": 1, "f1": 1}, {"em": 0, "f1": 0.5}])
    command = [*SCORES, "-o", "r", "--gate", "acc not worse", "--gate", "em >= 0.5"]
    for verdicts in ([None, None, True], [True, True, True]):
        found = cli.json(*command)
        assert [gate["passed"] for gate in found["gates"]] == verdicts
    figures = {task: own["metrics"] for task, own in found["tasks"].items()}
    assert (figures["ash"]["acc"], figures["fir"]["acc"], figures["yew"]["f1"]) == (0.75, 0.2, 0.75)
    board = json.dumps(cli.json("leaderboard", "r"))
    assert all(task in board for task in figures)
    assert cli(*SCORES, "--gate", "acc >= 0.5").code == 3
    cli.ok(*SCORES, "--by", "task", "--gate", "acc[task=ash] >= 0.5")
    assert "names no score" in cli.refused(*SCORES, "--gate", "ac >= 0.5")
    scored("ash", "acc", [1, 1, 1, 1], folder="other")
    assert cli(*SCORES, "--pred", "other").code == 2


def test_a_group_is_weighed_as_it_was_recorded(cli):
    ash = scored("ash", "acc", [1, 1, 0])
    scored("fir", "acc", [0])
    tasks = {"ash": 0.6667, "fir": 0.0}
    groups = {"group_subtasks": {"wood": ["soft", "ash"], "soft": ["fir"]}}
    for recorded in (0.5, 1 / 3):
        summary({"wood": recorded, **tasks}, **groups)
        assert cli.json(*SCORES)["metrics"]["acc"] == pytest.approx(recorded)
    for _ in range(2):
        cli.ok(*SCORES, "-o", "r", "--by", "task", "--gate", "acc not worse")
    assert cli.json(*SCORES, "--task-weights", "size")["metrics"]["acc"] == 0.5
    assert cli.json("eval", "scores", "--pred", ash)["metrics"]["acc"] == pytest.approx(2 / 3)
    summary({"wood": 0.9, **tasks}, **groups)
    assert "--task-weights" in cli.refused(*SCORES)


def test_another_recorded_figure_stops_the_run(cli):
    scored("ash", "acc", [1, 1, 0, 0, 1])
    summary({"ash": 0.1}, date="2025-01-01T00-00-00.1")
    cli.ok(*SCORES)
    configs = {"ash": {"metric_list": [{"metric": "acc", "aggregation": "median"}]}}
    summary({"ash": 1.0}, configs=configs)
    assert "by median; pass --ignore-recorded" in cli.refused(*SCORES)
    assert cli.json(*SCORES, "--ignore-recorded")["metrics"]["acc"] == 0.6
    summary({"ash": 0.6})
    Path("some.csv").write_text("id\nash/0\nash/1\n")
    assert cli.json(*SCORES, "--gold", "some.csv")["metrics"]["acc"] == 1


def test_each_of_rulers_lengths_has_its_own_rows(cli):
    log("needle", [{"4096": 1}, {"4096": 0.5}, {"4096": -1, "8192": 0.25}])
    summary({"needle": 0.75}, metric="4096")
    gates = ["--gate", "4096 not worse", "--gate", "8192 not worse"]
    tasks = cli.json(*SCORES, "-o", "r", *gates)["tasks"]
    assert [tasks[length]["metrics"][length] for length in ("4096", "8192")] == [0.75, 0.25]


def test_inspects_header_is_held_to(cli):
    def write(value):
        metrics = {"accuracy": {"value": value}}
        results = {"scores": [{"name": "s", "scorer": "s", "metrics": metrics}]}
        samples = [
            {"id": n, "input": f"q{n}", "target": "A", "scores": {"s": {"value": grade}}}
            for n, grade in enumerate("CPI")
        ]
        content = {"version": 2, "status": "success", "eval": {}, "results": results}
        Path("log.json").write_text(json.dumps(content | {"samples": samples}))

    write(0.5)
    cli.ok("eval", "scores", "--pred", "log.json")
    write(1 / 3)
    assert "recorded 0.333333" in cli.refused("eval", "scores", "--pred", "log.json")


def test_samples_of_questions_that_are_named_by_text(cli):
    Path("f.csv").write_text("question,sample,score\nWhy?,1,1\nWhy?,2,1\nWhy?,3,1\nHow?,1,0\n")
    found = cli.json("eval", "scores", "--pred", "f.csv", "--sample-column", "sample")
    assert found["metrics"]["score"] == 0.5
