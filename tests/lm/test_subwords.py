import io
import json
import math
import pickle
import random
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import all_rows, peer, read_arpa, tables_of, write

import tallygram
from tallygram.lm.scoring.ensemble import Ensemble

WORDS = [
    "the",
    "The",
    "a",
    "ferry",
    "ferries",
    "leaves",
    "leaving",
    "harbour",
    "wind",
    "windy",
    "café",
    "naïve",
    "pier,",
    "slowly,",
]
_chance = random.Random(0)
LINES = [" ".join(_chance.choices(WORDS, k=_chance.randint(2, 9))) for _ in range(300)]
TRAIN, TEST = LINES[:260], [*LINES[260:], "the  ﬁery Ω wind", "The cafe\u0301 leaves"]
KINDS = ["sentencepiece", "byte-level", "wordpiece"]


def sentencepiece_model(**options):
    model = io.BytesIO()
    peer("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(TRAIN),
        model_writer=model,
        **{"vocab_size": 60, "model_type": "bpe", "minloglevel": 2, "num_threads": 1} | options,
    )
    return model.getvalue()


def hugging_face(kind):
    library = peer("tokenizers")
    made = (
        library.ByteLevelBPETokenizer()
        if kind == "byte-level"
        else library.BertWordPieceTokenizer()
    )
    size = 285 if kind == "byte-level" else 65
    made.train_from_iterator(TRAIN, vocab_size=size, show_progress=False)
    return library.Tokenizer.from_str(made.to_str())


@pytest.fixture(scope="module", params=KINDS)
def cutter(request):
    """A tokenizer's file, and the library's own pieces of a text."""
    if request.param == "sentencepiece":
        content = sentencepiece_model()
        own = peer("sentencepiece").SentencePieceProcessor(model_proto=content)
        return content, lambda text: own.id_to_piece(own.encode(text))
    own = hugging_face(request.param)
    return own.to_str().encode(), lambda text: [
        piece.replace("[UNK]", "<unk>")
        for piece in own.encode(text, add_special_tokens=False).tokens
    ]


def trained(content, name="model", lines=TRAIN, **settings):
    file = write("cutter", content)
    model = tallygram.train(write("train.txt", lines), output=name, tokenizer_file=file, **settings)
    file.unlink()
    return model


def pieces_of(model, text):
    return model.score(text, per_token=True)["word"].to_list()[:-1]


def test_it_is_the_model_of_the_librarys_pieces_and_scores_as_kenlm(cli, cutter):
    content, cut = cutter
    model = trained(content)
    plain = tallygram.train([" ".join(cut(line)) for line in TRAIN], tokenizer="whitespace")
    assert all_rows(model) == all_rows(plain)

    assert "--tokenizer-file" in cli.ok("export", "model", "-o", "model.arpa").err
    kenlm = peer("kenlm").Model("model.arpa")
    expected = [kenlm.score(" ".join(cut(line))) for line in TEST]
    assert model.score(TEST)["log10_prob"].to_list() == pytest.approx(expected, abs=1e-3)
    assert model.score(TEST[-2])["log10_prob"].item() == pytest.approx(expected[-2], abs=1e-3)
    cli.ok("import", "model.arpa", "-o", "back", "--tokenizer-file", write("again", content))
    for folder in ("model", "back"):
        found = tallygram.score(folder, write("test.txt", [*TEST, "  "]))
        assert found["log10_prob"] == pytest.approx(sum(expected), abs=1e-2)
    known = write("known.txt", TRAIN)
    found = tallygram.score("model", known)
    bits = -found["log10_prob"] * math.log2(10)
    assert found["bits_per_byte"] == pytest.approx(bits / known.stat().st_size)


def test_answers_are_plain_text(cutter):
    model = trained(cutter[0], lines=["the windy harbour leaves slowly,"] * 5 + TRAIN[:3], order=6)
    for prompt in ("", "the windy", "the windy "):
        made = model.generate(prompt, strategy="greedy", max_words=40)
        assert made["text"].item() == "the windy harbour leaves slowly,"
    assert made["pred"].item() == "harbour leaves slowly,"
    assert model.predict("the windy ").equals(following := model.predict("the windy"))
    assert (best := following["word"][0]).startswith(" ")
    assert " harbour".startswith(best)
    assert model.predict("windy harbour", no_bos=True)["word"][0].startswith(" ")


