"""SQuAD's metrics, TER, folding and markup."""

import json
import random

import polars as pl
import pytest
import sacrebleu
from helpers import write

import tallygram
from tallygram.command.errors import InputError
from tallygram.text.markup import strip_markup


def evaluate(gold, pred, metrics, **settings):
    return tallygram.evaluate_text(gold=gold, pred=pred, metrics=metrics, resamples=0, **settings)


# One empty answer of FiD's meets the gold "*" beside real answers, which version 2's script drops.
@pytest.mark.parametrize(
    ("system", "expected"), [("DPR", (0.409141, 0.477848)), ("FiD", (0.464543, 0.536921))]
)
def test_squad_on_natural_questions(cli, data, system, expected):
    rows = data / f"nq-open/{system}.jsonl"
    found = cli.json("eval", "text", "--gold", rows, "--metrics", "squad")["metrics"]
    assert (found["squad_em"], found["squad_f1"]) == pytest.approx(expected, abs=1e-6)


def test_squad_with_unanswerable_questions():
    gold = [[], [], ["Oslo"], ["x", "The red, red fox"], ["b c"]]
    rows = evaluate(gold, ["", "Oslo", "", "a red fox!", "C B"], "squad").examples
    assert rows["squad_em"].to_list() == [1, 0, 0, 0, 0]
    assert rows["squad_f1"].to_list() == pytest.approx([1, 0, 0, 0.8, 1])


def test_a_missing_prediction_does_not_answer_an_unanswerable_question():
    report = evaluate({"a": "", "b": ""}, {"a": ""}, "squad", missing="wrong", allow_blank=True)
    assert report["squad_em"] == report["squad_f1"] == 0.5


@pytest.mark.parametrize("references", [1, 3])
def test_ter_equals_sacrebleu_on_random_text(references):
    chance = random.Random(references)
    vocabulary = ["a", "A", "b", "ΟΣ", "ος", "İ", "c.", "e\u0301", *map(str, range(60))]

    def words(count):
        return chance.choices(vocabulary[: chance.choice([3, 8, 68])], k=count)

    def edited(text):
        for _ in range(chance.randrange(4)):
            a, b, c = sorted(chance.choices(range(len(text) + 1), k=3))
            text = text[:a] + text[b:c] + words(chance.randrange(3)) + text[a:b] + text[c:]
        return text

    texts = [words(chance.choice([0, 1, 3, 8, 15])) for _ in range(90 // references)]
    rows = [[text, *(edited(text) for _ in range(references))] for text in texts]
    # These reach the edges of the beam, its wider form, and the limit on trials.
    for lengths in [(1, 130), (2, 120), (70, 3), (10, 70), (40, 40)]:
        rows.append([words(lengths[0]), *(words(lengths[1]) for _ in range(references))])
    rows = [[chance.choice(" \n\u00a0").join(text) for text in row] for row in rows]
    report = evaluate([row[1:] for row in rows], [row[0] for row in rows], "ter", fold="none")
    scores = [sacrebleu.TER().sentence_score(pred, gold) for pred, *gold in rows]
    assert report.examples["ter"].to_list() == pytest.approx([each.score for each in scores])
    edits, length = sum(s.num_edits for s in scores), sum(s.ref_length for s in scores)
    assert report["ter"] == pytest.approx(100 * edits / length)


def test_ter_of_post_edited_translations(data):
    folder = data / "mlqe-pe"
    report = evaluate(folder / "en-de.pe", folder / "en-de.mt", "ter", input_format="text")
    published = [*map(float, (folder / "en-de.hter").read_text().split())]
    assert report["ter"] == pytest.approx(17.2189, abs=1e-4)
    assert [min(ter / 100, 1) for ter in report.examples["ter"]] == pytest.approx(
        published, abs=1e-6
    )


def test_ter_refuses_a_huge_text():
    with pytest.raises(InputError, match="10,001 words, where the limit is 10,000"):
        evaluate(["a b"], ["a " * 10_001], "ter")


@pytest.mark.parametrize(
    ("fold", "gold", "pred", "same"),
    [
        ("case", "Él vino", "él VINO", True),
        ("case", "yes.", "yes", False),
        ("punctuation", "«Well» — it's 5.", "Well its 5", True),
        ("punctuation", "किताब।", "किताब", True),
        ("case,punctuation", "किताब", "कताब", False),
        ("punctuation", "3.5", "35", False),
        ("punctuation", "(-5)", "5", False),
        ("number", "1,000.0", "1000", True),
        ("number,punctuation", "“1,000”", "1000.", True),
        (["case", "arabic"], "أحمد X", "احمد x", True),
    ],
)
def test_folding(fold, gold, pred, same):
    report = evaluate([gold], [pred], "exact_match,wer,cer", fold=fold)
    assert [report["exact_match"] == 1, report["wer"] == 0, report["cer"] == 0] == [same] * 3


def test_folding_is_signed_and_leaves_published_metrics_alone(cli):
    files = ["--gold", write("g.txt", "The Cat, sat"), "--pred", write("p.txt", "the cat sat")]
    run = ["eval", "text", *files, "--metrics"]
    found = cli.json(*run, "wer,chrf", "--fold", "punctuation,case")
    assert "case,punctuation" in str(found["signature"]) and found["metrics"]["wer"] == 0
    assert found["metrics"]["chrf"] == cli.json(*run, "chrf")["metrics"]["chrf"]
    assert "--fold case is for wer" in cli.refused(*run, "bleu", "--fold", "case")
    assert "not 'accents'" in cli.refused(*run, "wer", "--fold", "case,accents")


def test_strip_markup():
    kept = ["a < b and c > d", "a<b and c>d", "x <unk> y", "?a=1&copy=2 &nope;", "## Title", None]
    kept.append("<yh >nA bHfZ")
    cases = {
        "<t> a b </t> <t> c </t>": "a b\nc",
        '<a href="x>y">wo</a>rd<br/>next<img src=x>one': "word\nnext one",
        "&lt;b&gt; &amp;amp; &#233;&#xE9;": "<b> &amp; éé",
        "un@@ believ@@ able do@@": "unbelievable do",
        "<s> ▁he llo ▁world </s><pad>": "hello world",
        "[CLS] play ##ing [SEP]<|endoftext|>": "playing",
        **{text: text for text in kept},
    }
    assert strip_markup(pl.Series([*cases])).to_list() == [*cases.values()]


def test_markup_leaves_every_reference():
    report = evaluate(
        [["x", "<b>a</b> &amp; b"], []], ["a & b", "</s>"], "squad", strip_markup=True
    )
    assert report["squad_em"] == 1


def test_realsumms_tagged_sentences_become_lines(cli, data):
    run = ["eval", "text", "--gold", data / "realsumm/pairs.jsonl", "--tokenizer", "rouge-score"]
    run += ["--resamples", "0"]
    result = cli.ok(*run, "--json")
    found = json.loads(result.out)
    scores = [found["metrics"][f"rouge{kind}_f"] for kind in ("1", "2", "L", "Lsum")]
    assert scores == pytest.approx([0.424160, 0.196659, 0.296897, 0.396419], abs=1e-6)
    assert "marks:removed" in found["signature"]
