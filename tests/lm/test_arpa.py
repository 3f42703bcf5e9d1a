import gzip
import math
from pathlib import Path

import pytest
from helpers import peer, random_corpus, write

import tallygram

ARPA = """Made by some other tool.
\\data\\
ngram 1=4
ngram 2=2
ngram 3=1

\\1-grams:
-99 <s> -0.25
-0.5  </s>
-0.75 red -0.5
-1 fox -0.125

\\2-grams:
-0.125 <s> red
-0.375 red fox -2

\\3-grams:
-0.0625 fox red fox

\\end\\
"""


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        *(
            (random_corpus(1), {"order": 4, "smoothing": s})
            for s in ("kneser-ney", "witten-bell", "absolute", "katz")
        ),
        (random_corpus(2), {"order": 3, "prune": "9", "min_count": 6}),
        (["a", "g a", "a g", "a a", "f", "b b", "f"], {"order": 2}),
        (["hi", "yo"], {"order": 5}),
        (["red red red fox"], {"order": 2, "prune": "1"}),
    ],
)
@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz"])
def test_kenlm_and_our_import_score_an_export_as_we_do(tiny_partitions, lines, settings, name):
    model = tallygram.train(lines, tokenizer="whitespace", **settings)
    tallygram.export(model, name)
    text = [*lines[:10], *random_corpus(3, lines=20, words=15)]
    ours = model.score(text, per_token=True)
    imported = tallygram.import_arpa(name).score(text, per_token=True)
    assert imported["log10_prob"].to_list() == pytest.approx(ours["log10_prob"].to_list(), abs=1e-5)

    kenlm = peer("kenlm").Model(name)
    log10_probs, orders, unknown = zip(
        *(row for line in text for row in kenlm.full_scores(line)), strict=True
    )
    assert ours["log10_prob"].to_list() == pytest.approx(log10_probs, abs=1e-5)
    assert ours.select("matched_order", "oov").rows() == list(zip(orders, unknown, strict=True))


def test_unigram_rows_have_three_fields_in_utf8():
    tallygram.export(tallygram.train(["café noir"]), "m.arpa")
    section = Path("m.arpa").read_text(encoding="utf-8").split("\\1-grams:\n")[1].split("\n\n")[0]
    rows = [line.split("\t") for line in section.split("\n")]
    assert {len(row) for row in rows} == {3} and "café" in [row[1] for row in rows]


@pytest.mark.parametrize("order", [1, 7])
def test_orders_that_stock_kenlm_cannot_load_export_with_a_warning(order):
    model = tallygram.train(random_corpus(4), order=order)
    with pytest.warns(tallygram.TallygramWarning, match="only orders 2 to 6"):
        tallygram.export(model, "m.arpa.zst")
    found = tallygram.import_arpa("m.arpa.zst").predict("w0 w1")["prob"].to_list()
    assert found == pytest.approx(model.predict("w0 w1")["prob"].to_list(), rel=1e-5)


@pytest.mark.parametrize("smoothing", ["mle", "add-delta", "stupid-backoff"])
def test_methods_that_arpa_cannot_express_are_refused(smoothing):
    with pytest.raises(tallygram.InputError, match=f"cannot express {smoothing}, which"):
        tallygram.export(tallygram.train(["a b"], smoothing=smoothing), "m.arpa")
    assert not Path("m.arpa").exists()


