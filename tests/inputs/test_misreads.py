"""Files that could be misread give the right figure, or ask."""

import bz2
import gzip
import json
import lzma
import os
import uuid
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import all_rows, write

import tallygram
from tallygram.inputs import lines
from tallygram.inputs.formats import open_table
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source

CONLLU = [
    "# text = Dogs bark",
    "1\tDogs\tdog\t{}\t_\t_\t2\tnsubj\t_\t_",
    "2\tbark\tbark\t{}\t_\t_\t0\troot\t_\t_",
]
SQUAD = {
    "version": "v2.0",
    "data": [
        {
            "title": "Tides",
            "paragraphs": [
                {
                    "context": "High tide is at noon.",
                    "qas": [
                        {
                            "id": "a1",
                            "question": "When?",
                            "answers": [{"text": "noon"}, {"text": "at noon"}],
                        },
                        {"id": "b2", "question": "Why?", "answers": [], "is_impossible": True},
                    ],
                }
            ],
        }
    ],
}


def conllu(*tags):
    return "\n".join(CONLLU).format(*tags)


def rows(**columns):
    return pl.DataFrame(columns, strict=False).to_dicts()


def command(kind, gold, pred):
    files = [
        write(f"{role}{name}", content) for role, (name, content) in (("g", gold), ("p", pred))
    ]
    kind, *metric = kind.split()
    return [
        "eval",
        kind,
        "--gold",
        files[0],
        "--pred",
        files[1],
        *(["--metrics", *metric] if metric else []),
    ]


RIGHT = {
    "indicator rows": (
        "labels",
        (".jsonl", rows(label=[[1, 0, 0], [0, 1, 1]])),
        (".jsonl", rows(label=[[0, 1, 0], [1, 0, 0]])),
        {"accuracy": 0, "hamming_loss": 5 / 6},
    ),
    "indicator rows of two, and a class that never occurs": (
        "labels",
        (".jsonl", rows(label=[[True, False], [True, False]])),
        (".jsonl", rows(label=[[1.0, 0.0], [0.0, 0.0]])),
        {"accuracy": 0.5, "hamming_loss": 1 / 4},
    ),
    "CoNLL-U by content": (
        "tags",
        (".conll", conllu("NOUN", "VERB")),
        (".txt", conllu("NOUN", "ADJ")),
        {"accuracy": 0.5},
    ),
    "padding": (
        "tags",
        (".jsonl", rows(tags=[[-100, 1, 2, -100]])),
        (".jsonl", rows(tags=[[0, 1, 2, 0]])),
        {"accuracy": 1},
    ),
    **{
        f"trn named {name}": (
            "text wer",
            (name, ["open the door (s1_u1)", "stop now (s1_u2)"]),
            (name, ["stop now (s1_u2)", "open a door (s1_u1)"]),
            {"wer": 0.2},
        )
        for name in (".trn", ".txt")
    },
    "Kaldi with empty hypotheses": (
        "text wer",
        ("", ["u1 the cat", "u2 a dog", "u3 an owl"]),
        ("", ["u1 x y", "u2", "u3"]),
        {"wer": 1},
    ),
    "pandas' to_json": (
        "labels",
        (".json", '{"label":{"10":"cat","20":"dog","30":"owl"}}'),
        (".json", '{"prediction":{"30":"owl","10":"cat","20":"dog"}}'),
        {"accuracy": 1},
    ),
    "pandas' index in CSV": (
        "labels",
        (".csv", [",label", "10,cat", "20,dog"]),
        (".csv", [",pred", "20,dog", "10,cat"]),
        {"accuracy": 1},
    ),
    "ids in order beside plain lines": (
        "labels",
        (".csv", ["id,label", "q9,cat", "q10,dog"]),
        (".txt", ["cat", "cat"]),
        {"accuracy": 0.5},
    ),
    "comments, and sentences of different widths": (
        "tags",
        (
            ".conll",
            ["#begin document (a); part 0", "Ana x B-PER", "# x O", "", "a b c O", "#end document"],
        ),
        (".conll", ["# from a tagger, in May", "Ana B-PER", "# O", "", "a B-PER"]),
        {"accuracy": 2 / 3},
    ),
    "one-item lists": (
        "text exact_match",
        (".jsonl", rows(id=[1, 2], target=["4", "5"])),
        (".jsonl", rows(id=[1, 2], filtered_resps=[["4"], ["6"]])),
        {"exact_match": 0.5},
    ),
    "SQuAD": (
        "text exact_match",
        (".json", json.dumps(SQUAD)),
        (".json", '{"b2": "", "a1": "at noon"}'),
        {"exact_match": 1},
    ),
    "semicolons in one column": (
        "text wer",
        (".csv", ["reference", "a; b", "c; d"]),
        (".csv", ["prediction", "a; b", "c; e"]),
        {"wer": 0.25},
    ),
    "blank lines at one end": (
        "text wer",
        (".txt", "a b\nc d\n\n\n"),
        (".txt", "a b\nc e"),
        {"wer": 0.25},
    ),
    "words with digits": (
        "text wer",
        (".txt", "w1 w2\nw3 w4"),
        (".txt", "w1 w2\nw5 w4"),
        {"wer": 0.25},
    ),
    "labels like the header": (
        "labels",
        (".csv", ["label", "a", "b"]),
        (".json", '["a", "label"]'),
        {"accuracy": 0.5},
    ),
}


