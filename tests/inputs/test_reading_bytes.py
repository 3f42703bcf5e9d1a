"""Encodings, line ends, compression, file names, bad records and limits."""

import bz2
import codecs
import gzip
import lzma
import os
import subprocess
from pathlib import Path

import pytest
from helpers import TALLYGRAM, all_rows, tables_of, write, zstd

import tallygram
from tallygram.inputs import lines
from tallygram.inputs import shards as corpus
from tallygram.inputs.sources import Source

TEXT = "x^ café noir\nthé vert\n\nfin de l'été\n"
PACKERS = [gzip.compress, zstd.compress, bz2.compress, lzma.compress]


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (codecs.BOM_UTF8 + TEXT.encode(), []),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), []),
        (codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"), []),
        (TEXT.encode("utf-16-le"), ["--encoding", "utf-16-le"]),
        (TEXT.encode("cp1252"), ["--encoding", "windows-1252"]),
        (TEXT.replace("\n", "\r").encode(), []),
        (TEXT.replace("\n", "\r\n", 1).replace("t\n", "t\r").rstrip().encode(), []),
        *((pack(TEXT[:14].encode()) + pack(TEXT[14:].encode()), []) for pack in PACKERS),
    ],
    ids=lambda _: "",
)
def test_any_saving_of_a_text_gives_the_same_model(cli, content, flags):
    cli.ok("train", write("clean.txt", TEXT), "-o", "expected")
    cli.ok("train", write('lang=001/it\'s [a] "file".txt', content), "-o", "found", *flags)
    assert tables_of("found") == tables_of("expected")


@pytest.mark.parametrize("size", range(1, 8))
def test_block_boundaries_change_nothing(size):
    source = Source(write("c.txt", "é\r\n\r\nb\rc\r\r\nd".encode("utf-16")), "c.txt")
    assert (
        b"".join(block.data for block in lines.read_blocks(source, None, size=size))
        == "é\n\nb\nc\n\nd\n".encode()
    )


@pytest.mark.parametrize("pack", PACKERS)
def test_every_truncation_is_caught(pack):
    packed = pack(TEXT.encode() * 20)
    for length in range(len(packed) - 1, 9, -7):
        with pytest.raises(tallygram.InputError, match=r"truncated|damaged"):
            tallygram.train(write("c.txt", packed[:length]))


def test_a_legacy_encoding_is_suggested_and_then_read(cli):
    gold, pred = (
        write("g.txt", "وصل القطار".encode("cp1256")),
        write("p.txt", codecs.BOM_UTF8 + "وصل القطار".encode()),
    )
    command = ["eval", "text", "--gold", gold, "--pred", pred]
    assert "--encoding cp1256" in cli.refused(*command)
    assert cli.json(*command, "--encoding", "cp1256")["metrics"]["rouge1_f"] == 1


def test_unicode_line_separators_never_shift_the_pairing():
    gold, pred = write("g.txt", "a\u2028b\x85c\x0cd\ne\n"), write("p.txt", "a b c d\ne")
    assert tallygram.evaluate_text(gold=gold, pred=pred)["rouge1_f"] == 1


