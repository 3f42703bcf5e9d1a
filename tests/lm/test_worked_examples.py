"""Textbook cases with exact answers, from files to figures."""

import math

import pytest
from helpers import random_corpus, write

import tallygram


@pytest.fixture
def corpus():
    """`model of` occurs 200 times, among 998 distinct words."""
    followers = ["markov"] * 25 + ["network"] * 10 + ["language"] * 5
    followers += [f"other{number % 8}" for number in range(160)]
    lines = [f"model of {word}" for word in followers] + [f"filler{n}" for n in range(985)]
    assert len({word for line in lines for word in line.split()}) == 998
    return write("corpus.txt", lines)


def after_model_of(cli, word):
    cli.ok("score", "m", write("q.txt", f"model of {word}"), "-o", "t.parquet", "--per-token")
    return cli.sql("t.parquet", "select prob from rows where position = 3")[0][0]


def test_maximum_likelihood(cli, corpus):
    cli.ok("train", corpus, "-o", "m", "--smoothing", "mle")
    assert cli.json("predict", "m", "model of", "-k", 1) == {
        "predictions": [{"word": "markov", "prob": 0.125}]
    }
    words = ["markov", "network", "language", "bayes"]
    assert [after_model_of(cli, word) for word in words] == [0.125, 0.05, 0.025, 0]
    assert cli.sql("m", "select total from contexts_2 where w1 = 'model' and w2 = 'of'") == [(200,)]
    assert "infinite: 2 of 4 tokens" in cli.ok("score", "m", "q.txt").err
    assert cli.json("score", "m", "q.txt")["perplexity"] == math.inf


def test_add_delta(cli, corpus):
    cli.ok("train", corpus, "-o", "m", "--smoothing", "add-delta", "--delta", 0.1)
    found = [after_model_of(cli, word) for word in ["markov", "network", "language", "bayes"]]
    assert found == pytest.approx([25.1 / 300, 10.1 / 300, 5.1 / 300, 0.1 / 300], rel=1e-12)
    unseen = cli.json("predict", "m", "of model", "-k", 2000)["predictions"]
    assert [row["prob"] for row in unseen] == pytest.approx([1 / 1000] * 1000)
    probs = [prob for (prob,) in cli.sql("t.parquet", "select prob from rows")]
    entropy = -sum(map(math.log2, probs)) / len(probs)
    assert cli.json("score", "m", "q.txt")["perplexity"] == pytest.approx(2**entropy)


STATED_SIZE = ("--smoothing", "add-delta", "--delta", 0.1, "--vocab-size", 999)


def test_add_delta_from_its_counts_alone(cli):
    counts = {"markov": 25, "network": 10, "language": 5} | {f"other{n}": 20 for n in range(8)}
    write("counts.tsv", [f"model of {word}\t{count}" for word, count in counts.items()])
    cli.ok("train", "counts.tsv", "--counts", "-o", "m", *STATED_SIZE)
    for word in ["markov", "network", "language", "bayes"]:
        found = cli.json("explain", "m", "model of", word, "--no-bos")["prob"]
        assert found == pytest.approx((counts.get(word, 0) + 0.1) / 300, rel=1e-12)
    assert cli.json("explain", "m", "of model", "of", "--no-bos")["prob"] == pytest.approx(1e-3)
    cli.ok("check", "m")
    cli.ok("export", "m", "-o", "m.csv")
    assert cli.sql(
        "m.csv", "select max(prob) from rows where count = 25 and ngram like '% of %'"
    ) == [(pytest.approx(25.1 / 300),)]
    assert "does not back off" in cli.refused("export", "m", "-o", "m.arpa")


