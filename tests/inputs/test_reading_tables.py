"""Tables as people save them, and values that must stay text."""

import io
import json
import random

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import write

import tallygram
from tallygram.flows.jobs.job_files import checked_job

ROWS = [("1", "007"), ("2", "NA"), ("3", "café")]
PRED = dict(ROWS[::-1])


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return saved(book.save)


FRAME = pl.DataFrame({"id": [1, 2, 3], "label": [label for _, label in ROWS]})
FORMS = {
    "semicolon.csv": "id;label\n1;007\n2;NA\n3;café\n",
    "bar.csv": "id|note|label\n1|a,b|007\n2|c,d|NA\n3|e,f|café\n",
    "quoted.csv": '"id","note","label"\n"1","two\nlines, ""too""","007"\n2,,NA\n3,,café\n',
    "stray.tsv": 'id\tnote\tlabel\n1\t"so it\t007\n2\tends"\tNA\n3\t"a" b\tcafé\n',
    "program.tsv": 'id\tnote\tlabel\n1\t"two\nlines"\t007\n2\t"a\tb"\tNA\n3\t\tcafé\n',
    "title.csv": "Gold labels, March\nby the team\n\nid;label\n1;007\n2;NA\n3;café\n",
    "padded-title.csv": "Gold labels,,\n,,\n,id,label\n,1,007\n,,\n,2,NA\n,3,café\n,,\n",
    "sep.csv": "sep=;\nid;label\n1;007\n2;NA\n3;café\n",
    "case.csv": ' ID , Label ,,\n1, "007",,\n 2 ,NA ,,\n\n3,cafe\u0301,,\n',
    "joined.csv": "id,label\n1,007\n2,NA\nid,label\n3,café\n",
    "pandas.csv": ",id,label\n0,1,007\n1,2,NA\n2,3,café\n",
    "excel.txt": "id\tlabel\r\n1\t007\r\n2\tNA\r\n3\tcafé\r\n".encode("utf-16"),
    "book.xlsx": workbook(
        [["Gold"], [], [None, "Id", "Label"], *([None, int(id), label] for id, label in ROWS)]
    ),
    "array.json": json.dumps([{"id": int(id), "label": label} for id, label in ROWS], indent=1),
    "wrapped.json": json.dumps(
        {"version": 2, "data": [{"id": id, "label": label} for id, label in ROWS]}
    ),
    "array.jsonl": json.dumps([{"id": id, "label": label} for id, label in ROWS]),
    "object.json": json.dumps(dict(ROWS)),
    "columns.json": FRAME.to_pandas().to_json(),
    "nested.jsonl": [{"meta": {"id": id}, "gold": {"label": label}} for id, label in ROWS],
    "table.parquet": saved(FRAME.write_parquet),
    "nested.parquet": saved(
        FRAME.select(pl.col("id").cast(pl.Float64), row=pl.struct("label")).write_parquet
    ),
    "table.arrow": saved(FRAME.write_ipc),
    "stream.arrows": saved(FRAME.write_ipc_stream),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_gives_the_same_rows(name):
    examples = tallygram.evaluate_labels(gold=write(name, FORMS[name]), pred=PRED).examples
    assert examples.select("id", "gold").rows() == ROWS and examples["correct"].all()


@pytest.mark.parametrize(
    "gold",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.to_arrow(),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index("id")["label"],
        FRAME.to_dicts(),
        pa.array(FRAME["label"].to_list()),
        FRAME["label"].to_numpy(),
        pd.Series(FRAME["label"].to_list(), dtype="category"),
    ],
    ids=lambda gold: type(gold).__name__,
)
def test_python_objects(gold):
    assert (
        tallygram.evaluate_labels(gold=gold, pred=dict(ROWS)).examples.select("id", "gold").rows()
        == ROWS
    )


