"""A line of wrapped prose is no document."""

import random
import textwrap
from pathlib import Path

import polars as pl
import pytest
from helpers import write

import tallygram

WORDS = [consonant + vowel + end for consonant in "bdfkl" for vowel in "aeo" for end in ("n", "st")]


def paragraph(seed):
    pick = random.Random(seed)
    return " ".join(" ".join(pick.choices(WORDS, k=21)).capitalize() + "." for _ in range(3))


PARAGRAPHS = [paragraph(seed) for seed in range(12)]


def wrapped(paragraphs):
    return "".join(f"{textwrap.fill(text, 66)}\n\n" for text in paragraphs)


def test_dedup_drops_whole_paragraphs(cli, small_parts):
    # This one shares its first lines with another, and must keep them.
    distinct = [*PARAGRAPHS, f"{PARAGRAPHS[0][:150]}{PARAGRAPHS[1][150:]}"]
    book = write("book.txt", wrapped([*distinct[:5], distinct[2], *distinct[5:]]))
    assert cli.json("dedup", book, "-o", "k.txt")["dropped"] == 1
    assert Path("k.txt").read_text() == wrapped(distinct)
    assert cli.json("dedup", book, "--input-format", "text")["dropped"] > 5


def test_decontaminate_drops_whole_paragraphs():
    book, item = write("book.txt", wrapped(PARAGRAPHS)), PARAGRAPHS[3][50:160]
    tallygram.decontaminate(book, "k.txt", items=[item], dropped="d.csv")
    assert Path("k.txt").read_text() == wrapped(PARAGRAPHS[:3] + PARAGRAPHS[4:])
    assert pl.read_csv("d.csv")["source_line"].item() == wrapped(PARAGRAPHS[:3]).count("\n") + 1


@pytest.mark.parametrize("split", [None, "sentences"])
def test_filter_scores_paragraphs_by_their_sentences(split):
    model = tallygram.train(PARAGRAPHS[::2], split="sentences", smoothing="witten-bell")
    book = write("book.txt", wrapped(PARAGRAPHS))
    groups = tallygram.filter(model, book, "k.txt", percentile=50, split=split)["groups"]
    assert Path("k.txt").read_text() == wrapped(PARAGRAPHS[::2])
    assert groups == tallygram.filter(model, PARAGRAPHS, percentile=50, split="sentences")["groups"]


def test_a_short_last_line_ends_a_paragraph_too():
    texts = [textwrap.fill(text[:-1], 66) + "\nand so on." for text in PARAGRAPHS]
    assert tallygram.dedup(write("book.txt", [*texts, texts[4]]), "k.txt")["read"] == 13
    assert Path("k.txt").read_text() == "\n".join([*texts, ""])
    assert tallygram.vectors("book.txt").info()["documents"] == 13


def test_find_and_count_read_across_the_margin():
    book = write("book.txt", wrapped(PARAGRAPHS))
    lines = Path(book).read_text().splitlines()
    phrase = " ".join(lines[6].split()[-2:] + lines[7].split()[:2])
    assert tallygram.find(book, phrase=phrase)["line", "match"].rows() == [(7, phrase)]
    assert tallygram.count(book).table("sources")["documents"].item() == 36
