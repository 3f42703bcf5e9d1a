import json
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from helpers import random_corpus, run_process, write

from tallygram.command.dispatch import reads_a_pipe
from tallygram.flows.jobs.job_files import checked_job
from tallygram.lm.settings.making import TrainSettings

TRAINING = '[[step]]\nrun = "train"\ninputs = "c.txt"\noutput = "m"'


def recorded(query):
    with sqlite3.connect(Path(os.environ["PREFECT_HOME"]) / "prefect.db") as database:
        return database.execute(query).fetchall()


def servers_left():
    def is_ours(process):
        try:
            same_home = process.environ().get("PREFECT_HOME") == os.environ["PREFECT_HOME"]
            return same_home and "embedded_server.py" in " ".join(process.cmdline())
        except psutil.Error:
            return False

    return list(filter(is_ours, psutil.process_iter()))


def test_a_job_runs_as_recorded_flows_and_leaves_nothing_behind(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    cli.ok("init", "my [job]")
    # Enough text for several partitions.
    write("my [job]/demo/corpus/more.txt", random_corpus(0, lines=150_000, words=300))
    result = run_process("run", "my [job]/demo.toml")
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr and "rror" not in result.stderr
    assert all(
        word in result.stdout for word in ("perplexity", "macro_f1", "rougeL_f", "demo: 15 ok")
    )
    assert len((result.stdout + result.stderr).splitlines()) < 50
    assert not servers_left()

    flows = recorded("select flow.name, state_type from flow_run join flow on flow.id = flow_id")
    names = {
        f"tallygram-{name}"
        for name in ("job", "train", "score", "eval-labels", "eval-text", "classify", "generate")
    }
    assert {name for name, _ in flows} >= names and {state for _, state in flows} == {"COMPLETED"}
    runs = recorded("select name, state_type from task_run")
    assert {state for _, state in runs} == {"COMPLETED"}
    stages = Counter(name.rpartition("-")[0] for name, _ in runs)
    partitions = len(
        json.loads(Path("my [job]/out/3-gram/manifest.json").read_text())["partitions"]
    )
    assert stages["count"] >= min(partitions, 4) > 1 and stages["smooth"] == stages["count"]
    assert any("perplexity" in data for (data,) in recorded("select data from artifact"))


def test_bad_input_in_a_flow_is_one_message(tmp_path):
    write("c.txt", b"fine\n\xff\n")
    write("job.toml", '[[step]]\nrun = "train"\ninputs = "c.txt"\noutput = "m"')
    result = run_process("run", "job.toml")
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("error: c.txt, line 2: not valid UTF-8")
    assert "Traceback" not in result.stderr and not servers_left()


def test_all_of_a_jobs_mistakes_are_reported_before_any_work(cli):
    write("jobs/c.txt", "red fox")
    write("jobs/mine/notes.txt", "keep me")
    job = """
        nme = "x"
        [[step]]
        run = "train"
        inputs = ["c.txt"]
        output = "model"
        [[step]]
        run = "train"
        inputs = ["absent/*.txt"]
        order = "five"
        smothing = "mle"
        output = "mine"
        [[step]]
        run = "score"
        model = "model"
        [[step]]
        run = "eval label"
    """
    message = cli.refused("run", write("jobs/job.toml", job))
    expected = [
        "7 mistakes",
        "did you mean name",
        "jobs/absent/*.txt",
        "'five'",
        "did you mean smoothing",
    ]
    expected += ["did not write", "step 3 (score): inputs is required", "did you mean eval labels"]
    assert [part for part in expected if part not in message] == []
    assert not Path("jobs/model").exists()
    assert "line 1" in cli.refused("run", write("broken.toml", "name = = 1"))


def job_at(cron):
    write("c.txt", "a b")
    return write("job.toml", f'schedule = {{ cron = "{cron}" }}\n{TRAINING}')


@pytest.mark.parametrize("cron", ["@daily", "0 3 * * fri-mon", "0 3 * * * 30", "* * * * * */10"])
def test_cron_that_prefect_runs_is_accepted(cron):
    assert checked_job(job_at(cron)).schedule.cron == cron


@pytest.mark.parametrize(
    ("cron", "advice"),
    [
        ("0 0 3 * * *", "if yours come first, write '0 3 * * * 0'"),
        *((cron, "cron must be") for cron in ("0 30 6 * * 1", "0 0 30 2 *", "H * * * *", "", "x")),
    ],
)
def test_cron_that_prefect_would_refuse_or_misread_is_refused(cli, cron, advice):
    assert advice in cli.refused("serve", job_at(cron))


def test_a_job_without_cron_is_checked_without_prefect():
    write("job.toml", TRAINING)
    script = "import sys, tallygram.cli.main as m; print(m.main(['run', 'job.toml']), *sys.modules)"
    code, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert code == "2" and "prefect" not in modules


def test_a_step_that_reads_a_pipe_is_known_so_that_it_never_starts_again():
    write("c.txt", "a b")
    os.mkfifo("pipe")
    steps = [{"inputs": ["c.txt", other], "output": "m"} for other in ("-", "pipe", ".", "*.txt")]
    found = [reads_a_pipe(TrainSettings.parse(step, Path())) for step in steps]
    assert found == [True, True, False, False]


def test_init_keeps_a_users_changes(cli):
    cli.ok("init")
    write("demo.toml", "# mine")
    assert "left as it is" in cli.refused("init")
    assert Path("demo.toml").read_text() == "# mine"


def test_an_embedded_server_that_cannot_start_is_one_message(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    (tmp_path / "prefect").mkdir()
    write("prefect/prefect.db", ["not a database"] * 100)
    write("a.txt", ["red fox"])
    write("job.toml", ["[[step]]", 'run = "train"', 'inputs = "a.txt"', 'output = "model"'])
    command = [Path(sys.executable).with_name("tallygram"), "run", "job.toml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "did not start" in result.stderr and "tallygram-server.log" in result.stderr
    assert "not a database" in Path("prefect/tallygram-server.log").read_text()
    assert not servers_left()
