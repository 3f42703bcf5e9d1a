"""Word alignments and errors, and text as speech has it."""

import random
import re
import sys
from collections import Counter
from pathlib import Path

import jiwer
import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.evaluation.metrics import error_rates, word_alignment
from tallygram.evaluation.metrics.folding import folded
from tallygram.text.tokenizers import tokenizer_of

WER = "eval", "text", "--gold", "g.txt", "--pred", "p.txt", "--metrics", "wer", "-o", "r"
OPS = {
    "equal": "correct",
    "substitute": "substitution",
    "delete": "deletion",
    "insert": "insertion",
}


def texts(seed, count=150):
    chance = random.Random(seed)
    return [
        " ".join(chance.choices("abcdé", k=chance.choice([0, 1, 4, 9, 70]))) for _ in range(count)
    ]


def jiwer_steps(gold, pred):
    found = jiwer.process_words(gold, pred)
    for ref, hyp, chunks in zip(found.references, found.hypotheses, found.alignments, strict=True):
        for chunk in chunks:
            golds = ref[chunk.ref_start_idx : chunk.ref_end_idx]
            preds = hyp[chunk.hyp_start_idx : chunk.hyp_end_idx]
            for g, p in zip(
                golds or [None] * len(preds), preds or [None] * len(golds), strict=True
            ):
                yield OPS[chunk.type], g, p


def assert_views_agree(report):
    steps, errors = report.table("alignments"), report.table("word_errors")
    wrong = steps.filter(pl.col("op") != "correct")
    counted = {row[:3]: row[3] for row in errors.select("op", "gold", "pred", "count").rows()}
    assert counted == Counter(wrong.select("op", "gold", "pred").rows())
    assert (steps["gold"].eq_missing(steps["pred"]) == (steps["op"] == "correct")).all()
    for op in ("substitution", "deletion", "insertion"):
        assert wrong.filter(op=op).height == report[f"wer_{op}s"]
    assert steps["gold"].count() == report["wer_reference_length"]


@pytest.mark.parametrize("compiled_cells", [None, 500, 10**6])
def test_alignments_equal_jiwers(monkeypatch, compiled_cells):
    if compiled_cells:
        monkeypatch.setattr(error_rates, "_COMPILED_BYTES", 0)
        monkeypatch.setattr(word_alignment, "_COMPILED_CELLS", compiled_cells)
    gold, pred = texts(0), texts(1)
    report = tallygram.evaluate_text(gold=gold, pred=pred, metrics="wer", resamples=0)
    steps = report.table("alignments").sort(pl.col("id").cast(int), "position")
    assert steps.select("op", "gold", "pred").rows() == [*jiwer_steps(gold, pred)]
    assert_views_agree(report)


@pytest.mark.parametrize("missing", ["wrong", "drop"])
@pytest.mark.parametrize("fold", ["none", "case,punctuation,arabic", "english"])
def test_the_views_agree_with_the_figures(fold, missing):
    chance = random.Random(2)
    words = [
        "It",
        "it",
        "fell—it",
        "don't",
        "um",
        "...",
        "twenty",
        "e\u0301",
        "é",
        "你好",
        "a\xa0b",
        "c\x1fd",
    ]

    def text():
        return " ".join(chance.choices(words, k=chance.randrange(8)))

    rows = [
        {
            "id": f"u{n}",
            "gold": [text() for _ in range(1 + n % 3)],
            "pred": text() if n % 9 else None,
        }
        for n in range(120)
    ]
    settings = {"metrics": "chrf,wer", "unspaced": "split", "resamples": 0}
    assert_views_agree(
        tallygram.evaluate_text(gold=pl.DataFrame(rows), fold=fold, missing=missing, **settings)
    )


def test_the_views_span_systems_and_runs_of_other_kinds(cli):
    write("g.txt", "feed the hens\ncount the hens now\n")
    write("p.txt", "feed the pens\ncount the pens\n")
    cli.ok(*WER[:-4], "--metrics", "chrf", "-o", "r")
    assert cli.sql("r", "from alignments") == []
    cli.ok(*WER, "--pred", "copy=g.txt")
    found = cli.sql("r", "select system, op, count(*) as n from alignments group by all")
    assert {*found} == {
        ("p", "correct", 4), ("p", "substitution", 2), ("p", "deletion", 1), ("copy", "correct", 7),
    }  # fmt: skip
    assert cli.sql("r", "select sum(count) as n from word_errors") == [(3,)]


