"""Floats, lists of tokens, sentence marks, signatures and notebook display."""

import inspect
import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import peer, random_corpus, tables_of, write

import tallygram
from tallygram import InputError
from tallygram.command.table import COMMANDS
from tallygram.lm.settings.making import TrainSettings

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")

CORPUS = random_corpus(1)


@pytest.fixture(scope="module")
def model():
    return tallygram.train(CORPUS)


def test_sentence_marks_as_in_kenlm(tiny_partitions):
    model = tallygram.train(CORPUS)
    tallygram.export(model, "m.arpa")
    theirs = peer("kenlm").Model("m.arpa")
    texts = [*random_corpus(2, lines=6, words=15), "w0", "yak w0"]
    for marks in ({"bos": bos, "eos": eos} for bos in (True, False) for eos in (True, False)):
        expected = [theirs.score(text, **marks) for text in [*texts, ""]]
        for given in (texts, [text.split() for text in texts]):
            found = [model.log10_prob(each, **marks) for each in [*given, ""]]
            assert found == pytest.approx(expected, abs=1e-4) and {*map(type, found)} == {float}
            rows = model.score(given, **marks)
            assert rows["log10_prob"].to_list() == pytest.approx(expected[:-1], abs=1e-4)
            assert rows["tokens"].to_list() == [len(t.split()) + marks["eos"] for t in texts]
            assert rows.schema == model.score("w0").schema
        tokens = model.score(texts[0], per_token=True, **marks).select(
            "log10_prob", "matched_order"
        )
        assert np.allclose(tokens, [each[:2] for each in theirs.full_scores(texts[0], **marks)])


def test_prob_is_what_predict_lists(model):
    for context, bos in (("", True), ("", False), ("w0", True), ("w0", False), ("w3 W1 w0", True)):
        for word, prob in model.predict(context, 20, no_bos=not bos).rows():
            assert model.prob(word, context, bos=bos) == pytest.approx(prob)
            assert model.prob(word, model.tokenize(context), bos=bos) == pytest.approx(prob)


def test_written_marks_and_lines(model):
    assert model.log10_prob("<s> w0 </s>", bos=False, eos=False) == model.log10_prob("w0\n")
    assert model.prob("w0", ["<s>"], bos=False) == model.prob("w0")
    assert model.log10_prob("w0\n\nw1") == pytest.approx(model.score("w0\n\nw1")["log10_prob"][0])
    assert tallygram.train(["a b"], smoothing="mle").log10_prob("b a") == -math.inf
    with pytest.raises(InputError, match="drop the mark"):
        model.score(["<s> w0"], bos=False)


def test_between_spaces_a_mark_that_touches_a_word_is_part_of_it():
    model, bare = tallygram.train(CORPUS, tokenizer="whitespace"), {"bos": False, "eos": False}
    expected = model.log10_prob("unknown unknown", **bare)
    assert model.log10_prob("<s>w0 w1</s>", **bare) == expected
    assert model.score(["<s>w0 w1</s>"], **bare)["log10_prob"][0] == pytest.approx(expected)


def test_a_lone_surrogate_is_named(model):
    for call in (model.score, model.log10_prob, model.predict, lambda text: model.score([text])):
        with pytest.raises(InputError, match="lone surrogate"):
            call("w0 \udc80")


