"""A gate that cannot compare does not pass, and every metric's gate points the right way."""

import random
import shutil
import tarfile
from pathlib import Path

import pytest
from helpers import ROOT, random_corpus, write

import tallygram
from tallygram.evaluation.settings.text import TEXT_METRICS
from tallygram.runs.kinds import run_kind

GATE = ("--gate", "accuracy not worse")


def evaluation(*flags, rows=100, classes="ab", output="r", **systems):
    """Each system gets so many rows wrong."""
    gold = [classes[n % 2] for n in range(rows)]
    command = ["eval", "labels", "--gold", write("g.txt", gold), "-o", output, *flags]
    for name, wrong in systems.items():
        labels = [classes[(n + (n < wrong)) % 2] for n in range(rows)]
        command += ["--pred", f"{name}={write(f'{name}.txt', labels)}"]
    return command


def failure(cli, *command):
    result = cli(*command)
    assert result.code == 3, result
    return result.err


def test_a_system_under_a_new_name_is_compared_with_every_earlier_one(cli):
    cli.ok(*evaluation(*GATE, v1=10, v2=5))
    message = failure(cli, *evaluation(*GATE, v1=10, v3=60))
    assert "failed for v3: 0.4 against 0.9" in message and "failed for v1" not in message
    assert "0.4 against 0.9" in failure(cli, *evaluation(*GATE, unnamed=60))
    cli.ok(*evaluation(*GATE, v1=10, v3=2))


def test_a_system_that_paused_is_compared_with_its_own_last_run(cli):
    cli.ok(*evaluation(*GATE, strong=2, weak=40))
    cli.ok(*evaluation(*GATE, weak=40))
    assert "0.6 against 0.98" in failure(cli, *evaluation(*GATE, strong=40))


def test_a_changed_signature_fails_until_a_run_is_accepted(cli):
    cli.ok(*evaluation(*GATE, p=5))
    changed = evaluation(*GATE, "--beta", 2, p=50)
    assert "another signature" in failure(cli, *changed)
    message = failure(cli, *changed)
    assert "failed the gate" in message and "--accept" in message
    cli.ok(*changed, "--accept")
    assert "0.5 against 0.5" in cli.ok(*changed).out


def test_a_pinned_folder_gives_its_last_passing_run(cli):
    cli.ok(*evaluation(*GATE, p=5))
    failure(cli, *evaluation(*GATE, p=50))
    pinned = evaluation(*GATE, "--baseline", "r", output="other", p=50)
    assert "0.5 against 0.95" in failure(cli, *pinned)


@pytest.mark.parametrize("first", [GATE, ()])
@pytest.mark.parametrize("between", [(), ("--gate", "accuracy >= 0")])
def test_a_run_that_skipped_the_gate_does_not_lower_the_baseline(cli, first, between):
    cli.ok(*evaluation(*first, p=5))
    failure(cli, *evaluation(*GATE, p=50))
    cli.ok(*evaluation(*between, p=50))
    assert "0.5 against 0.95" in failure(cli, *evaluation(*GATE, p=50))


def test_a_baseline_without_the_figure_or_of_another_task_fails(cli):
    write("same.txt", ["a"] * 100)
    cli.ok(*evaluation(), "--pred", "same.txt")
    assert "no finite mcc" in failure(cli, *evaluation("--gate", "mcc not worse", p=0))
    assert "another task" in failure(cli, *evaluation(*GATE, classes="xy", p=0))


def test_any_loss_counts_among_too_few_examples_for_a_test(cli):
    cli.ok(*evaluation(*GATE, rows=4, p=0))
    assert "too few examples" in failure(cli, *evaluation(*GATE, rows=4, p=3))


def test_deleted_baselines_give_way_to_earlier_ones_but_never_to_none(cli):
    ids = [cli.json(*evaluation(*GATE, p=wrong))["run_id"] for wrong in (10, 5)]
    shutil.rmtree(f"r/runs/{ids[1]}")
    message = failure(cli, *evaluation(*GATE, p=50))
    assert "0.5 against 0.9 in the run of" in message and "were deleted" in message
    shutil.rmtree("r/runs")
    assert "no labels run left" in failure(cli, *evaluation(*GATE, p=50))


def test_a_gate_with_nowhere_to_look_is_refused(cli):
    sides = ["--gold", write("g.txt", ["a", "b"]), "--pred", write("p.txt", ["a", "b"])]
    assert "no earlier runs" in cli.refused("eval", "labels", *sides, *GATE)
    with pytest.raises(tallygram.InputError, match="no earlier runs"):
        tallygram.evaluate_labels(gold=["a"], pred=["a"], gate=GATE[1])
    assert "--baseline" in cli.refused("eval", "labels", *sides, *GATE, "--baseline-run", "x")


