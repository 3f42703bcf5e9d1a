"""The page and the views that say what a job's cleaning steps removed."""

import json

from helpers import write

import tallygram

ITEM = "the ferry leaves the harbour at seven and comes back before the night falls"
TEXTS = [
    "oats and rye",
    "oats and rye",
    f"so {ITEM}",
    "<b>plums</b> now",
    "你好，世界",
    "你好，世界",
]


def corpus():
    write("in/a.jsonl", [json.dumps({"text": text}) for text in TEXTS[:3]])
    write("in/b.jsonl", [json.dumps({"text": text}) for text in TEXTS[3:]])
    write("items.txt", [ITEM])


def steps_on(page):
    rows = page.find_elements("css selector", "table.steps tbody tr")
    return [[cell.text for cell in row.find_elements("css selector", "td")] for row in rows]


def test_steps_that_follow_each_other_share_a_page(cli, browse):
    corpus()
    for _ in range(2):
        cli.ok("dedup", "in", "-o", "distinct/", "--report", "r")
    cli.ok("dedup", "in/a.jsonl", "--report", "r")
    cli.ok("decontaminate", "distinct", "--items", "items.txt", "-o", "out/", "--report", "r")
    counts = "read, kept, words_read, words_kept, words_dropped"
    assert cli.sql("r", f"select command, {counts} from steps order by run_id")[1:] == [
        ("dedup", 6, 4, 31, 24, 7),
        ("dedup", 3, 2, 21, 18, 3),
        ("decontaminate", 4, 3, 24, 9, 15),
    ]
    assert cli.sql("r", "select distinct dropped, documents, words from reasons order by all") == [
        ("contaminated", 1, 15),
        ("duplicate", 1, 3),
        ("duplicate", 2, 7),
    ]
    page = browse("r/report.html")
    assert [[row[0], *row[2:]] for row in steps_on(page)] == [
        ["1. dedup", "6", "4", "33.3%", "31", "24", "22.6%"],
        ["2. decontaminate", "4", "3", "25.0%", "24", "9", "62.5%"],
    ]
    cards = [card.text for card in page.find_elements("css selector", ".card b")]
    assert cards == ["6", "3", "31", "9"]
    shown = page.find_element("css selector", "body").text
    assert "a copy of line 2 of b.jsonl" in shown and f"so {ITEM}" in shown


def test_an_output_that_has_changed_since_is_no_earlier_step(cli, browse):
    corpus()
    cli.ok("dedup", "in", "-o", "distinct/", "--report", "r")
    cli.ok("dedup", "in/a.jsonl", "-o", "distinct/")
    cli.ok("decontaminate", "distinct", "--items", "items.txt", "--report", "r")
    assert [row[0] for row in steps_on(browse("r/report.html"))] == ["1. decontaminate"]


def test_steps_of_one_night_side_by_side_have_no_total_and_a_failed_gate_is_shown(cli, browse):
    corpus()
    night = ["--report", "r", "--date", "2026-03-01"]
    for name in "aab":
        cli.ok("dedup", f"in/{name}.jsonl", "-o", f"{name}.jsonl", *night)
    assert cli("dedup", "in", "-o", "all/", "--gate", "dropped <= 0", *night).code == 3
    page = browse("r/report.html")
    assert [row[2] for row in steps_on(page)] == ["3", "3", "6"]
    assert not page.find_elements("css selector", ".card")
    assert "wrote no documents" in page.find_element("css selector", "body").text
    assert tallygram.Report("r").table("steps")["output"].to_list() == [None]


def test_each_rule_has_a_histogram_of_all_that_it_judged(cli, browse):
    write("d.txt", ["one two three", "a # b # c #", "", "a", "# # #"])
    cli.ok("clean", "d.txt", "--rule", "min_words=2", "--report", "r")
    filled = "select rule, low, passed, failed from rule_histograms where passed + failed > 0"
    assert cli.sql("r", f"{filled} and rule in ('min_words', 'hashes') order by all") == [
        ("hashes", 0, 2, 0),
        ("hashes", 0.19, 0, 2),
        ("min_words", 0, 0, 1),
        ("min_words", 1, 0, 1),
        ("min_words", 2, 2, 0),
    ]
    plots = browse("r/report.html").find_elements("css selector", ".rules > div")
    assert len(plots) == 20 and plots[0].text.startswith("min_words 2 fail")


def test_the_lines_removed_most_often_are_listed(cli):
    footer, menu = "Subscribe to our newsletter today", "Home, about us, and how to reach us"
    texts = [f"1\n{footer}\n{menu}", f"2\n{menu}\n {footer}", f"3\r\n{footer}\r\n"]
    cli.ok("dedup", write("d.jsonl", [{"text": t} for t in texts]), "--lines", "--report", "r")
    assert cli.sql("r", "select text, count from removed_lines") == [(footer, 2), (menu, 1)]
    assert cli.sql("r", "select words_removed, words_kept from steps") == [(18, 16)]


def test_a_lone_carriage_return_ends_a_line(cli):
    footer = "Subscribe to our newsletter today"
    write("d.jsonl", [{"text": f"{n}\r{footer}\rYes.\n{footer}"} for n in range(2)])
    for output in ("o.jsonl", "o.parquet"):
        cli.ok("dedup", "d.jsonl", "--lines", "-o", output)
        assert cli.sql(output, "select text from rows where source_line = 2") == [("1\rYes.",)]
