"""`explain`, recomputed from what it shows, and compared with `score` and with the oracle."""

import math
import random
import re

import pytest
from helpers import random_corpus, read_arpa, write
from oracle_lm import Oracle

import tallygram
from tallygram.lm.settings.making import SMOOTHINGS

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")

CORPUS = random_corpus(3, lines=90, words=14)


def calculated(arithmetic, numbers=None):
    return eval(arithmetic.replace("×", "*"), {"__builtins__": {}}, numbers)


def recomputed(shown):
    """From the counts and discounts alone: no shown result is used."""
    mixed = 0
    for model in shown["models"]:
        lower = None
        for step in model["steps"]:
            given = {k: v for k, v in step["numbers"].items() if k not in step["formulas"]}
            given["lower"] = lower
            for name, formula in step["formulas"].items():
                given[name] = calculated(formula, given)
                assert given[name] == pytest.approx(step["numbers"][name], rel=1e-9)
            lower = given["prob"]
        mixed += model["weight"] * model["share"] * lower
    return mixed


def explanations(model, sentences=3):
    """Each checked against `score`, for seen, unseen and unknown words, and </s>."""
    chance = random.Random(0)
    texts = [CORPUS[4], "w13 zebra w0 w0 w0 w1 yak", *random_corpus(9, sentences - 2, 14, 5)]
    for text in texts:
        tokens = [*text.split(), "</s>"]
        probs = model.score(text, per_token=True)["prob"]
        for place in {*chance.sample(range(len(tokens)), min(len(tokens), 4)), len(tokens) - 2}:
            word, context = tokens[place], " ".join(tokens[:place])
            explanation = model.explain(word, context)
            assert explanation.prob == pytest.approx(probs[place], rel=1e-6)
            assert model.prob(word, context) == pytest.approx(probs[place], rel=1e-6)
            assert recomputed(explanation.summary()) == pytest.approx(probs[place], rel=2e-6)
            for sums, result in re.findall(r"= ([^a-df-z=\n]+) = (\S+)\n", str(explanation)):
                assert calculated(sums) == pytest.approx(float(result), rel=1e-4)
            yield explanation
    bare = model.explain("w1", "w0", bos=False)
    scored = model.score("w0 w1", per_token=True, bos=False)["prob"][1]
    assert recomputed(bare.summary()) == pytest.approx(scored, rel=2e-6)


def true_numbers(oracle, ngram):
    """Every figure that a step may show, from the definitions."""
    context, word, order = ngram[:-1], ngram[-1], len(ngram)
    after = {gram[-1]: oracle.raw[gram] for gram in oracle.followers[context]}
    count, total, outcomes = after.get(word, 0), sum(after.values()), len(oracle.outcomes)
    true = {"count": count, "total": total, "followers": len(after), "outcomes": outcomes}
    true |= {"delta": oracle.delta, "prob": oracle.prob(word, context), "spare": 1}
    true["stored"] = true["prob"]
    true["lower"] = oracle.prob(word, context[1:]) if context else 1 / outcomes
    if oracle.smoothing == "kneser-ney":
        adjusted = {each: oracle.adjusted[(*context, each)] for each in after}
        discounts = oracle.kneser_ney_discounts(order)
        true |= {
            "continuations": adjusted.get(word, 0),
            "all_continuations": sum(adjusted.values()),
        }
        true["discount"] = discounts[min(true["continuations"], 3)]
        for size in (1, 2, 3):
            true[f"d{size}"] = discounts[size]
            true[f"n{size}"] = sum(min(each, 3) == size for each in adjusted.values())
    if oracle.smoothing == "absolute":
        n = oracle.counts_of_counts(oracle.raw, order)
        true["discount"] = n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.75
    if oracle.smoothing == "katz":
        true["ratio"] = oracle.good_turing(order, count)
        true["freed"] = sum(c * (1 - oracle.good_turing(order, c)) for c in after.values()) or 1
        unseen = [each for each in oracle.outcomes if each not in after]
        true["lower_unseen"] = sum(oracle.prob(each, context[1:]) for each in unseen)
    # No corpus here has <unk>, so all of its probability comes through the backoff.
    if unknown_lower := oracle.prob("<unk>", context[1:]) if context else 1 / outcomes:
        true["backoff"] = oracle.prob("<unk>", context) / unknown_lower
    return true


def assert_true(part, oracle):
    for step in part["steps"]:
        if step["order"]:
            true = true_numbers(oracle, tuple(step["ngram"]))
        else:
            true = {"outcomes": len(oracle.outcomes), "prob": 1 / len(oracle.outcomes)}
        expected = {name: true[name] for name in step["numbers"]}
        assert step["numbers"] == pytest.approx(expected, rel=1e-5), step["ngram"]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_every_figure_of_every_smoothing_is_the_oracles(smoothing, request):
    if smoothing in ("kneser-ney", "katz"):
        request.getfixturevalue("tiny_partitions")
    oracle = Oracle(CORPUS, 3, smoothing)
    for explanation in explanations(tallygram.train(CORPUS, smoothing=smoothing)):
        assert_true(explanation.models[0], oracle)
        assert "stored" not in str(explanation)


@pytest.mark.parametrize(
    ("smoothing", "settings"),
    [
        ("kneser-ney", {"order": 1}),
        ("kneser-ney", {"order": 5, "max_vocab": 8}),
        ("witten-bell", {"prune": "12"}),
        ("katz", {"max_vocab": 2}),
        ("stupid-backoff", {"prune": "12"}),
    ],
)
def test_small_vocabularies(smoothing, settings):
    text = "".join(map(str, explanations(tallygram.train(CORPUS, smoothing=smoothing, **settings))))
    assert ("were pruned" in text) == ("prune" in settings)


