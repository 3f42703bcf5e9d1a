"""No row, cell or character of a table is lost in reading it."""

import bz2
import csv
import json
import lzma
from pathlib import Path

import pytest
from helpers import write

import tallygram
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.json_text import whole_characters
from tallygram.inputs.lines import read_blocks
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source


@pytest.mark.parametrize("row_end", ["\n", "\r\n", "\r"])
def test_a_cell_keeps_its_line_ends(cli, row_end):
    texts = ["a\r\nb", "a\nb", "a\rb", "a\r\r\nb\r"]
    rows = ["id,text", *(f'{id},"{text}"' for id, text in enumerate(texts))]
    assert cli.json("dedup", write("d.csv", row_end.join(rows)), "-o", "out/")["kept"] == 4
    with Path("out/d.csv").open(newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == texts


@pytest.mark.parametrize("size", range(1, 8))
def test_line_ends_survive_wherever_a_block_ends(size):
    text = "a\r\n\r\nbb\rc\r\r\nd\n\re\r"
    blocks = read_blocks(Source(write("t", text), "t"), None, size=size, keep_ends=True)
    assert [line for block in blocks for line in block.ended_lines()] == text.splitlines(True)


def test_a_long_cell_is_read_and_the_users_own_limit_stays():
    limit = csv.field_size_limit()
    source = Source(write("t.csv", ["id,text", f'1,"{"a" * (limit + 1)}"']), "t.csv")
    assert len(CsvTable(source, Reading()).sample_of("text")[0]) == limit + 1
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("text", ["a\ud83d", "\ude00\ud83d", "\ud83d😀", "\\ud83d", "\\\ud83d"])
def test_only_halves_of_characters_are_replaced(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert json.loads(whole_characters(json.dumps(text))) == expected


@pytest.mark.parametrize("name", ["d.jsonl", "d.json"])
def test_half_an_emoji_is_read_and_written_back(cli, name):
    records = [{"text": "fine day \ud83d", "by": "\ude00"}, {"text": "rain"}, {"text": "rain"}]
    write(name, records if name == "d.jsonl" else json.dumps(records))
    cli.ok("dedup", name, "-o", "out/")
    [shard] = Path("out").glob("d.*")
    assert records[0].items() <= json.loads(shard.read_text().splitlines()[0]).items()
    for corpus in (name, [record["text"] for record in records]):
        assert tallygram.train(corpus).info()["read"]["sentences"] == 3


@pytest.mark.parametrize("above", [["1,a,b", "2,a,b"], ["1,,b"], ["1,a,b", ""]])
def test_data_above_the_header_stops(cli, above):
    command = [
        "eval",
        "labels",
        "--gold",
        write("d.csv", [*above, "id,gold,pred", "3,a,a", "4,b,b"]),
    ]
    assert "line 1: this looks like data" in cli.refused(*command)
    assert cli.json(*command, "--skip-titles")["rows"]["matched"] == 2


@pytest.mark.parametrize("above", [["Run 7"], ["Model:,bert", "Date:,May"], ["# a, b"]])
def test_titles_above_the_header_are_left_out(cli, above):
    shown = cli.json("peek", write("d.csv", [*above, "id,label", "1,a"]), "--strict")
    assert shown["rows"] == [{"id": "1", "label": "a"}]


def test_a_repeated_header_is_no_row_though_one_name_is_a_value(cli):
    file = write("d.csv", ["gold,pred", "gold,iron", "gold,pred", "iron,iron"])
    assert [row["pred"] for row in cli.json("peek", file, "--strict")["rows"]] == ["iron"] * 2


def test_a_late_value_in_an_unnamed_column_is_not_lost(cli):
    rows = ["text,", *["rye,"] * 150]
    cli.ok("dedup", write("empty.csv", rows), "-o", "a/")
    assert "line 152" in cli.refused("dedup", write("d.csv", [*rows, "oats,sown"]), "-o", "b/")


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_every_stream_of_an_archive_is_read(pack):
    text = b"red fox\n" * 50_000
    packed = pack(text) + b"\0" * 4 + pack(b"") + pack(text)
    with open_bytes(Source(write("c", packed), "c")) as file:
        assert file.read() == text * 2
    cut = Source(write("cut", packed[:-5]), "cut")
    with pytest.raises(tallygram.InputError, match="truncated"), open_bytes(cut) as file:
        file.read()
