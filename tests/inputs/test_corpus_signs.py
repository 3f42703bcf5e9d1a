"""A corpus that is not a sentence on each line is read rightly, or stops."""

import gzip
import random
import textwrap

import pytest
from helpers import all_rows, write

import tallygram
from tallygram.inputs.settings import CorpusReading
from tallygram.inputs.shards import plan_shards
from tallygram.inputs.sources import Source

SENTENCES = [
    "The carrier came down the long hill in the rain and stopped at the old mill house there.",
    "Nobody had told him that the miller was away, and so he waited under the eaves until dusk.",
    "When the lamps were lit he turned the horse about and went home by the lower road.",
] * 2
PARAGRAPH = textwrap.fill(" ".join(SENTENCES), 72)
PROSE = f"{PARAGRAPH}\n\n"
CONLLU = "1\tDogs\tdog\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tbark\tbark\tVERB\t_\t_\t0\troot\t_\t_\n\n"
AS_TABLE = "--no-header --text-column 2"


@pytest.mark.parametrize(
    ("lines", "format", "more"),
    [
        (["u1-a Dogs bark", "u1-b Dogs bark"], "kaldi", ""),
        (["1 Dogs bark", "2 Dogs bark"], "kaldi", ""),
        (["Dogs bark (u1)", "Dogs bark (u2)"], "trn", ""),
        (["Dogs B-X", "bark O", "", "Dogs B-X", "bark O"], "conll", ""),
        (["Dogs NNS", "bark VBP", "", "Dogs NOUN", "bark VERB"], "conll", ""),
        (["ham\tDogs bark", "spam\tDogs bark"], "tsv", AS_TABLE),
        (["d1,Dogs bark", "d2,Dogs bark"], "csv", AS_TABLE),
    ],
)
def test_ids_tags_and_columns_stop_and_a_flag_gives_each_reading(cli, lines, format, more):
    train = ["train", write("c.txt", lines), "-o", "m"]
    assert f"--input-format {format}" in cli.refused(*train)
    assert cli.json(*train, "--input-format", "text")["read"]["words"] > 4
    cli.ok(*train, "--input-format", format, *more.split())
    assert all_rows("m") == all_rows(tallygram.train(["Dogs bark"] * 2))


@pytest.mark.parametrize(
    "command",
    ["score m c", "count c -o n", "find c --phrase dogs", "dedup c", "filter m c -o kept.txt"],
)
def test_every_command_stops_at_ids(cli, command):
    tallygram.train(["Dogs bark"], "m")
    write("c", ["u1 Dogs bark", "u2 Cats mew"])
    assert "--input-format kaldi" in cli.refused(*command.split())


@pytest.mark.parametrize(
    ("name", "content"),
    [("c.conllu", CONLLU * 2), ("c.txt", CONLLU * 2), ("c.trn", "Dogs bark (a)\nDogs bark (b)\n")],
)
def test_a_format_that_is_certain_needs_no_flag(cli, name, content):
    cli.ok("train", write(name, content), "-o", "m", "--strict")
    assert all_rows("m") == all_rows(tallygram.train(["Dogs bark"] * 2))


def test_the_corpuss_format_settles_a_side_file_only_if_that_is_in_doubt():
    reading = CorpusReading(input_format="kaldi").for_side_files()
    for lines, format in ((["u1 a b", "u2 c"], "kaldi"), (["a b", "c d"], "text")):
        [shard] = plan_shards(Source(write("held.txt", lines), "held.txt"), reading)
        assert shard.open(reading).format == format