@pytest.mark.parametrize("order, delta", [(1, 0.1), (3, 0.1), (2, "auto")])
def test_a_stated_size_is_a_vocabulary_of_that_many_words(order, delta):
    lines, text = random_corpus(1), [*random_corpus(2), "w1 yak w2"]
    words = {word for line in lines for word in line.split()}
    listed = write("words.txt", [*words, *(f"x{n}" for n in range(49 - len(words)))])
    how = {"order": order, "smoothing": "add-delta", "delta": delta}
    sized = tallygram.train(lines, "sized", vocab_size=50, **how)
    spelled = tallygram.train(lines, "spelled", vocab=listed, **how)
    scores = sized.score(text)["log10_prob"].to_list()
    assert scores == pytest.approx(spelled.score(text)["log10_prob"].to_list())
    tallygram.check(sized)
    mixed = tallygram.mix([sized, tallygram.train(["yak w1"])], "mixed", weights=[1e9, 1])
    assert mixed.score(text)["log10_prob"].to_list() == pytest.approx(scores, abs=1e-4)
    tallygram.check(mixed)


def test_a_stated_size_that_cannot_hold(cli):
    command = "train", write("c.txt", "a b c"), "-o", "m", "--vocab-size", 3
    assert "--max-vocab" in cli.refused(*command)
    assert "give 4 or more" in cli.refused(*command, "--smoothing", "add-delta")


def evaluate_matrix(cli, labels, matrix, *flags):
    cells = [
        (gold, pred)
        for gold, row in zip(labels, matrix, strict=True)
        for pred, count in zip(labels, row, strict=True)
        for _ in range(count)
    ]
    write("gold.csv", ["id,label", *(f"{id},{gold}" for id, (gold, _) in enumerate(cells))])
    write("pred.csv", ["id,label", *[f"{id},{pred}" for id, (_, pred) in enumerate(cells)][::-1]])
    return cli.json("eval", "labels", "--gold", "gold.csv", "--pred", "pred.csv", "-o", "r", *flags)


def test_confusion_matrix(cli):
    matrix = [[205, 10, 1, 46], [6, 199, 0, 32], [9, 17, 223, 34], [21, 8, 3, 186]]
    result = evaluate_matrix(cli, "ABCD", matrix)
    assert result["rows"] == {"matched": 1000, "missing": 0, "extra": 0}
    figures = [result["metrics"][name] for name in ("accuracy", "weighted_f1", "macro_f1")]
    assert figures == pytest.approx([0.813, 0.818, 0.814], abs=5e-4)
    cells = cli.sql("r", "select count from confusion order by gold, pred")
    assert [count for (count,) in cells] == [count for row in matrix for count in row if count]
    rounded = "select round(accuracy, 3), round(f1, 3) from classes order by label"
    assert cli.sql("r", rounded) == [(0.907, 0.815), (0.927, 0.845), (0.936, 0.875), (0.856, 0.721)]
    [b] = cli.sql(
        "r", "select tp, fp, fn, tn, recall, specificity, precision from classes where label = 'B'"
    )
    assert b == pytest.approx((199, 35, 38, 728, 0.840, 0.954, 0.850), abs=5e-4)


def test_binary_case_with_f_beta(cli):
    result = evaluate_matrix(
        cli, ["yes", "no"], [[38, 17], [3, 42]], "--positive", "yes", "--beta", 2
    )
    p, r = 38 / 41, 38 / 55
    assert result["metrics"]["fbeta"] == pytest.approx(5 * p * r / (4 * p + r))
    [row] = cli.sql("r", "select tp, fn, fp, tn, fbeta from classes where label = 'yes'")
    assert row == (38, 17, 3, 42, result["metrics"]["fbeta"])


def test_rouge_in_arabic_by_default(cli):
    gold, pred = (
        write("g.txt", "التمر هو ثمرة أشجار النخيل"),
        write("p.txt", "أشجار النخيل تثمر التمر"),
    )
    metrics = cli.json("eval", "text", "--gold", gold, "--pred", pred)["metrics"]
    found = [metrics[f"rouge{kind}_{part}"] for kind in "12L" for part in "rp"]
    assert found == pytest.approx([3 / 5, 3 / 4, 1 / 4, 1 / 3, 2 / 5, 2 / 4])


def test_smoothing_again_keeps_a_stated_size(cli):
    cli.ok("train", write("t.txt", ["a b"]), "-o", "m", "--order", 1, *STATED_SIZE)
    cli.ok("smooth", "m", "--smoothing", "add-delta", "-o", "again")
    [(prob,)] = cli.sql("again", "select prob from ngrams_1 where w1 = 'a'")
    assert prob == pytest.approx(2 / 1003)
