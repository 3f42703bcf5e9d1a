"""Reports in an object store, whose runs are fetched only as they are read."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import test_object_stores
from helpers import TALLYGRAM
from test_object_stores import LABELS

import tallygram
from tallygram.remote.buckets import Bucket, in_parallel
from tallygram.runs.run import read_runs
from tallygram.store.folders import read_manifest, seal

store = test_object_stores.store

GATE = ("--gate", "accuracy not worse")


def evaluate(cli, output, *more):
    Path("labels.csv").write_text(LABELS)
    return cli("eval", "labels", "--gold", "labels.csv", "-o", output, *more)


def upload_copies(folder, url, count):
    """Store the folder's one run under new ids, one a night, and return those."""
    [entry] = read_manifest(Path(folder), "report")["runs"]
    source, entries, objects = Path(folder, entry["tables"]), [], {}
    for night in range(count):
        time = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=night)
        run_id = f"{time:%Y%m%dT%H%M%S}.000-{night:06x}"
        times = dict.fromkeys({"time", "date"} & entry.keys(), time.isoformat())
        entries.append(entry | times | {"run_id": run_id, "tables": f"runs/{run_id}"})
        for name in entry["files"]:
            objects[f"r/runs/{run_id}/{name}"] = (source / name).read_bytes()
        objects[f"r/runs/{run_id}/report.html"] = f"night {night}".encode()
    objects["r/manifest.json"] = json.dumps(seal("report", {"runs": entries})).encode()
    bucket = Bucket(url)
    in_parallel(lambda key: bucket.write(key, objects[key]), objects)
    return [each["run_id"] for each in entries]


def tables_fetched(proxy):
    return [path for how, path in proxy.requests if how == "GET" and path.endswith(".parquet")]


@pytest.fixture
def nights(s3, store, cli):
    def make(count):
        assert evaluate(cli, "local", *GATE).code == 0
        return upload_copies("local", s3, count)

    return make


def test_a_new_run_and_forget_fetch_only_what_they_need(s3, store, nights, request, cli):
    ids = nights(40)
    proxy = request.getfixturevalue("proxy")
    for output, more in [("pull", ("--baseline", f"{s3}/r")), (f"{s3}/r", ())]:
        shutil.rmtree(os.environ["TALLYGRAM_CACHE"])
        proxy.requests.clear()
        done = evaluate(cli, output, *GATE, *more, "--json")
        assert done.code == 0 and "deleted" not in done.err, done.err
        assert json.loads(done.out)["gates"][0]["passed"] is True
        assert 0 < len({path.split("/")[4] for path in tables_fetched(proxy)}) <= 12
        assert len(proxy.requests) < 70
        assert not [path for how, path in proxy.requests if how == "PUT" and "/2020" in path]
    assert all(f"runs/{run_id}/examples" in store.get("r/views.sql").decode() for run_id in ids)

    proxy.requests.clear()
    newest = json.loads(store.get("r/manifest.json"))["runs"][-1]["run_id"]
    kept = cli.json("forget", f"{s3}/r", "--keep", 2, "--run", newest)["kept"]
    assert len(proxy.requests) < 20 and not tables_fetched(proxy)
    assert len(kept) < 15 and {key.split("/")[2] for key in store.names("r/runs/")} == {*kept}
    assert store.get("r/report.html") == b"night 39"


@pytest.mark.parametrize(
    ("command", "tables"),
    [
        ("history", {"metrics", "classes"}),
        ("leaderboard", {"runs", "gates", "metrics", "examples"}),
    ],
)
def test_pages_fetch_only_their_tables(s3, proxy, cli, command, tables):
    evaluate(cli, f"{s3}/r", *GATE)
    shutil.rmtree(os.environ["TALLYGRAM_CACHE"])
    cli.ok(command, f"{s3}/r")
    assert {path.split("/")[-2] for path in tables_fetched(proxy)} == tables
    assert cli.sql(f"{s3}/r", "select count(*) from confusion") == [(3,)]


