"""URLs as inputs and outputs, against a real S3 server."""

import gc
import json
import shutil
import ssl
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import boto3
import polars as pl
import pytest
from helpers import TALLYGRAM, require, write

import tallygram
from tallygram.command import values
from tallygram.command.dispatch import check_outputs
from tallygram.command.options import Settings, reads, writes
from tallygram.remote import buckets, stored_folders
from tallygram.remote.staging import copies_of, with_local_copies
from tallygram.store.cache import cache_folder
from tallygram.store.files import key_of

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


def test_local_copies_have_the_objects_times(s3, store):
    head = store.client.head_object(Bucket=store.name, Key="labels.csv")
    settings = Sharding.parse({"source": f"{s3}/labels.csv"})
    time = with_local_copies(settings, lambda local: local.source.path.stat().st_mtime)
    assert time == head["LastModified"].timestamp()


@dataclass(frozen=True, kw_only=True)
class Sharding(Settings):
    source: values.Input | None = reads("", values.source, None)  # noqa: RUF009
    output: Path | None = writes("file", "", None, parse=values.documents_output)  # noqa: RUF009


def write_shards(url, shards, source=None):
    def work(local):
        check_outputs(local)
        prefix = copies_of(local.output).shard_prefixes[local.output]
        uploads = prefix.propose({name: key_of(text) for name, text in shards.items()})
        for name, upload in uploads.items():
            Path("draft").write_text(shards[name])
            upload.send(Path("draft"))

    with_local_copies(Sharding.parse({"output": url, "source": source}), work)


def read_shards(url):
    def work(local):
        files = filter(Path.is_file, local.source.path.rglob("*"))
        return {str(file.relative_to(local.source.path)): file.read_text() for file in files}

    return with_local_copies(Sharding.parse({"source": url}), work)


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
    moved = {path.rpartition("/")[2] for method, path in proxy.requests if method != "HEAD"}
    assert {name for name in moved if name.endswith(".txt")} == {"z.txt"}
    kept = b"".join(file.read_bytes() for file in cache_folder().rglob("*") if file.is_file())
    assert b"blue hen" not in kept
    assert read_shards(f"{s3}/out") == TEXTS | {"z.txt": "blue hen\n"}


def test_a_failure_leaves_no_draft_and_a_replaced_input_is_read_anew(s3, store, proxy, cli):
    proxy.fault = lambda method, path: 403 if method == "PUT" and "a.txt" not in path else None
    cli.refused("dedup", f"{s3}/corpus", "-o", f"{s3}/out/")
    assert not store.names("out")
    reads = iter([None, "replace"])

    def fault(method, path):
        if method == "GET" and path.endswith("corpus/a.txt") and next(reads, None):
            store.put("corpus/a.txt", "new\nnew\n")

    store.put("corpus/a.txt", "old\n")
    proxy.fault = fault
    cli.ok("dedup", f"{s3}/corpus", "-o", f"{s3}/out/")
    assert store.get("out/a.txt") == b"new\n"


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


def error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>dummy-secret</Message></Error>"


@pytest.mark.parametrize("emptied", [True, False])
def test_a_users_object_under_a_shards_name_survives(s3, store, cli, emptied):
    cli.ok("dedup", f"{s3}/corpus", "-o", f"{s3}/out/")
    for key in store.names("out/") if emptied else ():
        store.client.delete_object(Bucket=store.name, Key=key)
    store.put("out/a.txt", "my only copy")
    assert f"{s3}/out holds a.txt" in cli.refused("dedup", f"{s3}/corpus/ü*", "-o", f"{s3}/out/")
    assert store.get("out/a.txt") == b"my only copy"


def test_a_users_copy_of_a_shard_survives(s3, store):
    write_shards(f"{s3}/out/", OLD)
    store.client.copy({"Bucket": store.name, "Key": "out/same.txt"}, store.name, "out/backup.txt")
    with pytest.raises(tallygram.InputError, match=r"holds backup\.txt"):
        write_shards(f"{s3}/out/", NEW)


