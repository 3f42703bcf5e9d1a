"""One class or slice in several spellings is one, and what could be two is asked about."""

import json
import random
from pathlib import Path

import pytest
from helpers import write
from sklearn.metrics import f1_score

import tallygram
from tallygram.store.folders import read_manifest, seal
from tallygram.text.spellings import respellings, spelling_key


def labels(gold, pred, *flags):
    files = (write(name, side.split()) for name, side in (("g.txt", gold), ("p.txt", pred)))
    return ["eval", "labels", "--gold", next(files), "--pred", next(files), *flags]


def tags(gold, pred, *flags):
    return ["eval", "tags", "--gold", write("t.jsonl", [{"gold": gold, "pred": pred}]), *flags]


@pytest.mark.parametrize(
    "forms",
    [
        "1 1.0 1. +1 1,0 1.000000000000000000e+00",
        "0.1 .1 0.10 0,1 1.000000000000000056e-01",
        "1000 1,000 1000.00 1E+03",
        "0 -0 0.0",
        "straße STRASSE",
    ],
)
def test_forms_of_one_name(forms):
    assert len({spelling_key(form) for form in forms.split()}) == 1


def test_codes_and_long_numbers_stay_apart():
    assert not respellings(["7", "007", "1e5", "100000", "10", "1", "1" * 40, "1" * 39 + "2"])


@pytest.mark.parametrize("seed", range(3))
def test_respelled_predictions_score_as_clean_ones_do(seed):
    chance, classes = random.Random(seed), ["spam", "ham", "0", "12"]
    gold, pred = (chance.choices(classes, k=200) for _ in range(2))
    forms = {name: [name, name.upper(), name.title()] for name in classes[:2]}
    forms |= {name: [name, f"{name}.0", f"+{name}"] for name in classes[2:]}
    written = [chance.choice(forms[label]) for label in pred]
    report = tallygram.evaluate_labels(gold=gold, pred=written, positive="SPAM", resamples=0)
    assert report["macro_f1"] == pytest.approx(f1_score(gold, pred, average="macro"))
    assert report["f1"] == pytest.approx(f1_score(gold, pred, labels=["spam"], average="macro"))
    assert not report.info()["warnings"]


def test_sets_and_probabilities_follow_the_golds_spelling():
    sets = tallygram.evaluate_labels(gold=[["a", "b"], ["c"]], pred=[["B", "A", "a"], ["C"]])
    assert sets["exact_match"] == 1
    rows = [{"gold": "TRUE", "pred": "true", "p": 0.9}, {"gold": "FALSE", "pred": "true", "p": 0.6}]
    assert tallygram.evaluate_labels(gold=rows, prob_column="p")["roc_auc"] == 1
    rows = [{"gold": 0.0, "p": [0.8, 0.2]}, {"gold": 1.0, "p": [0.3, 0.7]}]
    assert tallygram.evaluate_labels(gold=rows, prob_column="p")["accuracy"] == 1


@pytest.mark.parametrize(
    ("gold", "pred", "apart"),
    [
        ("a A b", "A A b", 2 / 3),
        ("1.1 1.10 2", "1.1 1.1 2", 2 / 3),
        ("not_spam spam", "not-spam spam", 1 / 2),
        ("yes no no", "yes. no no", 2 / 3),
        ("yes yes. no", "yes yes no", 2 / 3),
        ("01 02 10", "1 2 10", 1 / 3),
    ],
)
def test_two_readings_are_asked_about(cli, gold, pred, apart):
    message = cli.refused(*labels(gold, pred))
    assert "--fold spelling" in message and "--fold none" in message
    assert cli.json(*labels(gold, pred, "--fold", "spelling"))["metrics"]["accuracy"] == 1
    assert cli.json(*labels(gold, pred, "--fold", "none"))["metrics"]["accuracy"] == apart


def test_a_terminals_colours_are_no_part_of_a_label(cli):
    assert cli.json(*labels("a b", "\x1b[32ma\x1b[0m b"))["metrics"]["accuracy"] == 1


def test_a_leading_zero_is_text(cli):
    assert cli.json(*labels("007 008", "7 008"))["metrics"]["accuracy"] == 0.5


