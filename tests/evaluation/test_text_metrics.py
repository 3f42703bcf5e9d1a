import json
import random
from operator import attrgetter

import jiwer
import numpy as np
import pytest
import sacrebleu
from helpers import write
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import paired_cosine_distances

import tallygram
from tallygram.evaluation.metrics import error_rates

AWKWARD = [
    *(
        "the",
        "The",
        "cat",
        "sat",
        "3.5",
        "1,000",
        "2-3",
        "a-b",
        "it's",
        "end.",
        "(hi)",
        "9.",
        ".5",
        ",,",
    ),
    *(
        "&amp;lt;",
        "&quot;x",
        "<skipped>",
        "-\n",
        "\n",
        "\t",
        "\u00a0",
        "\x1c",
        "\u2003",
        "",
        "“so”",
        "$",
    ),
    *("火车", "。", "𠀀", "…", "é", "e\u0301", "كتب،", "😀"),
]

AS_GIVEN = {"fold": "none", "keep_markup": True, "reference_separator": "none"}


def evaluate(gold, pred, metrics, **settings):
    return tallygram.evaluate_text(gold=gold, pred=pred, metrics=metrics, **settings)


def random_texts(chance, count, words=AWKWARD):
    def text():
        some = chance.choices(words[: chance.choice([4, 99])], k=chance.choice([0, 1, 3, 8, 25]))
        return "".join(word + chance.choice([" ", " ", ""]) for word in some)

    return [text() for _ in range(count)]


@pytest.mark.parametrize("tokenizer", ["13a", "intl", "zh", "char", "none"])
@pytest.mark.parametrize("references", [1, 3])
def test_bleu_and_chrf_equal_sacrebleu_on_random_text(tokenizer, references):
    chance = random.Random(f"{tokenizer}{references}")
    pred, *streams = (random_texts(chance, 150) for _ in range(references + 1))
    gold = list(zip(*streams, strict=True))
    report = evaluate(gold, pred, "bleu,chrf,chrf++", bleu_tokenizer=tokenizer, **AS_GIVEN)
    peers = {"chrf": sacrebleu.CHRF(), "chrf++": sacrebleu.CHRF(word_order=2)}
    corpus = peers | {"bleu": sacrebleu.BLEU(tokenize=tokenizer)}
    sentence = peers | {"bleu": sacrebleu.BLEU(tokenize=tokenizer, effective_order=True)}
    for name in corpus:
        rows = [sentence[name].sentence_score(p, g).score for p, g in zip(pred, gold, strict=True)]
        assert report.examples[name].to_list() == pytest.approx(rows), name
        assert report[name] == pytest.approx(corpus[name].corpus_score(pred, streams).score), name


@pytest.mark.parametrize(
    ("gold", "pred"), [("a b c", "a b c"), ("a b c d", "a x b y"), ("", "a"), ("a", "")]
)
def test_bleu_of_tiny_corpora_equals_sacrebleu(gold, pred):
    report = evaluate([gold], [pred], "bleu", bleu_tokenizer="13a", allow_blank=True)
    assert report["bleu"] == pytest.approx(sacrebleu.corpus_bleu([pred], [[gold]]).score)


@pytest.mark.parametrize(
    ("language", "tokenizer", "expected"),
    [
        ("de", "13a", (42.7189, 69.1090)),
        ("he", "13a", (47.7844, 66.4415)),
        ("zh", "zh", (57.5145, 52.9327)),
    ],
)
def test_wmt23s_published_scores(data, language, tokenizer, expected):
    folder = data / f"wmt23/en-{language}"
    report = evaluate(folder / "refA.txt", folder / "ONLINE-B.txt", "bleu,chrf")
    assert f"bleu:{tokenizer}," in report.signature
    assert (report["bleu"], report["chrf"]) == pytest.approx(expected, abs=1e-4)


