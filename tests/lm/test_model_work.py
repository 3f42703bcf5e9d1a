"""Generating, filling blanks, reranking, classifying and mixing."""

import itertools
import math
import shutil
from collections import Counter

import numpy as np
import polars as pl
import pytest
from helpers import peer, random_corpus, write
from oracle_lm import Oracle

import tallygram

LINES = random_corpus(31, lines=80, words=5, longest=5)
ORACLE = Oracle(LINES, 3, "kneser-ney")
WORDS = [word for word in ORACLE.outcomes if word.startswith("w")]


@pytest.fixture
def model():
    return tallygram.train(LINES, "m")


def sentence_prob(line, oracle=ORACLE):
    return math.prod(oracle.sentence(line))


def test_score_reports_entropy_bytes_orders_and_top_k(model):
    text = ["w0 w1 é", "w4 w4 w0 w2"]
    summary = tallygram.score(model, text, top_k=2)
    bits = -math.log2(sentence_prob(text[0]) * sentence_prob(text[1]))
    assert summary["cross_entropy"] == pytest.approx(bits / 9)
    size, spelling = len(write("t.txt", text).read_bytes()), 8 * len("é".encode()) + 8
    assert summary["bits_per_byte"] == pytest.approx((bits + spelling) / size)
    orders = Counter(map(str, model.score(text, per_token=True)["matched_order"]))
    assert +Counter(summary["matched_orders"]) == orders
    tokens = [
        (" ".join(line.split()[:n]), word)
        for line in text
        for n, word in enumerate([*line.split(), "</s>"])
    ]
    hits = [word in model.predict(context, k=2)["word"] for context, word in tokens]
    assert 0 < summary["top_k_accuracy"] == np.mean(hits) < 1


@pytest.mark.parametrize(
    "settings", [{}, {"temperature": 0.4}, {"top_k": 2}, {"top_p": 0.6, "temperature": 2}]
)
def test_samples_follow_the_reshaped_distribution(model, settings):
    weights = {
        w: ORACLE.prob(w, ["<s>", "w1"]) ** (1 / settings.get("temperature", 1))
        for w in [*WORDS, "</s>"]
    }
    kept = sorted(weights, key=weights.get, reverse=True)[: settings.get("top_k")]
    shares = np.array([weights[word] for word in kept]) / sum(weights[word] for word in kept)
    shares = shares[np.cumsum(shares) - shares < settings.get("top_p", 1)]
    drawn = Counter(
        model.generate("w1", count=2000, max_words=1, **settings)["pred"].replace("", "</s>")
    )
    assert drawn.keys() == set(kept[: len(shares)])
    assert [drawn[word] / 2000 for word in kept[: len(shares)]] == pytest.approx(
        shares / shares.sum(), abs=0.035
    )


def test_the_seed_decides_the_samples(cli, model):
    first, again, other = (
        cli.ok("generate", "m", "--prompt", "w1", "--count", 9, "--seed", s).out for s in (1, 1, 2)
    )
    assert first == again != other and all(line.startswith("w1") for line in first.splitlines())


def test_a_wide_beam_finds_the_likeliest_sentence_where_greedy_does_not():
    lines = ["a b"] * 2 + ["a c"] * 2 + ["a d"] * 2 + ["x y"] * 4
    model = tallygram.train(lines, smoothing="mle")
    assert (
        model.generate(strategy="greedy")["text"].item()
        == model.generate(temperature=0)["text"].item()
        == "a b"
    )
    [best] = model.generate(strategy="beam", beam_width=2).to_dicts()
    assert (best["text"], best["log10_prob"]) == ("x y", pytest.approx(math.log10(0.4)))


def test_a_character_model_generates_spaces():
    assert (
        tallygram.train(["ab cd"], tokenizer="char", smoothing="mle").generate("a")["text"].item()
        == "ab cd"
    )


@pytest.mark.parametrize("text", ["w1 ____ w0 w2 w0", "____ w3", "w0 w0 w0 __"])
def test_cloze_ranks_by_the_whole_sentence(model, text):
    for options in (None, ["w2", "w0 w1", "zebra"]):
        probs = {
            o: sentence_prob(text.replace("____", "__").replace("__", o)) for o in options or WORDS
        }
        found = model.cloze(text, options)
        assert dict(found.rows()) == pytest.approx(
            {o: p / sum(probs.values()) for o, p in probs.items()}, rel=1e-5
        )
        assert found["prob"].is_sorted(descending=True)


