"""Reuse, and what is left after a kill, a full disk or a second writer."""

import multiprocessing
import os
import random
import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import random_corpus, run_process, tables_of, write

import tallygram
from tallygram.cli.main import main
from tallygram.lm.counting import partitions

OLD, NEW = random_corpus(1, lines=50), random_corpus(2, lines=3000, words=60)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TALLYGRAM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def tokenized(cache):
    return {path: path.stat().st_mtime_ns for path in cache.glob("tallygram-tokens/*/0.bin")}


def test_only_changed_shards_are_tokenized_again(cli, cache):
    for number in range(3):
        write(f"c/{number}.txt", NEW[number::3])
    cli.ok("train", "c", "-o", "m")
    assert "count:" not in cli.ok("train", "c", "-o", "m").err
    before, stamp = tokenized(cache), Path("c/0.txt").stat()
    # The same size and time, so that only the content tells.
    write("c/0.txt", Path("c/0.txt").read_text().replace("w1 ", "w2 "))
    os.utime("c/0.txt", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    Path("c/1.txt").rename("c/renamed.txt")
    Path("c/2.txt").unlink()
    write("c/added.txt", OLD)
    cli.ok("train", "c", "-o", "m")
    assert len(tokenized(cache).items() - before.items()) == 2
    assert cli.json("cache")["bytes"] > 0 == cli.json("cache", "clear")["bytes"]
    cli.ok("train", "c", "-o", "fresh")
    assert tables_of("m") == tables_of("fresh")


def test_a_damaged_cache_is_made_anew(cli, cache):
    cli.ok("train", write("c.txt", NEW), "-o", "first")
    [path] = tokenized(cache)
    path.write_bytes(path.read_bytes()[:-9000] + bytes(9000))
    cli.ok("train", "c.txt", "-o", "second")
    assert tables_of("first") == tables_of("second")


def run_and_signal_start(started, folder, cache, arguments):
    os.chdir(folder)
    os.environ["TALLYGRAM_CACHE"] = str(cache)
    partitions.PARTITION_CELLS = 10_000
    sys.stdout = sys.stderr = Path("log").open("w")  # noqa: SIM115
    started.set()
    sys.exit(main(arguments))


@pytest.mark.parametrize(("kind", "kills"), [("model", 30), ("report", 10)])
def test_kills_at_random_points_leave_the_old_or_the_new(cli, cache, monkeypatch, kind, kills):
    monkeypatch.setattr(partitions, "PARTITION_CELLS", 10_000)
    # Forked from a process that has imported everything, so that kills land in the work itself.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "tallygram.api",
            "tallygram.flows.lm.train",
            "tallygram.flows.evaluation.evaluate",
            "pytest",
        ]
    )
    write("old.txt", OLD), write("new.txt", NEW)

    def command(name):
        labels = ["eval", "labels", "--gold", name, "--pred", name, "--resamples", "0"]
        labels += ["--list-cells", "text"]
        return [*(["train", name, "--order", "4"] if kind == "model" else labels), "-o", "out"]

    def start():
        started = context.Event()
        process = context.Process(
            target=run_and_signal_start, args=(started, Path.cwd(), cache, command("new.txt"))
        )
        process.start()
        assert started.wait(60)
        return process, time.monotonic()

    def state():
        if kind == "model":
            cli.ok("sql", "out", "select count(*) from ngrams")  # verifies every file
            return tables_of("out")
        return cli.sql(
            "out", "select count(*) from examples where run_id = (select max(run_id) from runs)"
        )

    process, began = start()
    process.join()
    duration, new = time.monotonic() - began, state()
    chance, killed = random.Random(0), 0
    while killed < kills:
        cli.ok(*command("old.txt"))
        old = state()
        process, _ = start()
        process.join(chance.uniform(0, duration))
        if process.is_alive():
            os.kill(process.pid, signal.SIGINT if chance.random() < 0.15 else signal.SIGKILL)
        process.join(60)
        if process.is_alive():
            process.kill()
            pytest.fail("the command hangs after Ctrl-C")
        killed += process.exitcode == -signal.SIGKILL
        assert state() in (old, new)
        cli.ok(*command("new.txt"))
        assert state() == new
        assert not [*Path("out").glob(".*"), *cache.glob("tallygram-running/*")]
        assert len([*Path("out").glob("tables-*")]) == (kind == "model")
    cli.ok(*command("old.txt"))
    assert not [*cache.glob("tallygram-work/*")]


def test_a_full_disk_is_explained_and_a_rerun_resumes(cli, cache, all_progress):
    cli.ok("train", write("old.txt", OLD), "-o", "m")
    before, command = tables_of("m"), ["train", write("new.txt", NEW), "--order", 5]

    def limit():  # the shuffle's file fits, and the counts' does not
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    failed = run_process(*command, "-o", "m", preexec_fn=limit)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert f"no space left in {cache}" in failed.stderr and "needs up to" in failed.stderr
    assert tables_of("m") == before
    resumed = cli.ok(*command, "-o", "m").err
    assert "shuffle" not in resumed and "count:" in resumed
    cli.ok(*command, "-o", "fresh")
    assert tables_of("m") == tables_of("fresh")


def test_two_writers_and_a_reader_never_meet_a_mixture():
    corpora = [write("a.txt", OLD), write("b.txt", NEW[:300])]
    totals = {tallygram.train(corpus, "m").info()["read"]["words"] for corpus in corpora}

    def write_often(corpus):
        for _ in range(8):
            tallygram.train(corpus, "m")
            tallygram.evaluate_labels(
                gold=corpus, pred=corpus, output="r", resamples=0, list_cells="text"
            )

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write_often, corpus) for corpus in corpora]
        while not all(writer.done() for writer in writers):
            with tallygram.connect("m") as database:
                query = """
                    select sum(count) from vocab where id > 2
                    union select sum(count) from ngrams_2 where w2 <> '</s>'
                """
                found = {total for (total,) in database.sql(query).fetchall()}
            assert len(found) == 1 and found <= totals
        for writer in writers:
            writer.result()
    with tallygram.connect("r") as database:
        assert database.sql("select count(*) from runs").fetchall() == [(16,)]


def test_many_tiny_shards_share_steps(cli, all_progress):
    for number, line in enumerate(NEW[:300]):
        write(f"c/{number}.txt", line)
    assert "tokenize: 1/1" in cli.ok("train", "c", "-o", "m").err
