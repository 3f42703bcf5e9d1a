"""What `eval text` infers from the texts, and where it stops and asks."""

import json

import jiwer
import polars as pl
import pytest
import sacrebleu
from helpers import write

import tallygram
from tallygram.text.markup import without_model_marks
from tallygram.text.tokenizers import UnicodeTokenizer

CHINESE = "今天天气很好我们一起去公园散步吧", "今天天气很好我们一起去公园跑步吧"
JAPANESE = "今日はとても天気がいいので散歩に行きます", "今日はとても天気がいいので買い物に行きます"
THAI = "วันนี้อากาศดีมากเราไปเดินเล่นกัน", "วันนี้อากาศดีมากเราไปวิ่งเล่นกัน"
ENGLISH = "the ferry left the harbour at noon", "the ferry left the harbour at dawn"


def evaluate(gold, pred, metrics, **settings):
    return tallygram.evaluate_text(gold=gold, pred=pred, metrics=metrics, resamples=0, **settings)


def command(gold, pred, metrics):
    rows = write("rows.jsonl", [{"gold": g, "pred": p} for g, p in zip(gold, pred, strict=True)])
    return ["eval", "text", "--gold", rows, "--metrics", metrics, "--resamples", "0"]


@pytest.mark.parametrize(
    ("pairs", "tokenizer"),
    [
        ([CHINESE], "zh"),
        ([JAPANESE], "char"),
        ([THAI], "char"),
        ([*[ENGLISH] * 2500, *[CHINESE] * 20], "zh"),
        ([("we flew to 北京 in the spring", "we flew to 北京 in the autumn")], "13a"),
        ([("今日 は とても 天気 が いい", "今日 は とても 天気 が 悪い")], "13a"),
    ],
)
def test_bleus_tokenizer_follows_the_references_script(pairs, tokenizer):
    gold, pred = map(list, zip(*pairs, strict=True))
    report = evaluate(gold, pred, "bleu")
    expected = sacrebleu.corpus_bleu(pred, [gold], tokenize=tokenizer).score
    assert report["bleu"] == pytest.approx(expected)
    assert report.signature == evaluate(gold, pred, "bleu", bleu_tokenizer=tokenizer).signature


def test_each_language_of_a_mixed_set_gets_its_own_bleu():
    gold, pred = zip(ENGLISH, JAPANESE, strict=True)
    expected = [
        sacrebleu.sentence_bleu(p, [g], tokenize=tokenizer).score
        for (g, p), tokenizer in [(ENGLISH, "13a"), (JAPANESE, "char")]
    ]
    assert evaluate(gold, pred, "bleu").examples["bleu"].to_list() == pytest.approx(expected)


def test_a_signature_changes_only_where_a_reading_does():
    report = evaluate([ENGLISH[0]], [CHINESE[1] + "</s>"], "bleu,wer")
    assert report.signature == (
        "eval:text|metrics:bleu,wer|normalize:none|bleu:13a,mixed-case,exp|edits:nfc,mixed-case"
        "|missing:error|gold_files:1"
    )
    gold, pred = ([text] for text in CHINESE)
    named = evaluate(gold, pred, "bleu", bleu_tokenizer="13a")
    assert named["bleu"] == 0 and "bleu:13a" in named.signature
    whole = evaluate(gold, pred, "wer", unspaced="whole")
    assert whole["wer"] == 1 and whole.signature != evaluate(gold, pred, "wer").signature


def test_a_character_is_a_word_in_a_script_without_spaces():
    report = evaluate([CHINESE[0]], [CHINESE[1]], "wer,ter,squad")
    assert (report["wer"], report["ter"], report["squad_f1"]) == (1 / 16, 100 / 16, 15 / 16)
    assert evaluate(["我想 check 一下邮件"], ["我想chuck一下邮件"], "wer")["wer"] == 1 / 7
    assert evaluate(["北京大学"], ["《北京大学》。"], "squad")["squad_em"] == 1


def test_words_that_a_segmenter_cut_stay_words(cli):
    gold = ["今天 天气 很 好"]
    assert evaluate(gold, ["今天 天色 很 好"], "wer")["wer"] == 1 / 4
    run = command(gold, ["今天天色很好"], "wer")
    assert "--unspaced split" in cli.refused(*run)
    assert cli.json(*run, "--unspaced", "split")["metrics"]["wer"] == pytest.approx(1 / 6)


