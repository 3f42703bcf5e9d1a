import re
from pathlib import Path

import pytest
from helpers import write

import tallygram
from tallygram.command.numbers import figure, interval_decimals, p_value

HOSTILE = '<img src=x onerror="document.title=1"></td><script>document.title=1</script>'


def column(page, table, place):
    return [
        cell.text
        for cell in page.find_elements("css selector", f"table.{table} tbody td:nth-child({place})")
    ]


def test_labels_page_sorts_keeps_html_as_text_and_fetches_nothing(cli, browse):
    rows = [("b", "b"), ("b", HOSTILE), (HOSTILE, HOSTILE), ("c", "b"), ("b", "b")]
    write("rows.jsonl", [{"gold": gold, "pred": pred, "part": gold} for gold, pred in rows])
    cli.ok("eval", "labels", "--gold", "rows.jsonl", "--by", "part", "-o", "r")
    # Alone in another folder, as a colleague would get it.
    page = browse(write("sent/page.html", Path("r/report.html").read_bytes()))
    assert "Label evaluation" in page.title and not page.find_elements("tag name", "img")
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert page.find_element("class name", "card").text.split()[:2] == ["accuracy", "0.60"]
    assert column(page, "classes", 1) == [HOSTILE, "b", "c"]
    assert column(page, "slices", 1) == [f"part={HOSTILE}", "part=b", "part=c"]
    assert column(page, "matrix", 3) == ["", "2", "1"]
    precision = page.find_element("css selector", "table.classes th:nth-child(3)")
    precision.click()
    assert column(page, "classes", 3) == ["0.500", "0.667", "–"]
    precision.click()
    assert column(page, "classes", 3) == ["0.667", "0.500", "–"]


def test_text_page_marks_overlap_and_sets_arabic_from_the_right(cli, browse):
    gold, pred = (
        write("g.txt", ["وصل القطار إلى المحطة", HOSTILE]),
        write("p.txt", ["وصل الباص", "img <b>x"]),
    )
    cli.ok(
        "eval",
        "text",
        "--gold",
        gold,
        "--pred",
        f"{HOSTILE[:4]}={pred}",
        "--pred",
        gold,
        "-o",
        "r",
        "--keep-markup",
    )
    page = browse("r/report.html")
    assert "Text evaluation" in page.title
    cells = {
        cell.text: cell
        for cell in page.find_element("class name", "worst").find_elements("class name", "text")
    }
    assert cells["وصل الباص"].value_of_css_property("direction") == "rtl"
    assert cells[HOSTILE].value_of_css_property("direction") == "ltr"
    assert [mark.text for mark in cells["وصل الباص"].find_elements("tag name", "mark")] == ["وصل"]
    assert "rouge1_f" in column(page, "comparison", 2)


def test_many_classes_show_the_most_confused_pairs(cli, browse):
    write("rows.csv", ["gold,pred", *(f"{n},{n}" for n in range(40)), "1,2", "7,9", "7,9"])
    cli.ok("eval", "labels", "--gold", "rows.csv", "-o", "r")
    assert column(browse("r/report.html"), "confused", 1) == ["7", "1"]


def test_systems_open_with_one_table_and_mistakes_show_their_input(browse):
    gold = [2] * 30 + [1] * 2 + [0] * 3
    systems = {"old": [0] * 35, "new": [2] * 29 + [0, 0, 0, 0, 1, 1]}
    inputs = write("inputs.txt", [f"{HOSTILE}, {n}" for n in range(35)])
    names = write("names.txt", ["0\tz\t_z_\t", "1\t😍\t_eyes_\t", "2\ta\t_a_\t"])
    more = {"slices": inputs, "show": "text", "label_names": names, "task": "<i>moods"}
    report = tallygram.evaluate_labels(gold=gold, systems=systems, output="r", **more)
    assert report.classes["label"].to_list() == ["z", "😍", "a"] * 2
    assert report.examples["show_text"][34] == f"{HOSTILE}, 34"
    [compared, *_] = report.summary()["comparisons"]
    assert (compared["fixed"], compared["broken"]) == (29, 2)
    page = browse("r/report.html")
    assert page.find_element("tag name", "h1").text == "<i>moods"
    assert column(page, "overview", 1) == ["old", "new"]
    assert column(page, "changes", 2)[:4] == ["fixed", "broken"] * 2
    assert column(page, "changes", 3)[1] == f"{HOSTILE}, 33"
    assert column(page, "worst", 3)[:20] == ["a"] * 18 + ["😍"] * 2


def test_fewer_errors_count_as_fixed_in_each_slice():
    rows = [("a b", "a x", "a b", "p"), ("c", "c", "x", "q"), ("d", "x", "d", "p")]
    write("rows.jsonl", [dict(zip(["gold", "old", "new", "part"], r, strict=True)) for r in rows])
    asked = {"pred_column": ["old", "new"], "metrics": "wer", "by": "part"}
    found = tallygram.evaluate_text(gold="rows.jsonl", **asked).comparisons.filter(metric="wer")
    counts = {(None, 2, 1), ("part=p", 2, 0), ("part=q", 0, 1)}
    assert {*found.select("slice", "fixed", "broken").rows()} == counts


def test_reports_keep_the_worst_lines_unknown_words_and_dropped_text():
    model = tallygram.train(write("train.txt", ["a b c", "a b", "b c"]), order=2)
    text = write("text.txt", ["a b c", "x y x", "a b"])
    tallygram.score(model, text, report="scored")
    report = tallygram.Report("scored")
    assert report.table("worst_lines").select("line", "text").row(0) == (2, "x y x")
    assert report.table("unknown_words").drop("run_id").rows() == [("x", 2), ("y", 1)]
    tallygram.filter(model, text, "kept.csv", percentile=60, report="filtered")
    assert tallygram.Report("filtered").table("dropped_texts")["text"].to_list() == ["x y x"]


@pytest.mark.parametrize(
    ("value", "width", "shown"),
    [
        (0.798272, 0.04, "0.798"),
        (42.7189, 2.5, "42.7"),
        (1234.5678, 90, "1,235"),
        (2e-6, 0, "0.0000020"),
    ],
)
def test_digits_follow_the_interval(value, width, shown):
    assert figure(value, decimals=interval_decimals({"ci_low": 0, "ci_high": width})) == shown


def test_p_values_keep_their_side_of_the_threshold():
    assert [*map(p_value, (1 / 1001, 0.04996, 0.3333, 1))] == ["< 0.001", "0.04996", "0.33", "1.00"]


def test_counts_are_shown_without_decimals(cli):
    sides = ["--gold", write("g.txt", ["a b c d"]), "--pred", write("p.txt", ["a b c e"])]
    printed = cli.ok("eval", "text", *sides, "--pred", "g.txt", "--metrics", "wer", "-o", "r").out
    assert re.search(r"\nwer +0.2500\nwer_substitutions +1\nwer_deletions +0\n", printed)
    assert re.search(r"\nwer_substitutions +1 +0 +-1 ", printed)
    assert '<td data-value="4">4</td>' in Path("r/report.html").read_text(encoding="utf-8")


def test_a_temporary_report_has_its_page_and_views_once_its_path_is_used():
    report = tallygram.evaluate_labels(gold=["a", "b", "b"], pred=["a", "b", "a"], task="pets")
    folder = Path(report)
    assert "pets" in (folder / "report.html").read_text(encoding="utf-8")
    assert "examples" in (folder / "views.sql").read_text(encoding="utf-8")
    assert tallygram.connect(report).sql("select count(*) from examples").fetchall() == [(3,)]
    assert tallygram.load(folder).summary() == report.summary()
