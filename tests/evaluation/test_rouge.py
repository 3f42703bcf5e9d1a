import json
import random
import re

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

import tallygram

TYPES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def assert_equals_rouge_score(gold, pred, types=TYPES, **settings):
    settings["reference_separator"] = "none"
    report = tallygram.evaluate_text(gold=gold, pred=pred, rouge_types=types, **settings)
    scorer = RougeScorer(types, use_stemmer=settings.get("stem", False))
    references = [[each] if isinstance(each, str) else each for each in gold]
    scores = map(scorer.score_multi, references, pred)
    expected = np.array([[part for name in types for part in row[name]] for row in scores])
    columns = [f"{name}_{part}" for name in types for part in "prf"]
    np.testing.assert_allclose(report.examples.select(columns), expected, atol=1e-12)
    np.testing.assert_allclose([report[name] for name in columns], expected.mean(axis=0))
    return report


@pytest.fixture(scope="module")
def realsumm(data):
    rows = map(json.loads, (data / "realsumm/pairs.jsonl").read_text(encoding="utf-8").splitlines())
    return [
        ["\n".join(re.findall("<t>(.*?)</t>", row[side])) for side in ("reference", "prediction")]
        for row in rows
    ]


@pytest.mark.parametrize(
    ("stem", "means"),
    [
        (False, [0.424160, 0.196659, 0.296897, 0.396419]),
        (True, [0.436772, 0.201624, 0.302021, 0.406143]),
    ],
)
def test_realsumm_row_by_row(realsumm, stem, means):
    gold, pred = zip(*realsumm, strict=True)
    report = assert_equals_rouge_score(gold, pred, tokenizer="rouge-score", stem=stem)
    assert [report[f"{name}_f"] for name in TYPES] == pytest.approx(means, abs=1e-6)


def test_realsumms_ascii_rows_by_default(realsumm):
    assert_equals_rouge_score(
        *zip(*[pair for pair in realsumm if "".join(pair).isascii()], strict=True)
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_texts_with_several_references(seed):
    chance = random.Random(seed)
    words = ["a", "b", "C", "runs", "running", "it's", "x_y", "3.5", "--", "\n", "\t"][seed:]

    def text():
        # Lengths cross the 64 tokens of a machine word, and few words make many ties.
        chosen = words if chance.random() < 0.7 else words[:3]
        return " ".join(chance.choices(chosen, k=chance.choice([0, 1, 5, 20, 64, 65, 140])))

    gold = [[text() for _ in range(chance.randint(1, 3))] for _ in range(60)]
    assert_equals_rouge_score(
        gold, [text() for _ in gold], [*TYPES, "rouge3", "rouge9"], stem=seed > 1
    )


@pytest.mark.parametrize(
    ("gold", "pred", "expected"),
    [
        ("وصل القطار إلى المحطة", "وصل القطار إلى المحطة", {"rouge1_f": 1, "rougeLsum_f": 1}),
        ("ارتفعت الأسعار في 2024", "فاز الفريق عام 2024", {"rouge1_f": 0.25}),
        ("火车到站了", "火车晚点了", {"rouge1_f": 0.6, "rouge2_f": 0.25, "rougeL_f": 0.6}),
        ("un café très serré", "un cafe\u0301 tre\u0300s serre\u0301", {"rouge2_f": 1}),
        ("दिल", "दाल", {"rouge1_f": 0}),
        ("x " * 3000, "y " * 3000, {"rougeL_f": 0, "rougeLsum_f": 0}),
        ("", "", {"rouge1_f": 0}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_any_script(gold, pred, expected):
    report = tallygram.evaluate_text(gold=[gold], pred=[pred], allow_blank=True)
    assert {name: report[name] for name in expected} == pytest.approx(expected)


def test_the_corpus_figure_is_the_plain_mean():
    report = tallygram.evaluate_text(gold=["a " * 20] * 20, pred=["a " * n for n in range(1, 21)])
    assert report["rouge1_f"] == pytest.approx(0.63839, abs=5e-6)


def test_a_tokenizer_that_drops_the_text_is_called_out(data):
    path = data / "flores/arb_Arab.jsonl"
    with pytest.warns(tallygram.TallygramWarning, match="drops 9.% of this text's letters"):
        assert tallygram.evaluate_text(gold=path, tokenizer="rouge-score")[
            "rouge1_f"
        ] == pytest.approx(0.155, abs=1e-3)
    assert tallygram.evaluate_text(gold=path)["rouge1_f"] == pytest.approx(0.531, abs=1e-3)
