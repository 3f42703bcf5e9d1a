from pathlib import Path

import duckdb
import numpy as np
import pytest
from helpers import random_corpus, snapshot, write
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import text as sklearn
from sklearn.metrics.pairwise import cosine_similarity

import tallygram

TEXTS = [*random_corpus(0, lines=120, words=90, longest=25), "", "Zoë's café_2, ÉTÉ — a I"]


def ours(texts=TEXTS, **settings):
    return tallygram.vectors(write("docs.txt", texts), tokenizer="scikit-learn", **settings)


def same(first, second):
    assert first.shape == second.shape and abs(first - second).max() < 1e-12


@pytest.mark.parametrize(
    ("settings", "theirs"),
    [
        ({}, {}),
        ({"ngrams": "1,2,3"}, {"ngram_range": (1, 3)}),
        ({"ngrams": 2, "min_documents": 3}, {"ngram_range": (2, 2), "min_df": 3}),
        ({"max_vocab": 4, "keep_case": True}, {"max_features": 4, "lowercase": False}),
    ],
)
def test_counts_and_tfidf_are_scikit_learns(settings, theirs, small_parts):
    for weighting, kind in (
        ("counts", sklearn.CountVectorizer),
        ("tfidf", sklearn.TfidfVectorizer),
    ):
        made, peer = ours(weighting=weighting, **settings), kind(**theirs)
        same(made.matrix(), peer.fit_transform(TEXTS))
        assert made.table("terms")["term"].to_list() == list(peer.get_feature_names_out())


def test_real_text_in_other_scripts_is_scikit_learns(data):
    files = [*data.glob("wmt23/*/refA.txt"), next(data.glob("novels/raw/*.txt"))]
    texts = [line for path in files for line in path.read_text().split("\n")[:400]]
    same(ours(texts, weighting="tfidf").matrix(), sklearn.TfidfVectorizer().fit_transform(texts))


@pytest.mark.parametrize("size", [7, 2**20])
def test_hashing_is_scikit_learns(size, small_parts):
    peer = sklearn.HashingVectorizer(
        n_features=size, ngram_range=(1, 2), alternate_sign=False, norm=None
    )
    counts = peer.transform(TEXTS)
    same(ours(hash_size=size, ngrams="1,2").matrix(), counts)
    weighted = sklearn.TfidfTransformer().fit_transform(counts)
    same(ours(hash_size=size, ngrams="1,2", weighting="tfidf").matrix(), weighted)


def test_a_fixed_vocabulary_keeps_terms_that_never_occur(cli):
    terms = ["absent", "w0 w1", "w3"]
    made = ours(vocab=write("terms.txt", terms[::-1]), ngrams="1,2", weighting="tfidf")
    peer = sklearn.TfidfVectorizer(vocabulary=terms, ngram_range=(1, 2))
    same(made.matrix(), peer.fit_transform(TEXTS))
    assert "'w0 w1'" in cli.refused("vectors", "docs.txt", "-o", "v", "--vocab", "terms.txt")


@pytest.mark.parametrize(("rank", "settings"), [(5, {}), (30, {}), (4, {"hash_size": 1000})])
def test_low_rank_vectors_are_scikit_learns(rank, settings, small_parts):
    made = ours(weighting="tfidf", rank=rank, **settings)
    peer = TruncatedSVD(rank, algorithm="arpack", random_state=0)
    documents = peer.fit_transform(made.matrix())
    assert made.info()["singular_values"] == pytest.approx(peer.singular_values_, rel=1e-10)
    assert np.allclose(made.table("document_vectors")["vector"].to_list(), documents, atol=1e-8)
    words = made.table("word_vectors")
    expected = (peer.components_.T * peer.singular_values_)[words["term_id"].to_numpy()]
    assert np.allclose(words["vector"].to_list(), expected, atol=1e-8)


