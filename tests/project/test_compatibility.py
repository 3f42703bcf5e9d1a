"""Folders that a release stored keep opening."""

import json
import tarfile
from dataclasses import fields
from pathlib import Path

import pytest
from releases import RELEASED, VERSIONS, archives, as_json

import tallygram
from tallygram.evaluation.runs import EVALUATIONS
from tallygram.runs.run import read_runs
from tallygram.runs.tables import all_tables
from tallygram.store.folders import kind_of


def unpacked(path):
    with tarfile.open(path) as archive:
        archive.extractall(filter="data")
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def expected():
    return unpacked(RELEASED / "format-1.tar.xz")


@pytest.mark.parametrize("archive", [each.name for v in VERSIONS for each in archives(v)])
def test_released_folders_have_all_their_rows_and_models_their_perplexity(cli, archive):
    expected = unpacked(RELEASED / archive)
    for name, views in expected["views"].items():
        assert tallygram.load(f"stored/{name}").info()["kind"]
        with tallygram.connect(f"stored/{name}") as database:
            for view, table in views.items():
                columns = ", ".join(f'"{column}"' for column in table["columns"])
                assert as_json(database.sql(f"select {columns} from {view}")) == table["rows"]
    for name, perplexity in expected["perplexities"].items():
        cli.ok("check", f"stored/{name}")
        scored = cli.json("score", f"stored/{name}", "demo/held-out.txt")
        assert scored["perplexity"] == pytest.approx(perplexity, rel=1e-9)


def test_released_models_and_vectors_still_work(cli, expected):
    again = tallygram.smooth("stored/model", smoothing="kneser-ney")
    scored = tallygram.score(again, "demo/held-out.txt")
    assert scored["perplexity"] == pytest.approx(expected["perplexities"]["model"])
    found = cli.json("nearest", "stored/vectors", "--document", 1)["nearest"]
    assert [row["id"] for row in found] == [row["id"] for row in expected["nearest"]["nearest"]]


def test_a_released_report_takes_new_runs_and_serves_as_a_baseline(cli, expected):
    sides = ["--gold", "demo/tickets-gold.csv", "--pred", "demo/tickets-pred.csv"]
    run = cli.json("eval", "labels", *sides, "-o", "stored/labels", "--gate", "accuracy not worse")
    assert "against" in run["gates"][0]["detail"]
    compared = cli.json("compare", "stored/labels", "stored/labels")["comparisons"]
    assert {row["difference"] for row in compared} == {0}
    assert {len(trend["points"]) for trend in cli.json("history", "stored/labels")["trends"]} == {2}


@pytest.mark.parametrize("name", ["model", "labels", "vectors"])
def test_a_newer_format_is_refused_by_name(cli, expected, name):
    path = Path("stored", name, "manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    for command in (["info", path.parent], ["sql", path.parent, "select 1"]):
        assert "format version 99" in (message := cli.refused(*command)) and "upgrade" in message


def test_a_newer_folder_is_never_overwritten(cli, expected):
    path = Path("stored/model/manifest.json")
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert "format version 99" in cli.refused("train", "demo/corpus", "-o", path.parent)
    assert path.read_text() == newer


@pytest.mark.parametrize("archive", [each.name for v in VERSIONS for each in archives(v)])
def test_released_evaluations_have_todays_settings_and_every_view(archive):
    """A setting that is renamed needs its step in runs/upgrade.py."""
    for name in unpacked(RELEASED / archive)["views"]:
        folder = Path("stored", name)
        if kind_of(folder) != "report":
            continue
        for run in read_runs(folder):
            if run.kind in EVALUATIONS:
                known = {field.name for field in fields(EVALUATIONS[run.kind].settings)}
                assert not run.settings.keys() - known
        with tallygram.connect(folder) as database:
            assert {view for (view,) in database.sql("show tables").fetchall()} >= {*all_tables()}


def test_a_released_index_still_answers(cli):
    with tarfile.open(RELEASED / "format-1-part-3.tar.xz") as archive:
        archive.extractall(filter="data")
    stored, anew = (
        tallygram.load("stored/index"),
        tallygram.index(["demo/corpus", "demo/languages.csv"]),
    )
    for phrase in ("the", "the ferry leaves", "wind is"):
        assert stored.count(phrase) == anew.count(phrase) > 0
        assert stored.following(phrase).equals(anew.following(phrase))
        assert stored.documents(phrase).equals(anew.documents(phrase))
    assert cli.json("find", "stored/index", "--phrase", "wind", "--by", "label")["count"] > 0
    assert tallygram.trace(stored, ["The ferry leaves the harbour at"])["longest_copy"] == 6
