"""What a job's steps need of each other, and what its summary names. No server runs."""

from helpers import write

from tallygram.display.job_summary import StepResult, as_markdown
from tallygram.flows.orchestration.job_files import checked_job, needs
from tallygram.running.dispatch import run_command
from tallygram.running.runner import Runner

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
