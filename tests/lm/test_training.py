import math
import random
from pathlib import Path

import numpy as np
import pytest
from helpers import random_corpus, snapshot, write
from oracle_lm import Oracle

import tallygram
from tallygram.inputs import shards as corpus
from tallygram.lm.counting.sorting import sorting_order
from tallygram.lm.settings.making import SMOOTHINGS
from tallygram.lm.stored_model import StoredModel


def stored_counts(model):
    with tallygram.connect(model) as database:
        rows = database.sql("select ngram, count from ngrams where count > 0").fetchall()
    assert len(dict(rows)) == len(rows)
    return {tuple(ngram.split()): count for ngram, count in rows}


def tables(folder):
    return {name: data for name, data in snapshot(folder).items() if name.endswith(".parquet")}


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_counts_and_probabilities_equal_the_oracle(tiny_partitions, smoothing, order):
    lines = random_corpus(order, lines=50)
    model = tallygram.train(lines, order=order, smoothing=smoothing)
    oracle = Oracle(lines, order, smoothing)
    assert stored_counts(model) == oracle.raw

    unseen = [*lines[:5], *random_corpus(99, lines=15, words=14)]
    expected = [prob for line in unseen for prob in oracle.sentence(line)]
    assert model.score(unseen, per_token=True)["prob"].to_list() == pytest.approx(
        expected, rel=1e-6
    )
    one_by_one = [model.score(line)["log10_prob"].item() for line in unseen]
    assert one_by_one == pytest.approx(model.score(unseen)["log10_prob"].to_list())
    predicted = dict(model.predict("w3 w13 w0", k=99).rows())
    wanted = {word: oracle.prob(word, ["<s>", "w3", "<unk>", "w0"]) for word in oracle.outcomes}
    assert predicted == pytest.approx({word: p for word, p in wanted.items() if p}, rel=1e-6)
    tallygram.score(model, unseen, "tokens.parquet", per_token=True)
    with tallygram.connect("tokens.parquet") as database:
        found = [prob for (prob,) in database.sql("select prob from rows").fetchall()]
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("smoothing", [name for name in SMOOTHINGS if name != "stupid-backoff"])
@pytest.mark.parametrize("seed", range(4))
def test_distributions_sum_to_one_for_seen_and_unseen_contexts(tiny_partitions, smoothing, seed):
    chance = random.Random(seed)
    lines, order = random_corpus(seed, lines=chance.choice([2, 30]), words=7), chance.randint(1, 5)
    model = tallygram.train(
        lines, order=order, smoothing=smoothing, min_count=chance.choice([1, 3])
    )
    assert tallygram.check(model)["greatest_error"] < 1e-5
    oracle_contexts = [" ".join(line.split()[:length]) for line in lines[:4] for length in range(5)]
    for context in [*oracle_contexts, *random_corpus(seed + 50, lines=10, words=9, longest=4)]:
        for no_bos in (False, True):
            total = model.predict(context, k=100, no_bos=no_bos)["prob"].sum()
            never_seen = smoothing == "mle" and context not in oracle_contexts and total == 0
            assert never_seen or total == pytest.approx(1, abs=1e-6), context


def test_a_word_that_fills_the_corpus_is_divided_down_to_whole_contexts(tiny_partitions):
    lines = ["a " * 150, "a b " * 40, *["a"] * 60, *random_corpus(3, lines=10)]
    model = tallygram.train(lines, "model", order=4)
    assert max(map(len, StoredModel.open(Path("model")).layout.starts)) == 4
    oracle = Oracle(lines, 4, "kneser-ney")
    assert stored_counts(model) == oracle.raw
    line = "a a a a b a w1 a a new a"
    assert model.score(line, per_token=True)["prob"].to_list() == pytest.approx(
        oracle.sentence(line)
    )


def test_keys_wider_than_128_bits():
    # 12 words of 17 bits each. The twins differ only in their farthest word.
    filler = [" ".join(f"x{10 * row + n}" for n in range(10)) for row in range(7000)]
    tail = " ".join(f"x{6997 * n}" for n in range(10))
    lines = [*filler, f"x1 {tail} x2", f"x69999 {tail} x3", f"x69999 {tail} x3"]
    model = tallygram.train(lines, order=12, smoothing="mle")
    assert model.predict(f"x1 {tail}").rows() == [("x2", 1.0)]
    assert model.predict(f"x69999 {tail}").rows() == [("x3", 1.0)]
    assert model.predict(tail, no_bos=True).rows() == [("x3", 2 / 3), ("x2", 1 / 3)]


