"""Several n-gram models in one score, and minimal pairs. Neither needs an extra."""

import io
import json
import math
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import peer, random_corpus, write

import tallygram

TRAIN, TEST = random_corpus(1, lines=300, words=30), random_corpus(2, lines=40, words=30)


def bits(summary):
    return -summary["log10_prob"] * math.log2(10)


def test_unknown_words_are_spelled_out_so_ignorance_loses(cli):
    tallygram.train(TRAIN, "full", order=2, tokenizer="whitespace")
    tallygram.train(TRAIN, "ignorant", order=2, tokenizer="whitespace", max_vocab=1)
    size = write("t.txt", [*TEST, "w0 café"]).stat().st_size
    full, ignorant = (cli.json("score", name, "t.txt") for name in ("full", "ignorant"))
    assert ignorant["perplexity"] < full["perplexity"]

    command = ["score", "ignorant", "t.txt", "--beside", "full", "--report", "r"]
    found = cli.json(*command, "-o", "rows.csv")["models"]
    unknown = [word for word in Path("t.txt").read_text("utf-8").split() if word != "w0"]
    expected = {
        "ignorant": (bits(ignorant) + sum(8 * len(w.encode()) + 8 for w in unknown)) / size,
        "full": (bits(full) + 8 * 6) / size,
    }
    assert [ignorant["bits_per_byte"], full["bits_per_byte"]] == pytest.approx([*expected.values()])
    assert expected["full"] < expected["ignorant"]
    assert {each["model"]: each["bits_per_byte"] for each in found} == pytest.approx(expected)
    stored = cli.sql("r", "select system, value from metrics where metric = 'bits_per_byte'")
    assert dict(stored) == pytest.approx(expected)
    assert not cli.sql("r", "from metrics where metric = 'perplexity'")
    assert "Models side by side" in Path("r/report.html").read_text("utf-8")
    rows = pl.read_csv("rows.csv").filter(model="full")
    assert (rows.height, rows["log10_prob"].sum()) == (41, pytest.approx(full["log10_prob"]))
    assert cli(*command, "--gate", "bits_per_byte not worse than ignorant").code == 0
    assert cli(*command, "--gate", "bits_per_byte not worse than full").code == 3
    assert "bits_per_byte" in cli.refused(*command, "--gate", "perplexity not worse than full")


def test_the_signature_defines_bits_per_byte(cli):
    tallygram.train(TRAIN, "m", order=2)
    cli.ok("score", "m", write("t.txt", TEST), "--report", "r")
    assert cli.sql("r", "select signature from runs") == [
        ("score|tokenizer:unicode|keep_case:False|bytes:text+newlines|unknown:spelled",)
    ]


def sentencepiece_file():
    model = io.BytesIO()
    peer("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(TRAIN), model_writer=model, vocab_size=16, minloglevel=2
    )
    return model.getvalue()


def wordpiece_file():
    tokenizer = peer("tokenizers").BertWordPieceTokenizer()
    tokenizer.train_from_iterator(TRAIN, vocab_size=100, show_progress=False)
    return tokenizer.to_str()


# SentencePiece puts a lone space mark before it, which is a piece that training never met.
@pytest.mark.parametrize(("made", "others"), [(sentencepiece_file, ["▁"]), (wordpiece_file, [])])
def test_an_unknown_piece_costs_all_the_text_that_it_stands_for(made, others):
    tallygram.train(TRAIN, "pieces", order=2, tokenizer_file=write("tokenizer", made()))
    tallygram.train(TRAIN, "words", order=2, tokenizer="whitespace")
    text = ["w0 " + "ж" * 40, "w0 w0"]
    found = tallygram.score("pieces", text, beside=["words"])
    assert found["oov"] == 1 + len(others)
    spelling = sum(8 * len(piece.encode()) + 8 for piece in ["ж" * 40, *others])
    assert found["bits_per_byte"] == pytest.approx((bits(found) + spelling) / 90)


