"""A lookup table gives what the partitions give, whatever the model and the state of the cache."""

import gc
import random
import sys
import unicodedata
import weakref
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import random_corpus, write

import tallygram
from tallygram.command.resources import VOCABULARY_BYTES_A_WORD
from tallygram.lm.counting.windows import windows_of
from tallygram.lm.scoring import ensemble as lookup_choice
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.scoring.lookup_table import is_cached, table_bytes
from tallygram.lm.scoring.scorer import open_scorer, share_memory
from tallygram.lm.vocabulary import BOS_ID, NO_WORD, packed_ids
from tallygram.store.cache import cache_folder
from tallygram.text.tokenizers import tokenizer_of

TRAIN, TEST = random_corpus(1, lines=40), random_corpus(2, lines=80, words=16)


@pytest.fixture
def tables_at_once(monkeypatch):
    return lambda: monkeypatch.setattr(lookup_choice, "_LOADING_NUMBA", -(10**9))


def assert_same_bits(model):
    ensemble = Ensemble.open(model._folder)
    chance, words = np.random.default_rng(0), ensemble.vocabulary.height
    ids = np.delete(np.arange(words), BOS_ID)[chance.zipf(1.3, 3000) % (words - 1)]
    marked = windows_of(ids.astype(np.int32), np.full(500, 6), ensemble.order)
    windows = np.concatenate([marked, np.where(marked == BOS_ID, NO_WORD, marked)])
    sentences = [packed_ids([first, *ids[:n]]) for first in (BOS_ID, NO_WORD) for n in (0, 1, 150)]
    prob, matched = ensemble.score(windows)
    totals = [*map(ensemble.score_sentence, sentences)]
    assert not ensemble.lookups.use_tables()
    ensemble.lookups.memory = 10**9
    assert ensemble.lookups.use_tables()
    assert [each.tolist() for each in ensemble.score(windows)] == [prob.tolist(), matched.tolist()]
    assert [*map(ensemble.sentence_scorer(), sentences)] == pytest.approx(totals, rel=1e-12)
    return matched


@pytest.mark.parametrize(
    "settings",
    [
        {"order": 5},
        {"order": 4, "prune": "0,1"},
        {"order": 1},
        {"order": 2, "min_count": 20},
        {"smoothing": "katz"},
        {"smoothing": "witten-bell"},
        {"smoothing": "absolute"},
        {"smoothing": "stupid-backoff"},
        {"smoothing": "add-delta", "delta": 0.1},
        {"smoothing": "mle"},
    ],
)
def test_a_table_gives_the_bits_of_the_partitions(settings, tiny_partitions):
    assert assert_same_bits(tallygram.train(TRAIN, **settings)).max() >= min(
        settings.get("order", 3), 4
    )


def test_so_do_the_tables_of_a_mixture_and_of_an_arpa_file_that_lacks_contexts():
    trigrams = "".join(f"-0.1 {a} {b} w0\n" for a in ("w0", "w1", "x") for b in ("w0", "w1", "x"))
    unigrams = "".join(f"-0.7 {word} -0.2\n" for word in ("<unk>", "</s>", "w0", "w1", "x"))
    sections = f"\\1-grams:\n-99 <s>\n{unigrams}\\2-grams:\n\\3-grams:\n{trigrams}\\end\\\n"
    arpa = write("a.arpa", f"\\data\\\nngram 1=6\nngram 2=0\nngram 3=9\n{sections}")
    imported = tallygram.import_arpa(arpa)
    assert assert_same_bits(imported).max() == 3
    other = tallygram.train(TRAIN, order=2, tokenizer="whitespace")
    assert_same_bits(tallygram.mix([imported, other], weights=[1, 2]))


def test_a_line_that_is_cut_in_the_compiled_loop_scores_as_in_a_batch():
    chance = random.Random(0)
    words = [
        "a",
        "A",
        "ab",
        "ba",
        "é",
        "e\u0301",
        "中",
        "a\xa0b",
        "\x00",
        "a\x1cb",
        "<unk>",
        "x" * 99,
    ]
    lines = [" ".join(chance.choices(words, k=6)) for _ in range(60)]
    model = tallygram.train(lines, tokenizer="whitespace")
    pieces = [*words, *"    \t\v\f\u2003\x85", " <s> ", " </s> ", "<UNK>"]
    texts = ["".join(chance.choices(pieces, k=n % 30)) + " a\t"[: 2 + n % 2] for n in range(300)]
    expected = model.score(texts)["log10_prob"].to_list()
    assert [*map(model.log10_prob, texts)] == pytest.approx(expected, rel=1e-12)
    assert model._score_line and model.log10_prob("a \ud800") == model.log10_prob("a unknown")