@pytest.mark.parametrize("bits", [1, 9, 31])
def test_sorting_order_is_a_stable_lexicographic_sort(bits):
    columns = np.random.default_rng(bits).choice([0, 1, 2**bits - 1], (9, 500)).astype(np.int32)
    assert sorting_order(list(columns)).tolist() == np.lexsort(columns[::-1]).tolist()


def test_tables_do_not_depend_on_line_order_shards_or_workers(tiny_partitions, monkeypatch):
    lines = random_corpus(7, lines=120, words=30)
    tallygram.train(write("all.txt", lines), "one", order=4, workers=1)
    random.Random(1).shuffle(lines)
    for number in range(5):
        write(f"shards/{number}.txt", lines[number::5])
    monkeypatch.setattr(corpus, "BLOCK_BYTES", 64)
    tallygram.train("shards", "many", order=4, workers=3)
    assert tables("one") == tables("many")


def test_rare_words_become_a_counted_unknown_word():
    lines = ["a a a b b c", "d b <unk> a"]
    for limit in ({"min_count": 2}, {"max_vocab": 2}):
        model = tallygram.train(lines, order=2, **limit)
        assert stored_counts(model) == Oracle(lines, 2, "mle", vocabulary=["a", "b"]).raw
        assert model.info()["read"]["unknown_words"] == 3


def test_a_tie_at_the_vocabulary_limit_goes_by_spelling(cli):
    cli.ok("train", write("c.txt", "z y x x"), "-o", "m", "--max-vocab", 2)
    assert cli.sql("m", "select word, count from vocab where id > 2 order by id") == [
        ("x", 2),
        ("y", 1),
    ]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("red fox\nred hen", {"order": 2}),
        ("\n".join(f"{a} {b}" for a in "abc" for b in "abc"), {"order": 2}),
        ("red fox", {"tokenizer": "char"}),
        ("a\ng a\na g\na a\nf\nb b\nf", {"order": 2}),
        ("hi\nyo", {"order": 5}),
    ],
)
def test_small_corpora_fall_back_to_fixed_discounts_and_say_so(text, settings):
    with pytest.warns(tallygram.TallygramWarning, match="fall back to 0.5, 1, 1.5"):
        model = tallygram.train(write("c.txt", text), **settings)
    assert "fall back" in model.info()["warnings"][0]
    assert math.isfinite(tallygram.score(model, ["a g red owl", "hi"])["perplexity"])


def test_sentence_markers_and_blank_lines_are_counted_not_trained_on():
    marked = tallygram.train(["<s> red fox </s>", " ", "red </s> hen", "<s> </s>"], order=2)
    assert stored_counts(marked) == Oracle(["red fox", "red", "hen"], 2, "mle").raw
    assert marked.info()["read"].items() >= {"blank_lines": 2, "stray_markers": 1}.items()


@pytest.mark.parametrize(
    ("settings", "text", "tokens"),
    [
        ({}, "Don't, CAFE\u0301!", ["don", "'", "t", ",", "café", "!"]),
        ({"keep_case": True}, "Red\u00a0Fox", ["Red", "Fox"]),
        ({}, "दिल كَتَبَ می\u200cروم", ["दिल", "كَتَبَ", "می\u200cروم"]),
        ({}, "火车2号ok น้ำดี", ["火", "车", "2", "号", "ok", "น้", "ำ", "ดี"]),
        ({}, "a <unk>, 👍🏽 \u200fb", ["a", "<unk>", ",", "👍🏽", "b"]),
        ({"tokenizer": "whitespace"}, " A,b\tc\u00a0d\x0ce ", ["A,b", "c\u00a0d", "e"]),
        ({"tokenizer": "char"}, "<s> Ab c </s>", ["A", "b", "▁", "c"]),
    ],
)
def test_tokenizers(settings, text, tokens):
    model = tallygram.train(["x"], **settings)
    assert model.score(text, per_token=True)["word"].to_list() == [*tokens, "</s>"]


def test_vocab_given_twice_is_the_union(cli):
    cli.ok("train", write("c.txt", "a b c d"), "-o", "whole")
    cli.ok("train", write("b.txt", "a b"), "-o", "small")
    twice = ["--vocab", "small", "--vocab", write("v.txt", "b c")]
    for command in (["train", "c.txt"], ["smooth", "whole"]):
        assert cli.json(*command, *twice, "-o", "m")["settings"]["vocab"] == ["small", "v.txt"]
        assert cli.sql("m", "select word from vocab where id > 2") == [("a",), ("b",), ("c",)]
    assert cli.json("train", "c.txt", *twice[2:], "-o", "m")["settings"]["vocab"] == "v.txt"
