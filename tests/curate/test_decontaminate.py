import random

import polars as pl
import pytest
from helpers import random_corpus, write

import tallygram


def ngrams(words, n):
    return {tuple(words[at : at + n]) for at in range(len(words) - n + 1)}


@pytest.mark.parametrize("seed", range(3))
def test_every_document_and_item_that_share_an_ngram_are_listed(seed, small_parts):
    texts, items = random_corpus(seed, 150, longest=14), random_corpus(seed + 9, 25)
    write("d.jsonl", [{"text": text.replace(" ", "\n", 1)} for text in texts])
    summary = tallygram.decontaminate(
        "d.jsonl", "k.jsonl", items=items, order=4, matches="m.parquet", dropped="r.jsonl"
    )
    shared = {
        (line, str(item)): len(ngrams(text.split(), 4) & ngrams(other.split(), 4))
        for line, text in enumerate(texts, 1)
        for item, other in enumerate(items, 1)
    }
    shared = {pair: count for pair, count in shared.items() if count}
    listed = pl.read_parquet("m.parquet")["line", "item", "matched_ngrams"].rows()
    assert {(line, item): count for line, item, count in listed} == shared
    assert {*pl.read_ndjson("r.jsonl")["source_line"]} == {line for line, _ in shared}
    assert summary["contaminated"] == len({item for _, item in shared}) > 0
    assert tallygram.overlap("k.jsonl", items=items, order=4)["file"].count() == 0


@pytest.mark.parametrize("seed", range(3))
def test_in_plain_text_a_match_takes_every_line_that_it_touches(seed, small_parts):
    chance = random.Random(seed)
    lines = [line * (chance.random() > 0.1) for line in random_corpus(seed, 300, 40, longest=5)]
    words = [(word, at) for at, line in enumerate(lines, 1) for word in line.split()]
    spans = [words[start : start + 7] for start in chance.sample(range(len(words) - 7), 40)]
    items = [" ".join(word for word, _ in span) for span in spans]
    tallygram.decontaminate(write("d.txt", lines), "k.txt", items=items, order=7, dropped="r.csv")
    assert {*pl.read_csv("r.csv")["source_line"]} == {at for span in spans for _, at in span}


def test_a_dropped_row_names_its_item_and_gates_count_items(cli):
    write("tests/a.jsonl", [{"id": "q1", "question": "Where does the ferry go?"}])
    write("tests/b.txt", ["too short", "The tide is high today"])
    docs = write("d.jsonl", [{"text": t} for t in ("So the TIDE is high.", "where does the", "x")])
    flags = [docs, "--items", "tests", "-n", 3]
    result = cli("decontaminate", *flags, "-o", "k/", "--dropped", "r.csv", "--gate", "dropped < 2")
    assert result.code == 3 and "1 of 3 items are too short" in result.err
    assert pl.read_csv("r.csv")["item", "item_file", "item_line", "match"].rows() == [
        ("3", "b.txt", 2, "the tide is"),
        ("q1", "a.jsonl", 1, "where does the"),
    ]
    flags = ["--items", "tests/b.txt", "-n", 3, "--gate", "contaminated <= 0"]
    assert (cli("overlap", docs, *flags).code, cli("overlap", "k", *flags).code) == (3, 0)


def test_items_that_are_all_too_short_are_no_clean_bill(cli):
    flags = [write("d.txt", ["a b c"]), "--items", write("i.txt", ["a b c"])]
    assert "too short" in cli.refused("decontaminate", *flags, "-o", "k.txt")
    assert "too short" in cli.refused("overlap", *flags, "--gate", "contaminated <= 0")


def test_blank_and_short_items_do_not_lower_the_rate(cli):
    write("corpus.txt", "the ferry leaves at noon")
    write("items.txt", ["the ferry leaves", "", "one two three", "", "hi"])
    found = cli.json("overlap", "corpus.txt", "--items", "items.txt", "-n", 3)
    assert (found["contaminated_rate"], found["too_short"]) == (0.5, 3)
