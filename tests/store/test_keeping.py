"""Nothing of the user's is deleted, changed on its way out, or shown to others."""

import json
import math
import os
import shutil
import stat
import threading
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from helpers import run_process, snapshot, tables_of, write

import tallygram
from tallygram.command.markup import latex_text
from tallygram.command.urls import without_credentials
from tallygram.flows.corpus.stages import writing
from tallygram.sql.engine import open_database
from tallygram.store.table_files import write_table


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("mine", ["my only copy\n", "RYE\n"], ids=["longer", "same size"])
@pytest.mark.parametrize("inputs", ["in", "in/a.txt"], ids=["replaced", "removed"])
def test_a_users_file_under_a_shards_name_survives(cli, mine, inputs):
    write("in/a.txt", "oats\n"), write("in/b.txt", "rye\n")
    cli.ok("dedup", "in", "-o", "out/")
    before = Path("out/b.txt").stat()
    os.utime(write("out/b.txt", mine), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "out holds b.txt" in cli.refused("dedup", inputs, "-o", "out/")
    assert snapshot("out") == {"a.txt": b"oats\n", "b.txt": mine.encode()}


def test_a_releases_list_vouches_for_exactly_its_shards(cli):
    write("c.txt", "oats\n"), write(".out.tallygram-shards", json.dumps(["a.txt", "b.txt"]))
    write("out/b.txt", "old")
    assert "out holds b.txt" in cli.refused("dedup", "c.txt", "-o", "out/")
    write("out/a.txt", "old")
    cli.ok("dedup", "c.txt", "-o", "out/")
    assert snapshot("out") == {"c.txt": b"oats\n"}


def test_an_output_judged_unchanged_is_not_replaced_meanwhile(monkeypatch):
    write("one/c.txt", "a\na\n"), write("two/c.txt", "b\nb\n")
    tallygram.dedup("one", "k/")
    rival = threading.Thread(target=tallygram.dedup, args=("two", "k/"), kwargs={"dropped": "d/"})
    drafting = writing.drafting_files

    def after_the_look(*targets):
        if rival.ident is None:
            rival.start()
            rival.join(2)  # it waits for us, or else has long finished
        return drafting(*targets)

    monkeypatch.setattr(writing, "drafting_files", after_the_look)
    tallygram.dedup("one", "k/", dropped="d/")
    rival.join()
    assert Path("k/c.txt").read_text() == "b\n"
    assert json.loads(Path("d/c.jsonl").read_text())["text"] == "b"


def test_pages_that_are_ahead_of_the_manifest_are_noticed_and_mended(cli):
    write("c.txt", "a b c")
    cli.ok("train", "c.txt", "-o", "m"), cli.ok("train", "c.txt", "-o", "next", "--order", 2)
    before = snapshot("m")
    for name in ("views.sql", "model.html"):
        shutil.copy(f"next/{name}", "m")
        assert f"m/{name} describes another model" in cli.refused("check", "m")
        cli.ok("train", "c.txt", "-o", "m")
        assert snapshot("m") == before
    cli.ok("check", "m")


def test_no_output_goes_among_a_stored_folders_own_files(cli):
    cli.ok("train", write("c.txt", "a b c"), "-o", "m")
    assert "own files" in cli.refused("export", "m", "-o", f"m/{tables_of('m')}/vocab.parquet")
    cli.ok("export", "m", "-o", "m/m.arpa")


@pytest.mark.parametrize("state", ["new", "open", "shared"])
def test_the_cache_is_closed_to_others(cli, monkeypatch, state):
    monkeypatch.setenv("TALLYGRAM_CACHE", "cache")
    if state != "new":
        Path("cache/tallygram-work").mkdir(parents=True)
        Path("cache").chmod(0o755), Path("cache/tallygram-work").chmod(0o755)
    if state == "shared":
        write("cache/theirs.txt", "x")
    cli.ok("dedup", write("c.txt", "a b"), "-o", "out/")
    assert {mode(area) for area in Path("cache").glob("tallygram-*")} == {0o700}
    assert mode("cache") == (0o755 if state == "shared" else 0o700)
    assert mode("out") == mode(write("plain/x", "").parent)


def test_spilled_rows_are_closed_to_others():
    with open_database() as database:
        [(folder,)] = database.sql("select current_setting('temp_directory')").fetchall()
        assert mode(Path(folder).parent) == 0o700


def test_a_private_output_stays_private(cli):
    for text in ("a\na\n", "b\nb\n"):
        cli.ok("dedup", write("c.txt", text), "-o", "out/", "--dropped", "rest.csv")
        if text[0] == "a":
            Path("out").chmod(0o700), Path("rest.csv").chmod(0o600)
    assert (mode("out"), mode("rest.csv")) == (0o700, 0o600)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://ann:p@s/s#w?d@127.0.0.1:1/api", "http://***@127.0.0.1:1/api"),
        ("https://token@host/x", "https://***@host/x"),
        ("s3:/id:key@bucket/k", "s3:/***@bucket/k"),
        ("https://host/k?a=1&X-Amz-Signature=abc", "https://host/k?a=1&X-Amz-Signature=***"),
        ("https://host/@ann", "https://host/@ann"),
    ],
)
def test_credentials_are_taken_out_of_urls(url, shown):
    assert without_credentials(f"at {url} (ann@home)") == f"at {shown} (ann@home)"