@pytest.mark.parametrize("plain_lines", [300, 30_000])
@pytest.mark.parametrize("kind", ["ids", "prose"])
def test_a_sign_late_in_the_file(cli, plain_lines, kind):
    start = "Dogs bark.\n" * plain_lines
    late, flag = PROSE * (plain_lines // 60), "--split lines"
    if kind == "ids":
        late, flag = "".join(f"u{n} Dogs bark\n" for n in range(plain_lines)), "--input-format text"
    train = ["train", write("c.gz", gzip.compress((start + late).encode())), "-o", "m"]
    assert flag in cli.refused(*train)
    cli.ok(*train, *flag.split(), "--order", 1)


@pytest.mark.parametrize(
    ("name", "content"), [("c.txt", PROSE * 3), ("c.jsonl", [{"text": PROSE * 3}])]
)
def test_wrapped_prose_is_read_as_prose_unless_a_flag_says_lines(cli, name, content):
    train = ["train", write(name, content), "-o", "m"]
    assert "read as prose" in cli.ok(*train).err
    assert all_rows("m") == all_rows(tallygram.train(SENTENCES * 3))
    assert cli.json("score", "m", name)["sentences"] == 3 * len(SENTENCES)
    by_line = cli.json(*train, "--split", "lines", "--strict")
    assert by_line["read"]["sentences"] == 3 * len(PARAGRAPH.splitlines())


def test_each_file_of_a_folder_is_read_in_its_own_way(cli):
    write("c/book.txt", PROSE * 3)
    write("c/titles.txt", ["The old mill", "house prices fall"])
    assert cli.json("find", "c", "--phrase", "mill house")["count"] == 6


def test_dialogue_in_wrapped_prose_raises_no_doubt():
    text = PROSE * 8 + '"Is he in?"\n\n"No."\n\n' * 400
    [shard] = plan_shards(Source(write("c.txt", text), "c.txt"), CorpusReading())
    assert shard.prose


def test_a_column_of_csv_without_a_header_is_not_read_with_its_quotes(cli):
    train = ["train", write("c.txt", ['"a, b"', "c", '"d, ""e"""']), "-o", "m"]
    assert "--input-format csv --no-header" in cli.refused(*train)
    assert cli.json(*train, "--input-format", "csv", "--no-header")["read"]["words"] == 9


def test_a_few_wrapped_lines_ask(cli):
    train = ["train", write("c.txt", textwrap.fill(SENTENCES[0], 60)), "-o", "m"]
    assert "--split sentences" in cli.refused(*train)
    assert cli.json(*train, "--split", "sentences")["read"]["sentences"] == 1


@pytest.mark.parametrize(
    "lines",
    [
        ["1984 was a cold year", "3 dogs barked"],
        ['"Well, no," he said.', '"Yes, sir."', '"Go."', '"Now, please."'],
        ["So far and wide the silent meadow lay,", "And all the mills were idle in the day."] * 9,
        [sentence.lower().rstrip(".") for sentence in SENTENCES] * 5,
        SENTENCES * 5,
    ],
    ids=["numbers", "dialogue", "verse", "transcripts", "sentences"],
)
def test_sentences_that_resemble_a_sign_are_lines(lines):
    [shard] = plan_shards(Source(write("c.txt", lines), "c.txt"), CorpusReading())
    assert not shard.prose


@pytest.mark.parametrize("shortest", [2, 6])
def test_ragged_lines_without_stops_are_lines(shortest):
    chance, words = random.Random(0), " ".join(SENTENCES).split()
    for _ in range(20):
        lines = [
            " ".join(chance.choices(words, k=chance.randint(shortest, 12))) for _ in range(260)
        ]
        [shard] = plan_shards(Source(write("c.txt", lines), "c.txt"), CorpusReading())
        assert not shard.prose


def test_published_corpora_are_told_apart(data):
    patterns = ("novels/raw/*", "novels/test*", "kenlm/small*", "wmt23/*/*", "mlqe-pe/*", "sotu/*")
    files = [path for pattern in patterns for path in data.glob(pattern)]
    wrapped = {f.stem for f in files if plan_shards(Source(f, f.name), CorpusReading())[0].prose}
    assert wrapped == {"Conrad_Almayer_1895", "Morris_Wood_1894"}


def test_strings_in_a_list_are_texts_unless_all_are_paths():
    model = tallygram.train(["yes and no", "and/or"])
    assert model.info()["read"]["sentences"] == 2
    write("yes", ["a", "b", "c"])
    with pytest.raises(tallygram.InputError, match="a text or a path"):
        tallygram.predict(model, ["yes"])
    assert tallygram.score(model, ["yes", "no"])["sentences"] == 2
    write("corpus/a b.txt", ["a", "b"])
    for paths in (["corpus"], ["corpus/a b.txt"], ["corpus/*"]):
        assert tallygram.score(model, paths)["sentences"] == 2