@pytest.mark.parametrize(
    ("name", "content", "message", "flags"),
    [
        ("bare.csv", "1,007\n2,NA\n3,café\n", "--no-header", ["--no-header"]),
        (
            "two.xlsx",
            workbook([["x"]], [["id", "label"], *ROWS]),
            "--sheet from 'Sheet1', 'Sheet2'",
            ["--sheet", "Sheet2"],
        ),
        (
            "odd.csv",
            "id,a,b\n1,007,x\n2,NA,x\n3,café,x\n",
            "--gold-column from: 'id', 'a', 'b'",
            ["--gold-column", "A"],
        ),
        (
            "open.csv",
            'id,note,label\n1,"a,007\n2,b,NA\n3,c,café\n',
            "line 2: a quoted cell",
            ["--quotes", "text"],
        ),
        (
            "numbers.txt",
            "1 007\n2 NA\n3 café\n",
            "--input-format kaldi",
            ["--input-format", "kaldi"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-5:] else "",
)
def test_an_unclear_file_names_the_flag_that_settles_it(cli, name, content, message, flags):
    command = [
        "eval",
        "labels",
        "--gold",
        write(name, content),
        "--pred",
        write("p.json", json.dumps(PRED)),
    ]
    assert message in cli.refused(*command)
    result = cli.json(*command, *flags)
    assert (result["metrics"]["accuracy"], result["rows"]["matched"]) == (1, 3)


def test_a_key_that_appears_late_is_found():
    rows = [{"id": n, "label": "a", "pad": "x" * 1000} for n in range(5000)]
    report = tallygram.evaluate_labels(
        gold=write("r.jsonl", [*rows, {"id": -1, "label": "a", "pred": "a"}]), missing="drop"
    )
    assert report.summary()["rows"]["matched"] == 1


def test_a_repeated_key_of_a_json_object_is_a_duplicate_id():
    with pytest.raises(tallygram.InputError, match="duplicate id"):
        tallygram.evaluate_labels(gold=write("g.json", '{"q1": "a", "q1": "b"}'), pred={"q1": "a"})


def test_kaldi_files_pair_by_their_ids(cli, data):
    folder = data / "mgb3-arabic-asr"
    files = ["--gold", folder / "text_noverlap.Ali", "--pred", folder / "hyp_chainTDNN_MGB2.QCRI"]
    gold, pred = (
        {line.split()[0] for line in path.read_text().splitlines()} for path in files[1::2]
    )
    rows = cli.json("eval", "text", *files, "--metrics", "wer", "--missing", "drop")["rows"]
    assert rows == {
        "matched": len(gold & pred),
        "missing": len(gold - pred),
        "extra": len(pred - gold),
    }


def test_decimal_commas_are_read_unless_they_could_mark_thousands(cli):
    command = ["eval", "labels", "--gold", "w.csv", "--weight-column", "w"]
    write("w.csv", "gold;pred;w\na;a;1,5\na;b;0,5\n")
    assert cli.json(*command)["metrics"]["accuracy"] == 0.75
    write("w.csv", "gold;pred;w\na;a;1,000\na;b;5\n")
    assert "thousands or decimals" in cli.refused(*command)


@pytest.mark.parametrize(
    ("gold", "pred", "flags"),
    [
        (["Positive", "negative"], ["positive", "negative"], []),
        (["yes", "no"], ["yes.", "ｎｏ"], ["--fold", "spelling"]),
        (["1", "0"], ["1.0", "0.0"], []),
        (["TRUE", "not_sure"], ["1", "Not sure"], ["--fold", "spelling"]),
        (["pos", "neg"], ["1", "0"], ["--map-label", "1=pos", "--map-label", "0=neg"]),
    ],
)
def test_labels_that_differ_in_spelling_are_never_wrong_in_silence(cli, gold, pred, flags):
    command = [
        "eval",
        "labels",
        "--gold",
        write("g.txt", [*gold, ""]),
        "--pred",
        write("p.txt", pred),
        "--json",
    ]
    if flags:
        assert flags[0] in cli.refused(*command)
    mended = cli.ok(*command, *flags)
    assert json.loads(mended.out)["metrics"]["accuracy"] == 1 and "warning" not in mended.err


@pytest.mark.parametrize("suffix", ["parquet", "csv", "tsv", "jsonl", "xlsx"])
def test_awkward_values_round_trip_as_text(cli, suffix):
    values = [
        "=1+1",
        "007",
        "NA",
        '"',
        '"a"',
        "a,b",
        "a\tb",
        "two\nlines",
        "",
        "'; drop table x; --",
        "true",
        " 1.10",
    ]
    tallygram.evaluate_text(gold=values, pred=values, output="r")
    cli.ok("sql", "r", "select id, gold from examples", "-o", f"out.{suffix}")
    again = tallygram.evaluate_text(gold=f"out.{suffix}", pred=values, metrics="exact_match")
    assert again.examples["gold"].to_list() == values
    if suffix == "xlsx":
        assert openpyxl.load_workbook("out.xlsx").active["B2"].data_type == "s"


def mutated(content, chance):
    content = bytearray(content if isinstance(content, bytes) else content.encode())
    for _ in range(chance.randint(1, 4)):
        place = chance.randrange(len(content) + 1)
        noise = [
            chance.randbytes(1),
            b"",
            *(bytes([c]) for c in b'"\n\t,;{}[]\\= -0'),
            content[:9],
            b"null",
            b"1e999",
        ]
        content[place : place + chance.choice([0, 1, 3, 500])] = chance.choice(noise)
    return bytes(content)


@pytest.mark.parametrize("name", [name for name in FORMS if name != "nested.jsonl"])
def test_any_bytes_give_a_result_or_our_own_error(cli, name):
    chance = random.Random(name)
    for attempt in range(8):
        write(name, mutated(FORMS[name], chance))
        policy = ["--on-error", chance.choice(["stop", "skip"])]
        kind = ["labels", "text", "tags"][attempt % 3]
        assert cli(
            "eval", kind, "--gold", name, "--pred", name, "--resamples", 0, *policy
        ).code in (0, 2)
        assert cli("train", name, "-o", "m", "--text-column", "label", *policy).code in (0, 2)


def test_any_arpa_or_job_file_gives_a_result_or_our_own_error(cli):
    cli.ok("init")
    tallygram.export(tallygram.train(["a b", "b"]), "m.arpa")
    chance, outcomes = random.Random(0), set()
    arpa, job = (open(name, "rb").read() for name in ("m.arpa", "demo.toml"))  # noqa: PTH123, SIM115
    for _ in range(150):
        outcomes.add(code := cli("import", write("x.arpa", mutated(arpa, chance)), "-o", "m").code)
        assert code or cli("score", "m", "demo/held-out.txt").code == 0
        try:
            checked_job(write("x.toml", mutated(job, chance)))
        except tallygram.InputError as error:
            assert "x.toml" in str(error)
    assert outcomes == {0, 2}
