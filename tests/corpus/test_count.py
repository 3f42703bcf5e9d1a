"""Count tables, against a slow oracle and against a model."""

import json
import math
import random
from collections import Counter, defaultdict
from pathlib import Path

import polars as pl
import pytest
from helpers import peer, write

import tallygram


def oracle(records, order, least=1):
    """`records` are (source, document, text)."""
    counts, documents, totals = Counter(), defaultdict(set), Counter()
    for source, document, text in records:
        for words in map(str.split, text.split("\n")):
            for n in range(1, order + 1):
                for start in range(len(words) - n + 1):
                    key = source, n, " ".join(words[start : start + n])
                    counts[key] += 1
                    totals[key[2]] += 1
                    documents[key].add(document)
    return {k: (count, len(documents[k])) for k, count in counts.items() if totals[k[2]] >= least}


def found(counts):
    rows = counts.table("counts").rows()
    assert len({row[:3] for row in rows}) == len(rows)
    return {row[:3]: row[3:5] for row in rows}


def corpus(seed):
    chance = random.Random(seed)
    words = ["a", "b", "é", "语", "it's", '"', "nan"]

    def text():
        lines = (chance.choices(words, k=chance.randint(0, 7)) for _ in range(chance.randint(1, 3)))
        return "\n".join(map(" ".join, lines))

    return {
        f"c/{name}.jsonl": [
            {"text": text(), "kind": chance.choice(["x", "y", None])} for _ in range(40)
        ]
        for name in "pqr"
    }


@pytest.mark.parametrize("by", [None, "file", "kind"])
@pytest.mark.parametrize(("documents", "least"), [("rows", 1), ("files", 1), ("rows", 3)])
def test_counts_equal_a_slow_count(monkeypatch, by, documents, least):
    monkeypatch.setattr("tallygram.tasks.corpus.count.merge_pieces._ROWS_FOR_A_FILE", 1)
    records = []
    for name, rows in corpus(least).items():
        write(name, rows)
        for line, row in enumerate(rows):
            source = {None: "all", "file": name, "kind": row["kind"] or "(missing)"}[by]
            records.append((source, name if documents == "files" else (name, line), row["text"]))
    counts = tallygram.count(
        "c", order=4, by=by, documents=documents, min_count=least, tokenizer="whitespace"
    )
    assert found(counts) == oracle(records, 4, least)
    for source, words, _ in counts.table("sources").rows():
        assert words == sum(len(text.split()) for own, _, text in records if own == source)


def test_a_file_of_several_pieces(monkeypatch):
    monkeypatch.setattr("tallygram.inputs.shards.BLOCK_BYTES", 300)
    monkeypatch.setattr("tallygram.tasks.corpus.count.pieces._PIECE_WINDOWS", 150)
    rows = [row for own in corpus(0).values() for row in own]
    counts = tallygram.count(write("c.jsonl", rows), by="kind", tokenizer="whitespace")
    records = [(row["kind"] or "(missing)", n, row["text"]) for n, row in enumerate(rows)]
    assert found(counts) == oracle(records, 3)


def test_only_new_or_damaged_shards_are_counted(monkeypatch, tmp_path):
    monkeypatch.setenv("TALLYGRAM_CACHE", str(tmp_path / "cache"))

    def stamps():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("counts-*.parquet")}

    write("c/a.txt", "a b a")
    tallygram.count("c", "out", by="file")
    before = stamps()
    write("c/b.txt", "a c")
    expected = found(tallygram.count("c", "out", by="file"))
    assert len(stamps()) == 2 and before.items() <= stamps().items()
    next(iter(before)).write_bytes(b"damaged")
    assert found(tallygram.count("c", "out", by="file")) == expected


def test_the_novels_give_the_models_counts_and_pandas_reads_them(data):
    book = data / "novels/raw/Doyle_Hound_1902.txt"
    counts = tallygram.count(book, "counts", split="sentences")
    model = tallygram.train(book, order=3, split="sentences").table("ngrams")
    model = model.filter(~pl.col("ngram").str.contains("</?s>|<unk>"))
    plain = peer("pandas").read_parquet(counts.info()["parquet"])
    assert dict(zip(plain["ngram"], plain["count"], strict=True)) == dict(
        model.select("ngram", "count").rows()
    )


def test_keywords_and_collocations(cli):
    write("c/one.txt", ["a b a b c", "a b"])
    write("c/two.txt", ["c c c a d d"])
    cli.ok("count", "c", "--by", "file", "-o", "counts")
    with tallygram.connect("counts") as database:
        keywords = {row[0]: row for row in database.sql("from keywords('one.txt')").fetchall()}
        pair = database.sql("from collocations where w1 = 'a' and w2 = 'b'").fetchall()[0]
    for word, a, b in (("a", 3, 1), ("b", 3, 0), ("d", 0, 2)):
        test = peer("scipy.stats").chi2_contingency([[a, b], [7 - a, 6 - b]], False, 0)
        assert keywords[word][1:] == pytest.approx((a, b, a / 7e-6, b / 6e-6, a > b, test[0]))
    assert pair[2:] == pytest.approx((3, math.log2(3 * 13 / 4 / 3), 14 + math.log2(6 / 7)))
    assert "must name one row" in cli.refused("sql", "counts", "from keywords('three')")
    assert "from 1 to 3" in cli.refused("sql", "counts", "from keywords('one.txt', size := 4)")
    assert "longer than" in cli.ok("sql", "counts", "from counts where ngram = 'a b a b'").err
    assert "--by" in cli.refused("count", "c", "--by", "author", "-o", "other")
    assert not Path("other").exists()


def test_count_and_find_agree_on_sources_and_warn_of_spellings(cli):
    write("t.csv", ["g,text", "a,don\u2019t go", "a ,go", ",go go"])
    counts = tallygram.count("t.csv", "c", by="g").table("counts").filter(ngram="go")
    result = cli.ok("find", "t.csv", "--by", "g", "--phrase", "go", "--json")
    sources = {row["source"]: row["count"] for row in json.loads(result.out)["sources"]}
    assert sources == dict(counts.select("source", "count").rows()) == {"a": 2, "(missing)": 2}
    assert "don ' t" in cli.ok("sql", "c", "from counts where ngram = 'Don''t'").err