def test_wmt23_with_two_reference_files(cli, data):
    folder = data / "wmt23/en-he"
    files = [
        "--gold",
        folder / "refA.txt",
        "--gold",
        folder / "refB.txt",
        "--pred",
        folder / "ONLINE-B.txt",
    ]
    found = cli.json("eval", "text", *files, "--metrics", "bleu")["metrics"]["bleu"]
    assert found == pytest.approx(71.3067, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("arb_Arab", 52.60), ("hin_Deva", 45.15), ("tha_Thai", 37.94), ("amh_Ethi", 10.56)],
)
def test_flores_chrf_plus_plus(data, name, expected):
    found = evaluate(data / f"flores/{name}.jsonl", None, "chrf++")["chrf++"]
    assert found == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_error_rates_equal_jiwer(seed):
    chance = random.Random(seed)
    gold, pred = (random_texts(chance, 100, ["a", "b", "A", "ab,", "دار", "😀"]) for _ in range(2))
    report = evaluate(gold, pred, "wer,cer")
    for name, peer in (("wer", jiwer.process_words), ("cer", jiwer.process_characters)):
        expected = peer(gold, pred)
        assert report[name] == pytest.approx(getattr(expected, name))
        for edit in ("substitutions", "deletions", "insertions"):
            assert report[f"{name}_{edit}"] == getattr(expected, edit)


def test_a_large_batch_has_each_pairs_edits_as_jiwer_counts_them():
    chance = random.Random(0)

    def text(words):
        return " ".join(chance.choices(["a", "b", "ab", "é" * 30, "دار"], k=words))

    # Around the compiled loop's blocks of 64, and one pair too long for it.
    sizes = [chance.choices([0, 1, 5, 63, 64, 65, 128, 200], k=2) for _ in range(600)]
    gold, pred = ([*map(text, side)] for side in zip(*sizes, (3000, 3000), strict=True))
    assert len("".join(gold + pred).encode()) > error_rates._COMPILED_BYTES
    examples = evaluate(gold, pred, "wer", resamples=0).table("examples")
    edits = "substitutions", "deletions", "insertions"
    found = examples.select(f"wer_{edit}" for edit in edits).rows()
    assert found == [*map(attrgetter(*edits), map(jiwer.process_words, gold, pred))]


def test_mgb3_word_errors_on_the_common_ids(cli, data):
    def read(path):
        lines = (line.partition(" ") for line in path.read_text().splitlines())
        return {id: text.translate(str.maketrans("><|pY", "AAAhy")) for id, _, text in lines}

    folder = data / "mgb3-arabic-asr"
    hypotheses = read(folder / "hyp_chainTDNN_MGB2.QCRI")
    common = set(hypotheses).intersection(*map(read, folder.glob("text_noverlap.*")))
    gold = {id: text for id, text in read(folder / "text_noverlap.Ali").items() if id in common}
    report = evaluate(gold, hypotheses, "wer")
    assert (len(common), report["wer_reference_length"]) == (1927, 32_983)
    assert report["wer"] == pytest.approx(20_592 / 32_983)


def test_cosine_equals_scikit_learn():
    chance = random.Random(0)
    gold, pred = (
        [" ".join(chance.choices("abcdefg", k=chance.randint(1, 9))) for _ in range(50)]
        for _ in "gp"
    )
    vectorizer = CountVectorizer(token_pattern=r"\w").fit(gold + pred)
    expected = 1 - paired_cosine_distances(vectorizer.transform(gold), vectorizer.transform(pred))
    np.testing.assert_allclose(
        evaluate(gold, pred, "cosine").examples["cosine"], expected, atol=1e-12
    )


