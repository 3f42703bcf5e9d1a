"""Rows and characters that are no part of the examples."""

import json

import pytest
from helpers import write

import tallygram

GERMAN = ["Die Fähre verließ früh den Hafen", "Er sagte „groß“ und ging"]


def figure(name, evaluate=tallygram.evaluate_text, **settings):
    return evaluate(resamples=0, **settings)[name]


@pytest.mark.parametrize(
    "rows",
    [
        ["id,gold,pred", "1,cat,cat", "2,dog,cat", "Total,2,1"],
        ["id,note,gold,pred", "1,x,cat,cat", "2,y,dog,cat", ",Total,,1"],
        ["n,input,gold,pred", "1,x,cat,cat", "2,y,dog,cat", "3,Sum,2,1", "4,Mean,1,0.5"],
    ],
)
@pytest.mark.parametrize("kind", ["labels", "text"])
def test_every_kind_asks_about_a_total_row(cli, rows, kind):
    table = write("t.csv", rows)
    assert "--total-rows keep" in cli.refused("eval", kind, "--gold", table)
    skipping = {"gold": table, "total_rows": "skip"}
    if kind == "labels":
        assert figure("accuracy", tallygram.evaluate_labels, **skipping) == 0.5
    else:
        assert figure("wer", metrics="wer", **skipping) == 0.5


def test_a_class_or_an_input_called_total_is_an_example():
    table = write("t.csv", ["input,gold,pred", "Total,tax,tax", "x,tax,fee", "y,total,total"])
    assert figure("accuracy", tallygram.evaluate_labels, gold=table) == pytest.approx(2 / 3)


@pytest.mark.parametrize("last", [7, 2.33])
def test_an_unnamed_last_sum_or_mean_is_asked_about(cli, last):
    table = write("s.csv", ["question,score", "what,1", "who,2", "why,4", f",{last}"])
    assert "line 5" in cli.refused("eval", "scores", "--pred", table)
    for choice, mean in {"skip": 7 / 3, "keep": (7 + last) / 4}.items():
        found = figure("score", tallygram.evaluate_scores, pred=table, total_rows=choice)
        assert found == pytest.approx(mean)


@pytest.mark.parametrize("rows", [["a,1", "b,2", ",6"], [",3", "b,3", ",3"], ["a,2", "b,4", "c,3"]])
def test_other_last_rows_are_examples(rows):
    table = write("s.csv", ["note,score", *rows])
    assert figure("score", tallygram.evaluate_scores, pred=table) == 3


@pytest.mark.parametrize(
    "layout", ["</s>deu_Latn {}</s>", "__de__ {}", "de_DE {}", "{}<end_of_turn>\n<eos>"]
)
def test_language_codes_and_ends_of_turns_are_a_models_marks(layout):
    sides = {"gold": GERMAN, "pred": [layout.format(text) for text in GERMAN], "metrics": "cer"}
    assert figure("cer", **sides) == figure("cer", strip_markup=True, **sides) == 0
    assert figure("cer", keep_markup=True, **sides) > 0


def test_a_language_code_alone_is_an_answer():
    assert figure("wer", gold=["deu_Latn"] * 2, pred=["deu_Latn", "nld_Latn"], metrics="wer") == 0.5


@pytest.mark.parametrize(
    ("texts", "garble", "cause"),
    [
        (GERMAN, json.dumps, "JSON string"),
        (["the ferry left", "at noon"], json.dumps, "JSON string"),
        (GERMAN, lambda text: text.encode().decode("cp1252"), "Windows-1252"),
        (["паром ушёл", "今天天气"], lambda text: text.encode().decode("latin-1"), "Latin-1"),
    ],
)
def test_garbled_texts_stop(texts, garble, cause):
    garbled = [garble(text) for text in texts]
    for gold, pred in ((texts, garbled), (garbled, texts)):
        with pytest.raises(tallygram.InputError, match=f"{cause}.*--keep-garbled"):
            figure("cer", gold=gold, pred=pred, metrics="cer")
    assert figure("cer", gold=texts, pred=garbled, metrics="cer", keep_garbled=True) > 0


def test_real_accents_and_quotations_are_not_garbled():
    gold = ["«\xa0un café\xa0»", "diz “AMANHÃ” e vai", '"Yes"', *GERMAN]
    assert figure("exact_match", gold=gold, pred=["x"] * 5, metrics="exact_match") == 0


def test_a_mark_at_the_end_of_a_line_is_no_id():
    lines = [f"the ferry left for {port}." for port in ("Oslo", "Kiel", "Riga", "Hull")]
    marked = write("pred.txt", [f"{line}<end_of_turn>" for line in lines])
    assert figure("wer", gold=write("gold.txt", lines), pred=marked, metrics="wer") == 0
