"""A job's date, label and trials, and what a bad night leaves."""

import json
import os
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import run_process, write

from tallygram import InputError
from tallygram.command.dispatch import run_command
from tallygram.command.runner import Runner
from tallygram.flows.jobs.job_files import checked_job
from tallygram.jobs.junit import as_junit
from tallygram.jobs.nights import Choices
from tallygram.jobs.summary import as_markdown, ended_with

JOB = """
schedule = { cron = "0 6 * * *", timezone = "Asia/Tokyo" }
[params]
file = "p/{date}.txt"
[[step]]
name = "tickets"
run = "eval labels"
gold = "gold.txt"
pred = { m = "{file}" }
gate = ["accuracy not worse"]
output = "r"
[[step]]
run = "forget"
folder = "r"
keep = 1
[[step]]
run = "history"
folder = "r"
[[step]]
run = "leaderboard"
folder = "r"
output = "board.md"
"""
GOLD = ["a", "b"] * 50


def job_with(text=JOB, **choices):
    write("gold.txt", GOLD)
    return checked_job(write("job.toml", text), Choices(**choices))


def outcome_of(step):
    return run_command(step.command, step.settings, Runner(step.settings))


@pytest.mark.parametrize(
    ("choices", "date"),
    [
        ({"date": "2026-03-01"}, "2026-03-01T00:00:00+09:00"),
        ({"date": "2026-03-01T23:00-05:00"}, "2026-03-01T23:00:00-05:00"),
        ({"due": datetime(2026, 2, 28, 21, tzinfo=UTC)}, "2026-03-01T06:00:00+09:00"),
    ],
)
def test_the_date_is_in_the_schedules_zone_and_names_the_files(choices, date):
    evaluation, _, history, _ = job_with(label="abc", **choices).steps
    assert evaluation.settings.date == history.settings.date == date
    assert evaluation.settings.label == "abc"
    assert evaluation.given["pred"] == {"m": "p/2026-03-01.txt"}
    assert evaluation.settings.param == (("file", "p/2026-03-01.txt"),)


def test_a_parameter_or_a_loop_may_be_called_date():
    step = job_with(JOB.replace("[params]", '[params]\ndate = "x"'), params={"date": "y"}).steps[0]
    assert step.given["pred"] == {"m": "p/y.txt"} and not step.settings.trial
    looped = JOB.replace('name = "tickets"', 'for_each = { date = ["x", "{date}"] }')
    steps = job_with(looped.replace("{file}", "{date}"), date="2026-03-01").steps
    assert [step.given["pred"]["m"] for step in steps[:2]] == ["x", "2026-03-01"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--date", "yesterday"], "--date must be like 2026-03-01"),
        (["--param", "date=2026-03-01"], "with --date"),
        (["--trial", "--accept"], "nothing to --accept"),
    ],
)
def test_mistaken_flags(cli, flags, message):
    assert message in cli.refused("run", job_with().path, *flags)


def test_a_missing_night_starts_the_job_only_where_something_is_left_to_do():
    assert "does not exist" in job_with().steps[0].problems[0]
    alone = JOB.partition('[[step]]\nrun = "forget"')[0]
    assert job_with(alone.replace("{ m =", '{ n = "gold.txt", m =')).steps[0].problems
    for text in (alone, JOB.replace("gold.txt", "glod.txt")):
        with pytest.raises(InputError, match="does not exist"):
            job_with(text)


def test_no_summary_calls_a_first_run_ok_or_hides_an_error():
    job = job_with(params={"file": "gold.txt"}, label="abc")
    outcome = outcome_of(job.steps[0])
    first = ended_with("tickets", "eval labels", outcome)
    assert "job: 1 not judged" in as_markdown("job", [first])
    xml = ElementTree.fromstring(as_junit("job", [first], job.night))
    assert xml.find(".//skipped").text.startswith("not judged")
    assert xml.find(".//property[@name='label']").get("value") == "abc"
    partial = ended_with("tickets", "eval labels", replace(outcome, error="n has no file"))
    assert partial.result == "accuracy 1.0000; n has no file"
    assert ElementTree.fromstring(as_junit("job", [partial])).get("errors") == "1"


@pytest.mark.xdist_group("server")
def test_a_trial_leaves_the_pages_and_a_missing_night_reaches_them(prefect_url):
    def run(*flags):
        environment = {**os.environ, "PREFECT_API_URL": prefect_url}
        result = run_process("run", "job.toml", "--json", *flags, env=environment)
        assert "Traceback" not in result.stderr
        return result.returncode, [step["status"] for step in json.loads(result.stdout)["steps"]]

    def pages():
        return [Path(name).read_text() for name in ("r/report.html", "r/history.html", "board.md")]

    write("p/2026-03-01.txt", GOLD), write("p/2026-03-02.txt", ["a"] * 100)
    for step in job_with(date="2026-03-01").steps:
        outcome_of(step)
    before = pages()
    assert run("--date", "2026-03-02", "--trial") == (3, ["failed", "skipped", "skipped", "ok"])
    assert pages() == before and "0.500" in Path("board-trial.md").read_text()
    assert run("--date", "2026-03-03") == (2, ["error", "skipped", "ok", "ok"])
    assert "2026-03-03" in pages()[1] and "missing" in pages()[1]


def test_the_demos_leaderboard_shows_a_significant_difference(cli):
    cli.ok("init")
    *_, board = map(outcome_of, checked_job(Path("demo.toml")).steps)
    pairs = [pair for task in board.summary["tasks"] for pair in task["pairs"]]
    assert [(pair["first"], pair["significant"]) for pair in pairs] == [("3-gram", True)] * 2
