import json
import math
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest
from helpers import TALLYGRAM, random_corpus, write
from oracle_lm import Oracle

import tallygram
from tallygram.inputs import shards as corpus


@pytest.fixture
def model(cli):
    cli.ok("train", write("c.txt", ["red fox", "red fox", "red hen"]), "-o", "m", "--order", 2)
    return "m"


def test_predict_lists_backed_off_words_with_the_scorers_values(cli, model):
    rows = cli.json("predict", model, "Red")["predictions"]
    oracle = Oracle(["red fox", "red fox", "red hen"], 2, "kneser-ney")
    ranked = sorted(oracle.outcomes, key=lambda word: -oracle.prob(word, ["red"]))
    assert [row["word"] for row in rows] == ranked
    for row in rows:
        scored = tallygram.load(model).score(f"red {row['word']}", per_token=True)
        assert scored["prob"][1] == row["prob"]


def test_unknown_words_score_finitely_with_a_warning(cli, model):
    result = cli.ok("score", model, write("q.txt", "blue owl"), "--json")
    summary = json.loads(result.out)
    assert (summary["tokens"], summary["oov"], summary["sentences"]) == (3, 2, 1)
    assert summary["perplexity_without_oov"] < summary["perplexity"] < math.inf
    assert "unknown-word rate is high" in result.err


def test_scores_keep_files_and_line_numbers_across_blank_lines_and_shards(
    cli, tiny_partitions, monkeypatch
):
    lines = [line if number % 7 else "" for number, line in enumerate(random_corpus(1, lines=90))]
    model = tallygram.train(lines, "m")
    monkeypatch.setattr(corpus, "BLOCK_BYTES", 50)
    summary = cli.json(
        "score", "m", write("a.txt", lines), write("b.txt", lines[:9]), "-o", "s.parquet"
    )
    rows = pl.read_parquet("s.parquet")
    expected = pl.concat([model.score(lines), model.score(lines[:9])])
    assert rows["line"].to_list() == [n + 1 for n in [*range(90), *range(9)] if n % 7]
    assert rows["file"].unique(maintain_order=True).to_list() == ["a.txt", "b.txt"]
    assert rows["log10_prob"].to_list() == pytest.approx(expected["log10_prob"].to_list())
    assert summary["log10_prob"] == pytest.approx(rows["log10_prob"].sum())


def test_scores_never_overwrite_their_input(cli, model):
    write("q.jsonl", [{"text": "red fox"}])
    assert "also an input" in cli.refused("score", model, "q.jsonl", "-o", "q.jsonl")


def test_a_moved_model_opens_in_plain_duckdb(cli, model, monkeypatch):
    moved = Path(model).rename("it's [a] count=1")
    query = "select ngram, count, prob from ngrams order by all"
    expected = cli.sql(moved, query)
    assert ("red fox", 2) in [row[:2] for row in expected]
    monkeypatch.chdir(moved)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as plain:
        plain.execute(Path("views.sql").read_text())
        assert plain.sql(query).fetchall() == expected


def test_sql_formats_outputs_and_attachments(cli, model):
    query = "select w1, sum(count) as n from ngrams_2 where w1 = 'red' group by w1"
    assert cli.ok("sql", model, query, "--format", "csv").out == "w1,n\nred,3\n"
    assert json.loads(cli.ok("sql", model, "--format", "json", query).out) == [
        {"w1": "red", "n": 3}
    ]
    assert cli.ok("sql", model, query).out.split() == ["w1", "n", "---", "-", "red", "3"]
    cli.ok("sql", model, query, "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").schema["n"] == pl.Int64
    cli.ok("train", write("d.txt", "blue owl owl"), "-o", "other")
    both = "select (select max(count) from b.ngrams_1), (select max(count) from ngrams_1) as own"
    assert [*cli.json("sql", model, both, "--attach", "b=other")[0].values()] == [2, 3]
    assert "ngrams_2" in cli.refused("sql", model, "select * from trigrams")


def test_info_gives_settings_sizes_discounts_and_views(cli, model):
    info = cli.json("info", model)
    assert (info["settings"]["order"], info["ngrams"]) == (2, [6, 5])
    assert info["views"] == ["vocab", "ngrams_1", "ngrams_2", "contexts_1", "ngrams"]
    assert "D1" in cli.ok("info", model).out


def test_a_damaged_table_is_named_and_never_scored(cli, model):
    [path] = Path(model).glob("*/ngrams_2/*")
    content = bytearray(path.read_bytes())
    content[40] ^= 1
    path.write_bytes(content)
    for command in (
        ["score", model, "c.txt"],
        ["predict", model, "red"],
        ["sql", model, "select 1"],
    ):
        assert f"{path} is damaged" in cli.refused(*command)
    cli.ok("train", "c.txt", "-o", model, "--order", 2)
    cli.ok("score", model, "c.txt")


def test_an_open_model_outlives_retraining_into_its_folder(cli, model):
    earlier = tallygram.load(model)
    cli.ok("train", write("d.txt", "blue owl"), "-o", model)
    assert set(earlier.predict("red", k=2)["word"]) == {"fox", "hen"}
    assert tallygram.load(model).predict("blue", k=1)["word"].item() == "owl"
    del earlier
    cli.ok("train", "d.txt", "-o", model)
    assert len(list(Path(model).glob("tables-*"))) == 1


def test_ad_hoc_commands_never_import_prefect_and_help_imports_no_engine(model):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *TALLYGRAM[1:], *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert not imported("train", "--help") & {"polars", "duckdb", "numpy", "prefect", "pyarrow"}
    assert imported("score", model, "c.txt") & {"polars", "prefect"} == {"polars"}


def test_results_are_utf8_in_any_locale():
    tallygram.train(["un café"], "cafe", order=2)
    command = [sys.executable, "-m", "tallygram", "predict", "cafe", "un"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.returncode == 0 and "café" in done.stdout.decode()
