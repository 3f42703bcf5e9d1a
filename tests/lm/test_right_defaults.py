"""Inputs and outputs that could cost a model its counts, or give it wrong ones."""

from pathlib import Path

import pytest
from helpers import all_rows, random_corpus, snapshot, write

import tallygram


@pytest.mark.parametrize(
    "command",
    [
        "prune m --max-ngrams 40 -o m",
        "prune m --order 2 -o ./link/",
        "mix m other --weights 1,1 -o m",
        "smooth m --order 2 -o m",
        "smooth m --prune 0,1 -o m",
        "smooth m --max-vocab 3 -o m",
        "smooth m --vocab words.txt -o m",
        "train other m --min-count 50 -o m",
        "import m.arpa -o m",
    ],
)
def test_no_output_replaces_its_source_with_less(cli, command):
    tallygram.export(tallygram.train(random_corpus(1), "m"), "m.arpa")
    tallygram.train(random_corpus(2), "other")
    write("words.txt", ["w0", "w1"])
    Path("link").symlink_to("m")
    before = snapshot("m")
    assert "would be lost" in cli.refused(*command.split())
    assert snapshot("m") == before
    cli.ok(*command.split()[:-1], "new")


def test_smoothing_and_merging_in_place_keep_the_counts(cli):
    first, second = random_corpus(1), random_corpus(2)
    tallygram.train(first, "m")
    tallygram.train(second, "other")
    cli.ok("smooth", "m", "--smoothing", "katz", "--max-vocab", 1000, "-o", "m")
    cli.ok("train", "m", "other", "./other", "-o", "m")  # named twice, it counts once
    assert all_rows("m") == all_rows(tallygram.train(first + second))


def test_a_file_named_twice_counts_once(cli):
    write("in/a.txt", ["red fox"])
    assert cli.json("train", "in", "in/a.txt", "-o", "m")["read"]["sentences"] == 1
    assert cli.json("score", "m", "in", "in/a.txt")["tokens"] == 3
    cli.ok("export", "m", "-o", "c.tsv")
    cli.ok("train", "c.tsv", "./c.tsv", "-o", "again")
    assert all_rows("again") == all_rows("m")


@pytest.mark.parametrize("tokenizer", ["unicode", "whitespace", "char"])
def test_marks_inside_a_line_part_it_into_sentences(tokenizer):
    line, lines = "<s> a b </s> <s> b </s> c a", ["a b", "b", "c a"]
    model = tallygram.train([line], tokenizer=tokenizer)
    assert all_rows(model) == all_rows(tallygram.train(lines, tokenizer=tokenizer))
    expected = pytest.approx(sum(map(model.log10_prob, lines)))
    assert tallygram.score(model, [line])["log10_prob"] == expected
    assert model.score(line)["log10_prob"].item() == expected
    assert model.log10_prob(line) == expected
    assert model.predict("a b </s> <s> c").equals(model.predict("c"))


@pytest.mark.parametrize("tokenizer", ["unicode", "whitespace", "char"])
@pytest.mark.parametrize("options", [None, ["b", "c"]])
def test_a_blank_is_filled_within_its_own_sentence(tokenizer, options):
    model = tallygram.train(["a b", "a c d"] * 3, tokenizer=tokenizer)
    ending = model.cloze("a ____", options)
    assert ending["word"][0] == "b"
    assert model.cloze("a ____ d", options)["word"][0] == "c"
    for text in ("a ____ </s> d", "a ____ <s> d", "<s> a ____ </s> <s> d </s>"):
        assert model.cloze(text, options).equals(ending)
    assert model.cloze("a </s> <s> ____ d", options).equals(model.cloze("____ d", options))


def test_a_mark_inside_a_whitespace_token_is_text():
    model = tallygram.train(["a<s>b </s> c"], tokenizer="whitespace")
    assert model.prob("</s>", ["a<s>b"]) > model.prob("c", ["a<s>b"])


@pytest.mark.parametrize(
    "rows",
    [
        ["wren\t1990\t30\t4", "wren\t1991\t50\t6"],
        ["grey wren\t1990\t30"],
        ["1\twren\t30", "2\theron\t20"],
        ["wren\t0.75\t30", "heron\t2.5e-1\t10"],
        ["grey wren\tNP\t30", "heron\tNN\t20"],
        ["wren\tNN\t3", "sings\tVBZ\t2"],
        ["wrens\twren\tNNS\t3", "sang\tsing\tVBD\t2"],
    ],
)
def test_further_fields_in_a_list_of_counts_are_no_words(cli, rows):
    command = ["train", write("c.txt", rows), "--counts", "--smoothing", "mle", "-o", "m"]
    assert "Add a header" in cli.refused(*command, "--order", 2)


def test_a_header_sums_the_years_and_tabs_may_still_part_words(cli):
    rows = ["ngram\tyear\tcount\tbooks", "wren\t1990\t3\t1", "wren\t1991\t5\t2", "owl\t1990\t2\t1"]
    options = ["--counts", "--smoothing", "mle", "-o", "m"]
    cli.ok("train", write("c.txt", rows), *options, "--order", 1)
    assert tallygram.load("m").prob("wren") == pytest.approx(0.8)
    bigrams = ["in\t1990\t3", "in\tMay\t1"]
    cli.ok("train", write("d.txt", bigrams), *options, "--order", 2, "--tabbed-words")
    assert tallygram.load("m").prob("1990", ["in"], bos=False) == pytest.approx(0.75)
    cli.ok("train", write("e.txt", [*bigrams, "in\tMay\ttoo\t1"]), *options, "--order", 2)
    assert tallygram.load("m").prob("1990", ["in"], bos=False) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("listed", "cure", "no_cure"),
    [
        (["don't", "go"], "--tokenizer whitespace", "case"),
        (["DON", "'", "T", "GO"], "--keep-case", "whitespace"),
    ],
)
def test_listed_words_are_cut_as_the_text_is(cli, listed, cure, no_cure):
    write("c.txt", ["Don't go far"])
    said = cli.ok("train", "c.txt", "--vocab", write("v.txt", listed), "-o", "m").err
    assert cure in said and no_cure not in said
    counts = dict(cli.sql("m", "select word, count from vocab where id <> 1"))
    assert counts == {"don": 1, "'": 1, "t": 1, "go": 1, "<unk>": 1, "</s>": 1}
    cured = cli.ok("train", "c.txt", "--vocab", "v.txt", "-o", "m", *cure.split()).err
    assert "--vocab" not in cured


@pytest.mark.parametrize("form", ["{}\t-3.5", "7 {} 120", "{} 1990 30 4"])
def test_the_numbers_beside_a_listed_word_are_no_words(form):
    listed = write("v.txt", [form.format(word) for word in ("red", "fox")])
    words = tallygram.train(["red fox"], vocab=listed).table("vocab")["word"]
    assert set(words) == {"<unk>", "<s>", "</s>", "red", "fox"}


def test_unigram_discounts_on_a_tiny_corpus_follow_the_formula():
    # A unigram's count is that of the distinct words before it: 1 for a, b, c and z, although z
    # occurs twice; 2 for d and e; 3 for f; and 4 for </s>.
    lines = ["a d", "b d", "a e", "c e", "a f", "b f", "c f", "a z", "a z"]
    n1, n2, n3, n4 = 4, 2, 1, 1
    y = n1 / (n1 + 2 * n2)
    expected = [1 - 2 * y * n2 / n1, 2 - 3 * y * n3 / n2, 3 - 4 * y * n4 / n3]
    assert tallygram.train(lines, order=2).info()["discounts"][0] == pytest.approx(expected)