@pytest.mark.parametrize("case", RIGHT)
def test_the_right_figure(cli, case):
    *files, expected = RIGHT[case]
    metrics = cli.json(*command(*files))["metrics"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


ASKS = {
    "a copy of the gold label": (
        "labels",
        (".csv", ["id,label", "1,a", "2,b"]),
        (".csv", ["id,label,y_hat", "1,a,a", "2,b,a"]),
        "--pred-column y_hat",
        {"accuracy": 0.5},
    ),
    "a copy of the reference": (
        "text wer",
        (".jsonl", rows(id=[1], text=["a b"])),
        (".jsonl", rows(id=[1], text=["a b"], pred_text=["a c"])),
        "--pred-column pred_text",
        {"wer": 0.5},
    ),
    "tag ids against names": (
        "tags",
        (".jsonl", rows(tags=[[1, 2, 0]])),
        (".jsonl", rows(tags=[["B-PER", "I-PER", "O"]])),
        "--label-names names.txt",
        {"accuracy": 1, "span_f1": 1},
    ),
    "class ids against names": (
        "labels",
        (".txt", ["0", "1", "0"]),
        (".txt", ["O", "B-PER", "B-PER"]),
        "--label-names names.txt",
        {"accuracy": 2 / 3},
    ),
    "references written as text": (
        "text rouge",
        (".csv", ["id,references", """1,"['it rains', 'rain is falling']\""""]),
        (".csv", ["id,pred", "1,it rains"]),
        "--list-cells list",
        {"rouge1_f": 1},
    ),
    "labels written as text": (
        "labels",
        (".txt", ["['a', 'b']", "['c' 'd']"]),
        (".txt", ['["b", "a"]', "[np.str_('c')]"]),
        "--list-cells list",
        {"accuracy": 0.5},
    ),
    "indicators written as text": (
        "labels",
        (".txt", ["[1,0,0]", "[0,1,1]"]),
        (".txt", ["[0 1 0]", "[1. 0. 0.]"]),
        "--list-cells list",
        {"accuracy": 0, "hamming_loss": 5 / 6},
    ),
    "tags written as text": (
        "tags",
        (".csv", ["id,tags", """1,"['B-X', 'O']\""""]),
        (".jsonl", rows(id=[1], tags=[["B-X", "O"]])),
        "--list-cells list",
        {"span_f1": 1},
    ),
    "shuffled ids beside plain lines": (
        "labels",
        (".txt", ["a", "b"]),
        (".csv", ["id,pred", "2,b", "1,a"]),
        "--pair-by-row",
        {"accuracy": 0},
    ),
    "one line spoils Kaldi's pattern": (
        "text wer",
        ("", ["u1 a b", "u2 c d", "intro e f"]),
        ("", ["u2 c d", "u1 a b", "intro e x"]),
        "--input-format kaldi",
        {"wer": 1 / 6},
    ),
    "ids without digits": (
        "text wer",
        ("", ["ann a b", "bob c d", "cy e f"]),
        ("", ["bob c d", "ann a b", "cy e x"]),
        "--input-format kaldi",
        {"wer": 1 / 6},
    ),
    "ids on one side": (
        "text wer",
        ("", ["u1 a b", "u2 c d"]),
        ("", ["a b", "c x"]),
        "--gold-format kaldi",
        {"wer": 0.25},
    ),
    "an id that is a column's name": (
        "text wer",
        (".json", '{"text": "a b", "q2": "c d"}'),
        (".json", '{"q2": "c x", "text": "a b"}'),
        "--input-format json",
        {"wer": 0.25},
    ),
    "sentences in another order": (
        "tags",
        (".conll", ["a B-X", "", "b O"]),
        (".conll", ["b O", "", "a B-X"]),
        "--pair-by-row",
        {"accuracy": 0},
    ),
}


@pytest.mark.parametrize("case", ASKS)
def test_a_question_that_names_the_flag_and_then_the_right_figure(cli, case):
    write("names.txt", ["O", "B-PER", "I-PER"])
    *files, flags, expected = ASKS[case]
    assert flags.split()[0] in cli.refused(*command(*files))
    metrics = cli.json(*command(*files), *flags.split())["metrics"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_a_duplicate_kaldi_id_is_an_error(cli):
    files = ("", ["u1 a", "u2 b", "u3 c"]), ("", ["u1 a", "u2 b", "u2 c"])
    assert "duplicate id" in cli.refused(*command("text", *files))


def test_a_conll_file_against_itself_is_perfect(cli):
    file = write("ner.conll", "Ana NNP B-NP B-PER")
    assert cli.json("eval", "tags", "--gold", file, "--pred", file)["metrics"]["span_f1"] == 1
    assert "--gold-column -2" in cli.refused("eval", "tags", "--gold", file)


def test_no_header_is_obeyed_and_may_leave_out_a_side_that_has_one(cli):
    gold, pred = (
        (".csv", ["1,summary", "2,news", "3,news"]),
        (".csv", ["1,summary", "2,news", "3,x"]),
    )
    columns = ["--id", 1, "--gold-column", 2, "--pred-column", 2]
    for files, flags in (((gold, pred), columns), (((".csv", ["id,label", *gold[1]]), pred), [])):
        result = cli.json(*command("labels", *files), "--no-header", *flags)
        assert (result["metrics"]["accuracy"], result["rows"]["matched"]) == (2 / 3, 3)


def test_a_constant_side_is_a_warning(cli):
    assert (
        "has only 'a'"
        in cli.ok(*command("labels", (".txt", ["a", "b"] * 10), (".txt", ["a"] * 20))).err
    )


def test_a_formula_without_a_value_is_named_unless_its_column_is_unused(cli):
    book = openpyxl.Workbook()
    for row in (["id", "gold", "pred", "note"], [1, "a", "a", "=1+1"], [2, "b", "=B3", ""]):
        book.active.append(row)
    book.save("b.xlsx")
    assert "cell C3" in cli.refused("eval", "text", "--gold", "b.xlsx")
    assert (
        cli.json("eval", "labels", "--gold", "b.xlsx", "--pred", "b.xlsx", "--pred-column", "gold")[
            "metrics"
        ]["accuracy"]
        == 1
    )


def test_repeated_flags_lose_no_value(cli):
    file = write("all.csv", ["gold,v1,v2", "a,a,a", "b,b,a"])
    arguments = ["eval", "labels", "--gold", file, "--pred-column", "v1", "--pred-column", "v2"]
    systems = cli.json(*arguments)["systems"]
    assert {name: each["metrics"]["accuracy"] for name, each in systems.items()} == {
        "v1": 1,
        "v2": 0.5,
    }
    paired = cli.json(*arguments, "--pred", f"x={file}", "--pred", f"y={file}")["systems"]
    assert paired["y"]["metrics"]["accuracy"] == 0.5
    assert "--seed is given twice" in cli.refused(*arguments, "--seed", 1, "--seed", 2)
    assert "--labels a,b" in cli.refused(*arguments, "--labels", "a", "--labels", "b")
    assert "--label-names" in cli.refused(*arguments, "--labels", write("mapping.txt", ["a", "b"]))


@pytest.mark.parametrize(
    "content",
    [
        "no\nyes",
        "0\tno\tsome text\n1\tyes\tmore",
        "id,name\n1,yes\n0,no",
        "yes,1\nno,0",
        '["no", "yes"]',
        '{"yes": 1, "no": 0}',
        '{"id2label": {"0": "no", "1": "yes"}}',
    ],
)
def test_label_names(content):
    report = tallygram.evaluate_labels(
        gold=[0, 1], pred=[1, 1], label_names=write("n", content), positive=1
    )
    assert report.classes["label"].to_list() == ["no", "yes"] and report["recall"] == 1


def test_pandas_indexes():
    gold = pd.Series(["cat", "dog", "owl"], [30, 10, 20])
    assert tallygram.evaluate_labels(gold=gold, pred=gold.sort_index())["accuracy"] == 1
    with pytest.warns(tallygram.TallygramWarning, match="index is not used"):
        assert tallygram.evaluate_labels(gold=gold, pred=gold.to_numpy())["accuracy"] == 1
    fresh = gold.reset_index(drop=True)
    with pytest.raises(tallygram.InputError, match="--pair-by-row"):
        tallygram.evaluate_labels(gold=fresh, pred=fresh[::-1])
    pd.DataFrame({"label": [*"abc"]}, pd.RangeIndex(3, 0, -1, name="id")).to_parquet("g.parquet")
    assert (
        tallygram.evaluate_labels(gold="g.parquet", pred={1: "c", 2: "b", 3: "a"})["accuracy"] == 1
    )
    assert tallygram.evaluate_labels(gold=np.eye(3), pred=np.eye(3)[::-1])["accuracy"] == 1 / 3


def test_uuid_ids():
    ids = [uuid.UUID(int=n * 7**40) for n in (1, 2)]
    column = pa.array([id.bytes for id in ids], pa.uuid())
    pq.write_table(pa.table({"id": column, "label": ["a", "b"]}), "g.parquet")
    assert (
        tallygram.evaluate_labels(gold="g.parquet", pred={str(ids[1]): "b", str(ids[0]): "a"})[
            "accuracy"
        ]
        == 1
    )


def test_prose_that_begins_with_column_names_is_prose(cli):
    text = [
        "Text, context, and meaning",
        "First, we read, then we think",
        "Second, we write, then we rest",
    ]
    assert all_rows(tallygram.train(write("c.txt", text))) == all_rows(tallygram.train(text))
    assert "--input-format text" in cli.refused(
        "train", write("d.txt", ["Text, context", "Yes, sir"]), "-o", "m"
    )


def test_a_format_flag_outranks_a_corpus_files_name(cli):
    cli.ok("train", write("x.jsonl", [{"text": "fox"}]), "-o", "m", "--input-format", "text")
    assert ("text",) in cli.sql("m", "select word from vocab")


def test_a_delta_table_is_read_only_while_nothing_was_removed(cli):
    actions = []
    for name in ("old", "new"):
        write(f"t/{name}.parquet", b"")
        pl.DataFrame({"text": [name]}).write_parquet(f"t/{name}.parquet")
        actions.append({"add": {"path": f"{name}.parquet"}})
    write("t/_delta_log/0.json", actions)
    assert cli.json("train", "t", "-o", "m")["read"]["words"] == 2
    write("t/_delta_log/1.json", [{"remove": {"path": "old.parquet"}}])
    for named in ("t", "t/*.parquet"):
        assert "read_delta" in cli.refused("train", named, "-o", "m")


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_hive_folders_are_columns(cli, suffix):
    for number, (lang, pred) in enumerate((("de", "a"), ("en%20us", "b"))):
        frame = pl.DataFrame({"id": number, "gold": "a", "pred": pred, "text": "red fox"})
        path = write(f"t/lang={lang}/part.{suffix}", b"")
        getattr(frame, f"write_{suffix.replace('jsonl', 'ndjson')}")(path)
    cli.ok("eval", "labels", "--gold", "t", "--by", "lang", "-o", "r")
    query = (
        "select slice, value from metrics where metric = 'accuracy' and slice not null order by 1"
    )
    assert cli.sql("r", query) == [("lang=de", 1), ("lang=en us", 0)]
    tallygram.filter(tallygram.train(["red fox"]), "t/*/*", "kept.parquet", by="lang")
    assert pl.read_parquet("kept.parquet")["lang"].to_list() == ["de", "en us"]


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, gzip.compress])
def test_an_archive_is_read_to_its_end(cli, pack):
    part = pack(b"red fox\n")
    assert "damaged" in cli.refused("train", write("c", part + b"XX" + part[2:] + part), "-o", "m")


