"""kenlm:FILE. The binaries are build_binary's `probing` and `trie` forms of pieces.arpa."""

import random
from pathlib import Path

import polars as pl
import pytest
import sentencepiece
from helpers import peer, write

import tallygram
from tallygram.text.ccnet import ccnet_normalized

FILES = Path(__file__).with_name("kenlm_files")
TEXT = "The tide turns at 10.30, and Zoë’s ferry — the “Héron” — leaves harbour… soon!"


@pytest.fixture(autouse=True)
def kenlm():
    return peer("kenlm")


def sentences(seed, count):
    chance = random.Random(seed)
    return [" ".join(chance.choices(TEXT.split(), k=chance.randint(3, 12))) for _ in range(count)]


def arpa_of(name, lines):
    model = tallygram.train(lines, order=3, tokenizer="whitespace", smoothing="witten-bell")
    tallygram.export(model, name)
    return name


def ccnet_model(name, size):
    """Write NAME.model and NAME.arpa as CCNet makes them. Returns datatrove's scorer of them."""
    theirs = peer("datatrove.utils.perplexity").KenlmModel("", "")
    lines = [*map(theirs.normalize, sentences(0, 200))]
    how = {"vocab_size": size, "model_type": "bpe", "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix=name, **how
    )
    theirs.tokenizer._model = sentencepiece.SentencePieceProcessor(f"{name}.model")
    arpa = arpa_of(f"{name}.arpa", [*map(theirs.tokenizer.tokenize, lines)])
    theirs._model = peer("kenlm").Model(arpa)
    return theirs


@pytest.mark.parametrize("name", ["probing.bin", "trie.bin", "pieces.arpa"])
def test_scores_are_kenlms_and_pieces_need_their_tokenizer(cli, kenlm, name):
    lines, model = ["▁the ▁tide s ▁turn", "▁the ▁moon s"], f"kenlm:{FILES / name}"
    cli.ok("score", model, write("t.txt", lines), "-o", "rows.csv")
    expected = [*map(kenlm.Model(str(FILES / name)).score, lines)]
    assert pl.read_csv("rows.csv")["log10_prob"].to_list() == pytest.approx(expected)
    for command in ("score", "filter"):
        said = cli.refused(command, model, write("raw.txt", ["the tides"]), "--preprocess", "none")
        assert "pieces" in said and "--tokenizer-file" in said
        assert "kenlm:" in cli.refused(command, FILES / name, "t.txt")


def test_figures_are_those_of_the_imported_model():
    arpa = arpa_of("m.arpa", sentences(0, 100))
    tallygram.import_arpa(arpa, "m", tokenizer="whitespace")
    texts = [*sentences(1, 20), "The gull turns\n\nat noon", " ", "<s> The tide </s>"]
    write("d.jsonl", [{"text": text} for text in texts])
    ours, theirs = (tallygram.score(model, "d.jsonl") for model in ("m", "kenlm:m.arpa"))
    for name in ("perplexity", "perplexity_without_oov", "tokens", "oov", "sentences"):
        assert theirs[name] == pytest.approx(ours[name], rel=1e-5), name
    write("d.txt", sentences(1, 20))
    ours, theirs = (tallygram.score(model, "d.txt") for model in ("m", "kenlm:m.arpa"))
    assert theirs["bits_per_byte"] == pytest.approx(ours["bits_per_byte"], rel=1e-5)


def test_normalization_is_datatroves():
    theirs, chance = peer("datatrove.utils.perplexity").KenlmModel("", ""), random.Random(0)
    letters = [*theirs.unicode_punct, *"aΣİéß한й٣12.,،٫⎖ \t\n\x1c\x85\xa0\u0301\x00"]
    texts = ["".join(chance.choices(letters, k=chance.randint(0, 9))) for _ in range(5000)]
    assert ccnet_normalized(pl.Series(texts)).to_list() == [*map(theirs.normalize, texts)]