def test_single_questions_agree_with_the_sentence(cli, cutter):
    content, cut = cutter
    model, text = trained(content), "the wind wind"
    assert model.tokenize(text) == model.tokenize(f"<s> {text} </s>") == cut(text)
    rows = model.score(text, per_token=True)
    for given in (text, cut(text), f"<s> {text} </s>"):
        assert model.log10_prob(given) == pytest.approx(rows["log10_prob"].sum())
    *context, last = cut(text)
    assert context == cut("the wind")
    for word, before in ((" wind", "the wind"), ("wind", "<s> the wind "), (last, context)):
        assert model.prob(word, before) == pytest.approx(rows["prob"][-2])
    assert cli.json("explain", "model", "the wind", " wind")["prob"] == pytest.approx(
        rows["prob"][-2]
    )
    assert model.prob("<unk>", "the wind") == model.prob("<unk>", context)


def test_a_word_is_not_taken_for_the_piece_that_looks_like_it():
    model = trained(hugging_face("byte-level").to_str(), lines=["the wind", "a"])
    assert model.tokenize("the the a") == ["the", "Ġthe", "Ġ", "a"]
    assert model.explain(" the", "a").summary()["prob"] == pytest.approx(model.prob("<unk>", "a"))
    with pytest.raises(tallygram.InputError, match="as a new word, 'a' is the pieces"):
        model.prob("a", "the")


@pytest.mark.parametrize("kind", ["sentencepiece", "wordpiece"])
def test_a_long_unknown_piece_pays_for_all_its_bytes(kind):
    model = trained(
        sentencepiece_model() if kind == "sentencepiece" else hugging_face(kind).to_str()
    )
    other = tallygram.train(["the wind"], "other", order=1)
    texts = (["the wind", "a " + "ж" * size] for size in (10, 40))
    short, long = (tallygram.score(model, text, beside=other) for text in texts)
    assert short["log10_prob"] == long["log10_prob"]
    bits = [each["bits_per_byte"] * each["bytes"] for each in (short, long)]
    assert bits[1] - bits[0] == pytest.approx(8 * 60)


def test_a_tokenizer_that_drops_case_is_pointed_out(cli):
    trained(hugging_face("wordpiece").to_str(), "uncased")
    trained(sentencepiece_model(), "cased")
    said = cli.ok("score", "cased", write("test.txt", TEST), "--beside", "uncased", "--force").err
    assert "uncased pays no bits for case" in said
    assert said.count("pays no bits") == 1


def test_options_are_ranked_though_the_sentence_has_probability_0():
    model = trained(sentencepiece_model(), lines=["the wind leaves a pier,"], smoothing="mle")
    found = model.cloze("ferry ferry the wind ____ a pier, ferry", ["harbour", "leaves"])
    assert found.rows() == [("leaves", 1.0)]


def test_a_blank_is_filled_as_the_whole_sentence_is_cut(cutter):
    model = trained(cutter[0])
    for text in ("the ____ leaves", "____ pier,", "a wind ____."):
        open_ended = model.cloze(text, k=1000)
        whole = [word for word in open_ended["word"] if word in ("the", "a", "wind")]
        assert len(whole) > 1
        for found in (
            model.cloze(text, ["ferry", "harbour", "windy café", "a"]),
            open_ended.filter(pl.col("word").is_in(whole)),
        ):
            probs = (
                10 ** model.score([text.replace("____", w) for w in found["word"]])["log10_prob"]
            )
            shares = found["prob"] / found["prob"].sum()
            assert shares.to_list() == pytest.approx((probs / probs.sum()).to_list(), rel=1e-5)


def test_every_model_made_from_it_keeps_the_file(cli):
    content = sentencepiece_model()
    pieces = pieces_of(whole := trained(content), TEST[0])
    trained(content, "one", TRAIN[:130])
    trained(content, "two", TRAIN[130:])
    cli.ok("train", "one", "two", "-o", "merged")
    assert all_rows("merged") == all_rows(whole)
    cli.ok("smooth", "one", "--smoothing", "witten-bell", "-o", "smoothed")
    cli.ok("mix", "one", "two", "--held-out", write("test.txt", TEST), "-o", "mixed")
    cli.ok("prune", "mixed", "--max-ngrams", 200, "-o", "pruned")
    cli.ok("export", "model", "-o", "counts.tsv")
    assert "pass the --tokenizer-file" in cli.refused("train", "counts.tsv", "-o", "table")
    cli.ok("train", "counts.tsv", "--tokenizer-file", write("file", content), "-o", "table")
    for name in ("one", "two", "model"):
        shutil.rmtree(name)
    for name in ("merged", "smoothed", "mixed", "pruned", "table"):
        assert pieces_of(tallygram.Model(name), TEST[0]) == pieces
        assert cli.json("info", name)["format_version"] == 2
    sent = pickle.loads(pickle.dumps(Ensemble.open(Path("mixed"))))
    assert sent.tokenizer.cut_each(pl.Series(TEST[:1])) == [pieces]
    stored = Path("merged", tables_of("merged"), "tokenizer.parquet")
    write(stored, stored.read_bytes()[::-1])
    assert "is damaged" in cli.refused("score", "merged", "test.txt")


