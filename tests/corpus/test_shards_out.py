import bz2
import gzip
import json
import lzma
import os
import random
import signal
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TALLYGRAM, peer, random_corpus, snapshot, write, zstd

import tallygram
from tallygram.store.cache import cache_area

CODECS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TALLYGRAM_CACHE", str(tmp_path_factory.mktemp("cache")))


def shard(number, lines=80):
    rows = [{"id": n, "text": t} for n, t in enumerate(random_corpus(number, lines, words=6))]
    content = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    return write(f"in/{number}.jsonl.gz", gzip.compress(content, mtime=0))


@pytest.mark.parametrize("suffix", CODECS)
def test_json_lines_keep_their_bytes_and_their_compression(cli, suffix):
    line = '{"n":1.10,  "big": 123456789012345678901234567890, "text": "caf\\u00e9", "m": {}}'
    for name in ("a.jsonl", "sub/b.json"):
        write(f"in/{name}.{suffix}", CODECS[suffix].compress(f"{line}\n{line}\n".encode()))
    cli.ok("dedup", "in", "-o", "out/")
    found = {k: CODECS[suffix].decompress(v).decode() for k, v in snapshot("out").items()}
    kept = f'{line[:-1]},"source_file":"a.jsonl.{suffix}","source_line":1}}\n'
    assert found == {f"a.jsonl.{suffix}": kept, f"sub/b.json.{suffix}": ""}
    # The next step reads the empty shard too, and the row goes on naming its first source.
    cli.ok("dedup", "out", "-o", "again/")
    assert snapshot("again") == snapshot("out")


def test_each_shard_has_its_inputs_format_unless_told(cli):
    table = pa.table({"text": ["a", "b"], "price": [Decimal("1.10"), None], "raw": [b"\xff", b""]})
    Path("in/lang=de").mkdir(parents=True)
    pq.write_table(table, "in/lang=de/p.parquet", compression="gzip")
    write("in/t.csv", 'text,code\nb,1\n"c, d",007\n')
    write("in/u.txt", ["a", "e"])
    cli.ok("dedup", "in", "-o", "out/", "--dropped", "rest/")
    assert (
        Path("out/t.csv").read_text() == 'text,code,source_file,source_line\n"c, d",007,t.csv,3\n'
    )
    assert Path("out/u.txt").read_text() == "e\n"
    assert pl.read_ndjson("rest/u.jsonl")["text", "dropped"].rows() == [("a", "duplicate")]
    written = pq.ParquetFile("out/lang=de/p.parquet")
    assert written.metadata.row_group(0).column(0).compression == "GZIP"
    assert written.read().drop(["source_file", "source_line"]).to_pylist() == table.to_pylist()

    cli.ok("dedup", "in/*.*", "-o", "out/", "--output-format", "parquet")
    assert [*sorted(snapshot("out"))] == ["t.parquet", "u.parquet"]
    rows = [("b", "1"), ("c, d", "007"), ("a", None), ("e", None)]
    assert pl.read_parquet("out")["text", "code"].rows() == rows
    assert duckdb.sql("select text, code from 'out/*.parquet'").fetchall() == rows
    cli.ok("dedup", "in/lang=de", "-o", "one.parquet")
    assert pl.read_parquet("one.parquet")["lang"].to_list() == ["de", "de"]


def test_files_of_one_name_in_two_folders_stay_apart(cli):
    write("2025/day/a.txt", ["x"]), write("2026/day/a.txt", ["y"])
    cli.ok("dedup", "2025/day", "2026/day", "-o", "out/")
    assert snapshot("out") == {"2025/day/a.txt": b"x\n", "2026/day/a.txt": b"y\n"}


def test_nothing_of_the_users_is_replaced(cli):
    shard(0), write("mine/notes.txt", "mine")
    assert "notes.txt, which tallygram did not" in cli.refused("dedup", "in", "-o", "mine/")
    assert "holds the input" in cli.refused("dedup", "in", "-o", "in/")
    assert "lies in the input" in cli.refused("dedup", "in", "-o", "in/out/")
    assert "must end in /" in cli.refused("dedup", "in", "-o", "out")
    assert "lies in" in cli.refused("dedup", "in", "-o", "out/", "--dropped", "out/rest/")
    assert "plain text cannot hold" in cli.refused("dedup", "in", "-o", "out.txt")
    cli.ok("dedup", "in", "-o", "out/")
    write("out/README", "mine")
    assert "README" in cli.refused("dedup", "in", "-o", "out/")
    write("in/0.csv", "text\na\n")
    assert "would both be" in cli.refused("dedup", "in", "-o", "b/", "--output-format", "csv")


COMMANDS = {
    "percentile": ["filter", "model", "in", "--percentile", 50],
    "near": ["dedup", "in", "--near", 0.5, "-n", 2],
    "items": ["decontaminate", "in", "--items", "items.txt", "-n", 3],
}


