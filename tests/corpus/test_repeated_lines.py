import random
import re
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import write

import tallygram
from tallygram.command.resources import Resources
from tallygram.tasks.corpus.clean.find_repeated_lines import find_repeated_lines

FOOTER = "Subscribe to our newsletter."
TEXTS = [f"One.\n{FOOTER}", f"Two.\n{FOOTER}\n\nThree.", "Four.", f"Five.\r\n{FOOTER}"]
LEFT = [TEXTS[0], "Two.\n\nThree.", "Four.", "Five."]


def records(texts):
    return [{"text": text} for text in texts]


def texts_in(path):
    return pl.read_ndjson(path)["text"].to_list()


def obvious(texts, long):
    """What is left of each kept text by its number, and how many lines went."""
    seen, left, removed = set(), {}, 0
    for number, text in enumerate(texts):
        if text.strip() and text in texts[:number]:
            continue
        lines = text.split("\n")
        rest = [line for line in lines if line.strip() not in seen]
        removed += len(lines) - len(rest)
        seen |= {line.strip() for line in lines} & long
        if rest == lines or "".join(rest).strip():
            left[number] = "\n".join(rest)
    return left, removed


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_lines_go_as_in_an_obvious_loop(cli, format):
    chance = random.Random(0)
    long = [f"Line {n} says “é” and \\n too" for n in range(150)]
    long += ["请订阅我们", "Подпишитесь на нас", "abcde fghij 12345"]
    short = ["", " ", "}", "---", "|---|:--|" * 9, "Yes.", "谢谢你们", "abcde fghij 1234"]

    def line():
        return chance.choice(["", "\t"]) + chance.choice(chance.choice([long, long, short]))

    texts = ["\n".join(line() for _ in range(chance.randint(1, 6))) for _ in range(600)]
    rows = pl.DataFrame({"text": texts}).with_row_index("id")
    Path("in").mkdir()
    rows[:200].write_ndjson("in/a.jsonl")
    rows[200:].write_parquet("in/b.parquet", row_group_size=70)
    outputs = ["-o", f"k.{format}", "--dropped", "d.jsonl", "--report", "account"]
    summary = cli.json("dedup", "in", "--lines", *outputs)
    left, removed = obvious(texts, set(long))
    kept = (pl.read_ndjson if format == "jsonl" else pl.read_parquet)(f"k.{format}")
    assert kept.columns == ["id", "text", "source_file", "source_line"]
    assert dict(kept["id", "text"].rows()) == left
    assert summary["removed_lines"] == removed
    assert summary["dropped_by_reason"].keys() == {"duplicate", "repeated_lines"}
    assert texts_in("d.jsonl") == [text for n, text in enumerate(texts) if n not in left]
    words = sum(len(re.findall(r"[一-鿿]|[^\s一-鿿]+", text)) for text in left.values())
    assert cli.sql("account", "select words_kept from steps") == [(words,)]


def test_a_first_copy_never_lies_in_a_dropped_document(cli):
    story = " ".join(f"w{n}" for n in range(100))
    texts = [story, f"{story}\n{FOOTER}", *TEXTS[:2], FOOTER, FOOTER]
    file = write("d.jsonl", records(texts))
    result = cli("dedup", file, "--lines", "--near", 0.8, "-o", "k.jsonl", "--clusters", "c.csv")
    assert texts_in("k.jsonl") == [story, *LEFT[:2]]
    assert "Removed 2 repeated line(s)" in result.out + result.err
    assert pl.read_csv("c.csv").filter("kept")["line"].to_list() == [1]


def test_json_keeps_its_other_bytes():
    record = (
        r"""{"n": 1.10, "a" : {"body":"x", "l": [{}, {"body": "\u00e9\/é\\n%s"}]}, "t": "%s\n" """
    )
    lines = [record % (rf"{n}\u000a{FOOTER}", FOOTER) + "}" for n in range(2)]
    tallygram.dedup(write("d.jsonl", lines), "k.jsonl", lines=True, text_column="a.l.-1.body")
    written = [line.split(',"source_file"')[0] for line in Path("k.jsonl").read_text().splitlines()]
    assert written == [lines[0][:-1], record % (1, FOOTER)]