def test_a_models_marks_go_and_look_alikes_stay():
    cases = {
        "<pad> a b</s><pad><pad>": "a b",
        "<s> a </s> <s> b </s>": "a\nb",
        "<s>Hello": "Hello",
        "<s>hello</s>": "hello",
        "</s><s>a b</s>": "a b",
        "<t> a . </t> <t> b </t>": "a .\nb",
        "One.<n>Two.": "One.\nTwo.",
        "<|startoftranscript|><|en|> a<|endoftext|>": "a",
        "[CLS] a [SEP] b [SEP] [PAD]": "a b",
        "a<end_of_turn>\n<eos>": "a",
    }
    kept = ["<s>l Aljyl", "Hd <t>hl mn", "was <s>5</s> now 4 ", "head -n <n>", "a <unk> b", None]
    cases |= {text: text for text in kept}
    assert without_model_marks(pl.Series([*cases])).to_list() == [*cases.values()]


def test_marks_are_not_scored_even_in_one_late_row():
    gold, pred = ["a b"] * 3000, [*["a b"] * 2999, "<pad> a b</s>"]
    assert evaluate(gold, pred, "wer")["wer"] == 0
    assert evaluate(gold, pred, "wer", keep_markup=True)["wer_insertions"] == 1
    assert evaluate([["x", "<s> a b </s>"]], ["a b"], "exact_match")["exact_match"] == 1


@pytest.mark.parametrize(
    "marked",
    [
        "it&apos;s <b>so</b> un",
        "it's so u@@ n",
        "\x1b[1;32mit's so un\x1b[0m",
        "▁it's ▁so ▁u n",
        "it's so u ##n",
        "it's so <noise> un",
    ],
)
def test_markup_is_asked_about(cli, marked):
    run = command(["it's so un"], [marked], "wer")
    assert "--strip-markup" in cli.refused(*run)
    assert cli.json(*run, "--strip-markup")["metrics"]["wer"] == 0
    assert cli.json(*run, "--keep-markup")["metrics"]["wer"] > 0


def test_buckwalter_is_scored_as_it_is_written(cli, data):
    folder = data / "mgb3-arabic-asr"
    paths = folder / "text_noverlap.Alaa", folder / "hyp_chainTDNN_MGB2.QCRI"
    run = ["eval", "text", "--gold", paths[0], "--pred", paths[1], "--metrics", "wer", "--json"]
    result = cli.ok(*run, "--missing", "drop", "--resamples", "0")
    gold, pred = (
        dict(line.partition(" ")[::2] for line in path.read_text().splitlines()) for path in paths
    )
    ids = sorted(gold.keys() & pred.keys())
    expected = jiwer.wer([gold[id] for id in ids], [pred[id] for id in ids])
    assert json.loads(result.out)["metrics"]["wer"] == pytest.approx(expected)
    assert "markup" not in result.err


def test_references_in_capitals_say_nothing_about_case():
    gold = ["OPEN THE <unk> GATE NOW", "FEED THE HENS AT NOON"]
    pred = [text.lower() for text in gold]
    report = evaluate(gold, pred, "wer,cer,bleu,chrf")
    assert [report[name] for name in ("wer", "cer", "bleu", "chrf")] == pytest.approx(
        [0, 0, 100, 100]
    )
    assert report.signature == evaluate(gold, gold, "wer,cer,bleu,chrf").signature
    assert evaluate(gold, pred, "wer", fold="none")["wer"] == 0.9


@pytest.mark.parametrize(
    ("gold", "pred", "metric", "cure", "best"),
    [
        ("Open the gate", "OPEN THE GATE", "wer", ["--fold", "case"], 0),
        ("Open the gate", "OPEN THE GATE", "chrf", ["--lowercase"], 100),
        ("NASA", "nasa", "exact_match", ["--fold", "case"], 1),
        ("open the gate", "Open the gate.", "wer", ["--fold", "case,punctuation"], 0),
        ("OPEN THE GATE", "Open the gate.", "cer", ["--fold", "case,punctuation"], 0),
    ],
)
def test_a_convention_of_one_side_is_asked_about(cli, gold, pred, metric, cure, best):
    run = command([gold], [pred], metric)
    assert f"pass {' '.join(cure)} to" in cli.refused(*run)
    assert cli.json(*run, *cure)["metrics"][metric] == pytest.approx(best)
    assert cli.json(*run, "--fold", "none")["metrics"][metric] != pytest.approx(best)


@pytest.mark.parametrize("text", ["we { um / uh / @ } left", "we {um/uh} left", "we (uh) left"])
def test_sclites_notation_is_not_scored_as_words(cli, text):
    files = ["--gold", write("g.trn", f"{text} (s_1)"), "--pred", write("p.trn", "we left (s_1)")]
    run = ["eval", "text", *files, "--metrics", "wer"]
    assert "sclite's notation" in cli.refused(*run)
    assert cli.json(*run, "--keep-markup")["metrics"]["wer_deletions"] > 0