def test_a_releases_list_vouches_for_exactly_its_shards(s3, store, proxy):
    store.put(".out.tallygram-shards", json.dumps(sorted(OLD)))
    store.put("out/same.txt", "0")
    with pytest.raises(tallygram.InputError, match=r"holds same\.txt"):
        write_shards(f"{s3}/out/", NEW)
    for name, text in OLD.items():
        store.put(f"out/{name}", text)
    proxy.fault = lambda method, path: 403 if method == "PUT" and "/out/de/" in path else None
    with pytest.raises(tallygram.InputError, match="denied"):
        write_shards(f"{s3}/out/", NEW)
    proxy.fault = lambda method, path: None
    write_shards(f"{s3}/out/", NEW)
    assert read_shards(f"{s3}/out") == NEW and not store.names(".out")
    write_shards(f"{s3}/out/", OLD)


@pytest.mark.parametrize("cut_at", ["/d/_temporary/tallygram/journal.json", "/d/c.jsonl"])
def test_a_mixed_pair_of_outputs_has_no_marker(s3, store, proxy, cli, cut_at):
    command = ("dedup", "c.txt", "-o", f"{s3}/k/", "--dropped", f"{s3}/d/")
    Path("c.txt").write_text("a\na\n")
    cli.ok(*command)
    Path("c.txt").write_text("b\nb\n")
    proxy.fault = lambda method, path: 403 if method == "PUT" and path.endswith(cut_at) else None
    cli.refused(*command)
    assert store.get("k/c.txt") == b"b\n" and json.loads(store.get("d/c.jsonl"))["text"] == "a"
    assert not {"k/_SUCCESS", "d/_SUCCESS"} & {*store.names()}
    proxy.fault = lambda method, path: None
    cli.ok(*command)
    assert json.loads(store.get("d/c.jsonl"))["text"] == "b"
    assert {"k/_SUCCESS", "d/_SUCCESS"} <= {*store.names()}


def test_rights_to_the_prefixes_alone_suffice(s3, store, proxy, cli):
    def policy(method, path):
        url = urlsplit(path)
        key = parse_qs(url.query).get("prefix", ["/".join(url.path.split("/")[2:])])[0]
        inside = key.startswith(("corpus/", "team/out/", "team/m/")) or url.query == "delete"
        missing = method in ("GET", "HEAD") and not url.query and unquote(key) not in store.names()
        return error(403, "AccessDenied") if missing or not inside else None

    proxy.fault = policy
    assert cli.json("dedup", f"{s3}/corpus", "-o", f"{s3}/team/out/")["kept"] == 3
    assert cli.json("dedup", f"{s3}/corpus/a*", "-o", f"{s3}/team/out/")["kept"] == 2
    cli.ok("train", f"{s3}/team/out", "-o", f"{s3}/team/m")
    assert store.names("team/out") == ["team/out/_SUCCESS", "team/out/a.txt"]
    assert "is denied" in cli.refused("peek", f"{s3}/labels.csv")


def test_a_conditional_put_has_the_version_that_a_listing_lacks(s3, store, monkeypatch):
    versioning = {"Status": "Enabled"}
    store.client.put_bucket_versioning(Bucket=store.name, VersioningConfiguration=versioning)
    version = store.client.put_object(Bucket=store.name, Key="m/k", Body=b"1")["VersionId"]
    bucket, modes, put = buckets.Bucket(s3), [], buckets.obstore.put
    monkeypatch.setattr(
        buckets.obstore, "put", lambda *given, mode: modes.append(mode) or put(*given, mode=mode)
    )
    seen = bucket.under("m")["m/k"]
    bucket.write_over("m/k", b"2", seen)
    assert [mode["version"] for mode in modes] == [version]
    with pytest.raises(buckets.Changed):
        bucket.write_over("m/k", b"3", seen)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error(400, "ExpiredToken"), "have expired"),
        (error(403, "InvalidObjectState"), "restore it first"),
        (error(301, "PermanentRedirect"), "check the region"),
    ],
)
def test_a_refusal_is_explained_by_its_code(s3, store, proxy, cli, answer, words):
    proxy.fault = lambda method, path: answer if method == "GET" and ".csv" in path else None
    message = cli.refused("peek", f"{s3}/labels.csv")
    assert words in message and "dummy" not in message


def test_an_expired_token_is_named_though_a_head_has_no_body(s3, store, proxy, cli):
    proxy.fault = lambda method, path: error(400, "ExpiredToken")
    assert "have expired" in cli.refused("peek", f"{s3}/labels.csv")


@pytest.mark.parametrize("key", ["redirects.txt", "NoSuchBucket status code: 403.txt"])
def test_a_timeout_is_retried_whatever_the_key_says(s3, store, proxy, cli, key):
    store.put(key, "a\nb\n")
    faults = iter([error(400, "RequestTimeout")])
    proxy.fault = lambda method, path: next(faults, None) if method == "GET" else None
    assert cli.json("dedup", f"{s3}/{key}")["read"] == 2


