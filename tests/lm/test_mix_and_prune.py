"""Mixtures on one vocabulary, static mixtures, and pruning by relative entropy."""

import math

import numpy as np
import pytest
from helpers import peer, random_corpus, read_arpa, write

import tallygram

FIRST = random_corpus(1, lines=120, words=14)
SECOND = [line.replace("w1", "x").replace("w0", "w9") for line in random_corpus(2, 60, words=20)]
TEST = [*random_corpus(3, 20, words=25), "x w9 x1 zebra x"]


def token_probs(model, lines=TEST):
    return model.score(lines, per_token=True)["prob"].to_numpy()


def exported(model, name="m.arpa"):
    tallygram.export(model, name)
    return read_arpa(name)


def backed_off(arpa, ngram):
    if ngram in arpa:
        return 10 ** arpa[ngram][0]
    return 10 ** arpa.get(ngram[:-1], (0, 0))[1] * backed_off(arpa, ngram[1:])


def assert_sound(model, path="m.arpa"):
    """It sums to 1, and KenLM loads its ARPA file and gives the same probabilities."""
    assert tallygram.check(model)["greatest_error"] < 1e-5
    tallygram.export(model, path)
    theirs = peer("kenlm").Model(path)
    expected = [score for line in TEST for score, _, _ in theirs.full_scores(line)]
    assert np.log10(token_probs(model)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"prune": "0,1", "order": 4},
        {"smoothing": "witten-bell"},
        {"smoothing": "absolute", "order": 1},
        {"smoothing": "katz"},
        {"smoothing": "add-delta", "delta": 0.1},
        {"smoothing": "mle"},
    ],
)
def test_a_mixture_is_that_of_parts_trained_on_all_its_words(settings, tiny_partitions):
    words = write("words.txt", sorted({w for line in FIRST + SECOND for w in line.split()}))
    own, joint = (
        tallygram.mix(
            [tallygram.train(FIRST, **settings, **more), tallygram.train(SECOND, order=2, **more)],
            held_out=TEST,
        )
        for more in ({}, {"vocab": words})
    )
    assert token_probs(own) == pytest.approx(token_probs(joint), rel=2e-5)
    assert tallygram.check(own)["greatest_error"] < 1e-5 and not own.info()["warnings"]


def test_imported_parts_are_put_on_one_vocabulary_too(data):
    lines = (data / "kenlm/small-test.txt").read_text().splitlines()
    general = tallygram.import_arpa(data / "kenlm/order3.arpa.gz")
    domain = tallygram.train(lines[:200], tokenizer="whitespace")
    mixture = tallygram.mix([general, domain], held_out=lines[200:350])
    live = tallygram.score(mixture, lines[350:])["perplexity"]
    assert live == pytest.approx(246, abs=0.5)
    tallygram.export(mixture, "m.arpa")
    static = tallygram.score(tallygram.import_arpa("m.arpa"), lines[350:])["perplexity"]
    assert static == pytest.approx(live, rel=0.03)


@pytest.mark.parametrize("second", [{"order": 2}, {"order": 4, "min_count": 3}, {"order": 1}])
def test_a_static_mixture_has_the_live_probability_of_every_stored_ngram(second, tiny_partitions):
    parts = [tallygram.train(FIRST), tallygram.train(SECOND, **second)]
    mixture = tallygram.mix(parts, weights=[2, 1])
    arpa = exported(mixture)
    assert arpa.keys() == exported(parts[0], "a.arpa").keys() | exported(parts[1], "b.arpa").keys()
    for *context, word in list(arpa)[2::3]:
        start = context[:1] == ["<s>"]
        live = dict(mixture.predict(" ".join(context[start:]), 99, no_bos=not start).rows())
        assert 10 ** arpa[(*context, word)][0] == pytest.approx(live[word], rel=1e-5)
    assert_sound(tallygram.import_arpa("m.arpa"), "again.arpa")


