"""Schedules, retries and Dask, on a real Prefect server."""

import contextlib
import gzip
import json
import os
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import boto3
import httpx
import pytest
from helpers import (
    ROOT,
    TALLYGRAM,
    background,
    free_port,
    program,
    random_corpus,
    run_process,
    snapshot,
    tables_of,
    wait_until,
    write,
)

import tallygram

pytestmark = pytest.mark.xdist_group("server")

TRAINING = '[[step]]\nrun = "train"\ninputs = "c.txt"\noutput = "m"'
EVALUATION = """
name = "watch"
params = { age = "1h", file = "days/{date}.txt" }
[schedule]
interval = "12s"
timezone = "Europe/Berlin"
[[step]]
run = "eval labels"
gold = "gold.txt"
pred = "{file}"
max_age = "{age}"
gate = ["accuracy not worse"]
output = "reports"
"""


@pytest.fixture
def environment(prefect_url):
    return {**os.environ, "PREFECT_API_URL": prefect_url}


LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def dask_scheduler(address):
    return [program("dask"), "scheduler", "--port", address.rpartition(":")[2], *LOOPBACK]


def dask_worker(address):
    return [program("dask"), "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK]


def runs_in(folder):
    return json.loads(Path(folder, "manifest.json").read_text())["runs"]


def test_a_schedule_fires_twice_and_a_gate_fails_the_second_run(cli, environment, prefect_url):
    berlin = ZoneInfo("Europe/Berlin")

    def predict(labels):
        for ahead in (0, 1):  # midnight may come meanwhile
            write(f"job/days/{datetime.now(berlin) + timedelta(ahead):%Y-%m-%d}.txt", labels)

    predict(write("job/gold.txt", ["a", "b"] * 50).read_bytes())
    quick = {**environment, "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    with background([*TALLYGRAM, "serve", write("job/watch.toml", EVALUATION)], "log", env=quick):
        wait_until(lambda: runs_in("job/reports"), 180, FileNotFoundError)
        predict(["a"] * 100)

        def flow_runs():
            asked = {"deployments": {"name": {"any_": ["watch"]}}}
            return httpx.post(f"{prefect_url}/flow_runs/filter", json=asked).json()

        ends = {"NotJudged", "Failed"}
        wait_until(lambda: ends <= {run["state_name"] for run in flow_runs()}, 180, pause=1)
    due = [datetime.fromisoformat(run["expected_start_time"]) for run in flow_runs()]
    for run in runs_in("job/reports"):
        assert run["date"] in [time.astimezone(berlin).isoformat() for time in due]
        assert f"days/{run['date'][:10]}.txt" in json.dumps(run["inputs"])
    deployment = httpx.get(f"{prefect_url}/deployments/name/tallygram-job/watch").json()
    form = deployment["parameter_openapi_schema"]["properties"]
    assert form["params"]["properties"]["age"]["default"] == "1h"
    assert form["params"]["properties"]["file"]["default"] == "days/{date}.txt"
    assert {"only", "date", "label", "trial", "accept"} <= form.keys()
    assert deployment["paused"]
    assert [run["passed"] for run in runs_in("job/reports")][:2] == [None, False]
    [trend] = cli.json("history", "job/reports", "--metric", "accuracy")["trends"]
    assert [point["value"] for point in trend["points"]][:2] == [1, 0.5]
    assert run_process("run", "job/watch.toml", env=environment).returncode == 3


def test_serve_and_dask_say_how_to_start_a_server(cli):
    dask = f'runner = "dask"\nscheduler = "tcp://127.0.0.1:{free_port()}"\n{TRAINING}'
    write("c.txt", "a b")
    for command in (["serve", write("j.toml", EVALUATION)], ["run", write("d.toml", dask)]):
        result = run_process(*command)
        assert result.returncode == 2 and "prefect server start" in result.stderr
    message = cli.refused(
        "serve",
        write(
            "k.toml",
            EVALUATION.replace('interval = "12s"', 'cron = "61 * * * *"').replace("Berlin", "Bonn"),
        ),
    )
    assert "schedule: cron must be" in message and "Europe/Bonn" in message


def test_a_users_own_flow_calls_ours_and_only_passing_faults_are_retried(environment):
    script = """
import errno
from prefect import flow
from tallygram import InputError
from tallygram.command.options import Settings
from tallygram.flows.prefect_flows import step_flow
from tallygram.flows.jobs.prefect_runner import PrefectRunner
from tallygram.command.runner import no_progress

calls = []
def flaky(error):
    calls.append(type(error).__name__)
    if calls.count(calls[-1]) == 1:
        raise error

@flow
def mine():
    print(step_flow("train")({"inputs": "c.txt", "output": "m"})["ngrams"])
    runner = PrefectRunner(Settings(), no_progress, [])
    runner.call("passing", flaky, OSError(errno.EIO, "a hiccup"))
    try:
        runner.call("lasting", flaky, InputError("bad input"))
    except InputError:
        print(calls)
mine()
"""
    write("c.txt", "a b")
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stdout.splitlines() == ["[5, 3, 2]", "['OSError', 'OSError', 'InputError']"], (
        result.stderr
    )


def test_the_shipped_deployment_runs_on_a_work_pool(environment):
    write("c.txt", "a b")
    job = write("j.toml", TRAINING)
    write("prefect.yaml", (ROOT / "prefect.yaml").read_bytes())
    for command in (
        "work-pool create tallygram --type process --no-prompt",
        "deploy --all --no-prompt",
        "deployment run tallygram-job/nightly",
        "worker start --pool tallygram --run-once",
    ):
        named = {**environment, "TALLYGRAM_JOB": str(job.absolute())}
        subprocess.run([program("prefect"), *command.split()], env=named, check=True, timeout=180)
    assert tallygram.load("m").info()["ngrams"] == [5, 3, 2]


CLEANING = """
[[step]]
run = "clean"
inputs = "ROOT/raw"
rule = { min_words = 3 }
report = "ROOT/account"
output = "ROOT/prose/"
[[step]]
run = "filter"
model = "small"
inputs = "ROOT/prose"
report = "ROOT/account"
percentile = 80
output = "ROOT/fluent/"
[[step]]
run = "dedup"
inputs = "ROOT/fluent"
near = 0.7
order = 2
lines = true
report = "ROOT/account"
output = "ROOT/distinct/"
[[step]]
run = "decontaminate"
inputs = "ROOT/distinct/*.jsonl.gz"
items = "items.txt"
order = 4
report = "ROOT/account"
output = "ROOT/clean/"
"""


def cleaned_locally():
    """Write the cleaning job's inputs under here/, and return the shards that it should give."""
    for number in range(3):
        texts = random_corpus(number, 300, longest=12)
        texts[::9] = [f"{text}\nSubscribe to our newsletter" for text in texts[::9]]
        lines = (json.dumps({"text": text}) for text in texts)
        write(f"here/raw/{number}.jsonl.gz", gzip.compress("\n".join(lines).encode()))
    tallygram.train(write("items.txt", random_corpus(9, 40)), "small")
    dropped = [
        tallygram.clean("here/raw", "0/", rule={"min_words": 3})["dropped"],
        tallygram.filter("small", "0", "1/", percentile=80)["dropped"],
        tallygram.dedup("1", "2/", near=0.7, order=2, lines=True)["removed_lines"],
        tallygram.decontaminate("2", "3/", items="items.txt", order=4)["dropped"],
    ]
    assert min(dropped) > 10
    return snapshot("3")


def test_workers_that_share_no_folder_clean_from_s3_to_s3(s3, proxy, environment):
    expected, client, bucket = cleaned_locally(), boto3.client("s3"), s3.removeprefix("s3://")
    for name, content in snapshot("here").items():
        client.put_object(Bucket=bucket, Key=name, Body=content)
    address = f"tcp://127.0.0.1:{free_port()}"
    top = f'runner = "dask"\nscheduler = "{address}"\nscratch = "{s3}/scratch"\n'
    job = write("job.toml", top + CLEANING.replace("ROOT", s3) + 'dropped = "leaked.csv"')
    # One path that is another folder for each process, as a local disk is on a cluster.
    apart = environment | {"TALLYGRAM_CACHE": "/proc/self/cwd/cache"}
    with contextlib.ExitStack() as stack:
        stack.enter_context(background(dask_scheduler(address), "scheduler.log"))
        for name in "ab":
            Path(name).mkdir()
            stack.enter_context(
                background(dask_worker(address), f"{name}.log", env=apart, cwd=name)
            )
        result = run_process("run", job, env=apart | {"AWS_ACCESS_KEY_ID": "driver"})
    assert result.returncode == 0, result.stderr
    # The driver puts shards in place by copies within the store.
    moving = [
        signer
        for (method, path), signer in zip(proxy.requests, proxy.signers, strict=True)
        if method == "GET" and path.endswith(".gz")
    ]
    assert moving and not [signer for signer in moving if "=driver/" in signer]
    keys = [each["Key"] for each in client.list_objects(Bucket=bucket)["Contents"]]
    clean = [key for key in keys if key.startswith("clean/")]
    found = {key[6:]: client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in clean}
    assert found == expected | {"_SUCCESS": b""}
    assert Path("leaked.csv").read_text().count("contaminated") > 10
    page = client.get_object(Bucket=bucket, Key="account/report.html")["Body"].read().decode()
    assert "4. decontaminate" in page and "documents read <b>900</b>" in page
    assert not [key for key in keys if "passing" in key or "_temporary" in key]


def test_dask_gives_the_local_tables_though_a_worker_is_killed(environment, tmp_path):
    for number in range(3):
        write(f"c/{number}.txt", random_corpus(number, lines=90_000, words=400))
    address, cache = f"tcp://127.0.0.1:{free_port()}", tmp_path / "cache"
    steps = """
        [[step]]
        run = "train"
        inputs = "c"
        order = 5
        output = "m"
        [[step]]
        run = "score"
        model = "m"
        inputs = "c/0.txt"
        [[step]]
        run = "eval labels"
        gold = "c/0.txt"
        pred = "c/0.txt"
        resamples = 0
        list_cells = "text"
        [[step]]
        run = "index"
        inputs = "c"
        output = "index"
        [[step]]
        run = "trace"
        index = "index"
        texts = "items.txt"
        min_words = 2
        output = "traced"
    """
    shards, steps = cleaned_locally(), steps + CLEANING.replace("ROOT", "here")
    write("job.toml", f'runner = "dask"\nscheduler = "{address}"\n{steps}')
    scheduler, worker = dask_scheduler(address), dask_worker(address)
    with contextlib.ExitStack() as stack:
        stack.enter_context(background(scheduler, "scheduler.log"))
        workers = [
            stack.enter_context(background(worker, f"{n}.log", env=environment, cwd="c"))
            for n in "ab"
        ]
        shared = {**environment, "TALLYGRAM_CACHE": str(cache)}
        job = stack.enter_context(
            background([*TALLYGRAM, "run", "job.toml", "--json"], "job.log", env=shared)
        )
        wait_until(
            lambda: job.poll() is not None or [*cache.glob("*/*/*/counts/share/*")],
            180,
            OSError,
            pause=0.01,
        )
        assert job.poll() is None, "the job ended before a worker could be killed"
        workers[0].kill()
        assert not Path("m/manifest.json").exists()
        assert job.wait(600) == 0, Path("job.log").read_text()
    assert all("Finished in state Completed" in Path(f"{n}.log").read_text() for n in "ab")
    model = tallygram.train("c", "local", order=5)
    assert tables_of("m") == tables_of("local")
    [result] = [
        json.loads(line) for line in Path("job.log").read_text().splitlines() if line[:1] == "{"
    ]
    assert result["steps"][1]["perplexity"] == tallygram.score(model, "c/0.txt")["perplexity"]
    assert result["steps"][2]["metrics"]["accuracy"] == 1
    assert snapshot("here/clean") == shards
    traced = tallygram.trace(tallygram.index("c"), "items.txt", min_words=2)
    assert result["steps"][4]["metrics"]["copied_rate"] == traced["copied_rate"] > 0


def test_a_worker_that_cannot_see_the_cache_is_named(monkeypatch):
    from tallygram.flows.jobs.cluster import check_cluster
    from tallygram.flows.jobs.job_files import checked_job

    address = f"tcp://127.0.0.1:{free_port()}"
    scheduler, worker = dask_scheduler(address), dask_worker(address)
    Path("elsewhere").mkdir(), write("c.txt", ["a"])
    job = checked_job(write("j.toml", f'runner = "dask"\nscheduler = "{address}"\n{TRAINING}'))
    with background(scheduler, "scheduler.log"), background(worker, "w.log", cwd="elsewhere"):
        check_cluster(job)
        # One path that is another folder for each process, as a local disk is on a cluster.
        monkeypatch.setenv("TALLYGRAM_CACHE", "/proc/self/cwd/cache")
        with pytest.raises(tallygram.InputError, match=r"tcp://127.*set TALLYGRAM_CACHE"):
            check_cluster(job)


def test_a_run_with_no_lock_here_is_dead_only_once_its_record_stops_changing(
    environment, prefect_url
):
    script = """
import sys
from tallygram.flows.jobs.liveness import DeadRuns
from prefect import get_client
from prefect.states import Running

with get_client(sync_client=True) as client:
    dead_runs = DeadRuns(sys.argv[1], silence=0)
    run = client.create_flow_run_from_deployment(sys.argv[1], name="far", state=Running())
    print(dead_runs.mark(client))
    client.update_flow_run(run.id, name=run.name)
    print(dead_runs.mark(client), dead_runs.mark(client))
"""
    flow = httpx.post(f"{prefect_url}/flows/", json={"name": "far"}).json()
    asked = {"name": "far", "flow_id": flow["id"]}
    deployment = httpx.post(f"{prefect_url}/deployments/", json=asked).json()
    result = subprocess.run(
        [sys.executable, "-c", script, deployment["id"]],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.stdout.splitlines() == ["[]", "[] ['far']"], result.stderr


@pytest.mark.parametrize(
    "faults",
    [
        [("open", "job.toml", "ESTALE"), ("os.listdir", "corpus", "ETIMEDOUT")],
        [("open", "c.txt", "ESTALE")],
    ],
    ids=["outside-task-runs", "opening-an-input"],
)
def test_a_passing_fault_is_retried_wherever_a_job_meets_it(environment, faults):
    # An audit hook makes the system's call fail once before the steps, and once within them.
    script = f"""
import errno, os, sys
from tallygram.cli.main import main

met = set()
def fail_once(event, arguments):
    for call, name, code in {faults}:
        if event.replace("scandir", "listdir") == call and str(arguments[0]).endswith(name):
            when = name, os.path.exists("m")
            if when not in met:
                met.add(when)
                raise OSError(getattr(errno, code), "a hiccup")
sys.addaudithook(fail_once)
print(main(["run", "job.toml"]), sorted(name for name, in_step in met if in_step))
"""
    write("corpus/c.txt", "a b")
    write("job.toml", TRAINING.replace("c.txt", "corpus"))
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stdout.splitlines()[-1] == f"0 {[faults[-1][1]]}", result.stderr
    assert tallygram.load("m").info()["ngrams"] == [5, 3, 2]
