import pytest
from helpers import write

from tallygram.inputs.line_keys import line_keys

TEXTS = ["the cat sat on the mat", "a dog ran home", "the answer is 42"]


@pytest.mark.parametrize(
    "mark", ["<end_of_turn>", "<end_of_turn><eos>", "<|eot_id|>", "<unused12>", "[END_OF_TEXT]"]
)
def test_a_models_mark_neither_makes_nor_hides_an_id(mark):
    assert not any(keys.ids for keys in line_keys([text + mark for text in TEXTS]))
    keyed = [f"utt_{number} {text}{mark}" for number, text in enumerate(TEXTS)]
    assert [keys.format.format for keys in line_keys(keyed) if keys.are_certain] == ["kaldi"]


def test_lines_that_end_in_gemmas_mark_score_as_clean_ones(cli):
    write("gold.txt", TEXTS)
    write("pred.txt", [f"{text}<end_of_turn>" for text in TEXTS])
    command = ["eval", "text", "--gold", "gold.txt", "--pred"]
    assert cli.json(*command, "pred.txt")["metrics"] == cli.json(*command, "gold.txt")["metrics"]