def test_rescore_weighs_model_and_length_and_eval_reads_the_result(cli, model):
    hypotheses = [
        ("u2", "w4 w4 w4", -1.0),
        ("u1", "", -9.0),
        ("u2", "w0", -2.0),
        ("u1", "w0 w1", -1.0),
    ]
    write("n.jsonl", [dict(zip(["id", "text", "score"], row, strict=True)) for row in hypotheses])
    write("n.moses", [f"{id} ||| {text} ||| f= 1 ||| {score}" for id, text, score in hypotheses])
    for name in ("n.jsonl", "n.moses"):
        rows = tallygram.rescore(model, name, model_weight=0.5, length_bonus=0.25, k=2)
        totals = {
            t: s + 0.5 * math.log(sentence_prob(t)) + 0.25 * len(t.split())
            for _, t, s in hypotheses
        }
        assert dict(rows.select("pred", "total").rows()) == pytest.approx(totals)
    assert tallygram.rescore(model, "n.jsonl", model_weight=0)["pred"].to_list() == [
        "w4 w4 w4",
        "w0 w1",
    ]
    cli.ok("rescore", "m", "n.jsonl", "-o", "best.csv")
    gold = write("g.csv", ["id,reference", "u1,w0 w1", "u2,w0"])
    assert (
        cli.json("eval", "text", "--gold", gold, "--pred", "best.csv", "--metrics", "wer")[
            "metrics"
        ]["wer"]
        == 0
    )


@pytest.mark.parametrize("suffix", ["parquet", "csv", "tsv", "jsonl"])
@pytest.mark.parametrize(
    "command",
    [
        ["predict", "m"],
        ["generate", "m"],
        ["cloze", "m"],
        ["classify", "--model", "w0=m", "--model", "b=m"],
    ],
    ids=lambda command: command[0],
)
def test_eval_reads_each_commands_table_as_it_is(cli, model, command, suffix):
    texts = ["w0 __", "__", "w1 __ w2"] if command[0] == "cloze" else ["w0", "", "w1\nw2"]
    write("in.jsonl", [{"id": f"q{n}", "text": text, "gold": "w0"} for n, text in enumerate(texts)])
    cli.ok(*command, "--inputs", "in.jsonl", "-o", f"out.{suffix}")
    kind = "text" if command[0] == "generate" else "labels"
    for gold in ("in.jsonl", write("gold.txt", ["w0"] * 3)):
        assert (
            cli.json("eval", kind, "--gold", gold, "--pred", f"out.{suffix}")["rows"]["matched"]
            == 3
        )


def test_a_file_given_as_the_one_text_is_refused(cli, model):
    assert "--inputs in.txt" in cli.refused("predict", "m", write("in.txt", "w0"))


def test_classify_gives_softmax_posteriors():
    other = random_corpus(32, lines=30, words=5)
    models = {"a": tallygram.train(LINES), "b": tallygram.train(other, order=2)}
    texts = ["w0 w1", "w3 w3 w0 w0 w0 w2 w0", ""]
    probs = np.array(
        [[sentence_prob(t, o) for o in (ORACLE, Oracle(other, 2, "kneser-ney"))] for t in texts]
    )
    rows = tallygram.classify(models, texts)
    np.testing.assert_allclose(
        rows.select("prob_a", "prob_b"), probs / probs.sum(axis=1, keepdims=True), rtol=1e-5
    )
    assert rows["pred"].to_list() == ["ab"[best] for best in probs.argmax(axis=1)]


@pytest.mark.parametrize("key", [None, "idx", "QID"])
@pytest.mark.parametrize("first", [0, 1])
def test_answers_pair_by_the_inputs_own_keys_and_not_by_row_numbers(cli, key, first):
    models = {"a": tallygram.train(["a a"], "a"), "b": tallygram.train(["b b"], "b")}
    labels, keys = [*"aaabbb"], np.array([5, 3, 4, 0, 2, 1]) + first
    frame = peer("pandas").DataFrame({"text": [f"{x} {x}" for x in labels], "label": labels}, keys)
    frame.rename_axis(key).to_csv("gold.csv")
    frame.rename_axis(key)[::-2].to_csv("some.csv")
    cli.ok("classify", "--model", "a=a", "--model", "b=b", "-i", "gold.csv", "-o", "pred.csv")
    for gold in ("gold.csv", "some.csv"):
        assert tallygram.evaluate_labels(gold=gold, pred="pred.csv")["accuracy"] == 1
    answers = tallygram.classify(models, frame["text"])
    assert answers["id"].to_list() == [*"123456"]
    for gold in (frame, frame["label"], labels):
        assert tallygram.evaluate_labels(gold=gold, pred=answers)["accuracy"] == 1


def test_options_may_be_a_list_as_pandas_writes_it(cli, model):
    write("in.csv", ["text,options", "w0 ____,\"['w1', 'w2']\"", 'w0 ____,"w1, w2"'])
    cli.ok("cloze", "m", "-i", "in.csv", "-o", "out.parquet")
    listed, plain = pl.read_parquet("out.parquet").drop("id").rows()
    assert listed == plain


def test_character_models_identify_languages(data):
    texts = {
        name: pl.read_ndjson(data / f"flores/{name}.jsonl")["reference"]
        for name in ("arb_Arab", "hin_Deva")
    }
    texts["deu"] = pl.Series(
        (data / "wmt23/en-de/refA.txt").read_text(encoding="utf-8").splitlines()
    )
    texts["eng"] = pl.Series(
        (data / "kenlm/small-train.txt").read_text(encoding="utf-8").splitlines()
    )
    models = {
        name: tallygram.train(lines[100:].str.to_lowercase(), tokenizer="char", order=4)
        for name, lines in texts.items()
    }
    rows = tallygram.classify(
        models, pl.concat(lines[:100].str.to_lowercase().str.head(40) for lines in texts.values())
    )
    assert (
        tallygram.evaluate_labels(gold=[name for name in texts for _ in range(100)], pred=rows)[
            "accuracy"
        ]
        > 0.97
    )


