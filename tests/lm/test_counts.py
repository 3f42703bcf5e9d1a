"""Counts in and out: smoothing again, merging, and refusing what would give a wrong model."""

import polars as pl
import pytest
from helpers import all_rows, random_corpus, write
from oracle_lm import Oracle

import tallygram

LINES = [*random_corpus(21, lines=40), '" NA =1 007', "", 'say " a "']


def count_lines(lines, order):
    return [
        f"{' '.join(gram)}\t{count}"
        for gram, count in Oracle([*filter(None, lines)], order, "mle").raw.items()
    ]


@pytest.mark.parametrize(
    "settings", [{}, {"order": 2}, {"order": 1}, {"min_count": 9}, {"prune": "0,1"}]
)
def test_smoothing_stored_counts_equals_training(tiny_partitions, settings):
    stored = tallygram.train(LINES, order=4, smoothing="mle")
    again = tallygram.smooth(stored, smoothing="katz", **settings)
    assert all_rows(again) == all_rows(
        tallygram.train(LINES, smoothing="katz", **{"order": 4} | settings)
    )


@pytest.mark.parametrize("suffix", ["parquet", "tsv", "csv", None])
@pytest.mark.parametrize("fixed", [False, True])
def test_merged_counts_equal_training_on_everything(suffix, fixed):
    settings = {"keep_case": True, "vocab": write("v.txt", "w0 w1 NA never") if fixed else None}
    parts = [
        tallygram.train(lines, name, **settings)
        for name, lines in (("a", LINES[::2]), ("b", LINES[1::2]))
    ]
    if suffix:
        for name, part in zip("ab", parts, strict=True):
            tallygram.export(part, f"{name}.{suffix}")
        parts = [f"a.{suffix}", f"b.{suffix}"]
    merged = tallygram.train(parts)
    assert all_rows(merged) == all_rows(tallygram.train(LINES, **settings))
    assert merged.info()["settings"].items() >= {"tokenizer": "unicode", "keep_case": True}.items()


def test_exported_tables_hold_the_views_rows():
    model = tallygram.train(LINES)
    tallygram.export(model, "m.tsv")
    table = pl.read_csv("m.tsv", separator="\t", schema_overrides={"ngram": pl.String})
    assert table["provenance"][0].startswith("counts=complete")
    assert sorted(table.select("n", "ngram", "count", "prob").rows()) == [
        row[:4] for row in all_rows(model)
    ]


def test_other_tools_counts_train(cli):
    write("counts.txt", [*count_lines(LINES, 3), "<s>\t42"])
    assert "pass --counts" in cli.refused("train", "counts.txt", "-o", "m")
    cli.ok("train", "counts.txt", "-o", "m", "--counts")
    assert all_rows("m") == all_rows(tallygram.train(LINES, tokenizer="whitespace"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [line for line in count_lines(LINES, 3) if not line.endswith("\t1")],
            "not hold the complete counts",
        ),
        ([line for line in count_lines(["a b", "c"], 3) if "<s> c" not in line], "not the sums"),
        (["red fox runs\t3"], "ends in </s>"),
        (count_lines(LINES, 2), "pass --order 2"),
        (["a\t1", "b 2"], "line 2: no words before a tab"),
        (["a\t-1"], "line 1: the count must be a whole number"),
        (["<s> <s> a\t1"], "line 1: <s> may only begin"),
    ],
)
def test_incomplete_or_broken_counts_are_refused(cli, lines, message):
    assert message in cli.refused("train", write("c.tsv", lines), "--counts", "-o", "m")


def test_lossy_models_and_their_exports_are_refused(cli):
    corpus, other = write("c.txt", LINES), write("d.txt", LINES[:9])
    cli.ok("train", corpus, "-o", "whole")
    cli.ok("train", corpus, "-o", "pruned", "--prune", "0,0,1")
    cli.ok("train", corpus, "-o", "mapped", "--min-count", 9)
    cli.ok("train", other, "-o", "mapped2", "--min-count", 9)
    cli.ok("train", other, "-o", "chars", "--tokenizer", "char")
    cli.ok("export", "whole", "-o", "m.arpa")
    cli.ok("import", "m.arpa", "-o", "imported")
    for name, reason in (("pruned", "is pruned"), ("imported", "no counts")):
        cli.ok("export", name, "-o", f"{name}.tsv")
        assert reason in cli.refused("smooth", name, "-o", "new")
        assert reason in cli.refused("train", "whole", f"{name}.tsv", "-o", "new")
    for pair in (["mapped", "mapped2"], ["mapped", "whole"]):
        assert "different words into <unk>" in cli.refused("train", *pair, "-o", "new")
    assert "different tokenizers" in cli.refused("train", "whole", "chars", "-o", "new")
    assert "cannot have them back" in cli.refused(
        "smooth", "mapped", "--vocab", "whole", "-o", "new"
    )
    assert "pass --order 3" in cli.refused("smooth", "whole", "--order", 4, "-o", "new")
    cli.ok("smooth", "mapped", "--smoothing", "witten-bell", "-o", "mapped")


