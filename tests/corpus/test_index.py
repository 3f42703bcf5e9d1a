"""The index of a corpus, against brute force and against `find` on the files."""

import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import peer, write, zst_lines

import tallygram
from tallygram.corpus.index import segment, tracing, word_codes
from tallygram.tasks.corpus.index import build_part, plan_parts

SCRIPTS = {
    "unicode": ["a", "b", "é", "שלום", "你", "好", ","],
    "whitespace": ["A", "a", "a,", "नमस्ते", "你好"],
}


def random_documents(chance, words, count):
    """Each is a list of lines, which are lists of words. Some words take several bytes."""
    words = words * 60 + [f"w{n}" for n in range(300)]

    def line():
        return chance.choices(words, k=chance.choice([1, 3, 12, 40]))

    return [[line() for _ in range(chance.choice([1, 1, 3]))] for _ in range(count)]


def stored(chance, documents):
    """Write them as shards of random sizes. Returns the file and the line of each."""
    cuts = [0, *sorted(chance.choices(range(len(documents)), k=5)), len(documents)]
    places = []
    for number, (start, end) in enumerate(pairwise(cuts)):
        texts = ["\n".join(map(" ".join, lines)) for lines in documents[start:end]]
        write(
            f"in/{number}.jsonl", [{"id": f"d{n}", "text": t} for n, t in enumerate(texts, start)]
        )
        places += [(f"in/{number}.jsonl", line) for line in range(1, end - start + 1)]
    return places


def starts(phrase, words):
    return [n for n in range(len(words)) if words[n : n + len(phrase)] == phrase]


@pytest.mark.parametrize("tokenizer", SCRIPTS)
def test_answers_are_those_of_brute_force(tokenizer, monkeypatch):
    chance = random.Random(tokenizer)
    monkeypatch.setattr(plan_parts, "PART_BYTES", 4000)
    monkeypatch.setattr(build_part, "SEGMENT_WORDS", 200)
    documents = random_documents(chance, SCRIPTS[tokenizer], 150)
    documents += [[["a"] * 300, ["a"] * 299]]
    places = stored(chance, documents)
    index = tallygram.index("in", tokenizer=tokenizer)
    assert index.info()["segments"] > 2

    flat = [[word for line in lines for word in line] for lines in documents]
    phrases = [["a"] * 299, ["a"] * 301, ["absent"], ["a", "absent"]]
    for words in chance.choices(flat, k=40):
        first = chance.randrange(len(words))
        phrases.append(words[first : first + chance.choice([1, 2, 3, 9])])
    for phrase in phrases:
        followers, counts = Counter(), Counter()
        for number, lines in enumerate(documents):
            for line in lines:
                for start in starts(phrase, line):
                    followers[[*line, "</s>"][start + len(phrase)]] += 1
                    counts[*places[number], f"d{number}"] += 1
        text = " ".join(phrase)
        assert index.count(text) == index.count(phrase) == counts.total()
        assert dict(index.following(text)["word", "count"].rows()) == followers
        assert index.documents(text).drop("text").rows() == [(*k, n) for k, n in counts.items()]

    texts = [
        a[3:] + ["new"] * (len(a) % 2) + b[:-2] for a, b in zip(flat[::9], flat[5::9], strict=False)
    ]
    texts += [[], ["a"] * 70 + ["b"]]
    corpus = "|".join(f" {' '.join(words)} " for words in flat)
    expected, copies = [], []
    for place, words in enumerate(texts):
        end = 0
        for start in range(len(words)):
            before, end = end, max(end, start)
            while end < len(words) and f" {' '.join(words[start : end + 1])} " in corpus:
                end += 1
            expected.append(end - start)
            if end > before and end - start >= 4:
                counts = [len(starts(words[start:end], each)) for each in flat]
                first = next(number for number, count in enumerate(counts) if count)
                copies.append((place, start, end - start, sum(counts), *places[first]))
    traced = tracing.trace_texts(index, pl.Series(map(" ".join, texts)))
    assert traced.longest.tolist() == expected
    found = tracing.copies_in(index, traced, 4)
    assert found["place", "start", "words", "count", "file", "line"].rows() == copies


