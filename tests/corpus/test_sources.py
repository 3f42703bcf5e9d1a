"""Sources and groups whose names differ only in case or in a number's form."""

import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.tasks.corpus.count import merge_pieces

NAMES = ["de", "DE", "1990", "1990.0", "007", "7"]
FOLDED = {"007": 1, "1990": 2, "7": 1, "de": 2}


@pytest.fixture
def corpus():
    """Each spelling is in a file of its own, so that no piece sees two."""
    for number, name in enumerate(NAMES):
        write(f"in/{number}.csv", ["kind,text", f"{name},a b"])
    return "in"


@pytest.mark.parametrize(("fold", "sizes"), [(None, FOLDED), ("none", dict.fromkeys(NAMES, 1))])
def test_they_are_one_in_every_command(cli, corpus, fold, sizes, monkeypatch):
    monkeypatch.setattr(merge_pieces, "_ROWS_FOR_A_FILE", 1)
    counts = tallygram.count(corpus, by="kind", fold=fold)
    assert dict(counts.table("sources")["source", "documents"].rows()) == sizes
    rows = counts.table("counts").filter(ngram="a b")["source", "count"].rows()
    assert sorted(rows) == sorted(sizes.items())

    flags = ["--by", "kind", *(["--fold", fold] if fold else [])]
    found = cli.json("find", corpus, "--phrase", "a", *flags, "-o", "m.parquet")["sources"]
    assert {row["source"]: row["count"] for row in found} == sizes
    assert {row["per_million"] for row in found} == {500_000}
    assert dict(pl.read_parquet("m.parquet")["source"].value_counts().rows()) == sizes

    tallygram.train(["a b"], "model", smoothing="witten-bell")
    groups = cli.json("filter", "model", corpus, *flags)["groups"]
    assert {row["group"]: row["read"] for row in groups} == sizes


def test_a_groups_model_scores_each_spelling(cli, corpus):
    tallygram.train(["a b"], "model", smoothing="witten-bell")
    other = tallygram.train(["b a"], "other", smoothing="witten-bell")
    command = ["filter", "model", corpus, "--by", "kind", "--group-model", "De=other"]
    [group] = [row for row in cli.json(*command)["groups"] if row["group"] == "De"]
    expected = pytest.approx(other.score(["a b"])["perplexity"][0])
    assert (group["read"], group["min_kept"], group["max_kept"]) == (2, expected, expected)
    assert "--fold none" in cli.refused(*command, "--group-model", "de=model")


def test_files_stay_apart():
    write("in/a/1.0", ["x"]), write("in/a/1", ["x"])
    assert tallygram.count(["in/a/1.0", "in/a/1"], by="file").table("sources").height == 2