def test_the_other_commands_take_plain_text(cli):
    content = sentencepiece_model()
    model, texts = trained(content), write("test.txt", TEST)
    scores = model.score(TEST)
    cli.ok("filter", "model", texts, "-o", "kept.parquet")
    kept = pl.read_parquet("kept.parquet")
    assert kept["text"].to_list() == TEST
    assert kept["perplexity"].to_list() == pytest.approx(scores["perplexity"].to_list())
    cli.ok("drift", "train.txt", texts, "--model", "model", "-o", "drift")
    sources = ["--source", "all=train.txt", "--held-out", texts]
    cli.ok("ablate", *sources, "--tokenizer-file", write("file", content), "-o", "ablation")
    [(perplexity,)] = cli.sql("ablation", "select perplexity from ablation")
    assert perplexity == pytest.approx(tallygram.score(model, texts)["perplexity"])
    trained(content, "windy", ["windy wind"] * 3)
    labels = tallygram.classify({"a": "model", "b": "windy"}, ["windy wind", TEST[0]])
    assert labels["pred"].to_list() == ["b", "a"]
    listed = write("n.jsonl", [{"id": 1, "text": t, "score": 0} for t in ("hte iwnd", "the wind")])
    assert tallygram.rescore(model, listed)["pred"].to_list() == ["the wind"]


def test_another_file_of_the_same_name_is_another_tokenizer(cli):
    first = trained(sentencepiece_model(), "first").table("vocab").height
    trained(sentencepiece_model(), "second")
    assert trained(sentencepiece_model(vocab_size=40), "second").table("vocab").height != first
    for command in (["mix", "--weights", "1,1"], ["train"]):
        assert "different tokenizers" in cli.refused(*command, "first", "second", "-o", "both")
    other = write("other", hugging_face("byte-level").to_str())
    assert "different" in cli.refused("train", "first", "--tokenizer-file", other, "-o", "both")
    cli.ok("export", "first", "-o", "first.arpa")
    refusal = cli.refused("import", "first.arpa", "--tokenizer-file", other, "-o", "back")
    assert "are no pieces of --tokenizer-file" in refusal


def test_what_prepares_a_networks_input_is_ignored():
    library, own = peer("tokenizers"), hugging_face("byte-level")
    expected = all_rows(trained(own.to_str(), lines=[*TRAIN, "a [SEP] <s> wind"]))
    own.add_special_tokens(["[SEP]", "<s>"])
    marks = [("[SEP]", own.token_to_id("[SEP]"))]
    own.post_processor = library.processors.TemplateProcessing("$A [SEP]", special_tokens=marks)
    own.enable_truncation(3)
    own.enable_padding(length=50)
    own.model.dropout = 0.5
    assert all_rows(trained(own.to_str(), "other", [*TRAIN, "a [SEP] <s> wind"])) == expected


def test_awkward_pieces_survive_arpa_and_unknown_characters_count(cli):
    library = peer("tokenizers")
    own = library.Tokenizer(library.models.BPE({"a": 0, " ": 1, "\t": 2, "a ": 3}, [("a", " ")]))
    own.add_tokens(["<s>", "</s>", "<unk>", "<UNK>", "<U+0020>"])
    own.decoder = library.decoders.Fuse()
    text = "a a \t<unk> <UNK><U+0020>"
    model = trained(own.to_str(), lines=[text] * 3, order=4, input_format="text")
    assert pieces_of(model, text) == [
        *("a<U+0020>", "a<U+0020>", "<U+0009>", "<U+003C>unk>", "<U+0020>"),
        *("<U+003C>UNK>", "<U+003C>U+0020>"),
    ]
    assert pieces_of(model, "z<UNK>") == ["<unk>", "<U+003C>UNK>"]
    cli.ok("export", "model", "-o", "model.arpa")
    assert sum(len(gram) == 1 for gram in read_arpa("model.arpa")) == 9
    cli.ok("import", "model.arpa", "--tokenizer-file", write("file", own.to_str()), "-o", "back")
    assert tallygram.Model("back").generate(strategy="greedy")["text"].item() == text