@pytest.mark.parametrize("weighting", ["counts", "tfidf"])
@pytest.mark.parametrize("rank", [None, 6])
def test_nearest_is_by_scikit_learns_cosine(weighting, rank):
    made = ours(weighting=weighting, rank=rank)
    documents, words = made.matrix(), made.matrix().T
    if rank:
        tables = ("document_vectors", "word_vectors")
        documents, words = (made.table(name)["vector"].to_list() for name in tables)
    cosines = cosine_similarity(documents)[4]
    found = made.nearest(document=5, k=6)
    assert found["cosine"].to_list() == pytest.approx(sorted(cosines)[::-1][1:7])
    assert found["cosine"].to_list() == pytest.approx(cosines[found["line"] - 1])
    by_text = made.nearest(text=TEXTS[4] + " unheard", k=7)
    assert by_text["cosine"].to_list() == pytest.approx([1, *found["cosine"]])
    terms = made.table("terms")["term"].to_list()
    cosines, found = cosine_similarity(words)[terms.index("w7")], made.nearest(word="W7", k=3)
    assert found["cosine"].to_list() == pytest.approx(sorted(cosines)[::-1][1:4])
    assert found["cosine"][0] == pytest.approx(cosines[terms.index(found["word"][0])])


def test_the_folder_answers_sql_also_without_tallygram(cli, monkeypatch):
    write("docs.jsonl", [{"id": "007", "text": "Tea, tea; 紅茶"}, {"id": "x", "text": "…"}])
    assert "1 document(s) have no term" in cli.ok("vectors", "docs.jsonl", "-o", "v").err
    query = "select id, term, count from bags order by term"
    assert cli.sql("v", query) == [("007", "tea", 2), ("007", "紅", 1), ("007", "茶", 1)]
    assert cli.json("info", "v")["documents"] == tallygram.load("v").table("documents").height == 2
    expected = cli.sql("v", query)
    monkeypatch.chdir("v")
    assert duckdb.connect().execute(Path("views.sql").read_text() + query).fetchall() == expected


def test_whole_files_are_documents(cli):
    write("books/a.txt", "sea\nship"), write("books/b.txt", "sea"), write("books/c.txt", "")
    cli.ok("vectors", "books", "--documents", "files", "-o", "v")
    [found] = cli.json("nearest", "v", "--document", "books/b.txt")["nearest"]
    assert (found["id"], found["cosine"]) == ("books/a.txt", pytest.approx(0.5**0.5))


def test_dimensions_beyond_the_datas_rank_are_zero(cli):
    write("docs.txt", ["a b c", "a b c", "d e"])
    assert "lower rank" in cli.ok("vectors", "docs.txt", "-o", "v", "--rank", 3).err
    assert tallygram.load("v").info()["singular_values"] == pytest.approx([6**0.5, 2**0.5, 0])


def test_refusals_leave_the_earlier_folder_whole(cli):
    cli.ok("vectors", write("docs.txt", ["a b", "b c"]), "-o", "v")
    before, start = snapshot("v"), ["vectors", "-o", "v"]
    assert "at most 2" in cli.refused(*start, "docs.txt", "--rank", 3)
    assert "no document has a term" in cli.refused(*start, "docs.txt", "--min-documents", 3)
    assert "no document has a term" in cli.refused(*start, write("blank.txt", "\n\n"))
    assert "--text-column" in cli.refused(*start, write("x.jsonl", [{"a": "x", "b": "y"}]))
    assert "not a term" in cli.refused("nearest", "v", "--word", "z")
    assert "0 documents" in cli.refused("nearest", "v", "--document", "9")
    assert "none of its words" in cli.refused("nearest", "v", "--text", "z")
    assert snapshot("v") == before


def test_without_scipy_the_message_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setattr("tallygram.command.imports.find_spec", lambda name: None)
    assert "pip install scipy" in cli.refused(
        "vectors", write("d.txt", "a"), "-o", "v", "--rank", 1
    )


def test_a_hashed_text_keeps_its_unknown_words_in_its_length():
    found = tallygram.vectors(["a b"], hash_size=2**20).nearest(text="a x y z")
    assert found["cosine"].item() == pytest.approx(1 / 8**0.5)


def test_vocab_given_twice_is_the_union(cli):
    twice = ["--vocab", write("a.txt", ["red", "fox"]), "--vocab", write("b.txt", ["fox", "hen"])]
    cli.ok("vectors", write("docs.txt", ["red fox", "old hen"]), *twice, "-o", "v")
    assert cli.sql("v", "select term from terms order by term") == [("fox",), ("hen",), ("red",)]


def test_counts_and_terms_beyond_two_bytes():
    texts = ["", "a " * 70_000, " ".join(f"w{number}" for number in range(70_000)), ""]
    with pytest.warns(UserWarning, match="no term"):
        matrix = tallygram.vectors(texts).matrix()
    assert matrix.sum(axis=1).tolist() == [0, 70_000, 70_000, 0]
    assert (matrix.nnz, matrix[1, 0], matrix[2, 70_000]) == (70_001, 70_000, 1)