@pytest.mark.parametrize("case", COMMANDS)
def test_only_what_changed_is_read_and_the_result_is_a_fresh_runs(cli, case, monkeypatch):
    tallygram.train(random_corpus(9, words=6), "model")
    write("items.txt", ["w0 w1 w2 w3", "w1 w0 w0"])
    command = [*COMMANDS[case], "-o", "out/", "--dropped", "rest/"]

    def run():
        summary = cli.json(*command)
        assert summary["kept"] + summary["dropped"] == summary["read"]
        return summary["files_read"], summary["files_written"]

    for number in (1, 2, 3):
        shard(number)
    assert run() == (3, 6)
    before = Path("out").stat(), Path("out/1.jsonl.gz").stat()
    assert run() == (0, 0)
    assert (Path("out").stat().st_ino, Path("out/1.jsonl.gz").stat().st_ctime_ns) == (
        before[0].st_ino,
        before[1].st_ctime_ns,
    )
    shard(4)
    read, written = run()
    assert read == 1 and (written == 2 or case == "percentile")
    shard(0), Path("in/2.jsonl.gz").unlink(), Path("out/3.jsonl.gz").unlink()
    assert run()[0] == 1
    for annotations in cache_area("tokens").glob("*/annotations.parquet"):
        annotations.write_bytes(b"spoiled")
    assert run() == (4, 0)
    incremental = snapshot("out"), snapshot("rest")
    monkeypatch.setenv("TALLYGRAM_CACHE", "fresh")
    cli.ok(*COMMANDS[case], "-o", "out2/", "--dropped", "rest2/")
    assert incremental == (snapshot("out2"), snapshot("rest2"))


def test_scores_follow_the_model_and_hits_the_items(cli):
    shard(0)
    results = []
    for seed in (1, 2):
        tallygram.train(random_corpus(seed, words=6), "model")
        items = write("items.txt", [f"w0 w{seed} w0"])
        results.append(cli.json("filter", "model", "in")["groups"][0]["head_cut"])
        assert cli.json("decontaminate", "in", "--items", items, "-n", 3)["files_read"] == 1
    assert results[0] != results[1]


def test_kills_leave_the_old_shards_or_the_new(cli):
    for number in range(12):
        shard(number, 400)
    cli.ok("dedup", "in", "-o", "new/")
    cli.ok("dedup", "in/1*", "-o", "out/")
    old, new, chance = snapshot("out"), snapshot("new"), random.Random(0)
    landed = 0
    for attempt in range(4):
        environment = os.environ | {"TALLYGRAM_CACHE": "killed"}
        process = subprocess.Popen([*TALLYGRAM, "dedup", "in", "-o", "out/"], env=environment)
        # The first kill comes while files are read, and the others while shards are written.
        sign = "killed/*/*/annotations.parquet" if not attempt else ".tallygram-draft-*/.new"
        earlier = {*Path().glob(sign)}
        while process.poll() is None and not {*Path().glob(sign)} - earlier:
            time.sleep(0.002)
        time.sleep(chance.random() * 0.03 * attempt)
        process.send_signal(signal.SIGKILL)
        landed += process.wait() == -signal.SIGKILL
        assert snapshot("out") in (old, new)
    assert landed >= 2, "the command ended before it was killed, so nothing was tried"
    cli.ok("dedup", "in", "-o", "out/")
    assert snapshot("out") == new and not [*Path().glob(".tallygram-draft-*")]


def test_parquet_keeps_the_types_that_pandas_gave_it(cli):
    pd = peer("pandas")
    frame = pd.DataFrame(
        {
            "text": ["a", "a", "b"],
            "at": pd.to_datetime(["2024-01-01T10:00:00+05:30"] * 3),
            "level": pd.Categorical(["hi", "lo", "lo"], ["lo", "mid", "hi"], ordered=True),
            "big": pd.array([2**53 + 1, 0, None], "Int64"),
        },
        pd.Index(["x", "y", "z"], name="key"),
    )
    frame.to_parquet(write("in/a.parquet", b""))
    cli.ok("dedup", "in", "-o", "out/")
    pd.testing.assert_frame_equal(pd.read_parquet("out")[frame.columns], frame.iloc[[0, 2]])


def test_csv_keeps_its_empty_cells_and_its_header_and_every_row_gets_a_source(cli):
    write("in/a.csv", ",text,n\n0,a,\n1,b,1\n"), write("in/b.csv", "text\n")
    write("in/c.jsonl", [{"text": "c", "source_file": "z", "source_line": 9}, {"text": "d"}])
    cli.ok("dedup", "in", "-o", "out/")
    assert Path("out/a.csv").read_text().splitlines()[1] == "0,a,,a.csv,2"
    cli.ok("dedup", "in/a.csv", "-o", "one.csv")
    assert Path("one.csv").read_text().startswith('"",text,n')
    assert Path("out/b.csv").read_text() == "text,source_file,source_line\n"
    assert pl.read_ndjson("out/c.jsonl").rows() == [("c", "z", 9), ("d", "c.jsonl", 2)]
    assert cli.json("dedup", "out")["kept"] == 4