def test_json_lines_named_json_with_long_records(cli):
    records = "".join(json.dumps({"text": "fox " * size}) + "\n" for size in (1, 20_000, 1))
    for name, content in (("a", records), ("b", records.partition("\n")[2])):
        file = write(f"{name}.json.gz", gzip.compress(content.encode()))
        assert cli.json("train", file, "-o", "m")["read"]["words"] == content.count("fox")


@pytest.mark.parametrize("name", ["predict", "generate", "cloze", "rescore", "classify", "overlap"])
def test_python_never_writes_over_an_input(name):
    model, file = tallygram.train(["a b"]), write("in.csv", ["id,text", "1,a ____", "1,b ____"])
    first = {"classify": [{"x": model, "y": model}], "overlap": []}.get(name, [model])
    with pytest.raises(tallygram.InputError, match="also an input"):
        getattr(tallygram, name)(*first, "in.csv", "in.csv", **({} if first else {"items": ["a"]}))
    assert file.read_text().startswith("id,text\n")


@pytest.mark.parametrize(
    "arguments", [["eval", "labels", "--gold", "p.csv"], ["predict", "m", "-i", "p.csv"]]
)
def test_a_file_that_changes_while_it_is_read(cli, monkeypatch, arguments):
    tallygram.train(["a b"], "m")
    file = write("p.csv", ["text,gold,pred", "x,a,a"])
    before, count = file.stat(), lines._count_line_ends

    def overwrite_midway(data):
        # With the same size and time, as `cp -p` can leave it.
        write(file, ["text,gold,pred", "y,a,b"])
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        return count(data)

    monkeypatch.setattr(lines, "_count_line_ends", overwrite_midway)
    result = cli(*arguments)
    assert result.code == 1 and "p.csv changed while it was read" in result.err