def test_a_denied_delete_comes_inside_a_200(s3, store, proxy):
    denial = "<Error><Key>k</Key><Code>AccessDenied</Code><Message>No</Message></Error>"
    proxy.fault = lambda method, path: (200, f"<DeleteResult>{denial}</DeleteResult>")
    with pytest.raises(tallygram.InputError, match="is denied"):
        buckets.Bucket(s3).remove(["k"])
    assert len(proxy.requests) == 1


def test_a_glob_minds_only_its_matches(s3, store, proxy, cli):
    store.put("corpus//odd.log", "x")
    proxy.fault = lambda method, path: store.put(f"corpus/{len(proxy.requests)}.txt.log", "x")
    assert cli.json("dedup", f"{s3}/corpus/*.txt")["read"] == 3
    assert cli.json("dedup", f"{s3}/corpus/**/*.txt")["read"] == 3
    proxy.fault = lambda method, path: None
    assert f"{s3}/corpus//odd.log cannot be read" in cli.refused("dedup", f"{s3}/corpus")


def test_markers_of_folders_are_no_files(s3, store, cli):
    for key in ("corpus/lang=fr/", "corpus/x_$folder$", "corpus", "out/", "out/old/"):
        store.put(key, "")
    store.put("corpus/empty.txt", "")
    cli.ok("dedup", f"{s3}/corpus", "-o", f"{s3}/out/")
    assert read_shards(f"{s3}/out") == TEXTS | {"empty.txt": ""}
    store.put("corpus/a.txt/b.txt", "b")
    assert "is a folder's too" in cli.refused("dedup", f"{s3}/corpus")


def test_a_public_bucket_is_read_without_keys(s3, store, cli, monkeypatch):
    store.client.put_object(Bucket=store.name, Key="open/a.txt", Body=b"a\n", ACL="public-read")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert cli.json("dedup", f"{s3}/open")["read"] == 1
    assert f"no credentials for {s3};" in cli.refused("dedup", f"{s3}/open", "-o", f"{s3}/out/")


def test_a_lapsed_sso_session_has_its_own_advice(s3, s3_endpoint, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    profile = ["[default]", "sso_session=s", "sso_account_id=1", "sso_role_name=r"]
    session = ["[sso-session s]", "sso_region=us-east-1", f"sso_start_url={s3_endpoint}"]
    write("aws-config", profile + session)
    done = subprocess.run([*TALLYGRAM, "peek", f"{s3}/k"], capture_output=True, text=True)
    assert done.returncode == 2 and "aws sso login" in done.stderr


def test_a_private_authority_is_trusted_if_named(s3, store, proxy, cli, monkeypatch):
    require(shutil.which("openssl"), "openssl is not on PATH")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(f"{request} {extensions}".split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    proxy.get_request = lambda: (context.wrap_socket(proxy.socket.accept()[0], True), ("", 0))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{proxy.server_port}")
    assert "AWS_CA_BUNDLE" in cli.refused("dedup", f"{s3}/corpus")
    monkeypatch.setenv("AWS_CA_BUNDLE", "ca.pem")
    assert cli.json("dedup", f"{s3}/corpus")["read"] == 3


def test_pages_of_a_model_that_was_never_published_are_mended(s3, store, proxy, cli):
    training = ("train", f"{s3}/corpus", "-o", f"{s3}/m")
    cli.ok(*training)
    views = store.get("m/views.sql")
    proxy.fault = lambda method, path: 403 if method == "PUT" and "manifest" in path else None
    cli.refused(*training, "--order", 2)
    proxy.fault = lambda method, path: None
    assert "describes another model" in cli.refused("check", f"{s3}/m")
    cli.ok(*training)
    assert store.get("m/views.sql") == views


def test_a_failed_gate_leaves_the_objects_as_they_are(s3, store, cli):
    outputs = ("-o", f"{s3}/k/", "--dropped", f"{s3}/d.csv", "--gate", "dropped_rate <= 0.1")
    cli.ok("dedup", write("c.txt", ["a", "b"]), *outputs)
    before = {key: store.get(key) for key in store.names()}
    assert cli("dedup", write("c.txt", ["x", "x"]), *outputs).code == 3
    assert {key: store.get(key) for key in store.names()} == before
