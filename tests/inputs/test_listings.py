"""Which files a folder, a glob or a list of names stands for."""

import os
from pathlib import Path

import pytest
from helpers import write

import tallygram


@pytest.mark.parametrize("again", ["in/a.txt", "in/../in/a.txt", "in", "in/*", "soft", "hard"])
def test_a_file_named_twice_counts_once(cli, again):
    write("in/a.txt", ["red fox", "grey owl"])
    Path("soft").symlink_to("in/a.txt")
    os.link("in/a.txt", "hard")
    assert cli.json("train", "in/a.txt", again, "-o", "m")["read"]["words"] == 4
    assert cli.json("score", "m", "in/a.txt", again)["sentences"] == 2
    assert cli.json("find", "in/a.txt", again, "--phrase", "fox")["count"] == 1
    assert cli.json("dedup", "in/a.txt", again)["read"] == 2


def test_two_files_with_the_same_content_both_count(cli):
    files = [write(name, ["red fox"]) for name in ("a.txt", "b.txt")]
    assert cli.json("train", *files, "-o", "m")["read"]["words"] == 4


@pytest.mark.parametrize("named", ["in", "in/*", "in/**/*"])
def test_our_own_folders_among_the_inputs_are_passed_over(cli, named):
    write("in/a.txt", ["red fox"])
    cli.ok("count", named, "-o", "in/counts")
    for order in (2, 3):
        assert cli.json("train", named, "-o", "in/model", "--order", order)["read"]["words"] == 2


def test_a_glob_may_still_ask_for_a_stored_table(cli):
    tallygram.train(["red fox"], "m")
    assert "word" in cli.json("peek", "m/*/vocab.parquet")["columns"]


@pytest.mark.parametrize("command", ["count", "index", "dedup"])
def test_our_own_folder_in_place_of_a_corpus_is_named_as_such(cli, command):
    cli.ok("count", write("a.txt", ["red fox"]), "-o", "counts")
    assert "counts is a model, report or other result" in cli.refused(command, "counts", "-o", "o/")
