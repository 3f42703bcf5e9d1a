import json
import math
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import random_corpus, write, zst_lines

import tallygram

TEXTS = random_corpus(5, lines=200, words=20)


@pytest.fixture
def model():
    return tallygram.train(random_corpus(1, lines=300, words=20), "model")


@pytest.fixture
def documents():
    rows = [
        {"id": n, "lang": "ab"[n % 3 == 0], "text": text, "meta": {"tags": [n]}}
        for n, text in enumerate(TEXTS)
    ]
    return write("docs.jsonl", rows)


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def cut(values, percent):
    return np.percentile(values, percent, method="inverted_cdf")


def test_rows_keep_every_column_and_get_the_perplexity_that_score_gives(cli, model, documents):
    flags = ["-o", "kept.jsonl", "--dropped", "rest.jsonl", "--max-perplexity", 12]
    summary = cli.json("filter", "model", documents, *flags)
    kept, dropped = rows_of("kept.jsonl"), rows_of("rest.jsonl")
    assert (summary["read"], summary["kept"], summary["dropped"]) == (200, len(kept), len(dropped))
    assert max(r["perplexity"] for r in kept) <= 12 < min(r["perplexity"] for r in dropped)
    both = sorted(kept + dropped, key=lambda row: row["id"])
    assert [row["perplexity"] for row in both] == pytest.approx(model.score(TEXTS)["perplexity"])
    given = rows_of(documents)
    assert [{key: row[key] for key in given[0]} for row in both] == given


def test_min_kept_and_max_kept_are_scores_of_kept_documents(cli, model, documents):
    command = ["filter", "model", documents, "--by", "lang", "--max-perplexity", 12]
    groups = cli.json(*command, "-o", "kept.jsonl", "--report", "r")["groups"]
    for group in groups:
        kept = [row["perplexity"] for row in rows_of("kept.jsonl") if row["lang"] == group["group"]]
        assert (group["min_kept"], group["max_kept"]) == (min(kept), max(kept))
    stored = cli.sql("r", "select max_kept from cuts order by read desc")
    assert stored == [(group["max_kept"],) for group in groups]
    assert Path("r/report.html").read_text().count(">cut at") == len(groups) == 2
    shown = cli.ok(*command, "--report", "r").out
    assert f"CUT, up to {groups[0]['max_kept']:.5g}" in shown and "CUT, from" not in shown


def test_buckets_and_percentiles_are_numpys_within_each_group(cli, model, documents):
    flags = ["--by", "lang", "--percentile", 45, "-o", "kept.parquet", "--dropped", "rest.parquet"]
    cli.ok("filter", "model", documents, *flags)
    rows = pl.concat(map(pl.read_parquet, ["kept.parquet", "rest.parquet"]), how="diagonal")
    assert rows["meta"].dtype == pl.Struct({"tags": pl.List(pl.Int64)})
    for _, group in rows.group_by("lang"):
        values = group["perplexity"].to_numpy()
        buckets = np.searchsorted(cut(values, [30, 60]), values)
        assert group["bucket"].to_list() == [["head", "middle", "tail"][n] for n in buckets]
        assert group["dropped"].is_null().to_list() == (values <= cut(values, 45)).tolist()


def test_the_result_does_not_depend_on_shards_or_order(model, small_parts):
    write("one.txt", TEXTS)
    for number in range(3):
        write(f"many/{number}.txt", TEXTS[::-1][number::3])
    for name, workers in (("one.txt", 1), ("many", 3)):
        tallygram.filter(model, name, f"{workers}.parquet", keep="head,tail", workers=workers)
    first, second = (
        pl.read_parquet(f"{n}.parquet").drop("^source_.*$").sort("text") for n in (1, 3)
    )
    assert first.equals(second) and set(first["bucket"]) == {"head", "tail"}


def test_moore_lewis_ranks_by_the_difference_in_bits(model):
    general = tallygram.train(random_corpus(2, lines=300, words=40), "general")
    tallygram.filter(model, TEXTS, "kept.parquet", general_model=general, max_difference=-0.3)
    ours, theirs = (each.score(TEXTS)["perplexity"].log(2) for each in (model, general))
    expected = [value for value in ours - theirs if value <= -0.3]
    assert 0 < len(expected) < len(TEXTS)
    assert pl.read_parquet("kept.parquet")["cross_entropy_difference"].to_list() == pytest.approx(
        expected
    )


def test_a_group_can_have_its_own_model(model, documents):
    other = tallygram.train(random_corpus(3, words=6), "other")
    tallygram.filter(model, documents, "kept.parquet", by="lang", group_model={"b": other})
    for lang, own in (("a", model), ("b", other)):
        rows = pl.read_parquet("kept.parquet").filter(lang=lang)
        assert rows["perplexity"].to_list() == pytest.approx(own.score(rows["text"])["perplexity"])


def test_a_document_of_several_lines_is_scored_as_its_sentences(model):
    tallygram.filter(model, pl.DataFrame({"text": ["w0 w1\r\n\nw2"]}), "kept.parquet")
    lines = model.score(["w0 w1", "w2"])
    expected = 10 ** (-lines["log10_prob"].sum() / 5)
    assert pl.read_parquet("kept.parquet")["perplexity"].item() == pytest.approx(expected)


def test_empty_documents_are_dropped_aloud_and_our_columns_replace_none(cli, model):
    rows = [{"text": text, "bucket": "mine"} for text in ("w0 w1", "", " \n", "w2")]
    flags = ["-o", "kept.jsonl", "--dropped", "rest.jsonl"]
    said = cli.ok("filter", "model", write("docs.jsonl", rows), *flags).err
    assert "2 empty document(s)" in said and "tallygram_bucket" in said
    assert [(r["bucket"], r["dropped"]) for r in rows_of("rest.jsonl")] == [("mine", "empty")] * 2