@pytest.mark.parametrize(("status", "words"), [(403, "is denied"), (503, "answered 503")])
def test_a_failed_fetch_is_no_deleted_run(s3, store, nights, proxy, cli, status, words):
    nights(1)
    before = store.get("r/manifest.json")
    proxy.fault = lambda how, path: status if how == "GET" and "/examples/" in path else None
    done = evaluate(cli, f"{s3}/r", *GATE)
    assert done.code in (1, 2) and words in done.err and "deleted" not in done.err
    assert store.get("r/manifest.json") == before


def test_a_fetched_table_is_checked_and_a_deleted_run_is_named(s3, store, nights, cli):
    first, last = nights(2)
    [key] = store.names(f"r/runs/{last}/examples/")
    store.put(key, "x" * len(store.get(key)))
    done = evaluate(cli, f"{s3}/r", *GATE)
    assert done.code == 2 and f"{s3}/{key} is damaged: its checksum" in done.err
    report = tallygram.load(f"{s3}/r")
    Bucket(s3).remove(store.names(f"r/runs/{last}/"))
    with pytest.raises(tallygram.TallygramError, match="removed or replaced after"):
        report.table("confusion")
    done = evaluate(cli, f"{s3}/r", *GATE)
    assert done.code == 0 and f"left out: {last}" in done.err.replace("'", "")
    assert store.names(f"r/runs/{first}/")


def test_a_baseline_that_a_rival_forgets_starts_the_command_again(s3, store, nights, proxy, cli):
    first, last = nights(2)
    rivals = [lambda: subprocess.run([*TALLYGRAM, "forget", f"{s3}/r", "--run", last], check=True)]

    def fault(how, path):
        if how == "GET" and path.endswith(".parquet") and rivals:
            rivals.pop()()

    proxy.fault = fault
    done = evaluate(cli, "pull", *GATE, "--baseline", f"{s3}/r")
    assert done.code == 0 and "deleted" not in done.err and not rivals
    assert {*tallygram.load("pull").table("gate_comparisons")["baseline_run"]} == {first}


def test_another_process_fetches_from_the_same_endpoint(s3, s3_endpoint, nights, proxy):
    nights(1)
    report = tallygram.load(f"{s3}/r")
    task = "import sys, tallygram; print(tallygram.Report(sys.argv[1]).examples.height)"
    elsewhere = os.environ | {"AWS_ENDPOINT_URL": s3_endpoint}
    command = [sys.executable, "-c", task, os.fspath(report)]
    done = subprocess.run(command, env=elsewhere, capture_output=True, text=True)
    assert done.stdout == "3\n", done.stderr
    assert len(tables_fetched(proxy)) == 1


def test_a_releases_entry_tells_whether_its_gold_values_are_lists():
    for archive in (Path(__file__).parents[1] / "released").glob("*.tar.xz"):
        with tarfile.open(archive) as stored:
            stored.extractall(archive.name, filter="data")
    seen = set()
    for folder in (path.parent for path in Path().rglob("runs")):
        for run in read_runs(folder) if (folder / "manifest.json").exists() else []:
            for file in (folder / run.tables / "examples").glob("*.parquet"):
                assert run.gold_lists == (pl.read_parquet_schema(file).get("gold") == pl.List), file
                seen.add((run.kind, run.gold_lists))
    assert seen >= {("labels", True), ("labels", False), ("tags", True), ("text", False)}


def test_a_systems_missing_object_loses_no_other_result(s3, store, cli):
    store.put("a.csv", "id,pred\n1,a\n2,b\n3,b\n")
    systems = ("--pred", f"a={s3}/a.csv", "--pred", f"b={s3}/b.csv")
    done = evaluate(cli, f"{s3}/r", *systems)
    assert done.code == 2 and f"{s3}/b.csv does not exist" in done.err
    [run] = json.loads(store.get("r/manifest.json"))["runs"]
    assert [*run["rows"]] == ["a"] and f"{s3}/b.csv" in run["absent"]["b"]
