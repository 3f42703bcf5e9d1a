import html
import random
import re
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tallygram
from tallygram.command.errors import InputError

LINES = ["the tide is high", "the tide is low", "the <b>ferry</b> is late"]


def top_tables(page):
    tables = re.findall(r'<table class="top">(.*?)</table>', Path(page).read_text(), re.DOTALL)
    cells = r'<bdi>(.*?)</bdi></td><td data-value="(.*?)"'
    return [[(html.unescape(a), float(b)) for a, b in re.findall(cells, each)] for each in tables]


def test_the_page_lists_the_most_frequent_ngrams_of_all_partitions(tiny_partitions):
    choose = random.Random(0).choices
    lines = [choose("abcdefghijkl", range(1, 13), k=6) for _ in range(60)]
    tallygram.train([" ".join(line) for line in lines], "model", order=3)
    assert len(list(Path("model").glob("tables-*/ngrams_3/*.parquet"))) > 1
    _, *higher = top_tables("model/model.html")
    for n, rows in zip((2, 3), higher, strict=True):
        padded = [["<s>", *line, "</s>"] for line in lines]
        counts = Counter(" ".join(s[i : i + n]) for s in padded for i in range(len(s) - n + 1))
        assert [count for _, count in rows] == [count for _, count in counts.most_common(10)]
        assert [counts[ngram] for ngram in dict(rows)] == [count for _, count in rows]


def test_every_maker_of_a_model_names_its_page(cli):
    Path("a.txt").write_text("\n".join(LINES))
    commands = {
        "model": ["train", "a.txt", "--tokenizer", "whitespace"],
        "smoothed": ["smooth", "model", "--smoothing", "mle"],
        "imported": ["import", "a.arpa", "--tokenizer", "whitespace"],
        "mixed": ["mix", "model", "imported", "--weights", "0.25,0.75"],
    }
    for name, command in commands.items():
        assert f"Page: {name}/model.html" in cli.ok(*command, "-o", name).out
        if name == "model":
            cli.ok("export", "model", "-o", "a.arpa")
    assert ("<b>ferry</b>", 1) in top_tables("model/model.html")[0]
    assert "<b>ferry" not in Path("model/model.html").read_text()
    bigrams = tallygram.load("imported").table("ngrams_2")
    likeliest = bigrams["prob"].sort(descending=True).head(10).to_list()
    assert [prob for _, prob in top_tables("imported/model.html")[1]] == likeliest
    assert "0.7500" in Path("mixed/model.html").read_text()
    assert tallygram.load("mixed").table("components")["weight"].to_list() == [0.25, 0.75]


def test_info_writes_the_page_of_a_model_without_one(cli):
    tallygram.train(LINES, "model")
    page = Path("model/model.html")
    published = page.read_text()
    page.unlink()
    assert "Page:" not in cli.ok("info", "model").out
    assert f"Page: {page}" in cli.ok("info", "model", "--page", str(page)).out
    assert page.read_text() == published
    assert ".html" in cli.refused("info", "model", "--page", "model/manifest.json")


def test_a_model_gives_every_view_as_a_frame():
    Path("a.jsonl").write_text('{"text": "the tide is high"}\n{broken\n{"text": "it is low"}\n')
    model = tallygram.train("a.jsonl", "model", order=2, on_error="skip")
    with tallygram.connect(model) as database:
        for view in ("vocab", "ngrams_1", "ngrams_2", "contexts_1", "ngrams", "skipped"):
            assert_frame_equal(model.table(view), database.table(view).pl(), check_row_order=False)
    tallygram.train(["other words"], "model", order=1)
    assert model.table("contexts_1").filter(pl.col("w1") == "is")["total"].item() == 2
    with pytest.raises(InputError, match="did you mean vocab"):
        model.table("vocabs")