def test_the_page_marks_what_the_figure_counts(cli):
    write("g.txt", "Feed Hens <b>\nمرحبا بكم\n")
    write("p.txt", "feed hens <b> now\nمرحبا\n")
    cli.ok(*WER, "--fold", "none", "--keep-markup")
    html = Path("r/report.html").read_text(encoding="utf-8")
    assert "".join(re.findall(r'class="step (\w)"', html)) == "SSCICD"
    assert re.findall(r'class="steps" dir="(\w+)"', html) == ["ltr", "rtl"]
    assert "<bdi>&lt;b&gt;</bdi>" in html and "<mark>" not in html
    cli.ok(*WER[:-3], "cer", "-o", "r", "--fold", "none", "--keep-markup")
    marked = re.findall("<mark>(.*?)</mark>", Path("r/report.html").read_text(encoding="utf-8"))
    assert {*marked} == {"b", "مرحبا"}


@pytest.mark.parametrize("flags", [[], ["--by", "speaker", "--input-format", "kaldi"]])
def test_utt2spk_gives_each_speakers_errors(cli, flags):
    write("g.txt", "utt1 feed the hens\nutt2 shut the gate\nutt3 go home\n")
    write("p.txt", "utt1 feed the pens\nutt2 shut gate\nutt3 go on home\n")
    write("utt2spk", "utt3 ann\nutt2\tbo\nutt1 ann \n")
    cli.ok(*WER, "--slices", "utt2spk", *flags)
    query = (
        "select slice, metric from metrics where metric like '%ions' and slice <> '' and value = 1"
    )
    assert {*cli.sql("r", query)} == {
        ("speaker=ann", "wer_substitutions"),
        ("speaker=ann", "wer_insertions"),
        ("speaker=bo", "wer_deletions"),
    }
    assert "<th>wer_insertions</th>" in Path("r/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("it fell—it broke", "it fell it broke"),
        ("“fell.”—“It", "fell It"),
        ("well...so and/or a-b-c-d", "well so and or a b c d"),
        ("don't won’t U.S.A. AT&T", "dont wont USA ATT"),
        ("covid-19, a 3-year plan—$5", "covid 19 a 3 year plan $5"),
        ("f(-3) x=-3.5 1,000 3:30", "f -3 x=-3.5 1,000 3:30"),
        ("你好,世界——再见", "你好世界再见"),
    ],
)
def test_punctuation_between_words_parts_them(text, words):
    assert folded(pl.Series([text]), ["punctuation"]).item() == words


def test_english_is_folded_as_whisper_does(cli):
    write("g.txt", "DOCTOR ADE WON'T PAY FIFTY DOLLARS FOR THE COLOUR\n")
    write("p.txt", "Uh, Dr. Ade won’t pay $50 for the color.\n")
    found = cli.json(*WER, "--fold", "english")
    assert found["metrics"]["wer"] == 0 and "|english:whisper-normalizer-" in found["signature"]
    assert "|punctuation:parts-words" in cli.json(*WER, "--fold", "punctuation")["signature"]
    write("g.txt", "यह किताब है\n")
    assert "not in the Latin script" in cli.refused(*WER, "--fold", "english")


def test_english_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "whisper_normalizer", None)
    write("g.txt", "feed the hens\n")
    write("p.txt", "feed the pens\n")
    assert "tallygram[speech]" in cli.refused(*WER, "--fold", "english")


def test_the_speech_tokenizer_keeps_words_and_their_apostrophes(cli):
    line = "“Don’t,” said O'Neil—'it's well-known' <unk> Café!"
    words = ["don't", "said", "o'neil", "it's", "well", "known", "<unk>", "café"]
    tokenizer = tokenizer_of({"tokenizer": "speech", "keep_case": False})
    assert [word for chunk in line.split() for word in tokenizer.cut_chunk(chunk)] == words
    write("corpus.txt", f"{line}\n* * *\n")
    cli.ok("train", "corpus.txt", "--tokenizer", "speech", "-o", "m")
    assert {word for (word,) in cli.sql("m", "select word from vocab")} == {*words, "<s>", "</s>"}
    for phrase in ("Don’t, said", "Don''t, said"):
        assert cli.sql("m", f"select count from ngram('{phrase}')") == [(1,)]


def test_error_totals_equal_jiwers_on_arabic_broadcasts(cli, data):
    paths = [data / "mgb3-arabic-asr" / n for n in ("text_noverlap.Ali", "hyp_chainTDNN_MGB2.QCRI")]
    gold, pred = (
        dict(line.partition(" ")[::2] for line in path.read_text().splitlines()) for path in paths
    )
    both = [id for id in gold if id in pred]
    expected = jiwer.process_words([gold[id] for id in both], [pred[id] for id in both])
    sides = "--gold", paths[0], "--pred", paths[1], "--missing", "drop", "--keep-markup"
    cli.ok("eval", "text", *sides, "--metrics", "wer", "-o", "r")
    assert dict(cli.sql("r", "select op, count(*) from alignments group by op")) == {
        "correct": expected.hits,
        "substitution": expected.substitutions,
        "deletion": expected.deletions,
        "insertion": expected.insertions,
    }
    assert_views_agree(tallygram.Report("r"))
