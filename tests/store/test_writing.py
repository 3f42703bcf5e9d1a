"""Outputs are whole, belong together, and fail with one message that blames the right place."""

import fcntl
import json
import os
import re
import shlex
import signal
import stat
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from helpers import TALLYGRAM, random_corpus, require, snapshot, tables_of, write

import tallygram
from tallygram.command.errors import DamagedCache, InputError
from tallygram.store.arrays import load_arrays, save_arrays
from tallygram.store.locks import LOCK_FILE
from tallygram.store.outputs import drafting_file, drafting_files, put_in_place
from tallygram.store.table_files import write_table

TEXTS = random_corpus(2, lines=3000, words=300)
COMMAND = shlex.join(TALLYGRAM)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TALLYGRAM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def model():
    return tallygram.train(write("c.txt", TEXTS), "m")


def in_namespaces(script):
    """Run it with mounts and process ids of its own."""
    command = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c"]
    probe = subprocess.run(["sh", "-c", shlex.join([*command, "mount -t tmpfs none ."])])
    require(probe.returncode == 0, "unshare cannot make namespaces here")
    return subprocess.run([*command, script], capture_output=True, text=True, timeout=300)


def with_small_disk(script, size="16k"):
    Path("small").mkdir()
    return in_namespaces(f"mount -t tmpfs -o size={size} none small && {script}")


def test_a_draft_outlives_a_writer_in_another_pid_namespace(model):
    with drafting_file(Path("first.arpa")) as draft:
        draft.write_text("one half, ")
        assert in_namespaces(f"{COMMAND} export m -o second.arpa").returncode == 0
        with draft.open("a") as file:
            file.write("and the other")
    assert Path("first.arpa").read_text() == "one half, and the other"
    assert not [*Path().glob(".*")]


def test_a_killed_writers_draft_is_removed(cli, model):
    script = """
import os, pathlib
from tallygram.store.outputs import drafting_file
with drafting_file(pathlib.Path("m.arpa")) as draft:
    draft.write_text("half")
    os._exit(1)
"""
    subprocess.run([sys.executable, "-c", script])
    assert [*Path().glob(".*")]
    cli.ok("export", "m", "-o", "m.csv")
    assert not [*Path().glob(".*")]


def test_locks_are_on_regular_files_opened_for_writing(cli, monkeypatch):
    kinds, flock = set(), fcntl.flock

    def watched(file, mode):
        access = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
        kinds.add((stat.S_IFMT(os.fstat(file).st_mode), access))
        flock(file, mode)

    monkeypatch.setattr(fcntl, "flock", watched)
    for order in (2, 3):
        cli.ok("train", write("c.txt", TEXTS), "-o", "m", "--order", order)
    cli.ok("score", "m", "c.txt", "-o", "rows.csv", "--report", "r")
    cli.ok("cache", "clear")
    assert kinds == {(stat.S_IFREG, os.O_RDWR)}


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_readers_write_nothing_and_keep_their_tables(cli, has_lock_file):
    cli.ok("train", write("c.txt", TEXTS), "-o", "m")
    tables = Path("m", tables_of("m"))
    if not has_lock_file:
        (tables / LOCK_FILE).unlink()
    before = snapshot("m")
    read_only = "mount --bind m m && mount -o remount,ro,bind m"
    assert in_namespaces(f"{read_only} && {COMMAND} score m c.txt").returncode == 0
    reader = tallygram.Model("m")
    assert snapshot("m") == before
    cli.ok("train", "c.txt", "-o", "m", "--order", 2)
    assert tables.exists()
    del reader
    cli.ok("train", "c.txt", "-o", "m", "--order", 2)
    assert not tables.exists()


@pytest.mark.parametrize(
    "command",
    [
        "filter m c.txt --percentile 50 -o out/rows.csv --dropped small/rest.csv --report out/r",
        "filter m c.txt --percentile 50 -o out/rows.csv --dropped out/rest.csv --report small/r",
        "score m c.txt -o out/rows.csv --report small/r",
        "score m c.txt -o small/rows.csv --report out/r",
        "score m c.txt -o small/rows.xlsx",
        "train c.txt -o small/m",
        "count c.txt m.txt -o small/counts",
        "export m -o small/m.arpa",
        "export m -o small/m.parquet",
        "init small/demo",
    ],
)
def test_a_full_output_disk_is_named_and_nothing_changes(model, command):
    write("out/rows.csv", "old"), write("out/rest.csv", "old")
    write("m.txt", TEXTS[::2])
    before = snapshot("out")
    failed = with_small_disk(f"{COMMAND} {command}; echo $?; find small -type f")
    assert failed.stdout == "1\n" and "Traceback" not in failed.stderr
    assert f"no space left in {Path('small').absolute()}" in failed.stderr
    assert "TALLYGRAM_CACHE" not in failed.stderr and ".tallygram" not in failed.stderr
    assert snapshot("out") == before


