"""What a job's steps need of each other, and what its summary names. No server runs."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from helpers import write

from tallygram.command.dispatch import run_command
from tallygram.command.runner import Runner
from tallygram.command.values import named_source
from tallygram.flows.jobs.job_files import checked_job, needs, scheduled_job
from tallygram.jobs.summary import StepResult, as_markdown

JOB = """
[[step]]
run = "dedup"
inputs = "c.txt"
output = "out/distinct-en/"

[[step]]
run = "dedup"
inputs = "c.txt"
output = "out/other/"

[[step]]
run = "train"
inputs = "out/distinct-*/*.txt"
smoothing = "witten-bell"
output = "model"
"""


def test_a_glob_needs_the_shards_that_it_reaches_into():
    write("c.txt", "a b")
    reached, other, train = checked_job(write("job.toml", JOB)).steps
    assert needs(train, reached) and not needs(train, other)


def test_the_summary_names_a_models_page():
    write("c.txt", "a b")
    results = []
    for step in checked_job(write("job.toml", JOB)).steps:
        outcome = run_command(step.command, step.settings, Runner(step.settings))
        results.append(StepResult(step.name, step.command, "ok", outcome))
    assert "model/model.html" in as_markdown("job", results).splitlines()[-1]


def test_turns_of_for_each_do_not_replace_each_others_output(cli):
    write("c.txt", "a b")
    step = ["[[step]]", 'run = "train"', 'inputs = "c.txt"', "for_each = { n = [1, 2] }"]
    write("job.toml", [*step, 'order = "{n}"', 'output = "m-{order}"'])
    assert "each turn of for_each would replace m-{order}" in cli.refused("run", "job.toml")
    assert len(checked_job(write("job.toml", [*step, 'output = "m-{n}"'])).steps) == 2


def test_an_interval_counts_from_the_same_time_after_every_restart():
    from tallygram.flows.jobs.serving import _deployment

    job = scheduled_job(write("job.toml", 'schedule = { interval = "7d" }' + JOB))
    [planned] = _deployment(job).schedules
    assert planned.schedule.anchor_date == datetime(2024, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("given", "name", "pattern"),
    [
        ("acme/model-8B=p.csv", "acme/model-8B", "p.csv"),
        ("hf/org/m=lang=de/p.csv", "hf/org/m", "lang=de/p.csv"),
        ("acme/m=s3://b/k", "acme/m", "s3://b/k"),
        ("new=unwritten.csv", "new", "unwritten.csv"),
        *(
            (path, None, path)
            for path in ("lang=de/p.csv", "lang=de/*.csv", "runs/a=b/later.csv", "s3://b/k=p.csv")
        ),
    ],
)
def test_a_name_is_told_from_a_path_in_the_jobs_own_folder(given, name, pattern):
    write("jobs/p.csv", "x"), write("jobs/lang=de/p.csv", "x")
    found, source = named_source(given, Path("jobs"))
    assert (found, source.pattern) == (name, pattern)
