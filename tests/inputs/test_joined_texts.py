"""Chats, several text columns and WET files, through the commands that read a corpus."""

import gzip
import io
import json
from pathlib import Path

import polars as pl
import pytest
from helpers import write
from warcio.warcwriter import WARCWriter

import tallygram
from tallygram.command.errors import InputError
from tallygram.inputs.formats import open_table
from tallygram.inputs.settings import TextReading
from tallygram.inputs.sources import Source

SYSTEM = " ".join(f"rule{number}" for number in range(200))
TALKS = [("red fox", "runs far"), ("red hen", "sits\nstill"), ("red fox", "runs far")]


def chat(*texts, system=None, roles=("user", "assistant"), **more):
    turns = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
    first = [{"role": "system", "content": system}] if system else []
    return {"messages": first + turns, **more}


def in_parts(*texts):
    return chat(*([{"type": "text", "text": text}] for text in texts))


def sharegpt(question, answer):
    return {
        "conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]
    }


def pair(question, answer):
    return {"prompt": question, "reply": answer}


def saved(name, records):
    if name.endswith(".jsonl"):
        return write(name, records)
    getattr(pl.DataFrame(records), f"write_{name.rpartition('.')[2]}")(name)
    return name


OUTPUTS = ("-o", "kept.jsonl", "--dropped", "gone.csv")
BOTH = ("--text-column", "prompt", "--text-column", "reply")
FORMS = [
    ("a.jsonl", chat, ()),
    ("a.parquet", in_parts, ()),
    ("a.jsonl", in_parts, ("--text-column", "messages.*.content")),
    ("a.parquet", sharegpt, ()),
    ("a.parquet", sharegpt, ("--text-column", "conversations.*.value")),
    ("a.csv", pair, BOTH),
]


@pytest.mark.parametrize(("name", "record", "flags"), FORMS)
def test_each_part_is_counted_as_lines_of_its_own(cli, name, record, flags):
    saved(name, [record(*talk) for talk in TALKS])
    write("lines.txt", [text for talk in TALKS for text in talk])
    cli.ok("count", name, *flags, "-o", "joined")
    cli.ok("count", "lines.txt", "-o", "plain")
    query = "select ngram, count from counts order by all"
    assert cli.sql("joined", query) == cli.sql("plain", query)
    assert cli.json("dedup", name, *flags)["kept"] == 2


def test_records_that_differ_are_no_copies_and_are_written_as_they_were(cli):
    def picture(url):
        return [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "a"}]

    def call(name):
        turn = {"role": "assistant", "content": None, "tool_calls": [{"name": name}]}
        return {"messages": [{"role": "user", "content": "a"}, turn]}

    distinct = [
        *(chat("a", "b\nc"), chat("a\nb", "c"), chat("a\nb\nc"), chat("a\n\nb", "c")),
        *(chat("a", "b"), chat("a", "b", roles=("assistant", "user")), chat("a", "b", image="x")),
        *(chat("a", "b", system="kind"), chat("a", "b", system="curt")),
        *(chat(picture("x"), "b"), chat(picture("y"), "b"), call("add"), call("subtract")),
    ]
    write("a.jsonl", distinct * 2)
    cli.ok("dedup", "a.jsonl", "-o", "out.jsonl")
    kept = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [{k: v for k, v in row.items() if "source" not in k} for row in kept] == distinct
    write("b.jsonl", [pair("a", None), pair(None, "a"), pair("a", "")])
    assert cli.json("dedup", "b.jsonl", *BOTH)["kept"] == 2


def test_a_shared_system_prompt_makes_no_chats_alike(cli):
    long = " ".join(f"word{number}" for number in range(80))
    records = [
        chat("name a tree", "an oak", system=SYSTEM),
        chat("name a bird", "a wren", system=SYSTEM),
        chat(long, "yes", system=SYSTEM),
        chat(long, "yes indeed", system=SYSTEM),
        chat(long, "yes", system="Another passage to judge."),
    ]
    write("a.jsonl", records)
    cli.ok("dedup", "a.jsonl", "--near", "0.8", *OUTPUTS)
    assert cli.sql("gone.csv", "select source_line from rows") == [(4,)]
    cli.ok("vectors", "a.jsonl", "--ngrams", "2", "-o", "v")
    terms = cli.sql("v", "select term from bags where id = '1' order by all")
    assert terms == [("a tree",), ("an oak",), ("name a",)]
    write("b.jsonl", [chat("name a tree", "an oak", system=SYSTEM)])
    cli.ok("drift", "b.jsonl", "a.jsonl", "-o", "d")
    assert cli.sql("d", "select documents, words from corpora limit 1") == [(1, 5)]
    cli.ok("count", "a.jsonl", "-o", "c")
    assert cli.sql("c", "select count from counts where ngram = 'rule7'") == [(4,)]