def test_codes_whose_capitals_are_letters_need_no_flag(cli):
    supertags = "A_nx0Vnx1 A_Nx0Vnx1 B_nxPnx A_NXN"
    found = cli.json(*tags(supertags, "A_Nx0Vnx1 A_Nx0Vnx1 B_nxPnx A_NXN"))["metrics"]
    assert found["accuracy"] == 0.75 and "span_f1" not in found
    buckwalter = "ktAb ElY hdA mdrsP sAEp"
    found = cli.json(*labels(buckwalter, buckwalter.replace("ktAb", "ktab")))["metrics"]
    assert found["accuracy"] == 0.8


@pytest.mark.parametrize("layout", ["{m}_{t}", "{t}-{m}", "{t}_{m}", "{m}:{t}"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_span_tags_in_any_layout(cli, layout, case):
    def written(text):
        parts = (tag.partition("-") for tag in text.split())
        return [case(layout.format(m=mark, t=kind) if kind else mark) for mark, _, kind in parts]

    gold, pred = "B-PER I-PER O B-LOC", "B-PER O O B-LOC"
    for sides in ((written(gold), written(pred)), (gold.split(), written(pred))):
        assert cli.json(*tags(*sides))["metrics"]["span_f1"] == 0.5


@pytest.mark.parametrize(
    ("gold", "pred", "flags"),
    [
        ("B-PER O B-per", "B-PER O B-PER", "--fold spelling"),
        ("B-PER O B-LOC", "B-PERSON O B-LOC", "--map-label PERSON=PER"),
        ("B-PER I-PER O B-LOC", "PER PER O B-LOC", "--map-label PER=I-PER"),
        ("X B-PER I-PER O", "B-LOC B-PER I-PER O", "--map-label X=-100"),
    ],
)
def test_doubtful_tags_are_asked_about(cli, gold, pred, flags):
    assert flags.split()[0] in cli.refused(*tags(gold, pred))
    assert cli.json(*tags(gold, pred, *flags.split()))["metrics"]["span_f1"] == 1


def test_iob1_gold_gets_no_strict_figures(cli):
    found = cli.json(*tags(*["I-PER I-PER O I-LOC B-LOC O I-ORG"] * 2))["metrics"]
    assert found["span_f1"] == 1 and "strict_span_f1" not in found


def test_a_slice_has_one_spelling(cli):
    file = write("d.csv", ["gold,pred,lang", "a,a,de", "b,b,de", "a,b,DE", "b,a,DE", "a,a,1.0"])
    command = ["eval", "labels", "--gold", file, "--by", "lang", "-o", "r"]
    assert cli(*command, "--gate", "accuracy[lang=DE] >= 0.9").code == 3
    query = "select slice, value from metrics where metric = 'accuracy' and slice ilike '%de'"
    assert cli.sql("r", query) == [("lang=de", 0.5)]
    cli.ok(*command, "--fold", "none", "--gate", "accuracy[lang=de] >= 0.9")


def test_a_stored_run_that_counted_spellings_as_wrong_is_not_compared(cli):
    cli.ok(*labels("a b a", "a b b", "-o", "old"))
    manifest = read_manifest(Path("old"), "report")
    manifest["runs"][0]["warnings"] = ["gold and predicted labels differ only in spelling, and ..."]
    write("old/manifest.json", json.dumps(seal("report", manifest)))
    cli.ok(*labels("a b a", "a b A", "-o", "new"))
    assert "signatures differ" in cli.refused("compare", "old", "new")


def test_a_label_in_a_models_marks_or_in_bold(cli):
    found = cli.json(*labels("a b a b", 'a<|im_end|> **B** "a"</s> \u200bb'))
    assert found["metrics"]["accuracy"] == 1


def test_a_spreadsheets_error_is_no_class(cli):
    assert "--ignore-label" in cli.refused(*labels("a b #N/A", "a b a"))
    assert cli.json(*labels("a b #N/A", "a b a", "--ignore-label", "#N/A"))["metrics"]["mcc"] == 1


def test_padding_earns_no_tags(cli):
    assert cli.json(*tags("N V [PAD] [PAD]", "N N [PAD] [PAD]"))["metrics"]["accuracy"] == 0.5
    file = write("t.conll", ["[CLS] O O", "Ana B-X B-X", "ran O B-X", "[SEP] O O"])
    assert cli.json("eval", "tags", "--gold", file)["metrics"]["accuracy"] == 0.5