def test_a_model_of_words_keeps_format_1():
    info = tallygram.train(TRAIN).info()
    assert info["format_version"] == 1
    assert "tokenizer_file" not in info["settings"]


def test_bad_files_and_flags_are_refused(cli, monkeypatch):
    command = ["train", write("train.txt", TRAIN), "-o", "model", "--tokenizer-file"]
    good = sentencepiece_model()
    for content in (b"", "<unk>\t0\n", json.dumps({"the": 0}), '{"model": {', good[:500]):
        assert "is no tokenizer" in cli.refused(*command, write("bad", content))
    end = 0
    for _ in range(20):  # each piece is a tag, its size, and so many bytes
        end += 2 + good[end + 1]
    assert "before its settings" in cli.refused(*command, write("bad", good[:end]))
    assert "drop --keep-case" in cli.refused(*command, write("good", good), "--keep-case")
    assert "drop --tokenizer" in cli.refused(*command, "good", "--tokenizer", "char")
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    refusal = cli.refused(*command, write("new", good + b"\x1a\x00"))
    assert "pip install 'tallygram[subwords]'" in refusal


def test_the_file_and_the_model_may_be_in_a_store(cli, s3):
    import boto3

    content = sentencepiece_model()
    expected = pieces_of(trained(content), TEST[0])
    boto3.client("s3").put_object(Bucket=s3.removeprefix("s3://"), Key="sp.model", Body=content)
    cli.ok("train", "train.txt", "--tokenizer-file", f"{s3}/sp.model", "-o", f"{s3}/model")
    cli.ok("score", f"{s3}/model", write("one.txt", TEST[:1]), "--per-token", "-o", "t.parquet")
    assert pl.read_parquet("t.parquet")["word"].to_list()[:-1] == expected


def test_an_arpa_file_of_sentencepieces_own_output_gives_kenlms_figures(cli):
    content = sentencepiece_model()
    library = peer("sentencepiece").SentencePieceProcessor(model_proto=content)
    lines = [*TRAIN, *["the Ω wind", "a жж ferry"] * 5]
    text = ["the Ω wind", "a жж ferry ж", "Ω", *TEST[:5]]
    cut = [" ".join(library.encode_as_pieces(line)) for line in lines + text]
    tallygram.export(tallygram.train(cut[: len(lines)], tokenizer="whitespace"), "m.arpa")
    assert not cli.ok("import", "m.arpa", "-o", "m", "--tokenizer-file", write("f", content)).err
    kenlm, model = peer("kenlm").Model("m.arpa"), tallygram.load("m")
    expected = pytest.approx([kenlm.score(line) for line in cut[len(lines) :]], abs=1e-4)
    cli.ok("score", "m", write("t.txt", text), "-o", "rows.csv")
    assert pl.read_csv("rows.csv")["log10_prob"].to_list() == expected
    assert [model.log10_prob(line) for line in text] == expected


def test_an_unknown_piece_that_is_a_word_of_an_arpa_file_is_refused(cli):
    library = hugging_face("wordpiece")
    cut = [" ".join(library.encode(line).tokens) for line in [*TRAIN, "the Ω"]]
    tallygram.export(tallygram.train(cut, tokenizer="whitespace"), "m.arpa")
    file = write("f", library.to_str())
    assert "[UNK]" in cli.refused("import", "m.arpa", "-o", "m", "--tokenizer-file", file)


def test_importing_an_export_of_pieces_asks_for_their_file(cli):
    cli.ok("export", Path(trained(sentencepiece_model())), "-o", "m.arpa")
    assert "--tokenizer-file" in cli.refused("import", "m.arpa", "-o", "m")
    cli.ok("import", "m.arpa", "-o", "m", "--tokenizer", "whitespace")


def test_marks_inside_a_line_part_its_pieces_into_sentences(cutter):
    one_line = " ".join(f"<s> {line} </s>" for line in TRAIN[:20])
    joined, apart = trained(cutter[0], "a", [one_line]), trained(cutter[0], "b", TRAIN[:20])
    assert all_rows(joined) == all_rows(apart)