def assert_as_in_arpa(part, entries):
    lower = None
    for step in part["steps"]:
        if not (ngram := tuple(step["ngram"])):
            continue
        backoff = 10 ** entries.get(ngram[:-1], (0, 0))[1]
        lower = prob = 10 ** entries[ngram][0] if ngram in entries else backoff * lower
        true = {"prob": prob, "stored": prob} | ({"backoff": backoff} if len(ngram) > 1 else {})
        for name in true.keys() & step["numbers"].keys():
            assert step["numbers"][name] == pytest.approx(true[name], rel=1e-5), (ngram, name)


@pytest.mark.parametrize(
    ("smoothing", "prune"), [("kneser-ney", "0,0,1"), ("absolute", "0,2"), ("katz", "0,0,1")]
)
def test_pruned_counts(smoothing, prune):
    model = tallygram.train(CORPUS, smoothing=smoothing, prune=prune)
    tallygram.export(model, "m.arpa")
    oracle, discounted = Oracle(CORPUS, 3, smoothing), 0
    for explanation in explanations(model):
        assert_as_in_arpa(explanation.models[0], read_arpa("m.arpa"))
        step = explanation.models[0]["steps"][-1]
        assert step["order"] < 3 or "were pruned" in step["note"]
        true = true_numbers(oracle, tuple(step["ngram"]))
        for name in {"count", "total", "discount"} & step["numbers"].keys():
            assert step["numbers"][name] == pytest.approx(true[name])
        discounted += "discount" in step["numbers"]
    assert discounted or smoothing == "katz"


def test_models_without_counts():
    trained = tallygram.train(CORPUS)
    tallygram.export(trained, "imported.arpa")
    imported = tallygram.import_arpa("imported.arpa")
    tallygram.export(pruned := tallygram.prune(trained, max_ngrams=150), "pruned.arpa")
    for name, model in {"imported": imported, "pruned": pruned}.items():
        for explanation in explanations(model):
            assert "no counts: it was" in str(explanation) and "count=" not in str(explanation)
            assert_as_in_arpa(explanation.models[0], read_arpa(f"{name}.arpa"))


def test_an_arpa_file_without_unk_or_some_lower_ngrams():
    sections = {1: ["-99\t<s>\t-0.5", "-0.6\t</s>", "-0.3\ta\t-0.2", "-0.6\tb"]}
    sections |= {2: ["-0.1\t<s> a\t-0.4"], 3: ["-0.2\t<s> a b"]}
    lines = ["\\data\\", *(f"ngram {n}={len(rows)}" for n, rows in sections.items())]
    for n, rows in sections.items():
        lines += ["", f"\\{n}-grams:", *rows]
    model = tallygram.import_arpa(write("m.arpa", [*lines, "", "\\end\\"]))
    for word, expected in {"b": -0.2, "a": -0.9, "yak": -100.6}.items():
        assert math.log10(recomputed(model.explain(word, "a").summary())) == pytest.approx(expected)


def test_a_mixtures_parts_are_as_if_trained_on_all_its_words():
    other = ["w0 zebra w1", "zebra w0 w0", "w0 zebra w1"]
    words = {word for line in CORPUS + other for word in line.split()}
    recipes = [(CORPUS, 3, "kneser-ney"), (CORPUS, 3, "katz"), (other, 2, "witten-bell")]
    recipes += [(other, 2, "add-delta")]
    parts = [tallygram.train(lines, order=n, smoothing=name) for lines, n, name in recipes]
    parts += [tallygram.train([*other, "w1 yak"], smoothing="absolute", min_count=2)]
    oracles = [Oracle(*recipe, vocabulary=words) for recipe in recipes]
    for explanation in explanations(tallygram.mix(parts, weights=[3, 3, 2, 1, 1])):
        *widened, last = explanation.models
        for part, oracle in zip(widened, oracles, strict=True):
            assert_true(part, oracle)
        # The last part's <unk> stands for a rare word, so it is shared with the words it lacks.
        share = 1 if explanation.word in ("w0", "w1", "zebra", "</s>") else 1 / (len(words) - 3 + 1)
        assert (last["weight"], last["share"]) == pytest.approx((0.1, share))


def test_the_command(cli):
    corpus = write("c.txt", ["Red fox runs", "red fox runs", "red hen"])
    cli.ok("train", corpus, "-o", "m", "--smoothing", "witten-bell")
    shown = cli.ok("explain", "m", "a Red fox", "runs").out
    assert "= 2 / (2 + 1) + 0.333333 × 0.725694 = 0.908565" in shown
    assert "does not see as far back as '<s> a'" in shown
    unknown = cli.json("explain", "m", "", "Yak", "--no-bos")
    assert (unknown["context"], unknown["word"]) == ([], "yak")
    assert unknown["prob"] == pytest.approx(5 / 16 / 6)
    assert "read as <unk>" in unknown["models"][0]["notes"][0]
    assert "['red', 'hen']" in cli.refused("explain", "m", "fox", "red hen")
    assert "never predicted" in cli.refused("explain", "m", "fox", "<s>")
    assert "one sentence" in cli.refused("explain", "m", "hen </s> red", "fox")


def test_a_frequency_list():
    counts = write("c.tsv", ["the fox\t6", "the hen\t2"])
    model = tallygram.train(counts, counts=True, order=2, smoothing="mle")
    assert model.prob("fox", "the") == recomputed(model.explain("fox", "the").summary()) == 0.75
    assert "frequency list" in str(model.explain("fox", "the"))