def true_losses(arpa):
    """By dropping each n-gram in turn, and summing the relative entropy over every word."""
    words = [ngram for ngram in arpa if len(ngram) == 1 and ngram != ("<s>",)]
    losses = {}
    for ngram in (each for each in arpa if len(each) > 1):
        h = ngram[:-1]
        history = math.prod(
            backed_off(arpa, ("</s>",) if h[:n] == ("<s>",) else h[:n])
            for n in range(1, len(ngram))
        )
        p, q = (np.array([backed_off(arpa, c + w) for w in words]) for c in (h, h[1:]))
        stored = np.array([h + w in arpa and h + w != ngram for w in words])
        without = np.where(stored, p, q * p[~stored].sum() / q[~stored].sum())
        losses[ngram] = math.expm1(history * (p * np.log(p / without)).sum())
    return losses


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
def test_pruning_keeps_what_costs_most_and_the_ngrams_inside_it(smoothing, tiny_partitions):
    model = tallygram.train(FIRST, order=4, smoothing=smoothing)
    arpa = exported(model)
    costly = {ngram for ngram, loss in true_losses(arpa).items() if loss >= 4e-4}
    inside = {g[a:b] for g in costly for a in range(4) for b in range(a + 2, len(g) + 1)}
    pruned = tallygram.prune(model, threshold=4e-4)
    kept = exported(pruned)
    assert {ngram for ngram in kept if len(ngram) > 1} == inside > costly
    assert [kept[g][0] for g in kept] == pytest.approx([arpa[g][0] for g in kept], abs=1e-6)
    assert_sound(pruned)


def test_a_mixture_is_pruned_to_a_size_or_an_order(cli):
    tallygram.mix([tallygram.train(FIRST, order=4), tallygram.train(SECOND)], "mix", weights=[1, 1])
    assert 295 <= sum(cli.json("prune", "mix", "-o", "small", "--max-ngrams", 300)["ngrams"]) <= 300
    assert_sound(tallygram.load("small"))
    lower = exported(tallygram.prune("mix", order=2), "lower.arpa")
    assert lower.keys() == {ngram for ngram in exported("mix") if len(ngram) < 3}
    words = len(tallygram.prune("mix", order=1).table("vocab"))
    assert tallygram.prune("mix", max_ngrams=words).info()["ngrams"] == [words, 0, 0, 0]
    assert "words too" in cli.refused("prune", "mix", "-o", "x", "--max-ngrams", words - 1)
    assert "nothing was pruned" in cli.ok("prune", "mix", "-o", "x", "--max-ngrams", 10**6).err
    tallygram.train(FIRST, "mle", smoothing="mle")
    assert "does not back off" in cli.refused("prune", "mle", "-o", "x", "--order", 2)


def test_an_arpa_file_that_lacks_a_context_is_completed():
    unigrams = "".join(f"{math.log10(0.2)} {word}\n" for word in ("<unk>", "</s>", "w0", "w1", "x"))
    sections = f"\\1-grams:\n-99 <s>\n{unigrams}\\2-grams:\n\\3-grams:\n-0.1 w0 w1 x\n\\end\\\n"
    model = tallygram.import_arpa(
        write("a.arpa", f"\\data\\\nngram 1=6\nngram 2=0\nngram 3=1\n{sections}")
    )
    assert exported(tallygram.prune(model, threshold=1e-9))["w0", "w1"][1] < 0


@pytest.mark.parametrize(("size", "opengrm"), [(17_683, 234.60), (15_000, 239.99)])
def test_pruning_is_as_good_as_opengrms_at_equal_size(data, size, opengrm):
    pruned = tallygram.prune(tallygram.import_arpa(data / "kenlm/order3.arpa.gz"), max_ngrams=size)
    assert tallygram.score(pruned, data / "kenlm/small-test.txt")["perplexity"] < opengrm * 1.01


def test_a_part_that_shares_its_unknown_word_is_named_on_export(cli):
    parts = [tallygram.train(FIRST, "whole"), tallygram.train(SECOND, "cut", min_count=9)]
    tallygram.mix(parts, "mix", weights=[1, 1])
    assert "cut shares its <unk>" in (err := cli.ok("export", "mix", "-o", "m.arpa").err)
    assert "whole" not in err


def test_an_unknown_word_that_an_arpa_file_lacked_is_exported_as_it_is_scored():
    text = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-0.30103 </s>\n-0.30103 a\n\\end\\\n"
    arpa = exported(tallygram.import_arpa(write("a.arpa", text)))
    assert arpa["<unk>",][0] == -100