def test_a_stale_handle_is_a_fault_to_retry_and_no_bad_input(monkeypatch):
    source = Source(write("c.txt", "a"), "c.txt")

    def stale(*_):
        raise OSError(116, os.strerror(116))

    monkeypatch.setattr(Path, "open", stale)
    with pytest.raises(OSError, match="Stale"):
        source.fingerprint()


def test_parquet_batches_are_sized_by_their_decoded_bytes():
    texts = [f"{number} " * 1700 for number in range(100, 200)] * 100
    pq.write_table(pa.table({"text": texts}), "c.parquet")
    batches = open_table(Source(Path("c.parquet"), "c"), Reading()).batches({"text": "text"})
    sizes = [batch["text"].str.len_bytes().sum() for batch in batches]
    assert sum(sizes) == sum(map(len, texts)) and max(sizes) < 10e6


@pytest.mark.parametrize("rows", [1, 50])
def test_a_huge_cell_is_refused(cli, monkeypatch, rows):
    monkeypatch.setattr(lines, "MOST_LINE_BYTES", 1 << 17)
    frame = pl.DataFrame({"text": ["a"] * (rows - 1) + ["a" * (1 << 19)]})
    frame.write_parquet("c.parquet")
    assert f"row {rows}: 'text' is longer than the limit" in cli.refused(
        "train", "c.parquet", "-o", "m"
    )
    book = openpyxl.Workbook()
    book.active["A1"] = "text"
    book.active["A2"]._value, book.active["A2"].data_type = frame["text"][-1], "s"
    book.save("c.xlsx")
    assert "longer than the limit" in cli.refused("train", "c.xlsx", "-o", "m")