@pytest.mark.parametrize(
    ("suffix", "lines"),
    [
        ("ctm", ["u1 1 0.10 0.30 open", "u1 1 0.40 0.20 up"]),
        ("txt", ["u1 1 0.10 0.30 open", "u1 1 0.40 0.20 up"]),
        ("stm", ["u1 1 ann 0.10 0.60 open up"]),
        ("srt", ["1", "00:00:01,000 --> 00:00:02,000", "open up"]),
        ("vtt", ["WEBVTT", "", "00:01.000 --> 00:02.000", "open up"]),
    ],
)
def test_times_are_not_words(cli, suffix, lines):
    files = ["--gold", write(f"g.{suffix}", lines), "--pred", write(f"p.{suffix}", lines)]
    assert "time" in cli.refused("eval", "text", *files, "--metrics", "wer")


@pytest.mark.parametrize(("gold", "pred"), [(["", " "], ["a", "b"]), (["a", "b"], ["", ""])])
def test_a_blank_side_is_asked_about(cli, gold, pred):
    run = command(gold, pred, "rouge")
    assert "blank in every row" in cli.refused(*run)
    assert cli.json(*run, "--allow-blank")["metrics"]["rouge1_f"] == 0


@pytest.mark.parametrize(("separator", "name"), [("\t", "tab"), (" ||| ", "|||")])
def test_several_references_on_a_line_are_asked_about(cli, separator, name):
    run = command([f"a b{separator}c d"], ["c d"], "wer")
    assert "--reference-separator none" in cli.refused(*run)
    assert cli.json(*run, "--reference-separator", name)["metrics"]["wer"] == 0
    assert cli.json(*run, "--reference-separator", "none")["metrics"]["wer"] >= 0.5
    assert evaluate([f"a{separator}b"], [f"a{separator}b"], "wer")["wer"] == 0


def test_a_metric_that_an_exact_copy_would_fail_is_refused(cli):
    assert "4 tokens" in cli.refused(*command(["red fox"], ["red fox"], "bleu"))
    run = command(["🙂 !"], ["🙂 !"], "rouge")
    assert "only punctuation or symbols" in cli.refused(*run)
    assert cli.json(*run, "--tokenizer", "unicode")["metrics"]["rouge1_f"] == 0


def test_lsum_finds_the_sentences_that_references_run_together():
    gold, pred = ["Rain fell. Roads closed."], ["Roads closed. Rain fell."]
    assert evaluate(gold, pred, "rouge")["rougeLsum_f"] == 1
    assert evaluate(gold, pred, "rouge", split="lines")["rougeLsum_f"] == 0.5
    assert "split:lines" in evaluate(["Dr. Lund left."], pred, "rouge").signature


def test_accents_stored_apart_on_one_side_are_no_errors():
    gold, pred = ["un café très serré"], ["un cafe\u0301 tre\u0300s serre\u0301"]
    assert evaluate(gold, pred, "chrf")["chrf"] == evaluate(pred, gold, "chrf")["chrf"] == 100
    expected = sacrebleu.corpus_chrf(pred, [gold]).score
    assert evaluate(gold, pred, "chrf", fold="none")["chrf"] == pytest.approx(expected)


@pytest.mark.parametrize("text", ["می\u200cخواهم بروم", "Donau\u00addampfer fährt"])
def test_rouge_has_the_words_of_the_models_tokenizer(text):
    first, _ = UnicodeTokenizer("unicode").cut_each(pl.Series([text]))[0]
    report = evaluate([text], [first], "rouge")
    assert (report["rouge1_p"], report["rouge1_r"]) == (1, 0.5)
    assert "joiners" in report.signature


def test_squad_ignores_a_wordless_answer_beside_a_real_one():
    report = evaluate([["Paris", "."], ["the", "Rome"], ["."]], ["", "Rome", ""], "squad")
    assert (
        report.examples["squad_em"].to_list() == report.examples["squad_f1"].to_list() == [0, 1, 1]
    )
    assert "wordless_answers" in report.signature


def test_windows_line_ends_inside_a_text_are_newlines():
    assert evaluate([["a\r\nb", "c"], ["a\nb"]], ["a\nb", "a\r\nb"], "cer")["cer"] == 0


def test_hamming_counts_every_row():
    report = evaluate(["abcd"] * 3, ["abcd", "zz", "abcdxyz"], "hamming")
    assert report.examples["hamming"].to_list() == [0, 4, 3]