def test_codes_of_every_size_are_read_back_and_sort_as_said():
    ids = np.array([0, 1, 127, 128, 16383, 16384, 2**21 - 1, 2**21, 2**28 - 1], np.uint32)
    codes, places = word_codes.encode(ids)
    assert codes.tobytes() == b"".join(map(word_codes.code_of, ids.tolist()))
    assert word_codes.ids_at(codes, word_codes.word_starts(codes)).tolist() == ids.tolist()
    assert word_codes.word_starts(codes).tolist() == places[:-1].tolist()
    order = word_codes.in_code_order(20_000).tolist()
    assert order == sorted(range(20_000), key=word_codes.code_of)


def test_the_novels_known_counts_and_novelty(data):
    index = tallygram.index(data / "novels/train", tokenizer="whitespace")
    known = {"of the": 76_304, "at the end of the": 237, "as a matter of fact": 87}
    known |= {"for the first time in his life": 36, "it was the best of times": 0}
    assert {phrase: index.count(phrase) for phrase in known} == known
    followers = index.following("at the end of the")
    assert followers.height == 128
    assert followers["word", "count"].rows()[:3] == [("</s>", 12), ("passage", 12), ("week", 12)]
    assert index.info()["bytes"] < 9 * 16_164_503
    lines = pl.Series([*zst_lines(data / "novels/test.txt.zst")][:2000])
    traced = tracing.trace_texts(index, lines)
    lengths = traced.tokens.lengths
    left = np.repeat(lengths.cumsum(), lengths) - np.arange(lengths.sum())
    assert [((left >= n) & (traced.longest < n)).sum() for n in (4, 8)] == [19_791, 21_148]
    assert traced.longest.max() == 23


@pytest.mark.parametrize(
    ("corpus", "by"), [("sotu/addresses.jsonl.zst", "year"), ("novels/raw", "file")]
)
def test_find_gives_the_same_answers_as_on_the_files(cli, data, corpus, by):
    split = ["--split", "sentences"] if by == "file" else []
    cli.ok("index", data / corpus, "-o", "index", *split)
    phrases = ["libert*", "as * as", "dead man's chest", "* the moor", "no such thing zz"]
    asked = [*(part for each in phrases for part in ("--phrase", each)), "--by", by, *split]
    of_files = cli.json("find", data / corpus, *asked, "-o", "files.parquet")
    of_index = cli.json("find", "index", *asked, "-o", "index.parquet")
    assert of_index | {"output": None} == of_files | {"output": None} and of_index["count"] > 300
    assert pl.read_parquet("index.parquet").equals(pl.read_parquet("files.parquet"))


def test_an_index_keeps_short_columns_and_needs_no_files(cli):
    rows = [{"id": 7.0, "text": "Don’t go", "meta": {"Year": 1}, "tags": [1], "html": "x" * 999}]
    write("in/a.jsonl", rows), write("in/era=old/b.txt", ["don't stay"])
    pl.DataFrame(rows).write_parquet("in/c.parquet")
    cli.ok("index", "in", "-o", "index")
    Path("in").rename("gone")
    found = tallygram.find("index", phrase="don't", by="meta.year")
    assert found["source", "match", "id"].rows() == [
        ("1", "Don’t", "7"),
        ("1", "Don’t", "7"),
        ("(missing)", "don't", None),
    ]
    assert tallygram.find("index", phrase="stay", by="era")["source"].to_list() == ["old"]
    find = ["find", "index", "--phrase", "don't"]
    for flags, said in [
        (["--by", "html"], "long texts"),
        (["--by", "tags"], "lists"),
        (["--by", "yeer"], "no column 'yeer'"),
        (["--keep-case"], "without this --keep-case"),
        (["--fold", "none"], "curly"),
    ]:
        assert said in cli.refused(*find, *flags)
    assert "with -o" in cli.refused("index", "gone")


