import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import random_corpus, write
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import chi2_contingency, wasserstein_distance
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import tallygram

CORPORA = {f"c{n}": random_corpus(n, 40 + 9 * n, 8 + 5 * n, 5 + 2 * n) for n in range(5)}
JOINED = [" ".join(lines) for lines in CORPORA.values()]


def merges_of(report):
    return report.table("linkage").select("first", "second", "distance", "size").to_numpy()


def test_figures_are_scipys_and_scikit_learns(small_parts):
    model = tallygram.train(random_corpus(9, lines=200, words=30))
    files = {name: write(f"{name}.txt", [*lines, ""]) for name, lines in CORPORA.items()}
    rows = tallygram.drift(files, model=model).table("drift")
    cosines = cosine_similarity(CountVectorizer().fit_transform(JOINED))
    weighted = cosine_similarity(TfidfVectorizer(sublinear_tf=True).fit_transform(JOINED))
    assert rows.height == 20
    for row in rows.to_dicts():
        a, b = int(row["baseline"][1]), int(row["corpus"][1])
        pair, known = (CORPORA[f"c{a}"], CORPORA[f"c{b}"]), set(JOINED[a].split())
        lengths = ([len(line.split()) for line in lines] for lines in pair)
        perplexities = (model.score(lines)["perplexity"] for lines in pair)
        assert list(row.values())[3:] == pytest.approx(
            [
                cosines[a, b],
                weighted[a, b],
                np.mean([word not in known for word in JOINED[b].split()]),
                wasserstein_distance(*lengths),
                wasserstein_distance(*perplexities),
            ]
        )


@pytest.mark.parametrize("method", ["average", "complete", "single", "ward"])
def test_linkage_is_scipys(method):
    points = TfidfVectorizer(sublinear_tf=True).fit_transform(JOINED).toarray()
    expected = linkage(points, method, "euclidean" if method == "ward" else "cosine")
    assert np.allclose(merges_of(tallygram.drift(CORPORA, linkage=method)), expected)


def test_changed_ngrams_are_ranked_by_the_g_test():
    pair = {name: CORPORA[name] for name in ("c1", "c3")}
    before, after = (
        Counter(
            " ".join(two)
            for line in lines
            for two in zip(line.split(), line.split()[1:], strict=False)
        )
        for lines in pair.values()
    )

    def g_squared(ngram):
        table = [[side[ngram], side.total() - side[ngram]] for side in (before, after)]
        return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic

    rows = tallygram.drift(pair, ngrams=2, k=8).table("changed_ngrams")
    expected = sorted(map(g_squared, before | after), reverse=True)[:8]
    assert rows["log_likelihood"].to_list() == pytest.approx(expected)
    for row in rows.to_dicts():
        assert (row["baseline_count"], row["count"]) == (before[row["ngram"]], after[row["ngram"]])
        rose = row["count"] / after.total() > row["baseline_count"] / before.total()
        assert (row["log2_ratio"] > 0) == rose


def test_equal_and_disjoint_corpora():
    report = tallygram.drift({"a": ["x y"], "b": ["x y"]})
    assert (report["cosine"], report["oov_rate"], report["length_wasserstein"]) == (1, 0, 0)
    assert report.table("changed_ngrams").is_empty()
    report = tallygram.drift({"a": ["x y"], "b": ["z"]})
    assert (report["cosine"], report["oov_rate"], report["length_wasserstein"]) == (0, 1, 1)


def test_a_gate_judges_the_newest_batch_against_the_one_before(cli):
    command = ["drift", "days", "--each-file", "--last", 2, "--gate", "oov_rate <= 0.1", "-o", "r"]
    for day, text in enumerate(["old words", "a b c", "a b c c", "a x y"]):
        os.utime(write(f"days/{9 - day}.txt", text), (day, day))
        if day >= 2:
            assert cli(*command).code == {2: 0, 3: 3}[day]
    [trend] = cli.json("history", "r", "--metric", "oov_rate")["trends"]
    assert [point["value"] for point in trend["points"]] == pytest.approx([0, 2 / 3])
    assert "stale" in cli.refused(*command, "--max-age", "1d")


def test_refusals(cli):
    text, blank = write("a.txt", "a b"), write("blank.txt", "\n")
    assert "no words to compare in 'blank.txt'" in cli.refused("drift", text, blank)
    assert "'none.txt'" in cli.refused("drift", text, write("none.txt", ""))
    assert "two or more" in cli.refused("drift", text)
    assert "NAME=INPUT" in cli.refused("drift", text, text)
    assert "--text-column" in cli.refused("drift", text, write("x.jsonl", [{"a": "x", "b": "y"}]))
    cli.ok("train", text, "-o", "mle", "--smoothing", "mle")
    assert "infinite" in cli.refused("drift", text, write("b.txt", "b a"), "--model", "mle")


def test_the_page_draws_the_dendrogram_with_names_as_text(browse):
    names = ["<b>one</b>", "عربي", "three"]
    tallygram.drift(dict(zip(names, CORPORA.values(), strict=False)), "report")
    leaves = browse("report/report.html").find_elements("css selector", ".dendrogram .leaf")
    assert sorted(leaf.text for leaf in leaves) == sorted(names)


def test_chapters_cluster_by_novel(data):
    novels = sorted(data.glob("novels/raw/*.txt"))
    for novel in novels:
        chapters = re.split(r"(?mi)^\s*(?:chapter [IVXLC\d]+\b|\d+$)", novel.read_text())
        for number, chapter in enumerate([c for c in chapters[1:] if len(c) > 5000][:8]):
            write(f"chapters/{novel.stem}/{number}.txt", chapter)
    report = tallygram.drift("chapters", each_file=True)
    owners = [Path(name).parent.name for name in report.table("corpora")["corpus"]]
    clusters = fcluster(merges_of(report), len(novels), "maxclust")
    assert (
        len({*owners})
        == len({*zip(owners, clusters, strict=True)})
        == len({*clusters})
        == len(novels)
    )


def test_an_ngram_that_vanishes_from_a_small_corpus_has_fallen():
    rows = tallygram.drift({"old": ["a"] * 95 + ["gone"] * 5, "new": ["a"] * 4})
    assert rows.table("changed_ngrams").filter(ngram="gone")["log2_ratio"].item() < 0


@pytest.mark.parametrize(
    ("name", "documents", "count"),
    [("w.txt", "rows", 3), ("w.txt", "files", 1), ("w.jsonl", "rows", 1)],
)
def test_split_sentences_scores_wrapped_prose_as_score_does(small_parts, name, documents, count):
    sentences = ["The red fox runs.", "The hen sits.", "A fox sits"]
    model = tallygram.train(sentences * 2 + ["The end."], smoothing="witten-bell")
    prose = "The red\nfox runs. The hen\nsits.\n\nA fox\nsits\n"
    write("w.txt", prose)
    write("w.jsonl", [{"text": prose}])
    settings = {"model": model, "documents": documents}
    report = tallygram.drift({"a": name, "b": name}, split="sentences", **settings)
    expected = tallygram.score(model, sentences)["perplexity"]
    assert report.table("corpora").select("documents", "perplexity").row(0) == (
        count,
        pytest.approx(expected),
    )
    by_line = tallygram.drift({"a": name, "b": name}, **settings)
    assert by_line.table("runs")["signature"][0] != report.table("runs")["signature"][0]