def test_a_mixture_is_fitted_moves_and_scores_wherever_a_model_does(cli, model, tiny_partitions):
    other = [
        line[::-1].replace("w", "").translate(str.maketrans({d: f"w{4 - int(d)}" for d in "01234"}))
        for line in LINES
    ]
    oracles = ORACLE, Oracle(other, 2, "witten-bell")
    held_out = [*LINES[:20], *other[:8]]
    fitted = tallygram.mix(
        [model, tallygram.train(other, "o", order=2, smoothing="witten-bell")],
        "mix",
        held_out=held_out,
    )
    weight = fitted.info()["components"][0]["weight"]
    probs = np.array(
        [[p for line in held_out for p in oracle.sentence(line)] for oracle in oracles]
    )
    likelihood = {
        w: np.log10([w, 1 - w] @ probs).sum() for w in (weight - 0.01, weight, weight + 0.01)
    }
    assert max(likelihood, key=likelihood.get) == weight

    shutil.rmtree("o")
    shutil.copytree("mix", "moved")
    summary = cli.json("score", "moved", write("h.txt", held_out))
    assert summary["log10_prob"] == pytest.approx(likelihood[weight])
    assert sum(fitted.score(line)["log10_prob"].item() for line in held_out) == pytest.approx(
        likelihood[weight]
    )
    assert cli.sql("moved", "select sum(weight) from components") == [(pytest.approx(1),)]
    for command in (["check"], ["generate"], ["info"], ["cloze", "w0 __"], ["predict", "w0"]):
        cli.ok(command[0], "moved", *command[1:])


def test_a_mixture_of_different_vocabularies_still_sums_to_one(model):
    with pytest.warns(tallygram.TallygramWarning, match="vocabularies differ"):
        mixed = tallygram.mix(
            [model, tallygram.train(["w0 new new", "w0 a"], min_count=2)], weights=[3, 1]
        )
    for context, word in itertools.product(["", "w0", "new w3"], ["new", "w1", "zebra"]):
        distribution = dict(mixed.predict(context, k=99).rows())
        assert sum(distribution.values()) == pytest.approx(1, abs=1e-6)
        tallygram.score(mixed, [f"{context} {word}"], "t.parquet", per_token=True)
        assert pl.read_parquet("t.parquet")["prob"][-2] == pytest.approx(
            distribution.get(word, distribution["<unk>"])
        )


@pytest.mark.parametrize(
    "shape",
    [
        "0||| {} ||| lm: -4 ||| {}",
        "0|||{}|||{}",
        "0 ||| {} ||| lm: -4 ||| {} ||| 0-0 1-1",
        "0 ||| {} ||| -4 ||| {} ||| 0=0 ||| ",
        "0 ||| {} ||| 0-0 1-1 ||| F0= -4 ||| {}",
    ],
)
def test_rescore_finds_the_score_in_moses_lines(model, shape):
    write("n.best", [shape.format("w0", -2.5), shape.format("w1 w2", -1.5), ""])
    rows = tallygram.rescore(model, "n.best", model_weight=0)
    assert rows.select("id", "pred", "score").rows() == [("0", "w1 w2", -1.5)]


def test_rescore_asks_which_of_two_numbers_is_the_score(cli, model):
    write("n.best", ["0 ||| w0 ||| f ||| -2 ||| 9", "0 ||| w1 ||| f ||| -1 ||| 3"])
    assert "--score-column 4" in cli.refused("rescore", "m", "n.best")
    for place, best in (("4", "w1"), ("5", "w0")):
        rows = tallygram.rescore(model, "n.best", model_weight=0, score_column=place)
        assert rows["pred"].to_list() == [best]
    assert "must be a number" in cli.refused("rescore", "m", "n.best", "--score-column", 9)


def test_rescore_asks_before_every_line_wins(cli, model):
    write("kaldi.txt", ["utt7-1 w4 w4 w4", "utt7-2 w0", "a-b-1 w1"])
    write("scored.csv", ["id,text,score", "u-1,w0,-1", "u-2,w1,-2"])
    write("bare.csv", ["id,text", "a,w0", "b,w1"])
    for given in ("kaldi.txt", "kaldi.txt --input-format kaldi", "scored.csv", "bare.csv"):
        assert "--numbered-ids" in cli.refused("rescore", "m", *given.split())
    found = cli.json("rescore", "m", "kaldi.txt", "--input-format", "kaldi", "--numbered-ids")
    assert [(r["id"], r["pred"]) for r in found["predictions"]] == [("utt7", "w0"), ("a-b", "w1")]
    assert "not 'a'" in cli.refused("rescore", "m", "bare.csv", "--numbered-ids")
    write("single.csv", ["id,text,score", "a,w0,-1", "b,w1,-2"])
    assert "every line wins" in cli.ok("rescore", "m", "single.csv").err
