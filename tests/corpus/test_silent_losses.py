"""Records that a command could pass over without a word."""

from pathlib import Path

import pytest
from helpers import snapshot, write

import tallygram

GOOD = [{"text": "a b c", "kind": "x"}, {"text": "b c d", "kind": "y"}]


@pytest.mark.parametrize("files", [1, 40])  # 40 are tokenized as a group
@pytest.mark.parametrize(
    "command",
    [
        "dedup c -o out/",
        "decontaminate c --items items.txt --order 2 -o out/",
        "filter model c --by kind -o out/",
        "vectors c -o out",
        "count c -o out",
        "find c --phrase a --by kind",
    ],
)
def test_a_file_without_a_valid_record_has_its_skips_counted(cli, command, files):
    for number in range(files):
        write(f"c/{number}.jsonl", GOOD)
    write("c/bad.jsonl", ['{"text": "cut off', "{oops"])
    write("items.txt", "c d")
    if "model" in command:
        tallygram.train(["a b c d"], "model", smoothing="witten-bell")
    assert cli.json(*command.split(), "--on-error", "skip")["skipped"] == {"invalid JSON": 2}


def test_a_file_of_items_without_a_valid_record_is_reported(cli):
    write("items/good.jsonl", GOOD)
    write("items/bad.jsonl", ["{oops"])
    flags = "--items", "items", "--order", 2, "--on-error", "skip"
    assert "skipped 1 bad" in cli.ok("decontaminate", write("c.txt", "a b"), *flags).err


@pytest.fixture(params=["dedup", "decontaminate --items items.txt", "filter model"])
def cleaning(request):
    """A command with a place for its input. The text `a b` passes each, and `c d c d c` fails."""
    write("items.txt", "c d c d c")
    name, *more = request.param.split()
    if name != "filter":
        return lambda path: [name, path, *more]
    tallygram.train(["a b"] * 9 + ["d c"], "model", smoothing="witten-bell")
    return lambda path: [name, *more, path, "--max-perplexity", 3]


@pytest.mark.parametrize("other", [{"notes": "b"}, {"text": None}, {"text": " ", "body": "b"}])
def test_a_record_whose_text_may_lie_elsewhere_is_asked_about(cli, cleaning, other):
    command = [*cleaning(write("c.jsonl", [{"text": "a b"}, other, other])), "-o", "k.jsonl"]
    assert "line 2" in cli.refused(*command, "--on-error", "skip")
    assert cli.json(*command, "--textless", "keep")["kept"] == 3
    assert cli.json(*command, "--textless", "drop")["dropped_by_reason"] == {"empty": 2}


@pytest.mark.parametrize("command", ["vectors c.jsonl -o out", "drift c.jsonl d.txt"])
def test_vectors_and_drift_ask_about_such_records_too(cli, command):
    write("c.jsonl", [{"text": "a b"}, {"body": "b"}]), write("d.txt", "a")
    assert "--textless" in cli.refused(*command.split())
    assert "1 document(s) have no" in cli.ok(*command.split(), "--textless", "keep").err
    assert "skipped 1" in cli.ok(*command.split(), "--textless", "drop").err


def test_empty_records_are_no_copies_of_each_other(cli):
    docs = write("c.csv", ["text,image", "a,0.png", ",1.png", ",2.png", " ,3.png", " ,4.png"])
    assert cli.json("dedup", docs)["kept"] == cli.json("dedup", docs, "--near", 0.8)["kept"] == 5


def test_blank_lines_stay(cli, cleaning):
    cli.ok(*cleaning(write("c.txt", "\na b\n\n \n\n")), "-o", "k.txt")
    assert Path("k.txt").read_text() == "\na b\n\n \n\n"


def test_a_failed_gate_leaves_every_output_as_it_was(cli, cleaning):
    flags = ["-o", "out/kept/", "--dropped", "out/rest.csv", "--gate", "dropped <= 0"]
    command = [*cleaning("in"), *flags]
    table = {"dedup": "--clusters", "decontaminate": "--matches"}.get(command[0])
    command += [table, "out/table.csv"] if table else ["--report", "report"]
    write("in/a.txt", ["a b"])
    cli.ok(*command)
    before = snapshot("out")
    write("in/b.txt", ["c d c d c"] * 2)
    result = cli(*command)
    assert result.code == 3 and "left as they were" in result.out
    assert snapshot("out") == before


@pytest.mark.parametrize("command", ["count c.jsonl -o out", "find c.jsonl --phrase a"])
def test_counted_words_never_lack_a_source(cli, command):
    write("c.jsonl", [*GOOD, {"text": "a a", "kind": {"of": "z"}}])
    assert "line 3" in cli.refused(*command.split(), "--by", "kind", "--on-error", "skip")


def test_count_finds_a_source_column_that_appears_late():
    rows = [{"text": "a", "pad": "x" * 100_000}] * 100 + [{"text": "b", "kind": "x"}]
    sources = tallygram.count(write("c.jsonl", rows), by="kind").table("sources")
    assert sources.rows() == [("(missing)", 100, 100), ("x", 1, 1)]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("filter model c.csv -o out.csv", "1 empty document"),
        ("vectors c.csv -o out", "1 document(s) have no term"),
        ("drift c.csv d.txt -o out", "1 document(s) have no words"),
    ],
)
def test_strict_refuses_a_commands_own_warnings_of_its_inputs(cli, tmp_path, command, warning):
    write("c.csv", ["n,text", "1,a b", "2,", "3,b"])
    write("d.txt", "a")
    if "model" in command:
        tallygram.train(["a b"], "model", smoothing="witten-bell")
    assert warning in cli.refused(*command.split(), "--strict")
    assert not [*tmp_path.glob("out*")]


def test_keywords_take_a_sources_whole_name_before_the_end_of_anothers(cli):
    write("t.csv", ["site,text", "news,a a", "web/news,b", "blog,c"])
    cli.ok("count", "t.csv", "--by", "site", "-o", "counts")
    assert cli.sql("counts", "select ngram, count from keywords('news') limit 1") == [("a", 2)]


def test_a_failed_gate_leaves_the_objects_of_a_bucket(cli, s3):
    outputs = ["-o", f"{s3}/kept/", "--dropped", f"{s3}/rest.csv"]
    command = ["dedup", "in", *outputs, "--gate", "dropped <= 0"]
    write("in/a.txt", ["a", "a"])
    assert cli(*command).code == 3
    write("in/a.txt", ["a", "b"])
    cli.ok(*command)
    write("in/a.txt", ["c", "c"])
    assert cli(*command).code == 3
    cli.ok("dedup", f"{s3}/kept/", "-o", "back.txt")
    assert Path("back.txt").read_text() == "a\nb\n"
