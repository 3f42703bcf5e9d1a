import numpy as np
import polars as pl
import pytest
from helpers import read_arpa

import tallygram
from tallygram.lm.counting import partitions


@pytest.mark.parametrize(
    ("name", "order", "prune", "perplexities"),
    [
        ("order3", 3, None, (216.4899, 137.8702)),
        ("order5", 5, None, (215.6056, 137.3561)),
        ("order4-prune-0-0-1", 4, "0,0,1", (217.5050, 139.0896)),
    ],
)
@pytest.mark.parametrize("way", ["trained", "imported"])
def test_every_probability_and_backoff_equals_lmplz(
    data, monkeypatch, way, name, order, prune, perplexities
):
    monkeypatch.setattr(partitions, "PARTITION_CELLS", 5000)  # so that frequent words are divided
    arpa = data / f"kenlm/{name}.arpa.gz"
    if way == "trained":
        model = tallygram.train(
            data / "kenlm/small-train.txt", order=order, prune=prune, tokenizer="whitespace"
        )
    else:
        model = tallygram.import_arpa(arpa)
    probs, backoffs = {}, {}
    with tallygram.connect(model) as database:
        for n in range(1, order + 1):
            rows = database.sql(f"select * exclude (count, prob) from ngrams_{n}").fetchall()
            probs |= {row[:-1]: row[-1] for row in rows}
        for n in range(1, order):
            rows = database.sql(f"select * exclude (total) from contexts_{n}").fetchall()
            backoffs |= {row[:-1]: row[-1] for row in rows}
    expected = read_arpa(arpa)
    tallygram.export(model, "ours.arpa")
    exported = read_arpa("ours.arpa")
    assert exported.keys() == expected.keys()
    np.testing.assert_allclose(
        [exported[gram] for gram in expected], [*expected.values()], atol=1e-5
    )
    assert tallygram.check(model)["contexts"] > 1000
    assert probs.keys() == expected.keys() >= backoffs.keys()
    assert max(abs(probs[g] - prob) for g, (prob, _) in expected.items() if g != ("<s>",)) < 1e-5
    assert max(abs(backoffs.get(g, 0) - backoff) for g, (_, backoff) in expected.items()) < 1e-5

    found = tallygram.score(model, data / "kenlm/small-test.txt")
    assert (found["tokens"], found["oov"]) == (5361, 413)
    both = found["perplexity"], found["perplexity_without_oov"]
    assert both == pytest.approx(perplexities, abs=2e-4)


def test_the_novels_give_kenlms_counts_discounts_and_scores(data):
    model = tallygram.train(data / "novels/train", order=5, tokenizer="whitespace")
    info = model.info()
    assert info["ngrams"] == [86_913, 1_960_110, 6_700_648, 10_865_083, 12_295_560]
    published = [
        [0.601259, 0.998913, 1.35566],
        [0.720135, 1.05509, 1.36499],
        [0.815785, 1.11464, 1.34818],
        [0.897196, 1.20621, 1.39481],
        [0.945815, 1.28202, 1.38498],
    ]
    np.testing.assert_allclose(info["discounts"], published, atol=1e-5)

    found = tallygram.score(model, data / "novels/test.txt.zst", "lines.parquet")
    assert (found["tokens"], found["oov"]) == (919_588, 1_435)
    assert found["perplexity"] == pytest.approx(112.4253, abs=1e-4)
    assert found["perplexity_without_oov"] == pytest.approx(110.2917, abs=1e-4)
    lines = pl.read_csv(data / "kenlm/novels-order5-test-log10.txt.zst", has_header=False)
    # KenLM adds a line's scores up in 32 bits.
    ours = pl.read_parquet("lines.parquet")["log10_prob"]
    np.testing.assert_allclose(ours, lines.to_series(), rtol=2e-6, atol=1e-4)