def test_each_group_gets_datatroves_perplexity_by_its_own_tokenizer(cli):
    theirs = {"a": ccnet_model("a", 50), "b": ccnet_model("b", 80)}
    texts = [*sentences(1, 20), "The tide\nturns at 7 in Ærø", "\x07"]
    rows = [{"text": text, "lang": lang} for text in texts for lang in "ab"]
    command = ["filter", "kenlm:a.arpa", write("d.jsonl", rows), "--tokenizer-file", "a.model"]
    command += ["--preprocess", "ccnet", "--by", "lang", "--group-model", "b=kenlm:b.arpa"]
    assert "--group-tokenizer" in cli.refused(*command)
    cli.ok(*command, "--group-tokenizer", "b=b.model", "-o", "k.parquet")
    expected = [theirs[row["lang"]].get_perplexity(row["text"]) for row in rows]
    assert pl.read_parquet("k.parquet")["perplexity"].to_list() == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("command", ["score", "filter"])
def test_text_that_was_prepared_otherwise_stops_the_run(cli, command):
    ccnet_model("m", 60), write("d.txt", sentences(1, 20)), write("ru.txt", ["прилив идёт"])
    pieces = [command, "kenlm:m.arpa", "--tokenizer-file", "m.model"]
    assert "without capitals" in cli.refused(*pieces, "d.txt")
    assert "without digits" in cli.refused(*pieces, "d.txt", "--preprocess", "lower")
    cli.ok(*pieces, "d.txt", "--preprocess", "none")
    assert "--preprocess" in cli.refused(*pieces, "ru.txt")
    cli.ok(*pieces, "ru.txt", "--max-unknown", 1)
    words = [command, "kenlm:" + arpa_of("w.arpa", ["the tide turns , at noon"])]
    assert "punctuation" in cli.refused(*words, write("t.txt", ["the tide turns, at noon"]))
    assert "no pieces" in cli.refused(*words, "t.txt", "--tokenizer-file", "m.model")


def test_the_cache_and_the_signature_follow_the_content_and_the_preparation(cli):
    write("d.txt", [line.lower() for line in sentences(1, 20)])
    runs = [(0, "lower"), (0, "lower"), (0, "ccnet"), (2, "ccnet")]
    read = []
    for seed, how in runs:
        arpa_of("m.arpa", [line.lower() for line in sentences(seed, 50)])
        flags = ["--preprocess", how, "--report", "r"]
        read.append(cli.json("filter", "kenlm:m.arpa", "d.txt", *flags)["files_read"])
        cli.ok("score", "kenlm:m.arpa", "d.txt", "--preprocess", how, "--report", "s")
    assert read == [1, 0, 1, 1]
    for report in "rs":
        assert cli.sql(report, "select count(distinct signature) from runs") == [(3,)]


def test_a_model_may_lie_in_a_bucket(cli, s3):
    ccnet_model("m", 60), write("d.txt", sentences(1, 5))
    client = peer("boto3").client("s3")
    for name in ("m.arpa", "m.model"):
        client.upload_file(name, s3.removeprefix("s3://"), name)
    flags = ["d.txt", "--preprocess", "ccnet", "--tokenizer-file"]
    here = cli.json("score", "kenlm:m.arpa", *flags, "m.model")
    assert cli.json("score", f"kenlm:{s3}/m.arpa", *flags, f"{s3}/m.model") == here


def test_refusals(cli):
    write("t.txt", ["▁the"]), write("cut.bin", (FILES / "probing.bin").read_bytes()[:200])
    for name in ("cut.bin", "t.txt"):
        assert "KenLM cannot load" in cli.refused("score", f"kenlm:{name}", "t.txt")
    assert "is no file" in cli.refused("score", "kenlm:gone.bin", "t.txt")
    assert "score or filter" in cli.refused("predict", "kenlm:cut.bin", "the")
    assert "kenlm:FILE" in cli.refused("score", "model", "t.txt", "--preprocess", "ccnet")