def test_no_model_leads_by_what_its_tokenizer_drops(cli):
    for name in ("unicode", "char", "whitespace"):
        tallygram.train(TRAIN, name, order=2, tokenizer=name)
    command = ["score", "unicode", "t.txt", "--beside", "whitespace"]
    write("t.txt", TEST)
    assert "pays no" not in cli.ok(*command).err  # this text has no capitals to drop
    write("t.txt", [line.upper() for line in TEST])
    assert "unicode pays no bits for case, which" in cli.refused(*command)
    assert "the whole text would cost it more" in cli.ok(*command, "--force").err
    tallygram.train(TRAIN, "unicode", order=2, max_vocab=1)
    tallygram.train([line.upper() for line in TRAIN], "whitespace", tokenizer="whitespace")
    assert "pays no bits for case" in cli.ok(*command).err  # and loses all the same
    assert "pays no" not in cli.ok("score", "whitespace", "t.txt", "--beside", "char").err
    assert "second time" in cli.refused("score", "char", "t.txt", "--beside", "char")


def test_pairs_are_judged_by_whole_sentences_and_eval_reads_them(cli, data):
    files = sorted((data / "blimp").glob("*.jsonl"))[:2]
    given = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    model = tallygram.train([row["sentence_good"] for row in given[::10]], "m", order=2)
    good, bad = (
        model.score([row[side] for row in given])["log10_prob"]
        for side in ("sentence_good", "sentence_bad")
    )
    right, ties = good > bad + 1e-9, ((good - bad).abs() <= 1e-9).sum()
    found = cli.json("pairs", "m", *files, "-o", "pairs.csv")
    assert found == {"rows": 2000, "right": right.sum(), "ties": ties, "accuracy": right.mean()}
    assert pl.read_csv("pairs.csv")["bad_log10_prob"].to_list() == pytest.approx(bad.to_list())

    cli.ok("eval", "scores", "--pred", "pairs.csv", "--by", "group", "-o", "r", "--strict")
    query = "select value from metrics where metric = 'score' order by slice"
    means = [value for (value,) in cli.sql("r", query)]
    assert means == pytest.approx([right[:1000].mean(), right[1000:].mean(), right.mean()])


def test_pairs_that_cannot_be_judged(cli):
    tallygram.train(TRAIN, "m", order=2)
    write("p.csv", ["id,a,b", "x,w0 new,w0 novel", "y,w0 w0,w29 w29"])
    assert "--text-column" in cli.refused("pairs", "m", "p.csv")
    assert "--bad-column" in cli.refused("pairs", "m", "p.csv", "--text-column", "a")
    result = cli.ok("pairs", "m", "p.csv", "--text-column", "a", "--bad-column", "b", "-o", "o.csv")
    assert "1 of 2 pairs tie" in result.err
    assert pl.read_csv("o.csv")["id", "pred", "score"].rows() == [("x", "tie", 0), ("y", "good", 1)]
    assert "blank" in cli.refused("pairs", "m", write("q.csv", ["good,bad", "w0,w1", "w0,"]))
    assert "--text-column" in cli.refused("pairs", "m", write("q.txt", ["w0 w1", "w1 w0"]))


@pytest.mark.parametrize(
    "command",
    [
        "predict hf:x the",
        "generate hf:x",
        "export hf:x -o m.arpa",
        "prune hf:x -o m --order 1",
        "mix hf:x hf:y -o m",
        "classify --model a=hf:x --model b=hf:y the",
        "explain hf:x the sea",
        "info hf:x",
    ],
)
def test_other_commands_refuse_a_neural_model(cli, command):
    assert "serves only as the model of score" in cli.refused(*command.split())


def test_options_for_the_other_kind_of_model_are_refused(cli):
    assert "n-gram models only" in cli.refused("score", "hf:x", "t.txt", "--top-k", 3)
    assert "n-gram models only" in cli.refused("cloze", "hf:x", "a ____", "--no-bos")
    assert "for a neural model" in cli.refused("score", "m", "t.txt", "--window", 8)
    with pytest.raises(tallygram.InputError, match="give texts"):
        tallygram.score("hf:x", [["a", "b"]])


def test_the_core_needs_no_torch_and_names_the_extra():
    tallygram.train(TRAIN, "m", order=2)
    write("t.txt", TEST)
    # To Python, a module that is None here is not installed.
    program = """import sys
sys.modules.update(torch=None, transformers=None, huggingface_hub=None)
from tallygram.cli.main import main
assert main(["score", "m", "t.txt"]) == 0
sys.exit(main(["score", "hf:x", "t.txt"]))"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 2, result.stderr
    assert "pip install 'tallygram[neural]'" in result.stderr
