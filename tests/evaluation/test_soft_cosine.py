import math

import numpy as np
import pytest
from helpers import write
from nltk import edit_distance

import tallygram
from tallygram.evaluation.metrics import soft_cosine

GOLD = ["the players played a game", "colour of the sea", "a b", "", "sea sea ship"]
PRED = ["a player plays games", "color of the seas", "a b", "x", "boat ship"]


def slow(first, second, alike):
    def product(a, b):
        return sum(1 if x == y else alike(x, y) for x in a.split() for y in b.split())

    if not (first and second):
        return 0
    return min(
        product(first, second) / math.sqrt(product(first, first) * product(second, second)), 1
    )


def ours(**settings):
    report = tallygram.evaluate_text(gold=GOLD, pred=PRED, metrics="soft_cosine", **settings)
    return report.examples["soft_cosine"].to_list()


@pytest.mark.parametrize(("power", "cells"), [(1, 1000), (2, 12)])
def test_by_spelling(power, cells, monkeypatch):
    monkeypatch.setattr(soft_cosine, "_CELLS_AT_ONCE", cells)

    def alike(x, y):
        return (1 - edit_distance(x, y) / max(len(x), len(y))) ** power

    expected = [slow(*pair, alike) for pair in zip(GOLD, PRED, strict=True)]
    assert ours(similarity_power=power) == pytest.approx(expected)


def by_vectors(vectors):
    def alike(x, y):
        if x not in vectors or y not in vectors:
            return 0
        first, second = (np.array(vectors[word]) / np.linalg.norm(vectors[word]) for word in (x, y))
        return max(first @ second, 0) ** 2

    return pytest.approx([slow(*pair, alike) for pair in zip(GOLD, PRED, strict=True)])


@pytest.mark.parametrize("header", [[], ["4 2"]])
def test_by_vectors_from_a_text_file(header):
    write("vectors.txt", [*header, "Sea 9 -9", "sea 1 0 ", "Boat 1 1", "ship -0.5 2e0"])
    expected = by_vectors({"sea": [1, 0], "boat": [1, 1], "ship": [-0.5, 2]})
    with pytest.warns(tallygram.TallygramWarning, match="have no vector"):
        assert ours(word_vectors="vectors.txt") == expected


def test_by_vectors_from_a_vector_set():
    made = tallygram.vectors(
        [f"{gold} {pred} the" for gold, pred in zip(GOLD, PRED, strict=True)], rank=3
    )
    vectors = dict(made.table("word_vectors").select("term", "vector").rows())
    assert ours(word_vectors=made) == by_vectors(vectors)


def test_bad_vectors_are_refused(cli):
    text = write("text.txt", "a b")
    start = [
        "eval",
        "text",
        "--gold",
        text,
        "--pred",
        write("pred.txt", "a"),
        "--metrics",
        "soft_cosine",
    ]
    assert "line 2" in cli.refused(*start, "--word-vectors", write("v.txt", ["a 1 2", "b 1"]))
    assert "line 1" in cli.refused(*start, "--word-vectors", text)
    assert "no file" in cli.refused(*start, "--word-vectors", "absent")
    cli.ok("vectors", text, "-o", "plain")
    assert "--rank" in cli.refused(*start, "--word-vectors", "plain")