def test_commands_give_the_same_files_with_a_table(cli, tables_at_once):
    tallygram.train(TRAIN[1:], "model", order=4)
    write("test.txt", TEST)

    def results(name):
        figures = cli.json("score", "model", "test.txt", "--per-token", "-o", f"{name}.parquet")
        return figures["perplexity"], pl.read_parquet(f"{name}.parquet").rows()

    expected, stored = results("partitions"), tallygram.load("model")._stored
    assert not is_cached(stored)
    tables_at_once()
    assert results("table") == expected and is_cached(stored)


@pytest.mark.parametrize("damage", [lambda data: data[:-8], lambda data: data[::-1]])
def test_a_damaged_table_is_built_again(cli, damage, monkeypatch, tmp_path):
    monkeypatch.setenv("TALLYGRAM_CACHE", str(tmp_path / "own-cache"))
    expected = tallygram.train(TRAIN, "model").score(TEST[:1])["log10_prob"].item()
    size = cli.json("index", "model")["ngrams"]
    assert size == sum(tallygram.load("model").info()["ngrams"])
    [file] = cache_folder().rglob("slots.bin")
    file.write_bytes(damage(whole := file.read_bytes()) + b"\x01" * 8)
    assert tallygram.load("model").log10_prob(TEST[0]) == pytest.approx(expected, rel=1e-12)
    assert file.read_bytes() == whole


def test_a_model_that_is_trained_again_gets_a_new_table():
    first = tallygram.train(TRAIN, "model").log10_prob(TEST[0])
    model = tallygram.train(TEST, "model")
    assert first != model.log10_prob(TEST[0]) == pytest.approx(model.score(TEST)["log10_prob"][0])


def test_a_table_is_kept_within_the_memory_limit(cli, tables_at_once):
    stored = tallygram.train(TRAIN[2:], "model")._stored
    assert "raise that" in cli.refused("index", "model", "--memory", "300MB")
    tables_at_once()
    cloze = ["cloze", "model", "w0 ____ w1", "--options", "w0,w1"]
    expected = cli.json(*cloze, "--memory", "300MB")
    assert not is_cached(stored)
    assert cli.json(*cloze) == expected and is_cached(stored)


def test_a_table_leaves_room_for_the_vocabulary():
    model = tallygram.train([f"w{number}" for number in range(1000)], "model", order=2)
    lookups = Ensemble.open(model._folder).lookups
    lookups.memory = table_bytes(model._stored) + 100_000
    assert not lookups.use_tables()
    lookups.memory += 20_000
    assert lookups.use_tables()


def test_models_side_by_side_hold_one_table_at_a_time(cli, tables_at_once, monkeypatch):
    opened, held, open_table = [], [], lookup_choice.open_table

    def watched(model, workers):
        gc.collect()
        held.append(sum(slots() is not None for slots in opened))
        opened.append(weakref.ref((table := open_table(model, workers)).slots))
        return table

    monkeypatch.setattr(lookup_choice, "open_table", watched)
    tables_at_once()
    tallygram.train(TRAIN, "one")
    tallygram.train(TRAIN, "two", order=2)
    cli.json("score", "one", write("test.txt", TEST), "--beside", "two")
    assert held == [0, 0]


@pytest.mark.parametrize("name", ["unicode", "words", "scikit-learn", "whitespace"])
def test_python_cuts_a_chunk_as_polars_does(name):
    tokenizer, chance = tokenizer_of({"tokenizer": name, "keep_case": False}), random.Random(0)
    letters = [c for c in map(chr, range(sys.maxunicode)) if c.isprintable() and c != " "]
    letters = letters if name == "unicode" else letters[:4000]
    # Old ones are together, so that no chunk of them goes to Polars for a new one's sake.
    letters.sort(key=lambda c: unicodedata.ucd_3_2_0.category(c) == "Cn")
    tricky = [*"aΣσİßǅé\u0301中ー👍🏽'_1²\t\u200d\xad\xa0", "<s>", "</s>", "<unk>", "<UNK>"]
    chunks = ["".join(f"a{c}." for c in letters[at : at + 50]) for at in range(0, len(letters), 50)]
    chunks += ["".join(chance.choices(tricky, k=chance.randint(0, 4))) for _ in range(600)]
    assert [*map(tokenizer.cut_chunk, chunks)] == tokenizer.cut_each(pl.Series(chunks))


def test_models_side_by_side_share_the_memory_for_their_tables():
    models = [tallygram.train(lines) for lines in (TRAIN, TEST)]
    scorers = [open_scorer(Path(model)) for model in models]
    share_memory(scorers)
    words = sum(model.info()["ngrams"][0] for model in models) * VOCABULARY_BYTES_A_WORD
    sizes = [table_bytes(scorer.ensemble.components[0].model) for scorer in scorers]
    first, second = (scorer.ensemble.lookups for scorer in scorers)
    first.memory = words + sizes[0] - 1
    assert not first.use_tables()
    first.memory = second.memory = words + sum(sizes) - 1
    assert first.use_tables() and not second.use_tables()
    first.release()
    assert second.use_tables()