def test_peek(cli):
    shown = cli.json("peek", write("a.csv", ["Run 7", "id;y_true;note", "1;cat;x"]))
    assert shown == {
        "format": "csv",
        "columns": ["id", "y_true", "note"],
        "roles": {"id": "id", "y_true": "gold"},
        "rows": [{"id": "1", "y_true": "cat", "note": "x"}],
    }
    assert cli.json("peek", write("text", ["u1 a", "u2 b"]))["format"] == "kaldi"
    assert cli.json("peek", write("t.conll", conllu("A", "B")))["roles"] == {
        "2": "tokens",
        "4": "tags",
        "text": "text",
    }


def test_a_dropped_row_never_weakens_a_gate(cli):
    gold = write("g.csv", ["id,label", *(f"{n},{n % 2}" for n in range(400))])

    def run(wrong, absent):
        lines = [f"{n},{(n + (n < wrong)) % 2}" for n in range(400) if n not in absent]
        files = ["--gold", gold, "--pred", write("p.csv", ["id,pred", *lines]), "-o", "r"]
        return cli("eval", "labels", *files, "--missing", "drop", "--gate", "accuracy not worse")

    assert run(150, []).code == 0
    assert "on the 399 examples of both" in run(162, [399]).err
    assert run(190, range(150)).code == 3  # the hard rows are gone, and easy ones are wrong
    assert "only 20 of the 400" in run(0, range(380)).err


def test_an_index_that_was_read_back_is_still_a_key(cli):
    gold = write("g.csv", [",label", "0,a", "1,b", "2,c"])
    arguments = [
        "eval",
        "labels",
        "--gold",
        gold,
        "--pred",
        write("p.csv", ["Unnamed: 0,pred", "2,c", "0,a", "1,b"]),
    ]
    assert "--id 'Unnamed: 0'" in cli.refused(*arguments)
    assert cli.json(*arguments, "--id", "Unnamed: 0")["metrics"]["accuracy"] == 1


def test_a_token_on_each_row_gives_no_span_scores(cli):
    file = write("t.csv", ["word,gold,pred", "North,B-X,B-X", "Pier,I-X,O"])
    assert "--scheme none" in cli.refused("eval", "tags", "--gold", file)


def test_labels_from_numpy_savetxt(cli):
    np.savetxt("p.txt", [1, 0, 10], header="prediction")
    arguments = ["eval", "labels", "--gold", write("g.txt", ["1", "0", "10"]), "--pred", "p.txt"]
    assert "looks like a comment" in cli.refused(*arguments)
    np.savetxt("p.txt", [1, 0, 10])
    assert cli.json(*arguments)["metrics"]["accuracy"] == 1
