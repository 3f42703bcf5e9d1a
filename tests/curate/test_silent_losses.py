"""Records that a command could pass over without a word."""

import pytest
from helpers import write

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


def test_decontaminate_says_how_many_records_had_no_text_to_check(cli):
    write("c/a.jsonl", [{"text": "x y"}, {"content": "a b"}, {"text": " "}])
    write("c/b.txt", ["x", "", "y"])
    command = "decontaminate", "c", "--items", write("items.txt", "a b"), "--order", 2
    assert "2 record(s) have no text" in cli.ok(*command).err
    assert "2 record(s) have no text" in cli.refused(*command, "--strict")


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
        ("filter model c.txt -o out.csv", "1 empty document"),
        ("vectors c.txt -o out", "1 document(s) have no term"),
        ("drift c.txt d.txt -o out", "1 document(s) have no words"),
        ("find d.txt --phrase don't -o out.csv", "apostrophe"),
    ],
)
def test_strict_refuses_a_commands_own_warnings_of_its_inputs(cli, tmp_path, command, warning):
    write("c.txt", ["a b", "", "b"])
    write("d.txt", "don\u2019t")
    if "model" in command:
        tallygram.train(["a b"], "model", smoothing="witten-bell")
    assert warning in cli.refused(*command.split(), "--strict")
    assert not [*tmp_path.glob("out*")]


def test_keywords_take_a_sources_whole_name_before_the_end_of_anothers(cli):
    write("t.csv", ["site,text", "news,a a", "web/news,b", "blog,c"])
    cli.ok("count", "t.csv", "--by", "site", "-o", "counts")
    assert cli.sql("counts", "select ngram, count from keywords('news') limit 1") == [("a", 2)]
