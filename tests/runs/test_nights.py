"""Dated runs, slow slides, trials and the three verdicts."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from helpers import write

import tallygram

GATE = ["--gate", "accuracy not worse"]


def night(day, *flags, rows=400, output="r", **systems):
    """Each system gets its first so many rows wrong."""
    gold = write("gold.csv", ["id,label", *(f"{n},{'ab'[n % 2]}" for n in range(rows))])
    command = ["eval", "labels", "--gold", gold, "-o", output, "--date", f"2026-03-{day:02}"]
    for name, wrong in systems.items():
        lines = ["id,label", *(f"{n},{'ab'[(n + (n < wrong)) % 2]}" for n in range(rows))]
        command += ["--pred", f"{name}={write(f'{name}.csv', lines)}"]
    return [*command, *flags]


def verdicts(folder="r"):
    return {each.system: each.verdict for each in tallygram.load(folder).run.gates}


def test_a_first_run_is_not_judged_anywhere(cli):
    assert "not judged" in cli.ok(*night(1, *GATE, m=20)).out
    assert cli.sql("r", "select verdict, passed from gates") == [("not judged", None)]
    assert cli.sql("r", "select passed from runs") == [(None,)]
    page = Path("r/report.html").read_text()
    assert "not judged" in page and "<b>passed" not in page


def test_a_slide_fails_and_a_gain_is_kept_until_a_loss_is_accepted(cli):
    wrong = [80, 20, 24, 28, 32, 36]
    codes = [cli(*night(day, *GATE, m=each)).code for day, each in enumerate(wrong, 1)]
    assert codes[:3] == [0, 0, 0] and codes[-1] == 3
    assert "accepted" in cli.ok(*night(7, *GATE, "--accept", m=100)).out
    assert verdicts() == {"m": "not judged"}
    cli.ok(*night(8, *GATE, m=100))
    assert verdicts() == {"m": "passed"}


def test_each_system_has_its_own_verdict_and_baseline(cli):
    cli.ok(*night(1, *GATE, a=20, b=100))
    assert cli(*night(2, *GATE, a=80, b=40, new=200)).code == 3
    assert verdicts() == {"a": "failed", "b": "passed", "new": "not judged"}
    assert "run of 2026-03-02" in cli(*night(3, *GATE, a=20, b=100)).err
    assert verdicts() == {"a": "passed", "b": "failed"}


def test_a_backfilled_night_is_judged_by_earlier_ones_and_is_no_baseline(cli):
    cli.ok(*night(1, *GATE, m=60))
    cli.ok(*night(3, *GATE, "--label", "third", m=60))
    page = Path("r/report.html").read_text()
    assert "run of 2026-03-01" in cli.ok(*night(2, *GATE, m=0)).out
    assert Path("r/report.html").read_text() == page
    assert "run of 2026-03-03 (third)" in cli.ok(*night(4, *GATE, m=60)).out
    days = cli.sql("r", "select day(date), label from runs order by date")
    assert days == [(1, None), (2, None), (3, "third"), (4, None)]


def test_a_trial_needs_a_baseline_and_changes_no_regular_page(cli):
    assert "no earlier regular run" in cli(*night(1, *GATE, "--trial", m=20)).err
    cli.ok(*night(2, *GATE, m=20))
    page = Path("r/report.html").read_text()
    trial = cli.json(*night(3, *GATE, "--trial", m=0))
    assert Path("r/report.html").read_text() == page
    assert "<b>trial</b>" in Path("r/runs", trial["run_id"], "report.html").read_text()
    cli.ok(*night(4, *GATE, m=20))


def test_a_renamed_task_keeps_its_baseline(cli):
    cli.ok(*night(1, *GATE, "--task", "old", m=20))
    assert cli(*night(2, *GATE, "--task", "new", m=200)).code == 3
    assert cli(*night(3, *GATE, "--task", "new", m=200)).code == 3


def test_a_limit_does_not_pass_a_part_of_the_rows(cli):
    limit = ["--gate", "accuracy >= 0.5"]
    cli.ok(*night(1, *limit, m=20))
    assert "lacks 100 examples" in cli(*night(2, *limit, rows=300, m=20)).err
    cli.ok(*night(3, *limit, "--accept", rows=300, m=20))
    cli.ok(*night(4, *limit, rows=300, m=20))


def test_forget_keeps_each_systems_baselines_and_last_run(cli):
    for day, systems in enumerate([{"a": 20, "b": 20}, {"b": 20}, {"b": 20}, {"b": 20}], 1):
        cli.ok(*night(day, *GATE, **systems))
    assert len(cli.json("forget", "r", "--keep", 1)["removed"]) == 1
    assert cli(*night(5, *GATE, a=80)).code == 3


def test_the_morning_page_puts_failures_and_missing_nights_first(cli, browse):
    for day, wrong in ((1, 20), (2, 80)):
        cli(*night(day, *GATE, output="all/tickets", a=20, b=wrong))
        cli(*night(day, *GATE, output="all/fine", a=30 - day))
    cli.ok(*night(1, *GATE, output="all/late", a=20))
    found = cli.json("history", "all")["standings"]
    assert [(each["task"], each["system"], each["status"]) for each in found] == [
        ("tickets", "b", "failed"),
        ("late", "a", "missing"),
        ("fine", "a", "passed"),
        ("tickets", "a", "passed"),
    ]
    assert found[0]["change"] == pytest.approx(-0.15)
    page = browse("all/history.html")
    [cross] = page.find_elements("css selector", ".trend .failed")
    assert (
        cross.find_element("xpath", "ancestor::*[@data-system]").get_attribute("data-system") == "b"
    )
    page.find_element("css selector", ".warning a").click()
    assert "failed" in page.find_element("class name", "warning").text


def failing_nights(seed, nights, slide=0, rows=1000):
    """A system whose answers on a fifth of the rows vary, and which loses `slide` rows a night."""
    chance, failed = np.random.default_rng(seed), []
    gold = np.arange(rows) % 2
    for number in range(nights):
        wrong = np.arange(rows) < 100 + slide * number
        wrong[-rows // 5 :] = chance.random(rows // 5) < 0.5
        try:
            tallygram.evaluate_labels(
                gold=gold,
                pred=gold ^ wrong,
                output=f"r{seed}",
                date=date(2026, 1, 1) + timedelta(number),
                gate="accuracy not worse",
            )
        except tallygram.GateError:
            failed.append(number)
    return failed


@pytest.mark.slow
def test_a_steady_noisy_system_seldom_fails_and_a_sliding_one_does():
    assert len(failing_nights(0, 100)) <= 10
    assert failing_nights(1, 16, slide=4)[-3:] == [13, 14, 15]


def test_scores_that_were_stored_by_row_number_pair_with_named_ones(cli):
    def scores(loss):
        rows = (f"question {n},{(n * 37 % 100) / 100 - loss:.2f}" for n in range(100))
        return ["eval", "scores", "--pred", write("s.csv", ["question,score", *rows]), "-o", "r"]

    cli.ok(*scores(0), "--pair-by-row")
    assert "(paired)" in cli(*scores(0.04), "--gate", "score not worse").err


def test_a_loss_can_be_accepted_after_later_nights_have_failed(cli):
    assert [cli(*night(day, *GATE, m=m)).code for day, m in ((1, 20), (2, 80), (3, 80))] == [
        0,
        3,
        3,
    ]
    cli.ok(*night(2, *GATE, "--accept", m=80))
    cli.ok(*night(4, *GATE, m=80))
    [trend] = cli.json("history", "r")["trends"]
    assert [point["value"] for point in trend["points"]] == [0.95, 0.8, 0.8, 0.8]


def test_the_first_dated_run_is_judged_by_undated_ones(cli):
    cli.ok(*[word for word in night(1, *GATE, m=20) if word not in ("--date", "2026-03-01")])
    assert cli(*night(1, *GATE, m=80)).code == 3