def test_systems_of_one_run_are_compared_by_a_gate_of_their_own(cli):
    between = "accuracy not worse than old"
    assert f'--gate "{between}"' in cli.ok(*evaluation(*GATE, old=5, new=50)).err
    assert "than" not in cli.ok(*evaluation(*GATE, output="fine", old=50, new=5)).err
    assert "(paired)" in failure(cli, *evaluation("--gate", between, new=50, old=5))
    verdicts = cli.json(*evaluation("--gate", between, old=5, new=7, best=0))["gates"]
    assert [verdict["system"] for verdict in verdicts] == ["new", "best"]
    assert "did you mean older" in cli.refused(*evaluation("--gate", between, older=5, new=7))
    assert "two systems" in cli.refused(*evaluation("--gate", between, old=5))


def test_dropping_hard_examples_does_not_beat_another_system():
    gold = {n: "ab"[n % 2] for n in range(200)}
    old = {n: "ab"[(n + (n >= 100)) % 2] for n in range(200)}
    new = {n: "ab"[(n + (n < 20)) % 2] for n in range(100)}
    with (
        pytest.warns(tallygram.TallygramWarning),
        pytest.raises(tallygram.GateError, match=r"0\.8 against 1 .*\(paired\)"),
    ):
        tallygram.evaluate_labels(
            gold=gold,
            systems={"old": old, "new": new},
            missing="drop",
            gate="accuracy not worse than old",
        )


def scoring():
    return ["score", "m", "held.txt", "--report", "r", "--gate", "perplexity not worse"]


def test_unknown_words_never_win_and_a_grown_corpus_passes(cli):
    write("held.txt", random_corpus(2, lines=200, words=300))
    corpus = random_corpus(1, lines=1500, words=300)
    tallygram.train(corpus[:150], "one-word", order=2, max_vocab=1)
    tallygram.train(corpus[:150], "no-rare-words", order=2, min_count=2)
    tallygram.train(corpus[:150], "plain", order=2)
    tallygram.train(corpus, "grown", order=2)
    metrics = ["perplexity", "cross_entropy", "bits_per_byte", "perplexity_without_oov"]
    gates = [flag for metric in metrics for flag in ("--gate", f"{metric} not worse")]
    steps = ["one-word", "plain", "one-word", "no-rare-words", "plain", "grown", "plain"]
    for model, code in zip(steps, [0, 0, 3, 3, 0, 0, 3], strict=True):
        shutil.rmtree("m", ignore_errors=True)
        shutil.copytree(model, "m")
        assert cli("score", "m", "held.txt", "--report", "r", *gates).code == code
        verdicts = tallygram.load("r").info()["gates"]
        assert [verdict["passed"] is not False for verdict in verdicts] == [code == 0] * len(
            metrics
        )


def test_an_infinite_perplexity_neither_passes_nor_serves(cli):
    write("held.txt", random_corpus(2))
    tallygram.train(random_corpus(1), "m", smoothing="mle")
    cli.ok(*scoring()[:5])
    assert "infinite" in failure(cli, *scoring())
    tallygram.train(random_corpus(1), "m")
    assert "no finite perplexity" in failure(cli, *scoring())


def test_released_bits_per_byte_are_never_compared_with_new_ones(cli):
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    command = ["score", "stored/model", "demo/held-out.txt", "--report", "stored/score"]
    assert "another signature" in failure(cli, *command, "--gate", "bits_per_byte not worse")
    for metric, series in (("bits_per_byte", 2), ("perplexity", 1)):
        shown = cli.ok("history", "stored/score", "--metric", metric).out
        assert shown.count("score|tokenizer") == series


def test_the_leaderboard_ranks_unequal_vocabularies_by_bits_per_byte(cli):
    write("held.txt", random_corpus(2, lines=50, words=100))
    for name, words in (("full", None), ("tiny", 2)):
        tallygram.train(random_corpus(1, lines=500, words=100), name, order=2, max_vocab=words)
        cli.ok("score", name, "held.txt", "--report", "r")
    ranked = cli.sql("r", "select system, metric from leaderboard order by value")
    assert ranked == [("full", "bits_per_byte"), ("tiny", "bits_per_byte")]
    assert "ranked apart" not in cli.ok("leaderboard", "r").err
    assert "ranked apart" in cli.ok("leaderboard", "r", "--metric", "perplexity").err


def test_reading_flags_enter_the_signature_and_released_runs_still_serve(cli):
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    command = ["score", "stored/model", "demo/held-out.txt", "--report", "stored/score"]
    gate = ["--gate", "perplexity not worse"]
    assert "against" in cli.json(*command, *gate)["gates"][0]["detail"]
    assert "another signature" in failure(cli, *command, *gate, "--split", "sentences")
    assert len(cli.sql("stored/score", "select distinct signature from runs")) == 3
    top_k = ["--gate", "top_k_accuracy not worse", "--top-k"]
    assert "top_k" in failure(cli, *command, *top_k, 9)
    cli.ok(*command, *top_k, 2)


