import http.client
import json
import os
import secrets
import shutil
import threading
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from helpers import ROOT, background, free_port, program, require, wait_until

from tallygram.cli.main import main
from tallygram.command import passing_faults
from tallygram.inputs import shards as corpus
from tallygram.lm.counting import partitions

os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["SE_AVOID_STATS"] = os.environ["SE_OFFLINE"] = "true"
os.environ.pop("PREFECT_API_URL", None)
# Many tests have a cache of their own, and each would compile the loops again.
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".pytest_cache" / "kernels"))


# A test is slow if it needs a server, a browser or the public data, or has one of these names.
SLOW_FIXTURES = {"prefect_url", "s3_endpoint", "browse", "data"}
SLOW_NAMES = (
    *("tests/jobs/test_server", "tests/jobs/test_jobs", "tests/project/test_packaging"),
    *("test_docs.py::test_examples", "test_tutorial", "test_any_form", "test_recovery"),
    *("test_neural", "test_compiled_loops", "test_lookup_table", "test_mix_and_prune"),
    *("test_arpa", "test_counts.py", "test_explain", "test_model_work", "test_writing"),
    *("test_kills", "brute_force", "gives_a_result_or_our_own_error", "test_resources"),
    "test_kernels",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    cases = Counter()
    for item in items:
        # The first case of a test stands for its others.
        cases[item.path, item.originalname] += 1
        is_further_case = cases[item.path, item.originalname] > 1
        is_named = any(name in item.nodeid for name in SLOW_NAMES)
        if is_further_case or is_named or SLOW_FIXTURES & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def _private_folders(tmp_path_factory):
    os.environ["TALLYGRAM_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TALLYGRAM_TEST_DATA", ROOT.parent / "shared" / "data"))
    require(folder.is_dir(), f"no test data in {folder}; set TALLYGRAM_TEST_DATA")
    return folder


@pytest.fixture
def tiny_partitions(monkeypatch):
    """Partitions of a few windows, so that small corpora take the paths of large ones."""
    monkeypatch.setattr(partitions, "PARTITION_CELLS", 100)


@pytest.fixture
def small_parts(monkeypatch):
    """Blocks of a few lines, so that small files are read as many shards and parts."""
    monkeypatch.setattr(corpus, "BLOCK_BYTES", 100)


@dataclass
class Result:
    code: int
    out: str
    err: str


class Cli:
    """Runs commands in this process, where any exception that escapes fails the test."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        code = main([str(argument) for argument in arguments])
        return Result(code, *self._capsys.readouterr())

    def ok(self, *arguments):
        result = self(*arguments)
        assert result.code == 0, result.err
        return result

    def json(self, *arguments):
        return json.loads(self.ok(*arguments, "--json").out)

    def sql(self, folder, query):
        return [tuple(row.values()) for row in self.json("sql", folder, query)]

    def refused(self, *arguments):
        """The one message of a command that must exit with 2."""
        result = self(*arguments)
        assert (result.code, result.out, result.err.count("error: ")) == (2, "", 1), result
        return result.err.partition("error: ")[2]


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture(scope="session")
def browse():
    """Opens a file in a headless Chromium, and returns the driver."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    require(browser and driver, "chromium and chromedriver are not on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-dev-shm-usage"]
    flags += ["disable-background-networking", "disable-component-update", "disable-sync"]
    for flag in flags + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as page:

        def open_file(path):
            page.get(Path(path).absolute().as_uri())
            return page

        yield open_file


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    """A real Prefect server on the loopback address."""
    home, port = tmp_path_factory.mktemp("server"), free_port()
    environment = {**os.environ, "PREFECT_HOME": str(home)}
    command = [
        program("prefect"),
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--no-ui",
    ]
    with background(command, home / "log", env=environment):
        url = f"http://127.0.0.1:{port}/api"
        wait_until(lambda: httpx.get(f"{url}/health").is_success, 180, httpx.TransportError)
        yield url


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    """A real S3 server on the loopback address."""
    port = free_port()
    command = [program("moto_server"), "-H", "127.0.0.1", "-p", port]
    with background(command, tmp_path_factory.mktemp("s3") / "log"):
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: httpx.get(url, timeout=30).is_success, 60, httpx.TransportError)
        yield url


@pytest.fixture
def s3(s3_endpoint, monkeypatch, tmp_path):
    """A fresh bucket's URL, in an environment where no client looks beyond that server."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    environment = {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "dummy-key-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "aws-config",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "aws-credentials",
        "BOTO_CONFIG": tmp_path / "boto-config",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    bucket = f"bucket-{secrets.token_hex(4)}"
    httpx.put(f"{s3_endpoint}/{bucket}").raise_for_status()
    return f"s3://{bucket}"


@pytest.fixture
def proxy(s3, s3_endpoint, monkeypatch):
    """Lists requests. Its `fault` may give a status, one with a body, or `lost` for no answer."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.command, self.path))
            server.signers.append(self.headers.get("Authorization", ""))
            fault = server.fault(self.command, self.path)
            if isinstance(fault, int):
                return self.send_error(fault, explain=self.headers["Authorization"])
            if isinstance(fault, tuple):
                self.send_response(fault[0])
                self.send_header("Content-Length", len(fault[1]))
                self.end_headers()
                return self.wfile.write(b"" if self.command == "HEAD" else fault[1].encode())
            onward = http.client.HTTPConnection(s3_endpoint.removeprefix("http://"))
            onward.request(self.command, self.path, body, dict(self.headers))
            answer = onward.getresponse()
            content = answer.read()
            if fault != "lost":
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)
            return onward.close()

        do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = relay

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.requests, server.signers, server.fault = [], [], lambda method, path: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(passing_faults, "RETRY_SECONDS", (0, 0))
        yield server
        server.shutdown()


@pytest.fixture
def all_progress(monkeypatch):
    """Even a short stage prints its line, which shows the steps that ran."""
    monkeypatch.setattr("tallygram.cli.progress._SHORT_SECONDS", -1)
