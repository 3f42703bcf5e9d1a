import json
from pathlib import Path

import polars as pl
import pytest

from tallygram.cli.main import main
from tallygram.command.errors import InputError
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.inspect_log import zipfile
from tallygram.inputs.formats.score_logs import as_score_log
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source


def table_of(path, **reading):
    return open_table(Source(Path(path), str(path)), Reading(**reading))


def read(path, **reading):
    log = as_score_log(table_of(path, **reading))
    return log, pl.concat(log.batches({name: name for name in log.columns}))


def harness(*samples, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    return read(name)


def doc(id, **more):
    return {"doc_id": id, "doc": {"q": f"é{id}", "w": 1.5}, "filtered_resps": ["x"], **more}


def inspect(*samples, status="success", **config):
    log = {"version": 2, "status": status, "eval": {"config": config}, "samples": samples}
    Path("log.json").write_text(json.dumps(log))
    return read("log.json")


def sample(id, value="C", **more):
    scores = {"s": {"value": value}}
    return {"id": id, "epoch": 1, "input": "q", "target": "A", "scores": scores, **more}


def test_real_logs_give_their_known_scores(data):
    folder = data / "harness-logs"
    log, rows = read(folder / "popularity.eval")
    assert (log.layout.scores, rows["match"].mean(), log.warnings) == (["match"], 0.8, {})
    assert read(folder / "popularity-unscored.eval")[0].layout.scores == []
    assert read(folder / "pubmedqa.json")[1]["choice"].to_list() == [1, 1]
    path = next(folder.glob("samples_*"))
    log, rows = read(path)
    assert rows["exact_match"].to_list() == [0] * 10
    assert rows["id"][0] == "math_perturbed_full/0"
    assert rows["input"][0].startswith("Problem: How many")
    assert rows["document"][0] == json.loads(path.read_text().split("\n")[0])["doc_hash"]


def test_content_makes_a_log_only_on_request(capsys):
    harness(doc(0, acc=1))
    assert table_of("log.jsonl").format == "jsonl"
    assert as_score_log(table_of("log.jsonl", input_format="jsonl")).format == "jsonl"
    assert table_of("log.jsonl", input_format="harness").layout.scores == ["acc"]
    main(["peek", "log.jsonl", "--json"])
    assert json.loads(capsys.readouterr().out)["format"] == "harness"
    for name in ("dev.eval", "dev.inspect"):
        Path(name).write_text("some words\n")
        assert table_of(name).format == "text"


def test_each_filter_has_its_columns():
    log, rows = harness(doc(0, filter="strict", em=0), doc(0, filter="loose", em=1))
    assert rows.select(log.layout.scores).to_dicts() == [{"em,strict": 0, "em,loose": 1}]
    log, rows = harness(doc(0, em=0), doc(0, em=1))
    assert log.layout.scores == ["em,filter-1", "em,filter-2"]
    assert "no names" in str(log.warnings)
    with pytest.raises(InputError, match="line 2: doc_id 0 is repeated"):
        harness(doc(0, filter="none", em=0), doc(0, filter="none", em=1))
    with pytest.raises(InputError, match="more often"):
        harness(doc(0, em=0), doc(1, em=0), doc(0, em=1))


def test_old_and_new_logs_agree_on_documents():
    _, new = harness(doc(0, acc=1, filter="none", metrics=["acc"], doc_hash="other"))
    Path("old.jsonl").write_text(json.dumps([doc(0, acc=1)], indent=2))
    assert read("old.jsonl")[1].equals(new)


def test_perplexities_are_pooled_and_pairs_left_out():
    log, rows = harness(doc(0, word_perplexity=[-9.5, 4], perplexity=-2, f1=[1, 0], acc=True))
    assert log.layout.scores == ["word_perplexity", "perplexity", "acc"]
    pooled = {name: rows.select(name, units).row(0) for name, units in log.layout.pooled.items()}
    assert pooled == {"word_perplexity": (-9.5, 4), "perplexity": (-2, 1)}
    assert "f1" in str(log.warnings)


def test_inspects_values_are_mapped_or_refused():
    values = ["C", "P", "I", "N", True, "No", "0.25", 3, float("nan")]
    _, rows = inspect(*(sample(*entry) for entry in enumerate(values)))
    assert rows["s"].to_list() == [1, 0.5, 0, 0, 1, 0, 0.25, 3, None]
    log, rows = inspect(
        sample(1, {"a": "C"}), sample(2, error={"message": "x"}, scores=None), status="error"
    )
    assert (log.layout.scores, rows["s.a"].to_list()) == (["s.a"], [1, None])
    assert "'error'" in str(log.warnings)


def test_a_score_given_on_error_counts(cli):
    inspect(sample(1), sample(2, "I", error={"message": "x"}))
    assert cli.json("eval", "scores", "--pred", "log.json")["metrics"]["s"] == 0.5


@pytest.mark.parametrize("odd", ["B", [1, 0]])
def test_a_categorical_scorer_leaves_the_others_readable(cli, odd):
    def scores(right, kind):
        return {"s": {"value": right}, "kind": {"value": kind}}

    inspect(sample(1, scores=scores("C", "C")), sample(7, scores=scores("I", odd)))
    command = ["eval", "scores", "--pred", "log.json"]
    assert cli.json(*command)["metrics"] == {"s": 0.5, "s_stderr": 0.5}
    cli.ok(*command, "--by", "kind", "--gate", "s[kind=C] >= 1")
    assert "for id 7; score it as" in cli.refused(*command, "--score-column", "kind")
    inspect(sample(7, odd))
    assert "for id 7; score it as" in cli.refused(*command)


@pytest.mark.parametrize(
    "header",
    [
        *({"status": status} for status in ("cancelled", "error", "started")),
        {"results": {"total_samples": 5}},
    ],
)
def test_an_unfinished_run_passes_no_gate(cli, header):
    log = {"version": 2, "status": "success", "eval": {}, "samples": [sample(1)]} | header
    Path("log.json").write_text(json.dumps(log))
    command = ["eval", "scores", "--pred", "log.json", "--gate", "s >= 0.9"]
    assert "--allow-unfinished" in cli.refused(*command)
    assert cli.json(*command, "--allow-unfinished")["metrics"]["s"] == 1


def test_epochs_are_reduced_as_the_log_says(cli):
    grades = {1: "CII", 2: "CCI", 3: "III"}
    samples = [
        sample(id, grade, epoch=epoch)
        for id, own in grades.items()
        for epoch, grade in enumerate(own, 1)
    ]
    command = ["eval", "scores", "--pred", "log.json"]
    expected = {"max": 2 / 3, "median": 1 / 3, "mode": 1 / 3, "at_least_2": 1 / 3}
    expected["pass_at_2"] = (2 / 3 + 1 + 0) / 3
    inspect(*samples, epochs_reducer=[*expected])
    found = cli.json(*command)["metrics"]
    assert "s" not in found
    assert {name: found[f"s,{name}"] for name in expected} == pytest.approx(expected)
    inspect(*samples, epochs_reducer=["our_own"])
    assert "--score-column" in cli.refused(*command)
    assert cli.json(*command, "--score-column", "s")["metrics"]["s"] == pytest.approx(1 / 3)


def test_epochs_are_clusters_and_shuffled_choices_one_document():
    log, rows = inspect(
        sample(1, choices=["x", "y"]),
        sample(1, choices=["y", "x"], target="B", epoch=2),
        sample(2, choices=["y", "x"]),
    )
    assert rows["id"].to_list() == ["1/1", "1/2", "2/1"]
    assert rows[log.layout.cluster].to_list() == ["1", "1", "2"]
    assert rows["document"][0] == rows["document"][1] != rows["document"][2]


def test_zstd_members_are_read_and_a_cut_archive_refused():
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("_journal/start.json", '{"eval": {}}')
        archive.writestr("samples/1_epoch_1.json", json.dumps(sample(1, "P")))
    log, rows = read("log.eval")
    assert rows["s"].to_list() == [0.5]
    assert "'started'" in str(log.warnings)
    Path("cut.eval").write_bytes(Path("log.eval").read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        read("cut.eval")
