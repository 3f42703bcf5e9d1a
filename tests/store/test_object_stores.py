"""URLs as inputs and outputs, against a real S3 server."""

import gc
import http.client
import json
import shutil
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boto3
import polars as pl
import pytest

import tallygram
from tallygram import passing_faults
from tallygram.remote import buckets, stored_folders
from tallygram.remote.staging import with_stand_ins
from tallygram.running.dispatch import check_outputs
from tallygram.settings import values
from tallygram.settings.options import Settings, reads, writes
from tallygram.store.shard_folders import Content, claim_shards

TEXTS = {"a.txt": "red fox runs\nred hen\n", "ü 100%+#.txt": "red fox sleeps\n"}
LABELS = "id,gold,pred\n1,a,a\n2,b,a\n3,b,b\n"


class Store:
    """The bucket, as another tool sees it."""

    def __init__(self, url):
        self.client, self.name = boto3.client("s3"), url.removeprefix("s3://")

    def put(self, key, text):
        self.client.put_object(Bucket=self.name, Key=key, Body=text.encode())

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def names(self, prefix=""):
        found = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix)
        return [each["Key"] for each in found.get("Contents", [])]


@pytest.fixture
def store(s3):
    store = Store(s3)
    for name, text in TEXTS.items():
        store.put(f"corpus/{name}", text)
    store.put("corpus/", "")
    store.put("labels.csv", LABELS)
    return store