def test_a_new_shard_is_the_only_one_read_and_damage_is_mended(cli, monkeypatch):
    write("in/a.txt", ["red fox"]), write("in/c.txt", ["red hen"])
    assert cli.json("index", "in", "-o", "index")["files_read"] == 2
    monkeypatch.setenv("TALLYGRAM_CACHE", "fresh")
    write("in/b.txt", ["red fox"])
    assert cli.json("index", "in", "-o", "index")["files_read"] == 1
    assert tallygram.find("index", phrase="red")["file"].to_list() == [f"in/{n}.txt" for n in "abc"]
    Path("in/c.txt").unlink()
    cli.ok("index", "in", "-o", "index")
    assert cli.sql("index", "select word, count from following('RED')") == [("fox", 2)]

    file = next(Path("index").rglob(segment.ARRAYS))
    file.write_bytes(file.read_bytes().replace(b"\x80", b"\x81", 1))
    assert "is damaged" in cli.refused("check", "index")
    assert "is damaged" in cli.refused("sql", "index", "from ngram('red')")
    assert cli.json("index", "in", "-o", "index")["files_read"] == 1
    assert cli.sql("index", "select count from ngram('red fox')") == [(2,)]


def test_many_small_parts_are_joined(monkeypatch):
    monkeypatch.setattr(plan_parts, "_MOST_SMALL_PARTS", 2)
    segments = []
    for night in range(5):
        write(f"in/{night}.txt", [f"night {night}"])
        index = tallygram.index("in", "index")
        segments.append(index.info()["segments"])
    assert segments == [1, 2, 3, 1, 2] and index.count("night") == 5


def test_sql_asks_for_many_phrases_and_of_two_indexes(cli):
    cli.ok("index", write("a.txt", ["a b c", "a b"]), "-o", "a")
    cli.ok("index", write("b.txt", ["a b"]), "-o", "b", "--tokenizer", "char")
    many = "select p, count from (values ('A b'), ('c a')) t(p), ngram(p) order by p"
    assert cli.sql("a", many) == [("A b", 2), ("c a", 0)]
    assert cli.sql("a", "from words order by word") == [("a", 2), ("b", 2), ("c", 1)]
    both = tallygram.connect("a", {"old": "b"})
    assert both.sql("select n, count from old.ngram('a b')").fetchall() == [(3, 1)]
    assert "sentence marker" in cli.refused("sql", "a", "from ngram('<s> a')")


def test_a_phrase_in_subwords_is_counted_at_a_lines_start_and_after_a_space():
    library = peer("tokenizers")
    pieces = library.ByteLevelBPETokenizer()
    lines = ["red fox runs", "a red fox", "the red hen"]
    pieces.train_from_iterator(lines * 9, vocab_size=300, show_progress=False)
    pieces.save("tokenizer.json")
    index = tallygram.index(lines, "index", tokenizer_file="tokenizer.json")
    Path("tokenizer.json").unlink()
    assert tallygram.load("index").count("red fox") == index.count("red fox") == 2


def test_an_index_in_a_store(s3, cli):
    cli.ok("index", write("a.txt", ["a b c"]), "-o", f"{s3}/index")
    write("b.txt", ["a b"])
    assert cli.json("index", "a.txt", "b.txt", "-o", f"{s3}/index")["files_read"] == 1
    assert cli.json("find", f"{s3}/index", "--phrase", "a b")["count"] == 2
    assert tallygram.load(f"{s3}/index").count("a b") == 2


def test_wrapped_prose_names_the_line_on_which_a_phrase_begins(data):
    index = tallygram.index(next((data / "novels/raw").glob("Conrad*")))
    phrase = "but the little Flash could outsail every craft in those"
    assert index.documents(phrase)["line"].to_list() == [147]
    assert tallygram.trace(index, [phrase]).table("copies")["source_line"].to_list() == [147]
    assert index.count(["Flash", "could"]) == index.count("flash could") == 1
    with pytest.raises(tallygram.InputError, match="wildcard"):
        index.count("libert*")


def test_chinese_that_was_wrapped_by_its_characters_is_prose(data):
    sentences = (data / "wmt23/en-zh/refA.txt").read_text(encoding="utf-8").splitlines()
    paragraphs = ["".join(sentences[first : first + 6]) for first in range(0, len(sentences), 6)]
    lines = [each[n : n + 70] for each in paragraphs for n in range(0, len(each) + 70, 70)]
    assert tallygram.index(write("zh.txt", lines)).count("我们") == "".join(sentences).count("我们")
