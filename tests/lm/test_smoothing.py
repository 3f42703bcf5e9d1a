"""Smoothing beyond the oracle: peers, pruning, vocabularies, weights and the tuning of δ."""

import math

import nltk.lm
import polars as pl
import pytest
from helpers import all_rows, random_corpus, write
from nltk.util import everygrams
from oracle_lm import Oracle

import tallygram

LINES = random_corpus(11, lines=150, words=25)


def nltk_model(kind, order, **arguments):
    sentences = [["<s>", *line.split(), "</s>"] for line in LINES]
    model = kind(order=order, **arguments)
    grams = ([g for g in everygrams(words, max_len=order) if g != ("<s>",)] for words in sentences)
    model.fit(grams, [word for words in sentences for word in words])
    return model


@pytest.mark.parametrize(
    "smoothing", ["mle", "add-delta", "stupid-backoff", "witten-bell", "absolute"]
)
def test_methods_equal_nltk_where_the_definitions_agree(smoothing):
    ours = tallygram.train(LINES, order=3, smoothing=smoothing)
    peer = {
        "mle": lambda: nltk_model(nltk.lm.MLE, 3),
        "add-delta": lambda: nltk_model(nltk.lm.Laplace, 3),
        "stupid-backoff": lambda: nltk_model(nltk.lm.StupidBackoff, 3),
        "witten-bell": lambda: nltk_model(nltk.lm.WittenBellInterpolated, 3),
        "absolute": lambda: nltk_model(
            nltk.lm.AbsoluteDiscountingInterpolated, 3, discount=ours.info()["discounts"][2][0]
        ),
    }[smoothing]()
    for context in (["w0", "w1"], ["w2", "w0"]):
        found, shorter = (
            dict(ours.predict(" ".join(c), k=99, no_bos=True).rows())
            for c in (context, context[1:])
        )
        total = peer.counts[context].N()
        for word in peer.counts[context]:
            expected = peer.score(word, context)
            if smoothing == "add-delta":  # NLTK counts <s> among the outcomes
                expected *= (total + len(peer.vocab)) / (total + len(peer.vocab) - 1)
            elif smoothing in (
                "witten-bell",
                "absolute",
            ):  # its lower orders are smoothed otherwise
                own, backoff = peer.estimator.alpha_gamma(word, tuple(context))
                expected = own + backoff * shorter[word]
            assert found[word] == pytest.approx(expected, rel=1e-6)


def test_katz_renormalizes_a_context_followed_by_every_outcome():
    lines = ["a a", "a b", "a <unk>", "b a", "b b b"]
    model, oracle = tallygram.train(lines, order=2, smoothing="katz"), Oracle(lines, 2, "katz")
    assert dict(model.predict("a").rows()) == pytest.approx(
        {w: oracle.prob(w, ["a"]) for w in oracle.outcomes}
    )
    assert model.predict("a")["prob"].sum() == pytest.approx(1)


def test_stupid_backoff_reports_no_perplexity(cli):
    cli.ok("train", write("c.txt", LINES), "-o", "m", "--smoothing", "stupid-backoff")
    summary = cli.json("score", "m", "c.txt", "-o", "s.parquet")
    assert summary["perplexity"] is summary["cross_entropy"] is None and summary["log10_prob"] < 0
    assert cli.sql("s.parquet", "select count(perplexity) from rows") == [(0,)]


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "absolute", "katz"])
@pytest.mark.parametrize("prune", [(0, 1), (0, 0, 1, 3), (12,)])
def test_pruned_models_keep_the_frequent_ngrams_and_sum_to_one(tiny_partitions, smoothing, prune):
    model = tallygram.train(LINES[:70], order=4, smoothing=smoothing, prune=prune)
    raw = Oracle(LINES[:70], 4, "mle").raw
    kept = {gram for gram, count in raw.items() if count > prune[min(len(gram), len(prune)) - 1]}
    assert {tuple(row[1].split()) for row in all_rows(model)} == kept | {("<s>",), ("<unk>",)}
    for context in ("", "w0", "w0 w0 w1", "w20 w0"):
        assert model.predict(context, k=99)["prob"].sum() == pytest.approx(1, abs=1e-6)


def test_a_fixed_vocabulary_has_exactly_its_words(cli):
    words = ["w0", "w1", "w2", "never"]
    model = tallygram.train(LINES, vocab=write("v.txt", words))
    oracle = Oracle(LINES, 3, "kneser-ney", vocabulary=words)
    expected = {word: oracle.prob(word, ["<s>", "<unk>"]) for word in oracle.outcomes}
    assert dict(model.predict("w5").rows()) == pytest.approx(expected)
    assert all_rows(tallygram.train(LINES, vocab=model)) == all_rows(model)
    assert (
        "'W0' of --vocab are put in lower case"
        in cli.ok("train", write("c.txt", LINES), "-o", "m", "--vocab", write("u.txt", "W0")).err
    )


def test_a_weight_is_that_many_copies(tiny_partitions, cli):
    weights = [number % 4 for number in range(len(LINES))]
    weighted = tallygram.train(
        pl.DataFrame({"text": LINES, "n": weights}), weight_column="n", min_count=20
    )
    copies = [line for line, weight in zip(LINES, weights, strict=True) for _ in range(weight)]
    assert all_rows(weighted) == all_rows(tallygram.train(copies, min_count=20))
    write("c.tsv", ["text\tn", "red fox\t1.5"])
    assert "c.tsv, line 2: a weight must be" in cli.refused(
        "train", "c.tsv", "-o", "m", "--weight-column", "n"
    )


@pytest.mark.parametrize("order", [1, 3])
def test_delta_auto_minimizes_held_out_perplexity(tiny_partitions, order):
    held_out = random_corpus(12, lines=60, words=27)
    tuned = tallygram.train(
        LINES, order=order, smoothing="add-delta", delta="auto", held_out=held_out
    )
    delta = tuned.info()["settings"]["delta"]

    def loss(delta):
        oracle = Oracle(LINES, order, "add-delta", delta)
        return -sum(math.log10(p) for line in held_out for p in oracle.sentence(line))

    assert loss(delta) < min(loss(delta * 1.05), loss(delta / 1.05))
    assert tallygram.score(tuned, held_out)["log10_prob"] == pytest.approx(-loss(delta))


def test_delta_auto_without_held_out_text_leaves_each_token_out(tiny_partitions):
    delta = tallygram.train(LINES, order=2, smoothing="add-delta", delta="auto").info()["settings"][
        "delta"
    ]
    oracle = Oracle(LINES, 2, "mle")

    def loss(d):
        return -sum(
            count
            * math.log((count - 1 + d) / (oracle.total(gram[:1]) - 1 + d * len(oracle.outcomes)))
            for gram, count in oracle.raw.items()
            if len(gram) == 2
        )

    assert loss(delta) < min(loss(delta * 1.05), loss(delta / 1.05))