def test_refusals_name_the_cause_and_write_nothing(cli, model, documents):
    start = ["filter", "model", "-o", "kept.parquet"]
    assert "none of 200 documents" in cli.refused(*start, documents, "--max-perplexity", 1)
    assert "lang" in cli.refused(*start, documents, "--by", "language")
    assert "--text-column" in cli.refused(*start, write("x.jsonl", [{"a": "w0", "b": "w1"}]))
    assert "every document is empty" in cli.refused(*start, write("e.jsonl", [{"text": ""}]))
    assert "no documents" in cli.refused(*start, write("e.txt", ""))
    assert not Path("kept.parquet").exists()


def test_a_model_that_cannot_read_what_would_be_kept_is_refused(cli, model):
    rows = [{"lang": "a", "text": text} for text in TEXTS[:9]]
    write("d.jsonl", rows + [{"lang": "b", "text": f"x{n}"} for n in range(40)])
    command = ["filter", "model", "d.jsonl", "--percentile", 10]
    assert "100% of the words that would be kept where lang is 'b'" in cli.refused(
        *command, "--by", "lang"
    )
    cli.ok(*command, "--by", "lang", "--max-unknown", 1)
    cli.ok(*command)  # most of the corpus is foreign to it, but that is what goes
    tallygram.train(["y z"], "general", smoothing="witten-bell")
    assert "or general" in cli.refused(*command, "--general-model", "general")


def test_a_model_for_a_group_that_is_not_there_is_refused(cli, model, documents):
    flags = ["--by", "lang", "--group-model", "german=model"]
    assert "'german'" in cli.refused("filter", "model", documents, *flags)


def test_the_report_holds_every_document_and_draws_the_cut(cli, model, documents, browse):
    shown = cli.ok("filter", "model", documents, "--keep", "head", "--report", "report").out
    assert "CUT, up to" in shown
    [(read, kept)] = cli.sql("report", "select count(*), count(*) - count(dropped) from documents")
    assert cli.sql("report", "select sum(kept + dropped), sum(kept) from histogram") == [
        (200, kept)
    ]
    assert read == 200 and 60 <= kept < 70
    page = browse("report/report.html")
    assert "cut at" in page.find_element("css selector", "svg.histogram").text


def test_shuffled_sentences_land_in_the_tail(data):
    model = tallygram.train(sorted((data / "novels/train").iterdir())[0], tokenizer="whitespace")
    chance, lines = random.Random(0), zst_lines(data / "novels/test.txt.zst")
    sentences = [words for line in lines if len(words := line.split()) >= 8][:5000]
    shuffled = [chance.sample(words, len(words)) for words in sentences[::10]]
    texts = pl.DataFrame({"text": [" ".join(words) for words in sentences + shuffled]})
    tallygram.filter(model, texts, "all.parquet")
    rows = pl.read_parquet("all.parquet").tail(len(shuffled))
    assert (rows["bucket"] == "tail").mean() > 0.98 and math.isfinite(rows["perplexity"].max())


def test_impossible_documents_are_never_among_the_best(cli, model):
    tallygram.train(["a b"], "mle", smoothing="mle")
    start = ["filter", "mle", write("docs.txt", ["b a", "a b", "b", "a a"]), "-o", "kept.jsonl"]
    for rule in (["--keep", "head,middle"], ["--percentile", 50]):
        said = cli.ok(*start, *rule, "--dropped", "rest.jsonl", "--report", "r").err
        assert "3 document(s) have an infinite perplexity" in said
        assert [row["text"] for row in rows_of("kept.jsonl")] == ["a b"]
        assert [row["perplexity"] for row in rows_of("rest.jsonl")] == [math.inf] * 3
    assert cli.sql("r", "select distinct sum(kept + dropped) from histogram group by run_id") == [
        (4,)
    ]
    assert "infinite" in cli.refused("filter", "model", "docs.txt", "--general-model", "mle")


def test_columns_of_any_type_are_kept_or_refused_by_name(cli, model):
    first = {
        "text": ["w0", None],
        "raw": [b"\xff", b""],
        "tag": pl.Series(["a", "b"], dtype=pl.Categorical),
    }
    Path("docs/lang=de").mkdir(parents=True)
    pl.DataFrame(first).write_parquet("docs/lang=de/1.parquet")
    pl.DataFrame({"text": ["w1"], "tag": ["c"]}).write_parquet("docs/2.parquet")
    command = ["filter", "model", "docs", "--textless", "drop"]
    cli.ok(*command, "-o", "kept.parquet", "--dropped", "rest.parquet")
    assert pl.read_parquet("kept.parquet")["tag", "raw"].rows() == [("c", None), ("a", b"\xff")]
    assert pl.read_parquet("rest.parquet")["text", "dropped"].rows() == [(None, "empty")]
    for target in ("kept.jsonl", "kept.csv"):
        assert "column 'raw'" in cli.refused(*command, "-o", target)


def test_wrapped_prose_scores_as_its_sentences_do():
    model = tallygram.train(["The tide is high.", "We sail at noon."])
    texts = ["The tide is high.\nWe sail at noon.", "The tide\nis high. We\nsail at noon."]
    tallygram.filter(model, texts, "kept.parquet", split="sentences")
    first, second = pl.read_parquet("kept.parquet")["perplexity"]
    assert first == second
