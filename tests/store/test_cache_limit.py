"""The cache's size limit."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import write

from tallygram.store import cache_limit
from tallygram.store.cache import cache_area, scratch_folder, work_folder
from tallygram.store.cache_entries import cache_entry, finished_note, install

HOLDER = """
import sys
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import cache_entry, finished_note
with scratch_folder():
    print(finished_note(cache_entry("used")) is not None, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TALLYGRAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TALLYGRAM_CACHE_SIZE", "35KB")


def age(path, hours):
    os.utime(path, (time.time() - 3600 * hours,) * 2)


def add(name, hours_ago):
    with scratch_folder() as scratch:
        install(write(scratch / "draft/data", bytes(10_000)).parent, cache_entry(name), {})
        age(cache_entry(name), hours_ago)


def left(*names):
    return [name for name in names if cache_entry(name).exists()]


def tidy():
    with scratch_folder():
        pass


def test_what_was_used_least_recently_goes_and_nothing_of_the_users():
    foreign = [write(f"cache/{name}", "mine") for name in ("own", "tallygram-tokens/notes/a")]
    foreign.append(write("elsewhere/a", "mine"))
    cache_entry("link").symlink_to(Path("elsewhere").absolute())
    for path in foreign:
        age(path.parent, 1000)
    add("a", 4), add("b", 3), add("c", 2)
    assert finished_note(cache_entry("a")) == {}
    add("d", 1)
    assert left(*"abcd") == ["a", "c", "d"]
    assert all(path.exists() for path in foreign)


def test_what_another_process_uses_stays_until_it_ends(monkeypatch):
    add("used", 3), add("idle", 2)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as holder:
        assert holder.stdout.readline() == b"True\n"
        monkeypatch.setenv("TALLYGRAM_CACHE_SIZE", "1KB")
        tidy()
        assert left("used", "idle") == ["used"]
    tidy()
    assert left("used") == []


def test_unfinished_work_counts_and_stays_while_it_is_locked():
    def fail_after_writing():
        with work_folder(Path("model"), "key") as work:
            file = write(work / "data", bytes(50_000))
            age(work.parent, 1)
            tidy()
            assert file.exists()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_after_writing()
    tidy()
    assert not any(cache_area("work").iterdir())


def test_a_cache_within_its_limit_is_not_measured_again(monkeypatch):
    add("a", 1)
    measured = []
    monkeypatch.setattr(cache_limit, "bytes_under", lambda path, **_: measured.append(path) or 0)
    add("b", 1)
    assert not measured
    add("c", 1), add("d", 1)
    assert cache_entry("a") in measured


def test_commands_work_in_a_cache_that_is_too_small_for_them(cli, monkeypatch, s3):
    monkeypatch.setenv("TALLYGRAM_CACHE_SIZE", "0.1KB")
    write("a.txt", ["red fox", "red hen", "red fox"])
    assert cli.json("dedup", "a.txt", "-o", f"{s3}/a.txt")["kept"] == 2
    cli.ok("count", f"{s3}/a.txt", "-o", "counts")
    assert cli.sql("counts", "select count from counts where ngram = 'red'") == [(2,)]
    time.sleep(0.02)  # a file's time is coarse, and what was used this instant stays
    tidy()
    shown = cli.json("cache")
    assert (shown["bytes"], shown["limit"]) == (0, 100)
    monkeypatch.setenv("TALLYGRAM_CACHE_SIZE", "big")
    assert "TALLYGRAM_CACHE_SIZE must be a size" in cli.refused("dedup", "a.txt")
