import random
from collections import Counter

import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.text.settings import TOKENIZERS
from tallygram.text.tokenizers import tokenizer_of

WORDS = ["As", "a", "ΟΔΟΣ", "İz", "cafe\u0301", "so\u00adft", "كِتَاب", "猫が", ",", "don’t", "x_1"]
YEARS = [(9, "a b a"), (10, "b c don’t"), (11, "c c b"), (100, "A b rare d")]


def by_year(folder="counts", years=YEARS, **settings):
    rows = pl.DataFrame(years, ["year", "text"], orient="row")
    tallygram.count(rows, folder, by="year", order=3, **settings)
    return folder


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_a_phrase_is_cut_as_the_corpus_was(tokenizer):
    pick = random.Random(1)
    lines = [" ".join(pick.choices(WORDS, k=5)) for _ in range(30)]
    how = {"tokenizer": tokenizer, "keep_case": tokenizer == "speech"}
    counts = tallygram.count(write("c.txt", lines), "counts", order=6, **how)
    cut, expected = tokenizer_of(how).cut_each, Counter()
    for words in cut(pl.Series(lines)):
        expected.update(tuple(words[a:b]) for b in range(len(words) + 1) for a in range(b))
    phrases = [*WORDS, "As a", "absent"]
    with tallygram.connect(counts) as database:
        for phrase, words in zip(phrases, cut(pl.Series(phrases)), strict=True):
            if words:
                found = database.execute("select ngram, count from ngram(?)", [phrase]).fetchall()
                assert found == [(" ".join(words), expected[tuple(words)])]


def test_a_trend_has_every_source_in_numeric_order(cli):
    rows = cli.sql(by_year(), "select source, count, words, per_million from trend('A B')")
    assert rows == [("9", 1, 3, 1e6 / 3), ("10", 0, 5, 0), ("11", 0, 3, 0), ("100", 1, 4, 250_000)]
    assert cli.sql("counts", "select count from trend('never')") == [(0,)] * 4
    average = "select avg(per_million) from counts where ngram = 'a'"
    assert "trend('a')" in cli.ok("sql", "counts", average).err


@pytest.mark.parametrize("macro", ["ngram", "trend"])
def test_no_zero_is_untrue(cli, macro):
    by_year(min_count=2, tokenizer="unicode"), by_year("all")
    assert cli.sql("counts", f"select sum(count) from {macro}('a')") == [(3,)]
    for folder, phrase, problem in [
        ("counts", "rare", "--min-count"),
        ("all", "a b rare d", "1 to 3 tokens"),
        ("all", "", "1 to 3 tokens"),
        ("all", "rar*", "wildcards"),
    ]:
        assert problem in cli.refused("sql", folder, f"select per_million from {macro}('{phrase}')")


def test_keywords_of_a_group_are_those_of_its_texts_as_one_source(cli):
    merged = by_year("merged", [(9 if year < 11 else year, text) for year, text in YEARS])
    expected = cli.sql(merged, "from keywords('9')")
    assert expected[0][1:3] == (1, 0) and cli.sql(merged, "from keywords(9)") == expected
    by_year()
    early = "(select list(source) from sources where source::int < 11)"
    for group in ("['9', '10']", "[10, 9, 9]", "range(9, 11)", early):
        assert cli.sql("counts", f"from keywords({group})") == expected
    for group, problem in [
        ("[9, 12]", "12 must name one row"),
        ("['9', null]", "null must name one row"),
        ("[]", "empty"),
        ("[9, 10, 11, 100]", "every source"),
    ]:
        assert problem in cli.refused("sql", "counts", f"select ngram from keywords({group})")


def test_straight_and_curly_quotes_add_up(cli):
    folder = by_year(years=[(1, "don’t don't"), (2, "don’t"), (3, "do")])
    assert cli.sql(folder, "select count, documents, sources from ngram('don''t')") == [
        (3, None, 2)
    ]
    trend = "select count, documents from trend('don’t')"
    assert cli.sql(folder, trend) == [(2, None), (1, 1), (0, 0)]