@pytest.mark.parametrize(
    ("method", "prob"), [("mle", 0.75), ("add-delta", 7 / 12), ("stupid-backoff", 7 / 12)]
)
def test_a_frequency_list_gives_shares(cli, method, prob):
    write("f.txt", ["the\t6", "fox\t2"])
    made = cli.ok("train", "f.txt", "--counts", "--order", 1, "--smoothing", method, "-o", "m")
    assert "shares among the listed" in made.err
    assert tallygram.load("m").predict().row(0) == ("the", pytest.approx(prob))
    cli.ok("check", "m")
    cli.ok("generate", "m")
    write("t.txt", "the fox")
    for command in ("score m t.txt", "classify --model a=m --model b=m fox"):
        assert "without <s> and </s>" in cli.refused(*command.split())
    with pytest.raises(tallygram.InputError, match="without <s> and </s>"):
        tallygram.load("m").score("the fox")
    cli.ok("export", "m", "-o", "m.tsv")
    for command in ("smooth m", "train m m", "train m.tsv"):
        message = cli.refused(*command.split(), "--order", 1, "--smoothing", "mle", "-o", "new")
        assert "incomplete count list" in message


@pytest.mark.parametrize(
    "method", ["kneser-ney", "katz", "absolute", "witten-bell", "add-delta --delta auto"]
)
def test_methods_that_need_rare_ngrams_refuse_a_frequency_list(cli, method):
    write("f.txt", ["the\t6", "fox\t2"])
    flags = f"--counts --order 1 -o m --smoothing {method}".split()
    assert "suits --smoothing mle, add-delta" in cli.refused("train", "f.txt", *flags)


@pytest.mark.parametrize("marks", [True, False])
def test_a_cut_list_of_trigrams_gives_shares_within_each_context(cli, tiny_partitions, marks):
    raw = Oracle(random_corpus(3, lines=300), 3, "mle").raw
    kept = {g: c for g, c in raw.items() if c > 1 and (marks or not {"<s>", "</s>"} & {*g})}
    top = {g: c for g, c in kept.items() if len(g) == 3} | {("only", "first", "w0"): 4}
    flags = ["--counts", "-o", "m", "--smoothing"]
    write("top.txt", [f"{' '.join(gram)}\t{count}" for gram, count in top.items()])
    assert "wrong model" in cli.refused("train", "top.txt", *flags, "stupid-backoff")
    cli.ok("train", "top.txt", *flags, "mle")
    shares = {" ".join(g): c / sum(top[o] for o in top if o[:2] == g[:2]) for g, c in top.items()}
    assert dict(cli.sql("m", "select ngram, prob from ngrams where n = 3")) == pytest.approx(shares)
    assert tallygram.load("m").predict("only first").rows() == [("w0", 1)]
    cli.ok("check", "m")
    write("all.txt", [f"{' '.join(gram)}\t{count}" for gram, count in kept.items()])
    assert "its own lower counts" in cli.refused("train", "all.txt", *flags, "mle")


def test_a_cut_list_with_sentence_marks_scores(cli):
    write("c.txt", ["<s> red\t4", "red fox\t3", "red hen\t1", "fox </s>\t2"])
    cli.ok("train", "c.txt", "--counts", "--order", 2, "--smoothing", "mle", "-o", "m")
    assert 10 ** tallygram.score("m", ["red fox"])["log10_prob"] == pytest.approx(0.75)
    write("none.txt", ["red\t0"])
    flags = ["--counts", "--order", 1, "--smoothing", "mle", "-o", "m"]
    assert "counts no n-gram" in cli.refused("train", "none.txt", *flags)
