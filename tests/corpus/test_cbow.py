import sys

import numpy as np
import pytest
from helpers import peer, random_corpus, tables_of, write

import tallygram

LINES = random_corpus(1, lines=200, words=40)
CBOW = {"min_count": 1, "sg": 0, "hs": 1, "negative": 0, "workers": 1}


@pytest.fixture(autouse=True)
def _needs_gensim():
    peer("gensim")


def gensim_vectors(sentences, **options):
    return peer("gensim.models").Word2Vec(sentences, **CBOW, **options).wv


def assert_equal_vectors(found, expected):
    words = found.table("word_vectors")
    assert set(words["term"]) == set(expected.index_to_key)
    np.testing.assert_array_equal(words["vector"].to_list(), expected[words["term"].to_list()])


def test_vectors_and_neighbours_are_gensims(cli, small_parts):
    expected = gensim_vectors([line.split() for line in LINES])
    found = tallygram.vectors(write("text.txt", LINES), output="vectors", method="cbow")
    assert_equal_vectors(found, expected)
    words, cosines = zip(*expected.most_similar("w3", topn=5), strict=True)
    nearest = found.nearest(word="w3", k=5)
    assert tuple(nearest["word"]) == words
    assert nearest["cosine"].to_list() == pytest.approx(cosines, abs=1e-5)
    for id, cosine in found.nearest(text="w1 w1 w7", k=3).select("id", "cosine").rows():
        alike = expected.n_similarity(["w1", "w1", "w7"], LINES[int(id) - 1].split())
        assert cosine == pytest.approx(alike, abs=1e-5)

    pair = write("pair.jsonl", [{"gold": "w3", "pred": words[0]}])
    flags = ["--metrics", "soft_cosine", "--word-vectors", "vectors", "--similarity-power", 1]
    cli.ok("eval", "text", "--gold", pair, *flags, "-o", "report")
    [(value,)] = cli.sql("report", "select value from metrics where metric = 'soft_cosine'")
    assert value == pytest.approx(cosines[0], abs=1e-5)


def test_a_seed_repeats_and_the_settings_reach_gensim():
    settings = {"method": "cbow", "rank": 7, "window": 2, "epochs": 3, "max_vocab": 10}
    for name, seed in (("one", 0), ("same", 0), ("other", 5)):
        found = tallygram.vectors(write("text.txt", LINES), output=name, seed=seed, **settings)
    assert tables_of("one") == tables_of("same") != tables_of("other")
    kept = set(found.table("terms")["term"])
    sentences = [[word for word in line.split() if word in kept] for line in LINES]
    assert_equal_vectors(
        found, gensim_vectors(sentences, vector_size=7, window=2, epochs=3, seed=5)
    )


def test_the_end_of_a_long_document_is_learned():
    words = [f"w{number % 2500}" for number in range(15_000)] + ["late", "word"] * 5
    found = tallygram.vectors([" ".join(words)], method="cbow", rank=4, epochs=1)
    options = {"vector_size": 4, "epochs": 1}
    assert_equal_vectors(found, gensim_vectors([words[:10_000], words[10_000:]], **options))


def test_a_listed_word_that_never_occurs_has_zeros():
    listed = write("words.txt", ["w1", "w2", "absent"])
    words = tallygram.vectors(LINES, method="cbow", rank=3, vocab=listed).table("word_vectors")
    assert [term for term, vector in words["term", "vector"].rows() if not any(vector)] == [
        "absent"
    ]


def test_without_gensim_the_message_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    refusal = cli.refused("vectors", write("a.txt", LINES), "-o", "v", "--method", "cbow")
    assert "pip install 'tallygram[cbow]'" in refusal


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method cbow", "two or more distinct words"),
        ("--method cbow --ngrams 1,2", "excludes --ngrams"),
        ("--method cbow --hash-size 8", "excludes --hash-size"),
        ("--method svd", "needs --rank"),
        ("--seed 0", "is for --method cbow"),
    ],
)
def test_refusals(cli, flags, message):
    assert message in cli.refused("vectors", write("a.txt", ["a a"]), "-o", "v", *flags.split())
