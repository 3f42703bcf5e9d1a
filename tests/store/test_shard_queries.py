"""`sql` on a folder or glob of shards."""

import bz2
import gzip
from pathlib import Path

import polars as pl
from helpers import write

import tallygram


def test_shards_of_any_format_and_columns_are_one_view(cli):
    write("in/lang=de/a.jsonl", [{"text": "a", "n": 1}])
    write("in/lang=de/b.jsonl.gz", gzip.compress(b'{"text": "b", "late": [1]}\n'))
    write("in/lang=en/c.jsonl.bz2", bz2.compress(b'{"text": "c", "n": 2.5}\n'))
    write("in/lang=en/d.csv", ["text,n", "d,4"])
    write("in/lang=en/e.txt", ["007"])
    write("in/lang=en/f.jsonl", '{"text": "f"}\n'.encode("utf-16"))
    write("in/empty.jsonl", ""), write("in/empty.csv", ""), write("in/_SUCCESS", "")
    pl.DataFrame({"n": [7], "text": "g"}).write_parquet("in/g.parquet")
    pl.DataFrame({"text": "h", "lang": "own"}).write_ipc("in/lang=en/h.arrow")
    assert cli.sql("in", "select text, lang, n, late from rows order by text") == [
        ("007", "en", None, None),
        ("a", "de", 1, None),
        ("b", "de", None, [1]),
        ("c", "en", 2.5, None),
        ("d", "en", 4, None),
        ("f", "en", None, None),
        ("g", None, 7, None),
        ("h", "own", None, None),
    ]
    with tallygram.connect("in/*=de/*.jsonl*") as database:
        assert database.sql("select text, lang from rows").fetchall() == [("a", "de"), ("b", "de")]


def test_a_csv_column_has_one_type_in_all_shards(cli):
    write("in/a.csv", ["id,text", "1.10,a"]), write("in/b.csv", ["id,text", "1.10b,b"])
    assert cli.sql("in", "select id from rows") == [("1.10",), ("1.10b",)]


def test_empty_shards_have_no_rows(cli):
    write("in/a.jsonl", "")
    assert cli.sql("in", "select count(*) from rows") == [(0,)]


def test_a_cut_shard_is_refused_and_none_is_overwritten(cli):
    write("in/a.jsonl", [{"text": "a"}])
    assert "also an input" in cli.refused("sql", "in", "select 1", "-o", "in/a.jsonl")
    assert Path("in/a.jsonl").read_text() == '{"text": "a"}\n'
    write("in/b.jsonl.gz", gzip.compress(b'{"text": "b"}\n' * 9)[:-6])
    assert "truncated" in cli.refused("sql", "in", "select count(*) from rows")


def test_shards_in_an_object_store(cli, s3):
    write("in/lang=de/a.jsonl", [{"text": "a"}]), write("in/lang=en/b.jsonl", [{"text": "b"}])
    cli.ok("dedup", "in", "-o", f"{s3}/out/")
    assert cli.sql(f"{s3}/out/", "select text, lang from rows") == [("a", "de"), ("b", "en")]
    assert cli.sql(f"{s3}/out/*/b.*", "select text from rows") == [("b",)]


def test_no_whole_number_is_rounded(cli):
    write("in/a.jsonl", [{"n": 1.5, "hash": 2**70 + place, "mass": 6e23} for place in range(2)])
    pl.DataFrame({"n": [2**62 + 1, 2**62 + 2]}).write_parquet("in/b.parquet")
    query = "select count(distinct n), count(distinct hash), max(mass) from rows"
    assert cli.sql("in", query) == [(3, 2, 6e23)]
    assert cli.sql("in/a.jsonl", query) == [(1, 2, 6e23)]