@pytest.mark.parametrize(
    "command",
    [
        "export m -o m.arpa",
        "score m c.txt",
        "eval labels --gold c.txt --pred c.txt -o r",
        "sql m 'select 1 from range(2000)' -o rows.xlsx",
    ],
)
def test_a_full_cache_disk_is_named(model, command):
    failed = with_small_disk(f"TALLYGRAM_CACHE=small {COMMAND} {command}")
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert f"no space left in {Path('small').absolute()}" in failed.stderr
    assert "TALLYGRAM_CACHE" in failed.stderr


def test_a_failed_rename_undoes_the_others():
    targets = [write("a", "old"), Path("b"), Path("gone/c")]
    with pytest.raises(FileNotFoundError):
        put_in_place({target: write(f"drafts/{target.name}", "new") for target in targets})
    assert Path("a").read_text() == "old" and not Path("b").exists()


def test_a_folder_that_takes_an_outputs_name_is_left_alone():
    with pytest.raises(IsADirectoryError), drafting_files(write("a", "old"), Path("b")) as drafts:
        for path in [*drafts.values(), "b/mine"]:
            write(path, "new")
    assert snapshot(".") == {"a": b"old", "b/mine": b"new"}


def test_a_report_whose_page_cannot_be_replaced_gains_no_run(cli, model):
    cli.ok("score", "m", "c.txt", "--report", "r")
    Path("r/report.html").unlink()
    Path("r/report.html").mkdir()
    before = snapshot("r")
    assert "report.html" in cli.refused("score", "m", "c.txt", "--report", "r")
    assert snapshot("r") == before


def test_a_changed_digit_in_the_token_cache_is_noticed(cli, model, cache):
    right = cli.json("score", "m", "c.txt")
    for path in cache.glob("tallygram-tokens/*/done.json"):
        done = json.loads(path.read_text())
        done["tally"]["bytes"] += 10_000
        path.write_text(json.dumps(done))
    assert cli.json("score", "m", "c.txt") == right


@pytest.mark.filterwarnings("ignore:Data type alias")
def test_no_changed_bit_of_a_cached_array_file_changes_what_is_read():
    arrays, path = [np.arange(4, dtype=np.int32), np.ones((2, 1), np.int64)], Path("a/0.bin")
    save_arrays(path, arrays)
    whole = path.read_bytes()
    for bit in range(8 * len(whole)):
        write(path, (int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)))
        try:
            found = load_arrays(path)
        except DamagedCache:
            continue
        assert [(a.dtype, a.tolist()) for a in found] == [(a.dtype, a.tolist()) for a in arrays]


def test_a_changed_vocabulary_in_unfinished_work_is_noticed(cli, model, cache):
    Path("again").mkdir()
    in_namespaces(f"mount -t tmpfs -o size=16k none again && {COMMAND} train c.txt -o again")
    [path] = cache.glob("tallygram-work/*/*/words.parquet")
    pl.read_parquet(path).with_columns(pl.col("count") + 1).write_parquet(path)
    cli.ok("train", "c.txt", "-o", "again")
    assert tables_of("again") == tables_of("m")


def test_a_cell_is_measured_in_utf16_units():
    write_table(pl.LazyFrame({"text": ["😀" * 16_383 + "a"]}), Path("fits.xlsx"))
    for kind in (pl.String, pl.Categorical):
        with pytest.raises(InputError, match="A2 needs 40,000"):
            write_table(pl.LazyFrame({"text": ["😀" * 20_000]}, {"text": kind}), Path("long.xlsx"))
    assert not Path("long.xlsx").exists()


def test_text_that_looks_like_an_escape_is_exact_in_a_workbook():
    texts = ["_x000A_", "_x0041_x0042_", "_x0041\r", "_x005F_", "a\r\nb\0", "<r>a</r>", "_x1234"]
    write_table(pl.LazyFrame({"text": texts}), Path("out.xlsx"))
    with zipfile.ZipFile("out.xlsx") as book:
        sheet = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml"))
    cells = [
        re.sub("_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), cell.text)
        for cell in sheet.iterfind(".//{*}t")
    ]
    assert cells == ["text", *texts]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("files", [1, 2])
def test_weights_that_sum_past_int64_are_refused(cli, files):
    for number in range(files):
        write(f"c/{number}.csv", ["text,n", *[f"{'a ' * 1000},{10**13}"] * (1000 // files)])
    assert "scale them down" in cli.refused("train", "c", "--weight-column", "n", "-o", "m")


@pytest.mark.parametrize("earlier", ["pass", "loop(0)"])
def test_ctrl_c_in_compiled_code_is_one_message(earlier):
    script = f"""
import ctypes, os, signal, sys, time
import numba, numpy as np
from tallygram.cli import commands, main

signal.signal(signal.SIGINT, signal.default_int_handler)
kill, process = ctypes.CDLL(None).kill, os.getpid()
kill.argtypes = ctypes.c_int, ctypes.c_int

@numba.njit(nogil=True)
def loop(number):
    kill(process, number)
    return np.zeros(1), np.zeros(1)

{earlier}
commands.execute = lambda *_: (loop(2), [time.sleep(0.1) for _ in range(300)])
sys.exit(main.main(["cache"]))
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (128 + signal.SIGINT, "interrupted\n")
