"""Jobs of many tasks: parameters, defaults, for_each, and what a failure leaves."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
from helpers import run_process, write

from tallygram.flows.jobs.job_files import checked_job, needs
from tallygram.jobs.junit import as_junit
from tallygram.jobs.nights import Choices
from tallygram.jobs.summary import StepResult, as_markdown

SUITE = """\
name = "tweeteval"
on_failure = "continue"

[params]
predictions = "today"

[defaults]
pred = {{ main = "main/{{task}}.txt", new = "{{predictions}}/{{task}}.txt" }}
gate = ["macro_f1 not worse than main"]
output = "out/{{task}}"
resamples = 200

[[step]]
name = "{{task}}"
for_each = {{ task = ["emoji", "emotion", "hate", "irony", "offensive", "sentiment"] }}
run = "eval labels"
gold = "{data}/{{task}}/gold.txt"
label_names = "{data}/{{task}}/mapping.txt"

[[step]]
name = "stance {{task}}"
for_each = {{ task = ["abortion", "atheism", "climate", "feminist", "hillary"] }}
run = "eval labels"
gold = "{data}/stance/{{task}}/gold.txt"
label_names = "{data}/stance/mapping.txt"

[[step]]
run = "history"
folder = "out/hate"

[[step]]
run = "forget"
folder = "out/hate"
keep = 5

[[step]]
run = "leaderboard"
folder = "out"
"""
SMALL = """
[params]
orders = [2, 3]
folder = "m"
[defaults]
min-count = 2
[[step]]
name = "{order} {tokenizer}"
for_each = { order = "{orders}", tokenizer = ["char", "unicode"] }
run = "train"
inputs = "c{1}.txt"
order = "{order}"
tokenizer = "{tokenizer}"
output = "{folder}/{order}-{tokenizer}"
[[step]]
run = "score"
model = "{folder}/2-char"
inputs = "c{1}.txt"
"""


@pytest.mark.xdist_group("server")
def test_a_suite_with_a_missing_file_and_a_regression(data, prefect_url):
    for path in (data / "tweeteval").rglob("pred.txt"):
        task, labels = path.parent.name, path.read_text().split()
        write(f"main/{task}.txt", labels)
        if task != "irony":
            write(f"today/{task}.txt", sorted(labels) if task == "hate" else labels)
    job = write("suite.toml", SUITE.format(data=data / "tweeteval"))
    assert len(job.read_text().splitlines()) <= 40
    files = ["--summary", "s.md", "--junit", "j.xml"]
    result = run_process("run", job, *files, env={**os.environ, "PREFECT_API_URL": prefect_url})
    tally = "tweeteval: 11 ok, 1 failed a gate, 1 could not run, 1 skipped"
    assert result.returncode == 2 and tally in result.stdout, result.stderr
    assert len((result.stdout + result.stderr).splitlines()) < 60
    assert "0.3155" in result.stdout and tally in Path("s.md").read_text()
    assert "anger" in Path("out/emotion/report.html").read_text()
    assert Path("out/leaderboard.html").exists()
    counts = {"tests": "14", "failures": "1", "errors": "1", "skipped": "1"}
    assert counts.items() <= ElementTree.parse("j.xml").getroot().attrib.items()

    def read(what, **filters):
        return httpx.post(f"{prefect_url}/{what}/filter", json=filters).json()

    runs = {r["name"]: r for r in read("flow_runs", flow_runs={"tags": {"all_": ["tweeteval"]}})}
    [parent] = (run for run in runs.values() if not run["parent_task_run_id"])
    assert parent["name"].startswith("tweeteval 20") and parent["state_type"] == "FAILED"
    for run in (parent, runs["tweeteval: hate"]):
        assert all(part in run["state"]["message"] for part in ("hate", "0.5547", "report.html"))
    assert runs["tweeteval: 3 history"]["state_name"] == "Completed"
    assert runs["tweeteval: 4 forget"]["state_name"] == "Skipped"
    ids = {"any_": [run["id"] for run in runs.values()]}
    assert "Traceback" not in json.dumps(read("logs", logs={"flow_run_id": ids}))
    artifacts = read("artifacts", artifacts={"flow_run_id": ids})
    assert len({artifact["key"] for artifact in artifacts}) == len(artifacts) > 20
    assert [a["type"] for a in artifacts if a["flow_run_id"] == parent["id"]] == ["markdown"]


def test_only_declared_names_are_filled_in(cli):
    write("c{1}.txt", "a b")
    steps = cli.json("run", write("j.toml", SMALL), "--dry-run")["steps"]
    assert [s["step"] for s in steps] == ["2 char", "2 unicode", "3 char", "3 unicode", "2 score"]
    assert steps[2]["settings"] == {
        "inputs": "c{1}.txt",
        "order": "3",
        "tokenizer": "char",
        "output": "m/3-char",
        "min_count": 2,
    }
    assert not Path("m").exists()


def test_steps_are_chosen_by_name_and_need_only_what_they_read():
    write("c{1}.txt", "a b")
    *training, scoring = checked_job(job := write("j.toml", SMALL)).steps
    assert [needs(scoring, step) for step in training] == [True, False, False, False]
    chosen = checked_job(job, Choices(only=["* char", "2"])).steps
    assert [step.name for step in chosen] == ["2 char", "3 char", "2 score"]


@pytest.mark.parametrize(
    ("old", "new", "flags", "message"),
    [
        ("", "", ["--param", "order=2"], "did you mean orders"),
        ("", "", ["--only", "2 chr"], "did you mean 2 char"),
        ("", "", ["--only", "2"], "no earlier step writes it"),
        ("min-count", "min-cont", [], "did you mean min_count"),
        ('name = "{order} {tokenizer}"', 'name = "{order}"', [], "2 steps are called '2'"),
        ('["char", "unicode"]', '"char"', [], "give each name a list"),
    ],
)
def test_mistakes_are_named_and_reach_the_ci_files(cli, old, new, flags, message):
    write("c{1}.txt", "a b")
    job = write("j.toml", SMALL.replace(old, new))
    assert message in cli.refused("run", job, *flags, "--junit", "j.xml")
    assert message in ElementTree.parse("j.xml").find(".//error").text


def test_users_text_stays_text_in_markdown_and_xml():
    odd = "<b>a|b</b> *c* [d](e) & \x01"
    results = [StepResult(odd, "train", "error", reason=odd)]
    case = ElementTree.fromstring(as_junit(odd, results)).find(".//error")
    assert case.text == odd.replace("\x01", "\\x01")
    assert not any(part in as_markdown(odd, results) for part in ("<b>", "a|b", " *c*", "[d](e)"))
