"""Real Prefect servers that are killed, want a password, or stand behind a proxy setting."""

import contextlib
import os
import re
import signal
from pathlib import Path

import httpx
import psutil
import pytest
from helpers import TALLYGRAM, background, free_port, program, run_process, wait_until, write

pytestmark = pytest.mark.xdist_group("server-faults")

PASSWORD = "ana:red-fox"


def stalling_job(folder):
    """Its second step waits on a pipe, so the run is still going whenever a test strikes."""
    write(f"{folder}/c.txt", "a b")
    os.mkfifo(f"{folder}/pipe.txt")
    steps = [
        f'[[step]]\nrun = "train"\ninputs = "{name}.txt"\noutput = "{name}-model"'
        for name in ("c", "pipe")
    ]
    return write(f"{folder}/{folder}.toml", ['schedule = { interval = "5s" }', *steps])


def stall(stack, folder):
    """Returns once a run reads the job's pipe, which then stays open and empty."""
    flags = os.O_WRONLY | os.O_NONBLOCK
    stack.callback(os.close, wait_until(lambda: os.open(f"{folder}/pipe.txt", flags), 240, OSError))


def last_line(log):
    text = Path(log).read_text()
    assert "Traceback" not in text and text.count("error: ") == 1, text
    return text.splitlines()[-1]


class Server:
    def __init__(self, stack, home):
        self._stack, self._port = stack, free_port()
        self.url = f"http://127.0.0.1:{self._port}/api"
        self._environment = {
            **os.environ,
            "PREFECT_HOME": str(home),
            "PREFECT_SERVER_API_AUTH_STRING": PASSWORD,
        }

    def start(self):
        command = [program("prefect"), "server", "start", "--host", "127.0.0.1", "--no-ui"]
        self.process = self._stack.enter_context(
            background([*command, "--port", self._port], "server.log", env=self._environment)
        )
        wait_until(lambda: httpx.get(f"{self.url}/health").is_success, 180, httpx.TransportError)

    def runs(self, **filters):
        auth = tuple(PASSWORD.split(":"))
        found = httpx.post(f"{self.url}/flow_runs/filter", json=filters, auth=auth, timeout=60)
        return found.raise_for_status().json()

    def runs_of(self, job, state):
        runs = self.runs(deployments={"name": {"any_": [job]}})
        return [run for run in runs if run["state_type"] == state]


def kill(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


def test_a_killed_server_ends_its_runs_and_the_schedule_goes_on_after_a_restart(stack, tmp_path):
    """One story, so that the servers' starts and the wait for a dead one are paid for once."""

    def start(log, *arguments, env):
        return stack.enter_context(background([*TALLYGRAM, *arguments], log, env=env))

    # Every process has a proxy that is not there, and every server wants a password.
    proxied = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
    proxied["HTTP_PROXY"] = f"http://127.0.0.1:{free_port()}"
    alone = {"PREFECT_HOME": str(tmp_path / "home"), "PREFECT_SERVER_API_AUTH_STRING": PASSWORD}
    embedded = start("embedded.log", "run", stalling_job("embedded"), env=proxied | alone)
    server = Server(stack, tmp_path / "server")
    server.start()
    named = {**proxied, "PREFECT_API_URL": server.url, "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    allowed = {**named, "PREFECT_API_AUTH_STRING": PASSWORD}
    once, nightly = stalling_job("once"), stalling_job("nightly")
    in_url = {**named, "PREFECT_API_URL": server.url.replace("//", f"//{PASSWORD}@")}
    serving = start("serve.log", "serve", nightly, env=in_url)
    running = start("run.log", "run", once, env=allowed)

    for command, password in (("run", {}), ("serve", {"PREFECT_API_AUTH_STRING": "ana:wrong"})):
        refused = run_process(command, once, env=named | password)
        assert refused.returncode == 2 and "Traceback" not in refused.stderr, refused.stderr
        assert f"{server.url} refuses access; set PREFECT_API_AUTH_STRING" in refused.stderr

    for folder in ("embedded", "once", "nightly"):
        stall(stack, folder)
    # A second `serve` leaves the first one's run alone.
    [first] = server.runs_of("nightly", "RUNNING")
    second = start("second.log", "serve", nightly, env=allowed)
    wait_until(lambda: "serving nightly" in Path("second.log").read_text(), 120)
    assert [run["id"] for run in server.runs_of("nightly", "RUNNING")] == [first["id"]]
    kill(second)

    kill(server.process)
    children = psutil.Process(embedded.pid).children()
    [own] = [child for child in children if "embedded_server.py" in " ".join(child.cmdline())]
    [(host, port)] = {each.laddr for each in own.net_connections() if each.status == "LISTEN"}
    assert host == "127.0.0.1"
    address = f"http://{host}:{port}/api"
    own.kill()
    for process, log, url in (
        (running, "run.log", server.url),
        (embedded, "embedded.log", address),
    ):
        assert process.wait(120) == 1
        assert last_line(log).startswith(f"error: the Prefect server at {url} stopped answering")
        assert re.search("ok +1 train", Path(log).read_text())
    wait_until(lambda: f"{server.url} stopped answering" in Path("serve.log").read_text(), 60)
    assert serving.poll() is None  # its run has ended, while it waits for the server
    kill(serving)
    assert PASSWORD not in Path("serve.log").read_text()

    Path("nightly/pipe.txt").unlink()
    write("nightly/pipe.txt", "c d")
    server.start()
    again = start("again.log", "serve", nightly, env=allowed)
    wait_until(lambda: server.runs_of("nightly", "COMPLETED"), 180, pause=1)
    assert [run["id"] for run in server.runs_of("nightly", "CRASHED")] == [first["id"]]
    steps = server.runs(flow_runs={"parent_flow_run_id": {"any_": [first["id"]]}})
    assert sorted(step["state_type"] for step in steps) == ["COMPLETED", "CRASHED"]
    kill(again)
    kill(server.process)
