"""`explain`, recomputed from what it shows, and compared with `score` and with plain counting."""

import random
import re
from collections import Counter

import pytest
from helpers import random_corpus, write

import tallygram
from tallygram.settings.models import SMOOTHINGS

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


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_every_smoothing_follows_from_the_true_counts(smoothing, request):
    if smoothing in ("kneser-ney", "katz"):
        request.getfixturevalue("tiny_partitions")
    marked = [("<s>", *line.split(), "</s>") for line in CORPUS]
    counts = Counter(
        line[end - n : end]
        for line in marked
        for end in range(2, len(line) + 1)
        for n in range(1, min(end, 3) + 1)
    )
    for explanation in explanations(tallygram.train(CORPUS, smoothing=smoothing)):
        for step in explanation.models[0]["steps"]:
            ngram, numbers = tuple(step["ngram"]), step["numbers"]
            after = [count for other, count in counts.items() if other[:-1] == ngram[:-1]]
            true = {"count": counts[ngram], "total": sum(after), "followers": len(after)}
            true["continuations"] = sum(other[1:] == ngram for other in counts)
            assert "stored" not in numbers
            assert all(numbers[name] == true[name] for name in true.keys() & numbers.keys())


@pytest.mark.parametrize(
    ("smoothing", "settings"),
    [
        ("kneser-ney", {"prune": "0,0,1"}),
        ("kneser-ney", {"order": 1}),
        ("kneser-ney", {"order": 5, "max_vocab": 8}),
        ("witten-bell", {"prune": "12"}),
        ("absolute", {"prune": "0,2"}),
        ("katz", {"prune": "0,0,1"}),
        ("katz", {"max_vocab": 2}),
        ("stupid-backoff", {"prune": "12"}),
    ],
)
def test_pruned_counts_and_small_vocabularies(smoothing, settings):
    text = "".join(map(str, explanations(tallygram.train(CORPUS, smoothing=smoothing, **settings))))
    assert ("were pruned" in text) == ("prune" in settings)


def test_models_without_counts_and_mixtures():
    trained = tallygram.train(CORPUS)
    tallygram.export(trained, "m.arpa")
    imported = tallygram.import_arpa("m.arpa", tokenizer="unicode")
    pruned = tallygram.prune(trained, max_ngrams=150)
    for model, origin in ((imported, "from an ARPA file"), (pruned, "made by `prune`")):
        for explanation in explanations(model):
            assert origin in str(explanation) and "count=" not in str(explanation)
    other = ["w0 zebra w1", "zebra w0 w0", "w0 zebra w1"]
    parts = [trained, imported, tallygram.train(other, order=2, smoothing="witten-bell")]
    parts += [tallygram.train(other, smoothing="absolute", prune="0,1")]
    for explanation in explanations(tallygram.mix(parts, weights=[4, 3, 2, 1])):
        assert [part["weight"] for part in explanation.models] == pytest.approx(
            [0.4, 0.3, 0.2, 0.1]
        )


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