@pytest.mark.parametrize(
    ("kind", "cell", "column"),
    [
        (pa.string(), lambda text: text, "c"),
        (pa.dictionary(pa.int16(), pa.string()), lambda text: text, "c"),
        (pa.list_(pa.string(), 1), lambda text: [text], "c"),
        (
            pa.struct({"n": pa.int8(), "t": pa.large_string()}),
            lambda text: {"n": 1, "t": text},
            "c.t",
        ),
        (
            pa.list_(pa.struct({"t": pa.string()})),
            lambda text: [{"t": FOOTER}, {"t": text}],
            "c.1.t",
        ),
    ],
)
def test_parquet_keeps_its_schema(kind, cell, column):
    table = pa.table(
        {"c": pa.array(map(cell, TEXTS), kind), "at": pa.array(range(4), pa.time32("ms"))}
    )
    pq.write_table(table, "d.parquet")
    for output in ("out/", "k.jsonl"):
        tallygram.dedup("d.parquet", output, lines=True, text_column=column)
    written = pq.read_table("out/d.parquet").select(["c", "at"])
    assert written.schema == pq.read_schema("d.parquet")
    assert (
        written["c"].to_pylist() == [*map(cell, LEFT)] == pl.read_ndjson("k.jsonl")["c"].to_list()
    )


def test_csv_and_plain_text():
    pl.DataFrame({"text": TEXTS, "n": ["007"] * 4}).write_csv("d.csv")
    write("d.txt", [f"  {FOOTER}", "", "Six.", ""])
    tallygram.dedup(["d.csv", "d.txt"], "out/", lines=True)
    written = pl.read_csv("out/d.csv", infer_schema=False)
    assert written["text", "n"].rows() == [(text, "007") for text in LEFT]
    assert Path("out/d.txt").read_text().splitlines()[:2] == ["", "Six."]


def test_a_shard_is_written_again_when_its_cuts_change():
    write("in/b.jsonl", records(TEXTS[1:2]))
    for earlier, left, written in [("One.", TEXTS, 2), (TEXTS[0], LEFT, 2), (TEXTS[3], LEFT, 1)]:
        write("in/a.jsonl", records([earlier]))
        assert tallygram.dedup("in", "out/", lines=True)["files_written"] == written
        assert texts_in("out/b.jsonl") == left[1:2]
    tallygram.dedup("in", "out/")
    assert texts_in("out/b.jsonl") == TEXTS[1:2]


@pytest.mark.parametrize("columns", [[], ["messages.*.content"], ["a", "b"], ["parts.0.content"]])
def test_a_text_that_is_no_one_field_is_not_rewritten(cli, columns):
    def record(text):
        chat = [{"role": "user", "content": text}]
        return {"messages": chat, "a": text, "b": "x", "parts": [{"content": [text, "x"]}]}

    file = write("d.jsonl", [*map(record, TEXTS)])
    flags = [word for column in columns for word in ("--text-column", column)]
    assert "one field of plain" in cli.refused("dedup", file, "--lines", *flags, "-o", "k.jsonl")
    assert not Path("k.jsonl").exists()


def test_one_turn_of_a_chat_is_rewritten():
    chats = [{"messages": [{"role": "user", "content": text}]} for text in TEXTS]
    tallygram.dedup(
        write("d.jsonl", chats), "k.jsonl", lines=True, text_column="messages.0.content"
    )
    assert [turns[0]["content"] for turns in pl.read_ndjson("k.jsonl")["messages"]] == LEFT


def test_the_commonest_lines():
    rows = [(1, 0, 7), (1, 1, 8), (2, 3, 8), (3, 0, 7), (3, 1, 8)]
    lines = pl.DataFrame(rows, ["document", "place", "high"], orient="row")
    lines.with_columns(low=0, words=3, lines_with_text=4).write_parquet("lines.parquet")
    pl.DataFrame(schema={"document": pl.Int64}).write_parquet("none.parquet")
    found = find_repeated_lines(Resources(), [Path("lines.parquet")], Path("none.parquet"))
    assert found.commonest(Resources(), 5).rows() == [(2, 3, 2), (3, 0, 1)]
