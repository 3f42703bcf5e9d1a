"""Gates on classes and slices, tolerances, trials and tasks, and what a failed gate stores."""

import pytest
from helpers import write

import tallygram


def evaluation(*gates, flags=(), rows=120, **systems):
    """Each system gets so many rows of class a wrong, and all of those are German."""
    gold = [{"id": n, "gold": "ab"[n % 2], "lang": "de" if n < 80 else "en"} for n in range(rows)]
    command = ["eval", "labels", "--gold", write("g.jsonl", gold), "--by", "lang", "-o", "r"]
    for name, wrong in systems.items():
        pred = [{"id": n, "pred": "b" if n < 2 * wrong else "ab"[n % 2]} for n in range(rows)]
        command += ["--pred", f"{name}={write(f'{name}.jsonl', pred)}"]
    return [*command, *flags, *(word for gate in gates for word in ("--gate", gate))]


def verdicts(cli, *gates, **options):
    result = cli(*evaluation(*gates, **options))
    assert result.code in (0, 3), result
    return tallygram.load("r").info()["gates"]


def test_classes_slices_and_tolerances_between_systems(cli):
    expected = {
        "recall[a] >= 0.6": [True, False],
        "recall[class=*] not worse than old": [False, True],
        "recall[a] not worse than old": [False],
        "accuracy[lang=*] not worse than old": [False, True],
        "accuracy not worse than old by 0.2": [True],
        "accuracy not worse than old by 20%": [False],
    }
    found = verdicts(cli, *expected, old=6, new=30)
    assert [v["passed"] for v in found] == [p for each in expected.values() for p in each]
    report = tallygram.load("r")
    each, _, alone, german, *_ = report.table("gate_comparisons").to_dicts()
    assert (alone["baseline_value"], alone["value"], alone["broken"]) == (0.9, 0.5, 24)
    assert alone["ci_low"] < -0.4 < alone["ci_high"] < 0
    assert each["p_value"] == pytest.approx(2 * alone["p_value"])
    assert german["difference"] == pytest.approx(-24 / 80)
    assert report.table("broken").row(0)[4:] == ("12", "a", "a", "b")
    assert "'a', 'b'" in cli.refused(*evaluation("f1[c] > 0", p=0))
    assert "'lang=de', 'lang=en'" in cli.refused(*evaluation("accuracy[lang=fr] > 0", p=0))


def test_a_part_against_history(cli):
    verdicts(cli, "f1[a] not worse", rows=80, p=0)
    found = verdicts(cli, "f1[a] not worse", "accuracy[lang=en] not worse", p=20)
    assert "(paired); rows broken: 20" in found[0]["detail"] and not found[0]["passed"]
    assert "has no lang=en" in found[1]["detail"] and not found[1]["passed"]


def test_a_span_type(cli):
    gold = ["B-X", "I-X", "B-Y"]
    for wrong, code in ((0, 0), (20, 3)):
        rows = [
            {"gold": gold, "pred": ["B-X", "O", "B-Y"] if n < wrong else gold} for n in range(40)
        ]
        gates = "--gate", "f1[X] not worse", "--gate", "strict_span_f1[*] not worse"
        result = cli("eval", "tags", "--gold", write("t.jsonl", rows), "-o", "r", *gates)
        assert result.code == code, result
    assert "rows that broke" in result.out
    found = tallygram.load("r").table("gate_comparisons").select("value", "broken").rows()
    assert found == [(0.5, 20), (0.5, 20), (1, None)]


def test_trials_tasks_and_changed_tolerances_leave_the_baseline(cli):
    def detail(wrong, *flags, gate="accuracy not worse"):
        return verdicts(cli, gate, flags=flags, p=wrong)[0]["detail"]

    detail(0, "--task", "one", "--trial")
    assert "no earlier regular run" in detail(30, "--task", "one", "--trial")
    assert "nothing to compare" in detail(12, "--task", "one")
    assert "1 against 0.9 " in detail(0, "--task", "one", "--trial")
    assert "0.75 against 0.9 " in detail(30, "--task", "two")
    cli.ok("forget", "r", "--keep", 1)
    assert "0.9 against 0.9 " in detail(12, "--task", "one", gate="accuracy not worse by 1%")
    cli.ok(*evaluation(flags=("--task", "one"), p=30))
    assert "0.75 against 0.9 " in detail(30, "--task", "one", gate="accuracy not worse by 2%")


def test_dropped_rows_neither_hide_a_loss_nor_escape_a_gate(cli):
    def night(german, *gates):
        pred = [{"id": n, "pred": german(n) if n < 40 else "ab"[n % 2]} for n in range(120)]
        gold = [{"id": n, "gold": "c" if n < 40 else "ab"[n % 2], "de": n < 40} for n in range(120)]
        command = ["eval", "labels", "--gold", write("g.jsonl", gold), "--by", "de", "-o", "r"]
        command += ["--pred", write("p.jsonl", pred), "--missing", "drop"]
        return cli(*command, *(word for gate in gates for word in ("--gate", gate))).code

    assert night(lambda n: "c", "accuracy not worse") == 0
    assert night(lambda n: None, "accuracy not worse") == 0
    assert night(lambda n: "a", "accuracy not worse") == 3
    assert night(lambda n: None, "recall[class=*] > 0.5") == 3
    assert night(lambda n: None, "accuracy[de=*] > 0.5") == 3


def test_a_leaderboard_leaves_out_older_trials_and_names_older_figures(cli):
    cli(*evaluation(p=0))
    cli(*evaluation(p=30, flags=["--trial"]))
    tried = cli("leaderboard", "r", "--trial")
    assert "from trials" in tried.err and "0.733" in tried.out
    later = cli("leaderboard", "r", "--trial", "--since", "2999-01-01")
    assert "an earlier run" in later.err and "0.733" not in later.out
