import random

import polars as pl
import pytest
from helpers import write
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2, IOBES

import tallygram


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("prefixes", "scheme"), [("BI", IOB2), ("BIES", IOBES)])
@pytest.mark.parametrize("seed", range(3))
def test_random_tags_equal_seqeval(prefixes, scheme, seed):
    chance = random.Random(seed)
    tags = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ("PER", "ARGM-LOC"))]
    gold = [chance.choices(tags, k=chance.randint(0, 9)) for _ in range(120)]
    pred = [[tag if chance.random() < 0.7 else chance.choice(tags) for tag in row] for row in gold]
    report = tallygram.evaluate_tags(gold=gold, pred=pred)
    assert report["accuracy"] == pytest.approx(seqeval.accuracy_score(gold, pred))
    spans = report.scan("spans").collect()
    for mode, name, how in (
        ("conlleval", "span", {}),
        ("strict", "strict_span", {"mode": "strict", "scheme": scheme}),
    ):
        expected = seqeval.classification_report(gold, pred, output_dict=True, **how)
        found = [report[f"{name}_{score}"] for score in ("precision", "recall", "f1")]
        assert found == pytest.approx([*expected["micro avg"].values()][:3])
        assert report[f"{name}_macro_f1"] == pytest.approx(expected["macro avg"]["f1-score"])
        for label, *row in (
            spans.filter(mode=mode).select("label", "precision", "recall", "f1", "support").rows()
        ):
            assert row == pytest.approx([*expected[label].values()])


@pytest.mark.parametrize(
    ("name", "lenient", "strict"),
    [
        ("uh_ritual", 41.86, 41.86),
        ("spinningbytes.txt", 40.78, 41.31),
        ("mic-cis.txt", 37.06, 37.30),
    ],
)
def test_wnut17(data, name, lenient, strict):
    folder = data / "wnut17"
    report = tallygram.evaluate_tags(
        gold=folder / "emerging.test.annotated", pred=folder / "submissions" / name
    )
    found = 100 * report["span_f1"], 100 * report["strict_span_f1"]
    assert found == pytest.approx((lenient, strict), abs=5e-3)
    respelled = any(
        "tokens are spelled otherwise" in warning for warning in report.info()["warnings"]
    )
    assert respelled == (name == "mic-cis.txt")


def test_conll2000_with_both_sides_in_one_file(cli, data):
    path = data / "conll2000-sample/output.txt"
    for more in ([], ["--pred", path]):
        metrics = cli.json("eval", "tags", "--gold", path, *more)["metrics"]
        found = [
            100 * metrics[name] for name in ("accuracy", "span_precision", "span_recall", "span_f1")
        ]
        assert found == pytest.approx([84.08, 68.83, 80.83, 74.35], abs=5e-3)


def test_a_span_that_begins_with_i_counts_for_conlleval_only():
    report = tallygram.evaluate_tags(gold=[["B-LOC", "I-LOC"]], pred=[["I-LOC", "I-LOC"]])
    assert (report["span_f1"], report["strict_span_f1"]) == (1, 0)


def test_other_tag_sets_are_scored_by_token_and_left_untouched():
    report = tallygram.evaluate_tags(
        gold=[["NOUN", r"(S\NP)/NP", "S"]], pred=[["VERB", r"(S\NP)/NP", "S"]]
    )
    assert report["accuracy"] == 2 / 3 and "span_f1" not in report.summary()["metrics"]
    assert report.classes["label"].to_list() == [r"(S\NP)/NP", "NOUN", "S", "VERB"]


def test_span_confusion_tells_a_wrong_type_from_a_wrong_boundary():
    gold = "B-A I-A O B-A I-A O B-A I-A O B-A I-A O B-A O O"
    pred = "B-A I-A O B-B I-B O B-A O   O O   B-B O O   O B-B"
    cells = tallygram.evaluate_tags(gold=[gold], pred=[pred]).table("span_confusion")
    assert set(cells.filter(pl.col("count") == 1).select("gold", "pred", "outcome").rows()) == {
        ("A", "A", "correct"),
        ("A", "B", "wrong type"),
        ("A", "A", "wrong boundary"),
        ("A", "B", "wrong type and boundary"),
        ("A", None, "missed"),
        (None, "B", "spurious"),
    }


def test_a_missing_sentence_can_count_as_wrong():
    report = tallygram.evaluate_tags(
        gold={1: ["B-A", "O"], 2: ["B-A", "O"]}, pred={1: ["B-A", "O"]}, missing="wrong"
    )
    assert (report["accuracy"], report["span_recall"], report["span_precision"]) == (0.5, 0.5, 1)


def test_misaligned_and_ambiguous_files_are_refused(cli):
    gold = write("g.conll", ["a B-X", "b O", "", "c O", "d O"])
    short = write("p.conll", ["a B-X", "b O", "", "c O"])
    assert "sentence 2 (gold line 4) has 2 gold tags and 1" in cli.refused(
        "eval", "tags", "--gold", gold, "--pred", short
    )
    lines = [
        "eval",
        "tags",
        "--gold",
        write("g.txt", "B-LOC I-LOC"),
        "--pred",
        write("p.txt", "I-LOC I-LOC"),
    ]
    assert "--input-format text" in cli.refused(*lines)
    assert cli.json(*lines, "--input-format", "text")["metrics"]["accuracy"] == 0.5


def test_bmes_tags_are_spans(cli):
    gold = ["B-ORG", "M-ORG", "E-ORG", "O", "S-PER"]
    rows = write("rows.jsonl", [{"gold": gold, "pred": [*gold[:4], "O"]}])
    found = cli.json("eval", "tags", "--gold", rows)["metrics"]
    assert found["span_f1"] == found["strict_span_f1"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("tags", "warned"),
    [
        *((tags, True) for tags in ("I-PER X", "PER O")),
        ("NOUN VERB IN", False),
    ],
)
def test_tags_that_look_like_spans_and_get_no_span_scores_are_warned_of(cli, tags, warned):
    command = ["eval", "tags", "--gold", write("rows.jsonl", [{"gold": tags, "pred": tags}])]
    assert ("spans are not scored" in cli.ok(*command).err) == warned
    assert "spans are not scored" not in cli.ok(*command, "--scheme", "none").err
