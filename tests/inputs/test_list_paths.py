"""Columns inside lists: batch APIs' outputs, chats and HELM's files."""

import json

import polars as pl
import pytest
from helpers import write

import tallygram

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")

REPLIES = [["It is 4.", "It is 5."], ["So 1.", "So 7."], ["So 9.", "So 9."]]
RECORDS = [
    {"id": i, "gold": gold, "choices": [{"message": {"content": text}} for text in texts]}
    for i, (gold, texts) in enumerate(zip("479", REPLIES, strict=True))
]


def accuracy(gold, pred=None, **options):
    return tallygram.evaluate_labels(gold=gold, pred=pred, **options)["accuracy"]


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "frame"])
def test_a_path_leads_to_one_item_or_to_all(form):
    source = pl.DataFrame(RECORDS)
    if form != "frame":
        writers = {"jsonl": "write_ndjson", "json": "write_json", "parquet": "write_parquet"}
        getattr(source, writers[form])(f"a.{form}")
        source = f"a.{form}"
    right = {".0": 2 / 3, "[1]": 2 / 3, ".-2": 2 / 3, ".*": 4 / 6}
    for place, expected in right.items():
        column = f"choices{place}.message.content"
        assert accuracy(source, pred_column=column, extract="number") == pytest.approx(expected)
    for column in ("choices.2.message.content", "choices.*.message.text", "gold.0"):
        with pytest.raises(tallygram.InputError, match=r"'choices\.0\.message\.content'"):
            accuracy(source, pred_column=column, extract="number")
    with pytest.raises(tallygram.InputError, match=r"choices\.0\.message\.content"):
        accuracy(source, pred_column="choices", extract="number")


def test_a_batch_pairs_by_custom_id_and_a_failed_request_is_missing():
    write("gold.csv", ["id,label", "a,B", "b,C", "c,A"])

    def reply(key, text):
        blocks = [{"type": "reasoning"}, {"content": [{"text": text}]}]
        body = {"body": {"output": blocks}} if text else None
        return {"id": f"batch_{key}", "custom_id": key, "response": body}

    write("out.jsonl", [reply("c", None), reply("b", "Answer: C"), reply("a", "Answer: A")])
    options = {"pred_column": "response.body.output.*.content.*.text", "extract": "choice"}
    assert accuracy("gold.csv", "out.jsonl", missing="wrong", **options) == pytest.approx(1 / 3)
    with pytest.raises(tallygram.InputError, match="--missing"):
        accuracy("gold.csv", "out.jsonl", **options)


def instance(number, right):
    options = ["oak", "elm"]
    references = [{"output": {"text": o}, "tags": ["correct"] * (o == right)} for o in options]
    return {"id": f"id{number}", "input": {"text": "Which tree?"}, "references": references}


def test_helms_wrong_options_are_no_gold():
    write("instances.json", json.dumps([instance(1, "elm"), instance(2, "oak")]))
    said = [{"instance_id": f"id{n}", "mapped_output": "elm"} for n in (2, 1)]
    write("display_predictions.json", json.dumps(said))
    for column in (None, "references.*.output.text", "references.0.output.text"):
        options = {"gold_column": column, "pred_column": "mapped_output"}
        assert accuracy("instances.json", "display_predictions.json", **options) == 0.5


def test_helms_state_has_the_letter_that_was_asked_for():
    states = [
        {
            "instance": instance(number, right),
            "output_mapping": {"A": "oak", "B": "elm"},
            "result": {"completions": [{"text": " B"}]},
        }
        for number, right in enumerate(["elm", "elm", "oak", "elm"])
    ]
    write("scenario_state.json", json.dumps({"adapter_spec": {}, "request_states": states}))
    assert accuracy("scenario_state.json", pred_column="result.completions.0.text") == 0.75


def test_a_corpus_is_read_through_a_path():
    write("a.jsonl", RECORDS)
    tallygram.count("a.jsonl", output="counts", text_column="choices.-1.message.content")
    with tallygram.connect("counts") as database:
        assert database.sql("select count from counts where ngram = 'so'").fetchall() == [(2,)]