def test_a_servers_password_is_sent_and_never_shown(monkeypatch):
    sent = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers["Authorization"])
            self.send_error(404)

    write("c.txt", "a b"), write("job.toml", ["[[step]]", 'run = "dedup"', 'inputs = "c.txt"'])
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/api"
        monkeypatch.setenv("PREFECT_API_URL", f"http://ann:red%40fox@{address}")
        done = run_process("run", "job.toml", "--summary", "s.md", "--junit", "j.xml")
        server.shutdown()
    said = done.stdout + done.stderr + Path("s.md").read_text() + Path("j.xml").read_text()
    assert address in said and "fox" not in said
    assert set(sent) == {"Basic YW5uOnJlZEBmb3g="}  # ann:red@fox


@pytest.mark.parametrize(
    "line",
    [
        'params = { unused = "https://ann:fox@127.0.0.1/x" }',
        'runner = "dask"\nscheduler = "tcp://ann:fox@127.0.0.1:1"',
        'name = "https://ann:fox@127.0.0.1"',
    ],
)
def test_a_job_stores_no_url_with_a_password(cli, line):
    write("c.txt", "a b")
    write("job.toml", [line, "[[step]]", 'run = "dedup"', 'inputs = "c.txt"'])
    said = cli.refused("run", "job.toml", "--summary", "s.md")
    assert "fox" not in said + Path("s.md").read_text()


@pytest.mark.parametrize("value", [math.nan, [1.0, math.inf], {"deep": [math.nan]}])
def test_a_number_that_json_lacks_is_not_turned_into_null(cli, value):
    pl.DataFrame({"text": ["a"], "x": [value]}).write_parquet("in.parquet")
    outputs = [("out.jsonl",), ("out/", "--output-format", "jsonl")]
    for output in outputs if value is math.nan else [*outputs, ("out.csv",)]:
        assert "'x' holds NaN or infinity" in cli.refused("dedup", "in.parquet", "-o", *output)
    cli.ok("dedup", "in.parquet", "-o", "out/")


def test_a_query_does_not_save_infinity_in_a_list_as_null(cli):
    write("t.csv", "a\n1\n")
    assert "NaN or infinity" in cli.refused("sql", "t.csv", "select [a / 0] from t", "-o", "o.csv")
    cli.ok("sql", "t.csv", "select [a / 2] from t", "-o", "o.csv")


def test_nulls_and_infinity_go_into_json_lines(cli):
    rows = {"text": ["a", "b"], "x": [math.inf, None], "y": [[], [None, 1.5]]}
    pl.DataFrame(rows).write_parquet("in.parquet")
    cli.ok("dedup", "in.parquet", "-o", "out.jsonl")
    written = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert {name: [row[name] for row in written] for name in rows} == rows


def test_a_workbook_takes_every_type():
    cells = [
        (pl.Series([True]), True),
        (pl.Series([False]), False),
        (pl.Series([None]), None),
        (pl.Series([2**60]), str(2**60)),
        (pl.Series([0.1], dtype=pl.Float32), 0.1),
        (pl.Series([math.nan]), "nan"),
        (pl.Series([Decimal("1.10")]), 1.1),
        (pl.Series([Decimal("0.12345678901234567891")]), "0.12345678901234567891"),
        (pl.Series([date(2024, 2, 29)]), "2024-02-29"),
        (pl.Series([time(9, 30)]), "09:30:00"),
        (
            pl.Series([datetime(2024, 1, 2)]).dt.replace_time_zone("UTC"),
            "2024-01-02 00:00:00+00:00",
        ),
        (pl.Series([1], dtype=pl.Datetime("ns")), "1970-01-01 00:00:00.000000001"),
        (pl.Series([timedelta(hours=1)]), "PT1H"),
        (pl.Series(["hi"], dtype=pl.Categorical), "hi"),
        (pl.Series([[True]]), "[true]"),
        (pl.Series([{"a": 1}]), '{"a":1}'),
        (pl.Series(["<r>a & b</r>"]), "<r>a & b</r>"),
    ]
    write_table(pl.LazyFrame({f"c{n}": cell[0] for n, cell in enumerate(cells)}), Path("t.xlsx"))
    _, row = openpyxl.load_workbook("t.xlsx").active.values
    assert [(v, type(v)) for v in row] == [(value, type(value)) for _, value in cells]


def test_latex_has_commands_for_what_pdftex_lacks():
    assert latex_text("add-δ Δ≤F₁ Α e\u0301") == r"add-$\delta$ $\Delta$$\leq$F$_1$ A é"