@pytest.mark.parametrize(
    ("gold", "pred", "metric", "expected"),
    [
        (["un café très serré"], ["un cafe\u0301 tre\u0300s serre\u0301"], "wer", 0),
        (["café"], ["cafe\u0301"], "exact_match", 1),
        ([["a", "b"], ["c"]], ["b", "C"], "exact_match", 0.5),
        (["दिल"], ["दाल"], "wer", 1),
        (["", "open the door"], ["thank you", "open the door"], "wer", 2 / 3),
        ([""], ["thank you"], "wer", None),
        ([["a b c d", "x y"]], ["x z"], "wer", 0.5),
        (["كتب"], ["كتاب"], "levenshtein", 1),
        (["kitten"], ["sitting"], "levenshtein", 3),
        (["karolin", "ab"], ["kathrin", "abc"], "hamming", 2),
        (["a"], ["ab"], "hamming", 1),
        (["a b"], ["c d"], "cosine", 0),
        (["a b"], ["b a b a"], "cosine", 1),
        (
            [["the boat left the harbour early"], ["we ate soup at noon"]],
            ["the boat left the harbour early", "zz yy xx ww"],
            "bleu",
            pytest.approx(59.54, abs=5e-3),
        ),
    ],
)
def test_small_cases(gold, pred, metric, expected):
    assert evaluate(gold, pred, metric, allow_blank=True)[metric] == expected


@pytest.mark.parametrize(
    ("gold", "pred", "metric", "flags", "hint", "best"),
    [
        (
            "كَتَبَ الطالبُ الدرسَ",
            "كتب الطالب الدرس",
            "rouge1_f",
            ["--fold", "arabic"],
            "--fold arabic",
            1,
        ),
        ("أحمد", "احمد", "rouge1_f", ["--fold", "arabic"], "--fold arabic", 1),
        ("جميل", "جمـــيل", "rouge1_f", ["--fold", "arabic"], "--fold arabic", 1),
        ("٢٠٢٤", "2024", "rouge1_f", ["--fold", "arabic"], "--fold arabic", 1),
    ],
)
def test_a_hint_names_the_option_that_mends_the_score(cli, gold, pred, metric, flags, hint, best):
    family = "rouge" if metric.startswith("rouge") else metric
    command = ["eval", "text", "--gold", write("g.txt", gold), "--pred", write("p.txt", pred)]
    plain, mended = (cli.ok(*command, "--metrics", family, "--json", *more) for more in ([], flags))
    assert hint in plain.err and "warning" not in mended.err
    plain, mended = json.loads(plain.out), json.loads(mended.out)
    assert plain["metrics"][metric] < mended["metrics"][metric] == pytest.approx(best)
    assert plain["signature"] != mended["signature"]


@pytest.mark.parametrize(
    ("stemmer", "gold", "pred"),
    [("arabic", "الكتاب المدرسة", "كتاب مدرسة"), ("german", "Häuser", "Haus")],
)
def test_snowball_stemmers(stemmer, gold, pred):
    assert evaluate([gold], [pred], "rouge")["rouge1_f"] == 0
    assert evaluate([gold], [pred], "rouge", stemmer=stemmer)["rouge1_f"] == 1


def test_an_option_of_a_metric_that_was_not_asked_for_is_refused():
    with pytest.raises(tallygram.InputError, match="bleu_tokenizer is for bleu"):
        evaluate(["a"], ["a"], "rouge", bleu_tokenizer="zh")


def test_bleu_names_the_tokenizer_that_splits_off_arabic_punctuation(cli):
    rows = write("rows.jsonl", [{"gold": "ذهب الولد، ثم عاد؟", "pred": "ذهب الولد ، ثم عاد ؟"}])
    command = ["eval", "text", "--gold", rows, "--metrics", "bleu"]
    assert "--bleu-tokenizer intl" in cli.ok(*command).err
    command += ["--bleu-tokenizer", "intl"]
    assert "--bleu-tokenizer" not in cli.ok(*command).err
    assert cli.json(*command)["metrics"]["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(("text", "explained"), [("red fox", True), ("the red fox ran", False)])
def test_bleu_says_why_short_predictions_score_nothing(cli, text, explained):
    rows = write("rows.jsonl", [{"gold": "the red fox ran", "pred": text}])
    result = cli.ok("eval", "text", "--gold", rows, "--metrics", "bleu")
    assert ("needs 4-grams" in result.err) == explained