def test_tokens_are_not_cut_again(model):
    sentences = [["Don't", "go", "U.S."], [], ["<s>", "go", "a/b.txt", "</s>"]]
    trained = tallygram.train(iter(sentences), "lists", order=2, smoothing="mle")
    texts = pl.DataFrame({"text": map(" ".join, sentences)})
    tallygram.train(texts, "texts", order=2, smoothing="mle", tokenizer="whitespace")
    assert tables_of("lists") == tables_of("texts")
    assert trained.prob("U.S.", ["Don't", "go"]) == 0.5
    assert tallygram.score(trained, pl.Series(sentences))["log10_prob"] == math.log10(1 / 16)

    assert model.tokenize("W0, yak") == ["w0", ",", "yak"]
    assert model.score([["W0", "w0,"], [], ["w0"]]).select("line", "tokens", "oov").rows() == [
        (1, 3, 2),
        (3, 2, 0),
    ]
    assert model.score(["w0", "w1"]).height == 2
    assert tallygram.score(model, [["w0", "w1"]]) == tallygram.score(model, ["w0 w1"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: tallygram.train([["in", "New York"]]), "sentence 1: .* as 'New York' does"),
        (lambda model: model.log10_prob(["w0 w1", "w1 w0"]), "cannot hold white space"),
        (lambda model: model.prob("w0", "w1\nw0"), "line break"),
        (lambda model: model.score(None), "take texts"),
        (lambda _: tallygram.train([["a", "b"], "c d"]), "sentence 2 is 'c d'"),
        (lambda _: tallygram.train([["a", None]]), "not None"),
        (lambda _: tallygram.train([["a", "b"]], tokenizer="char"), "cut already"),
        (lambda _: tallygram.train([["a", "b"]], split="sentences"), "one sentence already"),
        (lambda model: tallygram.score(model, [["w0", "W1"]]), "would change the token 'W1'"),
        (lambda model: model.log10_prob(["w0", "</s>", "w1"]), "only end it"),
        (lambda model: model.log10_prob(None), "a text or a list of tokens"),
        (lambda model: model.prob(["w0"], "w1"), "must be a text"),
    ],
)
def test_refusals(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


def test_every_function_shows_its_options():
    functions = [getattr(tallygram, name) for name in tallygram.__all__]
    for function in filter(inspect.isfunction, [*functions, *vars(tallygram.Model).values()]):
        if "settings" in inspect.signature(function).parameters:
            assert "\n\nOptions:\n    " in function.__doc__, function
    shown = inspect.signature(tallygram.train).parameters
    assert shown.keys() == {*TrainSettings.declarations(), "settings"}
    assert (shown["order"].default, shown["smoothing"].default) == (3, "kneser-ney")
    assert "order=3\n        words in the longest n-gram" in tallygram.train.__doc__
    assert "model" not in inspect.signature(tallygram.classify).parameters
    assert inspect.signature(tallygram.Model.generate).parameters["max_words"].default == 50


def test_shown_defaults_may_be_passed():
    for name, command in COMMANDS.items():
        function = getattr(tallygram, name.replace("eval ", "evaluate_"), None)
        shown = inspect.signature(function).parameters if inspect.isfunction(function) else {}
        defaults = {
            key: shown[key].default
            for key in command.settings.declarations()
            if key in shown and shown[key].default is not inspect.Parameter.empty
        }
        _, problems = command.settings.parse_each(defaults, Path(), str)
        assert not [problem for problem in problems if re.match(r"\w+ must", problem)], name


def test_a_space_is_a_character():
    model = tallygram.train(["a b", "ab"], tokenizer="char", order=2, smoothing="mle")
    assert model.prob(" ", "a") == model.explain("▁", ["a"]).prob == 0.5
    assert model.prob("b", "a ") == 1


def test_a_piece_that_may_begin_a_word_or_continue_one():
    made = peer("tokenizers").ByteLevelBPETokenizer()
    made.train_from_iterator(["in in go", "go in go"] * 3, vocab_size=270, show_progress=False)
    settings = {"tokenizer_file": write("tokenizer.json", made.to_str()), "smoothing": "mle"}
    model = tallygram.train(["go in", "in in go"], order=2, **settings)
    assert model.tokenize("go in") == ["go", "Ġin"]
    assert model.prob(" in", "go") == model.prob("in", "go ") == model.prob("Ġin", "go") == 1
    assert model.prob("in", ["go"]) == 0
    assert model.prob("in") == model.explain("in").prob == 1 / 2
    with pytest.raises(InputError, match="could be a new word"):
        model.prob("in", "go")
    # Training never met this piece, though it met the one without a space.
    model = tallygram.train(["go", "in"], order=1, **settings)
    assert model.explain("go", "in ").prob == model.prob("go", "in ") == 0


def test_notebook_cells_keep_text_as_text(model):
    label = "<img src=x>"
    report = tallygram.evaluate_labels(gold=[label, "b", "b", "b"], pred=[label, label, "b", "b"])
    shown = [report, model.explain("w0", ["<img/src=x>"]), tallygram.train(CORPUS, label)]
    for html in (each._repr_html_() for each in shown):
        assert re.search("&lt;img.src=x&gt;", html) and "<img" not in html
    assert "<td><bdi>accuracy</bdi></td><td>0.7500</td>" in report._repr_html_()
    assert "<td><bdi>b</bdi></td><td>3</td><td>1.0000</td><td>0.6667</td>" in report._repr_html_()
    assert "difference" in tallygram.compare(report, report)._repr_html_()
    assert "<td>" in tallygram.drift({"a": CORPUS[:30], "b": CORPUS[30:]})._repr_html_()
    assert "0.2500" in tallygram.mix([model, model], weights=[1, 3])._repr_html_()