def test_a_folders_markers_are_passed_over_and_a_binary_file_is_named(cli):
    for name in ("part-0", ".part-0.crc", "_SUCCESS", ".hidden/x"):
        write(f"c/{name}", "red fox")
    assert cli.json("train", "c", "-o", "m")["read"]["sentences"] == 1
    write("c/photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    for flags in ([], ["--on-error", "skip"]):
        assert "c/photo.png, line " in cli.refused("train", "c", "-o", "m", *flags)


def test_skipped_records_are_counted_by_reason_and_listed(cli, monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_BYTES", 16)
    write("c/a.txt", b"red fox\n" * 20 + b"caf\xe9\n" + b"red fox\n" * 20 + b"nul\0\n")
    write(
        "c/b.jsonl", ['{"text": "red fox"}', "{broken", '{"other": 1}', "[]", '{"text": {"a": 1}}']
    )
    info = cli.json("train", "c", "-o", "m", "--on-error", "skip")
    assert all_rows("m") == all_rows(tallygram.train(["red fox"] * 41))
    assert info["skipped"] == dict.fromkeys(
        [
            "invalid UTF-8",
            "a NUL byte",
            "invalid JSON",
            "no text",
            "no JSON object",
            "a value that is no text",
        ],
        1,
    )
    places = [("c/a.txt", 21), ("c/a.txt", 42), *(("c/b.jsonl", line) for line in range(2, 6))]
    assert cli.sql("m", "select file, line from skipped") == places


def test_a_skipped_line_keeps_the_others_paired(cli):
    gold, pred = write("g.txt", b"a\n\xff\nc\n\ne\nf\n"), write("p.txt", b"a\nb\nc\nd\n\xff\nf\n")
    result = cli.json(
        "eval",
        "labels",
        "--gold",
        gold,
        "--pred",
        pred,
        "--on-error",
        "skip",
        "--missing",
        "drop",
        "-o",
        "r",
    )
    assert (result["metrics"]["accuracy"], result["rows"]) == (
        1,
        {"matched": 3, "missing": 1, "extra": 2},
    )
    assert cli.sql("r", "select file, line from skipped") == [
        ("g.txt", 2),
        ("g.txt", 4),
        ("p.txt", 5),
    ]


def test_limits_are_refused_with_their_place(cli, monkeypatch):
    nested = write("n.jsonl", ['{"text": "a"}', '{"text": ' + "[" * 100_000 + "]" * 100_000 + "}"])
    assert "line 2: not valid JSON (too large a number, or nested too deeply)" in cli.refused(
        "train", nested, "-o", "m"
    )
    long = write("long.txt", "a " * 70_000)
    assert "too long for rougeL" in cli.refused("eval", "text", "--gold", long, "--pred", long)
    monkeypatch.setattr(lines, "MOST_LINE_BYTES", 1 << 20)
    bomb = write("bomb.gz", gzip.compress(b"ok\n" + b"a" * (20 << 20)))
    assert "bomb.gz, line 2: longer than the limit" in cli.refused("train", bomb, "-o", "m")


def test_prose_gives_the_same_sentences_wrapped_or_not(cli):
    sentences = [
        "Mr. Brown met J. Smith at 3.5 knots.",
        '"Go!" she said.',
        "Why?",
        "火车到了。",
        "好",
        "The end",
    ]
    paragraphs = [" ".join(sentences[:3]), "".join(sentences[3:5]), sentences[5]]
    wrapped = write("w.txt", "\r\n\r\n".join(paragraphs).replace(" ", "\r\n", 6))
    expected = all_rows(tallygram.train(sentences))
    for given in (wrapped, write("u.txt", "\n\n".join(paragraphs)), [wrapped.read_text()]):
        assert all_rows(tallygram.train(given, "m", split="sentences")) == expected
    cli.ok("score", "m", wrapped, "--split", "sentences", "-o", "s.parquet")
    assert cli.sql("s.parquet", "select line from rows") == [(1,), (7,), (9,), (11,)]


def test_the_raw_novels_train_as_they_are(data):
    read = tallygram.train(data / "novels/raw", split="sentences").info()["read"]
    assert 12 < read["words"] / read["sentences"] < 30 and read["words"] > 450_000


def test_a_closed_pipe_hides_no_failed_gate():
    write("a.csv", ["gold,pred", "a,b", "b,b"])
    reader, writer = os.pipe()
    os.close(reader)
    command = [*TALLYGRAM, "eval", "labels", "--gold", "a.csv", "--gate", "accuracy >= 0.9"]
    assert subprocess.run(command, stdout=writer, stderr=writer).returncode == 3
    os.close(writer)


def test_a_closed_pipe_ends_quietly():
    tallygram.train(["a"], "m")
    command = [*TALLYGRAM, "sql", "m", "from range(1000000)", "--format", "csv"]
    with (
        Path("log").open("wb") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        process.stdout.readline()
        process.stdout.close()
    assert (process.returncode, Path("log").read_text()) == (0, "")


def test_a_corpus_on_one_long_line_trains():
    read = tallygram.train(write("one.txt", "red fox runs " * 800_000), order=3).info()["read"]
    assert (read["sentences"], read["words"]) == (1, 2_400_000)
