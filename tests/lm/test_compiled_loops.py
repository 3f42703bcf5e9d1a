"""Large inputs take compiled loops. Here small ones do, and must give the same results."""

import random
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from helpers import random_corpus, tables_of

import tallygram
from tallygram.command.compiling import compiling_everything
from tallygram.text import chunk_table
from tallygram.text.tokenizers import tokenizer_of


@pytest.mark.parametrize("seed", range(5))
def test_chunks_are_those_of_str_split(seed, monkeypatch):
    monkeypatch.setattr(chunk_table, "_FIRST_TABLE_BITS", 2)
    chance = random.Random(seed)
    parts = ["a", "b", "aaaaaaa", "aaaaaaaa", "é", "語", "\0", "\n", " ", " ", " "]
    texts = ["".join(chance.choices(parts, k=chance.randint(0, 12))) for _ in range(600)]
    column = pl.concat([pl.Series(texts[:300]), pl.Series(texts[300:])], rechunk=False)[7:]
    words, numbers, lengths = chunk_table.number_chunks(column)
    expected = [text.split(" ") for text in texts[7:]]
    assert words.is_unique().all() and lengths.tolist() == [*map(len, expected)]
    assert words.gather(numbers).to_list() == [chunk for text in expected for chunk in text]


@pytest.mark.parametrize("name", ["unicode", "whitespace", "words"])
def test_tokens(name):
    texts = pl.Series(["", "It's  here,\tnow… 中文", " ", "— ?", "last "])
    tokenizer = tokenizer_of({"tokenizer": name, "keep_case": False})
    with compiling_everything():
        tokens, _ = replace(tokenizer, compiled=True).encode(texts)
    expected = tokenizer.cut_each(texts)
    assert tokens.lengths.tolist() == [*map(len, expected)]
    assert tokens.words.gather(tokens.ids).to_list() == [w for text in expected for w in text]


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
def test_models_scores_and_exports(smoothing, tiny_partitions, monkeypatch):
    def results(name):
        monkeypatch.setenv("TALLYGRAM_CACHE", str(Path(f"{name}-cache").absolute()))
        model = tallygram.train(random_corpus(0, lines=150), name, order=4, smoothing=smoothing)
        tallygram.score(model, random_corpus(1, words=15), f"{name}.csv", per_token=True)
        tallygram.export(model, f"{name}.arpa")
        return tables_of(name), Path(f"{name}.csv").read_text(), Path(f"{name}.arpa").read_text()

    plain = results("plain")
    with compiling_everything():
        assert results("compiled") == plain