@pytest.fixture
def proxy(store, s3_endpoint, monkeypatch):
    """Lists requests. Its `fault` may give a status, or `lost` to drop the server's answer."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.command, self.path))
            fault = server.fault(self.command, self.path)
            if isinstance(fault, int):
                return self.send_error(fault, explain=self.headers["Authorization"])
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
        server.requests, server.fault = [], lambda method, path: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(passing_faults, "RETRY_SECONDS", (0, 0))
        yield server
        server.shutdown()


def evaluation(s3, *more):
    return ("eval", "labels", "--gold", f"{s3}/labels.csv", "-o", f"{s3}/runs/r", *more)


def test_models_and_reports_equal_local_ones_and_name_only_urls(s3, store, cli):
    Path("corpus").mkdir()
    for name, text in TEXTS.items():
        Path("corpus", name).write_text(text)
    cli.ok("train", "corpus", "-o", "m")
    scoring = ("score", f"{s3}/m", f"{s3}/corpus/*.txt", "--report", f"{s3}/runs/s")
    commands = [
        ("train", f"{s3}/corpus", "-o", f"{s3}/m"),
        (*scoring, "-o", f"{s3}/rows.csv"),
        ("drift", f"{s3}/corpus/a.txt", f"{s3}/corpus/ü*", "-o", f"{s3}/runs/d"),
        ("info", f"{s3}/m", "--json"),
        ("peek", f"{s3}/labels.csv"),
        ("history", f"{s3}/runs"),
        ("sql", f"{s3}/runs", "from runs"),
    ]
    said = "".join(result.out + result.err for result in (cli.ok(*each) for each in commands))
    assert f"Written to {s3}/m\n" in said
    assert f"Page: {s3}/runs/s/report.html" in said
    assert cli.json(*scoring)["perplexity"] == cli.json("score", "m", "corpus")["perplexity"]
    assert {*pl.read_csv(store.get("rows.csv"))["file"]} == {f"{s3}/corpus/{n}" for n in TEXTS}
    assert "runs/history.html" in store.names()
    written = {"said": said.encode()} | {key: store.get(key) for key in store.names()}
    for key, data in written.items():
        text = str(pl.read_parquet(data).rows()) if key.endswith(".parquet") else data.decode()
        assert not [word for word in ("tallygram-urls", "dummy-") if word in text], key
    assert sorted(map(str, Path().iterdir())) == ["corpus", "m"]


def test_python_objects_outlast_their_command(s3, store):
    model = tallygram.train([f"{s3}/corpus/a.txt"], f"{s3}/m", order=2)
    connection = tallygram.connect(f"{s3}/m")
    rows = tallygram.predict(model, ["red fox"], f"{s3}/next.parquet")
    gc.collect()
    assert rows.equals(pl.read_parquet(store.get("next.parquet")))
    assert model.info() == tallygram.load(Path(f"{s3}/m")).info()
    assert connection.sql("select count from ngrams_1 where w1 = 'red'").fetchall() == [(2,)]
    with pytest.raises(tallygram.InputError, match=f"^{s3}/labels.csv is also an input"):
        tallygram.predict(model, f"{s3}/labels.csv", f"{s3}/labels.csv")


def test_reruns_download_nothing_and_replaced_tables_go_by_age(s3, store, proxy, cli, monkeypatch):
    def tables_after(order):
        cli.ok("train", f"{s3}/corpus", "-o", f"{s3}/m", "--order", order)
        return len({key.split("/")[1] for key in store.names("m/tables-")})

    assert [tables_after(1), tables_after(2), tables_after(3)] == [1, 2, 3]
    proxy.requests.clear()
    tables_after(3)
    assert [each for each in proxy.requests if each[0] != "HEAD" and "?" not in each[1]] == []
    monkeypatch.setattr(stored_folders, "_KEPT_SECONDS", -5)
    assert tables_after(1) == 2


def test_a_rival_writer_and_a_lost_answer_neither_lose_nor_double_a_run(s3, store, proxy, cli):
    faults = iter(["rival", None, "lost"])

    def fault(method, path):
        if method != "PUT" or not path.endswith("manifest.json"):
            return None
        if (chosen := next(faults, None)) == "rival":
            tallygram.evaluate_labels(gold=["a", "b"], pred=["a", "b"], output=f"{s3}/runs/r")
        return chosen

    proxy.fault = fault
    failed = cli(*evaluation(s3, "--gate", "accuracy >= 0.9"))
    assert failed.code == 3, failed.err
    runs = json.loads(store.get("runs/r/manifest.json"))["runs"]
    assert [run["passed"] for run in runs] == [None, False]
    cli.ok("forget", f"{s3}/runs/r", "--run", runs[0]["run_id"])
    assert {key.split("/")[3] for key in store.names("runs/r/runs/")} == {runs[1]["run_id"]}


def test_passing_faults_are_retried_and_a_denial_shows_no_key(s3, store, proxy, cli):
    faults = iter([503, "lost", None, 500, None, "lost"])
    proxy.fault = lambda method, path: next(faults, None)
    assert cli.sql(f"{s3}/labels.csv", "select count(*) from rows") == [(3,)]
    proxy.fault = lambda method, path: 403 if "?" in path else None
    message = cli.refused("peek", f"{s3}/corpus")
    assert message == f"access to {s3}/corpus is denied; check the credentials and their rights\n"


def test_stand_ins_have_the_objects_times(s3, store):
    head = store.client.head_object(Bucket=store.name, Key="labels.csv")
    settings = Sharding.parse({"source": f"{s3}/labels.csv"})
    time = with_stand_ins(settings, lambda local: local.source.path.stat().st_mtime)
    assert time == head["LastModified"].timestamp()


@dataclass(frozen=True, kw_only=True)
class Sharding(Settings):
    source: values.Input | None = reads("", values.source, None)  # noqa: RUF009
    output: Path | None = writes("file", "", None, parse=values.documents_output)  # noqa: RUF009


def write_shards(url, shards, source=None):
    def work(local):
        check_outputs(local)
        shutil.rmtree(local.output, ignore_errors=True)
        for name, text in shards.items():
            (local.output / name).parent.mkdir(parents=True, exist_ok=True)
            (local.output / name).write_text(text)
        claim_shards(local.output, {n: Content.of(local.output / n) for n in shards}, only=True)

    with_stand_ins(Sharding.parse({"output": url, "source": source}), work)


def read_shards(url):
    def work(local):
        files = filter(Path.is_file, local.source.path.rglob("*"))
        return {str(file.relative_to(local.source.path)): file.read_text() for file in files}

    return with_stand_ins(Sharding.parse({"source": url}), work)


OLD = {"same.txt": "0", "de/b.txt": "old b", "de/gone.txt": "old"}
NEW = {"same.txt": "0", "de/b.txt": "new b", "de/c.txt": "new c"}


@pytest.mark.parametrize("allowed", [2, 3, 4, 6])
def test_shards_are_whole_wherever_their_writer_is_cut_off(s3, store, proxy, allowed):
    write_shards(f"{s3}/out/", OLD)
    proxy.requests.clear()
    faults = iter([None] * allowed)
    proxy.fault = lambda method, path: None if method in ("GET", "HEAD") else next(faults, 403)
    with pytest.raises(tallygram.InputError, match="denied"):
        write_shards(f"{s3}/out/", NEW)
    expected = OLD if allowed < 4 else NEW
    assert read_shards(f"{s3}/out") == expected
    assert read_shards(f"{s3}/out/de") == {k[3:]: v for k, v in expected.items() if "/" in k}
    assert ("out/_SUCCESS" in store.names()) == (allowed < 3)
    proxy.fault = lambda method, path: None
    write_shards(f"{s3}/out/", NEW)
    keys = [key for key in store.names("out/") if "_temporary" not in key]
    assert {key[4:]: store.get(key).decode() for key in keys} == NEW | {"_SUCCESS": ""}
    assert not [path for how, path in proxy.requests if how == "PUT" and path.endswith("same.txt")]


def test_a_new_shard_is_the_only_one_uploaded(s3, store, proxy, cli):
    cli.ok("dedup", f"{s3}/corpus", "-o", f"{s3}/out/")
    store.put("corpus/z.txt", "red hen\nblue hen\n")
    proxy.requests.clear()
    said = cli.ok("dedup", f"{s3}/corpus", "-o", f"{s3}/out/").out
    assert f"{s3}/out" in said and "tallygram-urls" not in said
    assert read_shards(f"{s3}/out") == TEXTS | {"z.txt": "blue hen\n"}
    moved = {path.rpartition("/")[2] for method, path in proxy.requests if method != "HEAD"}
    assert {name for name in moved if name.endswith(".txt")} == {"z.txt"}


def test_a_shard_too_large_for_one_put_or_copy_arrives_whole(s3, store, monkeypatch):
    monkeypatch.setattr(buckets, "_LARGEST_COPY", 1)
    text = "0123456" * 800_000
    write_shards(f"{s3}/out/", {"large.txt": text})
    assert store.get("out/large.txt") == text.encode()


def test_shards_replace_neither_inputs_nor_others_files(s3, store):
    with pytest.raises(tallygram.InputError, match=f"^{s3}/corpus holds a.txt, which tallygram"):
        write_shards(f"{s3}/corpus/", NEW)
    write_shards(f"{s3}/out/", OLD)
    with pytest.raises(tallygram.InputError, match=f"^{s3}/out holds the input {s3}/out/"):
        write_shards(f"{s3}/out/", NEW, f"{s3}/out")


def test_a_job_is_checked_with_its_urls(s3, store, cli):
    Path("jobs").mkdir()
    job = f'[[step]]\nrun = "train"\ninputs = "{s3}/corpus/*.txt"\noutput = "{s3}/m"\n'
    Path("jobs/j.toml").write_text(job + f'[[step]]\nrun = "check"\nmodel = "{s3}/m"\n')
    assert "2 step(s)" in cli.ok("run", "jobs/j.toml", "--dry-run").out
    Path("jobs/j.toml").write_text(job.replace("*.txt", "*.gz"))
    assert f"{s3}/corpus/*.gz does not exist" in cli.refused("run", "jobs/j.toml", "--dry-run")


def test_what_cannot_be_served_is_refused(s3, store, cli, monkeypatch):
    refusals = {
        ("peek", "s3://me:SECRET/x@b/k"): "no user, password",
        ("peek", f"{s3}/k?signature=SECRET"): "no user, password",
        ("peek", "https://me:SECRET@127.0.0.1/k"): "begins https://",
        ("peek", f"{s3}/../k"): "no . or ..",
        ("peek", f"{s3}/absent"): f"{s3}/absent does not exist",
        ("peek", f"{s3}-absent/k"): "the bucket of",
        ("init", f"{s3}/k"): "not a URL",
        ("run", f"{s3}/job.toml"): "not URLs",
        ("train", f"{s3}/labels.csv", "-o", f"{s3}/corpus"): f"{s3}/corpus holds files that",
    }
    for arguments, words in refusals.items():
        message = cli.refused(*arguments)
        assert words in message and "SECRET" not in message
    assert not any(Path().iterdir())
    assert values.path("run:2/name") == Path("run:2/name")
    monkeypatch.setitem(sys.modules, "obstore", None)
    assert "pip install 'tallygram[remote]'" in cli.refused("peek", f"{s3}/labels.csv")


def test_credentials_come_from_a_profile_or_are_asked_for(s3, store, cli, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "which is not public; set" in cli.refused("peek", f"{s3}/labels.csv")
    Path("aws-credentials").write_text("[p]\naws_access_key_id=a\naws_secret_access_key=b\n")
    monkeypatch.setenv("AWS_PROFILE", "p")
    assert cli.json("peek", f"{s3}/labels.csv")["columns"] == ["id", "gold", "pred"]