# For each kind of run: the command of a good system's run or a bad one's.


def single_labels(good):
    gold = [n % 2 for n in range(80)]
    pred = [label ^ (n < (4 if good else 60)) for n, label in enumerate(gold)]
    rows = [
        {"gold": g, "pred": p, "p": 0.95 if p else 0.05} for g, p in zip(gold, pred, strict=True)
    ]
    flags = ["--positive", 1, "--beta", 2, "--prob-column", "p"]
    return ["eval", "labels", "--gold", write("rows.jsonl", rows), *flags, "-o", "r"]


def label_sets(good):
    gold = [["abcd"[n % 4], "abcd"[(n + 1) % 4]] for n in range(80)]
    pred = [gold[(n + 2 * (n < (4 if good else 60))) % 80] for n in range(80)]
    rows = [{"gold": g, "pred": p} for g, p in zip(gold, pred, strict=True)]
    return ["eval", "labels", "--gold", write("rows.jsonl", rows), "-o", "r"]


def tags(good):
    gold, wrong = ["B-X", "I-X", "O", "B-Y"], ["O", "B-Y", "B-X", "O"]
    rows = [{"gold": gold, "pred": wrong if n < (4 if good else 60) else gold} for n in range(80)]
    return ["eval", "tags", "--gold", write("rows.jsonl", rows), "-o", "r"]


def texts(good):
    chance, rows = random.Random(0), []
    for n in range(60):
        gold = " ".join("".join(chance.choices("abcdef", k=4)) for _ in range(12))
        spoiled = [gold[:14], " ".join(["zzzz"] * 12), f"{gold[:9]} yyyy {gold[10:]}"][n % 3]
        rows.append({"gold": gold, "pred": spoiled if n < (3 if good else 60) else gold})
    flags = ["--metrics", ",".join(TEXT_METRICS), "--rouge-types", "1,2,3,4,5,6,7,8,9,L,Lsum"]
    return ["eval", "text", "--gold", write("rows.jsonl", rows), *flags, "-o", "r"]


def scores(good):
    lines = [f"a b c d{n % 3} e f" for n in range(60)]
    tallygram.train(lines if good else ["f e c b a"] * 60, "m", order=2)
    return ["score", "m", write("held.txt", lines), "--top-k", 1, "--report", "r"]


@pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")
@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        ("labels", [single_labels, label_sets]),
        ("tags", [tags]),
        ("text", [texts]),
        ("score", [scores]),
    ],
)
def test_every_metric_is_declared_and_gated_both_ways(cli, kind, cases):
    tried = set()
    for command in cases:
        shutil.rmtree("r", ignore_errors=True)
        flags = ["--resamples", 100]
        cli.ok(*command(good=False), *flags)
        report = tallygram.load("r")
        directions = {each["name"]: each["direction"] for each in report.info()["metrics"]}
        computed = set(report.metrics["metric"])
        assert computed <= directions.keys()
        gated = {name for name in computed if directions[name]}
        assert computed - gated <= {
            "wer_reference_length",
            "cer_reference_length",
            "bleu_length_ratio",
        }
        flags += [flag for name in sorted(gated) for flag in ("--gate", f"{name} not worse")]
        cli.ok(*command(good=True), *flags)
        failure(cli, *command(good=False), *flags)
        verdicts = tallygram.load("r").info()["gates"]
        assert [
            each for each in verdicts if each["passed"] or "against" not in each["detail"]
        ] == []
        tried |= computed
    if kind != "tags":  # which declare every score of a class, but have no --beta or --positive
        assert tried == {metric.name for metric in run_kind(kind).built_in_metrics()}


def test_drift_declares_its_figures(cli):
    cli.ok("train", write("a.txt", random_corpus(1)), "-o", "m")
    cli.ok("drift", "a.txt", write("b.txt", random_corpus(2)), "--model", "m", "-o", "r")
    report = tallygram.load("r")
    assert set(report.metrics["metric"]) == {each["name"] for each in report.info()["metrics"]}


def test_lengths_are_refused_and_counts_need_the_same_examples(cli):
    command = ["eval", "text", "--gold", "rows.jsonl", "--metrics", "wer", "-o", "r", "--gate"]
    write("rows.jsonl", [{"gold": "a b", "pred": "a c"}] * 20)
    assert "neither better nor worse" in cli.refused(*command, "wer_reference_length not worse")
    assert not Path("r").exists()
    cli.ok(*command, "wer_substitutions not worse")
    write("rows.jsonl", [{"gold": "a b", "pred": "c c"}] * 8)
    assert "is a count" in failure(cli, *command, "wer_substitutions not worse")