def test_a_loose_file_imports_scores_and_answers_sql(cli):
    assert "no <unk>" in cli.ok("import", write("m.arpa", ARPA), "-o", "m").err
    found = tallygram.load("m").score(["red fox red fox", "owl"], per_token=True)["log10_prob"]
    expected = [-0.125, -0.375, -2 - 0.125 - 0.75, -0.0625, -2 - 0.125 - 0.5, -100.25, -0.5]
    assert found.to_list() == pytest.approx(expected)
    assert cli.sql("m", "select w1, w2, w3, count, log10_prob from ngrams_3") == [
        ("fox", "red", "fox", None, pytest.approx(-0.0625))
    ]
    assert cli.json("predict", "m", "fox red", "-k", 1)["predictions"][0]["prob"] == pytest.approx(
        math.pow(10, -0.0625)
    )
    assert "not 1" in cli.refused("check", "m")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ngram 2=2", "ngram 2=3", "line 17: the header promises 3 2-grams"),
        ("ngram 2=2", "ngram two", "line 4: expected `ngram 2=COUNT`"),
        ("-0.375 red fox -2", "-0.375 red", "line 15: expected a log10 probability, 2 word(s)"),
        ("-0.375 red fox -2", "-0.375 red fox hen", "line 15: expected a log10"),
        ("-0.375 red fox", "0.375 red fox", "line 15: a log10 probability must not be above 0"),
        ("-0.375 red fox", "nan red fox", "line 15: a log10 probability"),
        ("red fox -2", "red fox -inf", "line 15: a log10 backoff"),
        ("red fox -2", "red hen", "line 15: 'hen' is not among the unigrams"),
        ("red fox -2", "<s> red", "line 15: this n-gram is listed twice"),
        ("-1 fox", "-1 red", "line 11: this word is listed twice"),
        ("</s>", "end", "without </s>"),
        ("fox red fox", "fox red fox -1", "line 18: the highest order has no backoffs"),
        ("\\2-grams:", "\\3-grams:", "line 13: expected \\2-grams:"),
        ("\\end\\\n", "", "truncated"),
        ("\\data\\", "", "not an ARPA file"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(cli, old, new, message):
    assert message in cli.refused("import", write("m.arpa", ARPA.replace(old, new)), "-o", "m")
    assert not Path("m").exists()


KENLM_BINARY = b"mmap lm http://kheafield.com/code format version 5\n\0\0\0\0\0\x80?\xff\xfe"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (f"iARPA\n\n{ARPA}".encode(), "compile-lm --text=yes"),
        (f"\r\niARPA\r\n{ARPA}".encode("utf-16"), "compile-lm --text=yes"),
        (f"qARPA 3 256 256 256\n{ARPA}".encode(), "before quantize-lm"),
        (b"blmt 3 4 2 1\n4\n\0\xff", "compile-lm --text=yes"),
        (b"QblmtI 3 4 2 1\n\0\xff", "compile-lm --text=yes"),
        (KENLM_BINARY, "a KenLM binary"),
    ],
)
def test_other_tools_own_forms_are_named_and_refused(cli, pack, content, advice):
    message = cli.refused("import", write("lm", pack(content)), "-o", "m")
    assert advice in message
    assert "--encoding" not in message and "--on-error" not in message


def test_a_log_probability_a_rounding_above_zero_is_zero(cli):
    model = tallygram.import_arpa(write("a.arpa", ARPA.replace("-0.125 <s>", "3.1e-08 <s>")))
    assert model.score("red", per_token=True)["log10_prob"][0] == 0
    write("b.arpa", ARPA.replace("-0.125 <s>", "0.01 <s>"))
    assert "must not be above 0" in cli.refused("import", "b.arpa", "-o", "m")


@pytest.mark.parametrize(
    "command",
    [
        "score lm t.txt",
        "predict lm red",
        "generate lm",
        "cloze lm ____",
        "rescore lm t.txt",
        "classify --model a=lm --model b=lm red",
        "check lm",
        "smooth lm -o m",
        "smooth lm --order 2 -o m",
        "mix lm lm --weights 1,1 -o m",
        "filter lm t.txt",
        "drift a=t.txt b=t.txt --model lm",
        "train t.txt --vocab lm -o m",
        "train lm -o m",
        "export lm -o x.tsv",
        "info lm",
    ],
)
def test_a_model_file_given_as_a_model_points_to_import(cli, command):
    write("t.txt", "red fox")
    for content, advice in ((ARPA, "tallygram import"), (KENLM_BINARY, "a KenLM binary")):
        write("lm", content)
        assert advice in cli.refused(*command.split())


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz"])
@pytest.mark.parametrize("how", [{}, {"keep_case": True}, {"tokenizer": "char"}])
def test_an_export_names_its_tokenizer_and_kenlm_still_loads_it(how, name):
    text = "Red fox, don't run."
    model = tallygram.train([text, "The fox runs!"], **how)
    tallygram.export(model, name)
    expected = pytest.approx(model.log10_prob(text), abs=1e-4)
    assert tallygram.import_arpa(name).log10_prob(text) == expected
    assert peer("kenlm").Model(name).score(" ".join(model.tokenize(text))) == expected
    assert tallygram.import_arpa(name, tokenizer="whitespace").tokenize(text) == text.split()


def test_what_kenlm_would_not_read_rightly_is_said(cli):
    tallygram.train(["red <UNK> fox"], "m", tokenizer="whitespace")
    assert "--force" in cli.refused("export", "m", "-o", "m.arpa")
    assert "KenLM does not load .zst" in cli.ok("export", "m", "-o", "m.arpa.zst", "--force").err
    with pytest.raises((OSError, UnicodeDecodeError)):  # its message quotes the packed bytes
        peer("kenlm").Model("m.arpa.zst")