@pytest.mark.parametrize("flags", [(), ("--text-column", "messages")])
def test_an_item_is_found_in_any_turn_and_never_across_two(cli, flags):
    item = "how many rolls does the baker sell"
    records = [
        chat(item, "nine", system=SYSTEM),
        chat("how many rolls does", "the baker sell"),
        chat("go on", "nine", system=item),
    ]
    write("a.jsonl", records), write("items.txt", [item])
    cli.ok("decontaminate", "a.jsonl", "--items", "items.txt", *flags, *OUTPUTS)
    assert cli.sql("gone.csv", "select source_line from rows") == [(1,), (3,)]
    cli.ok("overlap", "a.jsonl", "--items", "items.txt", *flags, "-o", "found.csv")
    assert cli.sql("found.csv", "select status from rows") == [("contaminated",)]


def test_repeated_lines_are_cut_from_one_field_only(cli):
    footer = "Subscribe to our newsletter for more stories like this."
    write(
        "a.jsonl", [chat(footer, f"Story {number} is of the mill.\n{footer}") for number in (1, 2)]
    )
    for flags in ((), ("--text-column", "messages.*.content")):
        assert "joined from several" in cli.refused("dedup", "a.jsonl", "--lines", *flags)
    cli.ok("dedup", "a.jsonl", "--lines", "--text-column", "messages.-1.content", *OUTPUTS)
    last = json.loads(Path("kept.jsonl").read_text().splitlines()[-1])
    assert last["messages"] == chat(footer, "Story 2 is of the mill.")["messages"]


def test_a_phrase_is_quoted_within_its_turn(cli):
    write("a.jsonl", [chat(*talk) for talk in TALKS[:2]])
    cli.ok("find", "a.jsonl", "--phrase", "hen", "--phrase", "fox runs", "-o", "found.parquet")
    assert cli.sql("found.parquet", 'select line, "left", "right" from rows') == [(2, "red ", "")]


def test_chats_from_python():
    assert tallygram.dedup([chat(*talk) for talk in TALKS])["kept"] == 2


def test_a_turn_that_is_none_is_a_bad_record(cli):
    write("a.jsonl", [chat("a", "b"), {"messages": [*chat("a")["messages"], {"says": "b"}]}])
    assert "line 2" in cli.refused("dedup", "a.jsonl")
    assert cli.json("dedup", "a.jsonl", "--on-error", "skip")["kept"] == 1


def test_one_column_is_stored_as_a_string_and_several_stay_comparable(cli):
    write("a.jsonl", [pair(*talk) for talk in TALKS])
    tallygram.train("a.jsonl", "m", text_column=["prompt", "reply"], smoothing="witten-bell")
    cli.ok("score", "m", "a.jsonl", *BOTH[:2], "--report", "one")
    [stored] = json.loads(Path("one/manifest.json").read_text())["runs"]
    assert stored["settings"]["text_column"] == "prompt"
    cli.ok("score", "m", "a.jsonl", *BOTH, "--report", "r")
    [(signature,)] = cli.sql("r", "select signature from runs")
    assert signature.count("text_column") == 1
    assert "text_column:prompt+reply" in signature


def wet_bytes(pages, packed=False, kind="conversion"):
    file = io.BytesIO()
    writer = WARCWriter(file, gzip=packed)
    writer.write_record(writer.create_warcinfo_record("a.warc.wet", {"format": "WARC"}))
    for number, page in enumerate(pages):
        url, content = f"http://example.org/{number}", io.BytesIO(page.encode())
        writer.write_record(writer.create_warc_record(url, kind, content))
    return file.getvalue()


def test_a_wet_file_gives_its_pages_and_is_written_as_json_lines(cli):
    pages = ["Grüße\r\n\r\nWARC/1.0\nfrom the mill", "plums", "plums"]
    write("in/a.warc.wet.gz", wet_bytes(pages, packed=True))
    write("in/b.wet", wet_bytes(["rye"]))
    assert cli.json("dedup", "in", "-o", "out/")["read"] == 4
    [packed] = Path("out").glob("*.jsonl.gz")
    rows = [json.loads(line) for line in gzip.decompress(packed.read_bytes()).splitlines()]
    assert [row["text"] for row in rows] == pages[:2]
    assert rows[1]["url"] == "http://example.org/1"
    assert rows[1]["date"].endswith("Z")
    assert rows[1]["id"].startswith("<urn:uuid:")
    assert cli.sql("in", "select count(distinct id) from rows") == [(4,)]
    write("c.wet", wet_bytes(["<p>rye"], kind="resource"))
    assert "web archive" in cli.refused("dedup", "c.wet")


def test_a_wet_file_that_is_cut_inside_a_record_is_refused():
    whole = wet_bytes(["oats and rye"])
    for end in range(whole.rindex(b"WARC/1.") + 1, len(whole)):
        table = open_table(Source(write("a.wet", whole[:end]), "a.wet"), TextReading())
        with pytest.raises(InputError, match="truncated"):
            list(table.batches({"text": "text"}))
