import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import ROOT, write

import tallygram
from tallygram.corpus.settings.rules import RULES

PROSE = {
    "en": "The ferry leaves the harbour at seven, when the fishing boats have come home. Most of "
    "its passengers work in town, and they drink coffee on deck while gulls follow the wake. In "
    "winter a storm can stop all crossings for days, so every family on the island keeps flour, "
    "candles and a few good books in the cupboard.",
    "de": "Die Fähre verlässt den Hafen um sieben, wenn die Fischerboote heimgekehrt sind. Die "
    "meisten Fahrgäste arbeiten in der Stadt und trinken an Deck Kaffee, während Möwen dem Schiff "
    "folgen. Im Winter kann ein Sturm tagelang jede Überfahrt verhindern, deshalb hat jede Familie "
    "auf der Insel Mehl, Kerzen und ein paar gute Bücher im Schrank.",
    "zh": "渡船每天早上七点离开港口，那时渔船都已经回来了。大多数乘客在城里工作，他们在甲板上"
    "喝咖啡，海鸥跟在船后飞翔。到了冬天，一场风暴可能让航线停运好几天，所以岛上的每个家庭都会"
    "在柜子里存放面粉、蜡烛和几本好书，等待天气慢慢好转。",
    "ja": "フェリーは毎朝七時、漁船が戻ったころに港を出ます。乗客の多くは町で働いていて、"
    "カモメが船を追いかけるあいだ、デッキでコーヒーを飲んでいます。冬には嵐で何日も欠航すること"
    "があるので、島の家庭はどこでも、小麦粉とろうそくと何冊かの本を戸棚にしまっています。",
}
ENGLISH = PROSE["en"]


def documents(*texts, name="d.jsonl"):
    return write(name, [{"text": text} for text in texts])


def column(name, *columns):
    return [tuple(map(json.loads(line).get, columns)) for line in Path(name).open()]


def test_prose_stays_and_junk_goes_with_its_rule_and_value(cli):
    junk = ["Not found.", "Buy it now.\n" * 50, "点击这里立即购买" * 40, "今すぐクリック" * 40]
    documents(*PROSE.values(), *junk)
    found = cli.json("clean", "d.jsonl", "-o", "kept.jsonl", "--dropped", "gone.jsonl")
    assert (found["read"], found["kept"], found["dropped"]) == (8, 4, 4)
    assert column("kept.jsonl", "text") == [(text,) for text in PROSE.values()]
    assert column("gone.jsonl", "dropped", "value") == [
        ("min_words", 2),
        ("repeated_lines", 49 / 50),
        ("top_2gram", 5 * 40 / 320),
        ("top_2gram", 4 * 40 / 280),
    ]


def test_real_prose_stays_and_its_junk_goes_in_every_script(data):
    files = {
        c: (data / f"wmt23/en-{c}/refA.txt").read_text().splitlines() for c in ("de", "he", "zh")
    }
    for code, name in (("hi", "hin_Deva"), ("th", "tha_Thai")):
        files[code] = pl.read_ndjson(data / f"flores/{name}.jsonl")["reference"].to_list()
    for code, lines in files.items():
        prose = ["\n".join(lines[i : i + 10]) for i in range(0, 200, 10)]
        junk = [line[:40] * 30 for line in lines[:5]]
        documents(*prose, *junk)
        tallygram.clean("d.jsonl", "kept.jsonl", language=code)
        assert column("kept.jsonl", "text") == [(text,) for text in prose], code


def test_a_changed_limit_reads_nothing_anew(cli):
    documents(ENGLISH, "A short note on the ferry.", ENGLISH + " #sea" * 3)
    assert cli.json("clean", "d.jsonl")["dropped_by_reason"] == {"min_words": 1}
    again = cli.json("clean", "d.jsonl", "--rule", "min_words=off", "--rule", "hashes=0")
    assert (again["dropped_by_reason"], again["files_read"]) == ({"hashes": 1}, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rule min_word=3", "choose from min_words, max_words, repeated_paragraphs"),
        ("--rule min_words", "NAME=VALUE"),
        ("--rule repeated_lines=30", "repeated_lines must be a number from 0 to 1, or off"),
        ("--rule hashes=1 --rule hashes=off", "two limits"),
        ("--rule max_words=10", "min_words above max_words"),
        ("--rule stop_words=3", "needs --language en"),
        ("--language German", "did you mean de?"),
        ("--language pt-BR", "did you mean pt?"),
        ("--language bengali", "choose from af, als,"),
    ],
)
def test_mistaken_settings(cli, flags, message):
    assert message in cli.refused("clean", documents(ENGLISH), *flags.split())


def test_sentences_are_not_dropped_for_their_length_unasked(cli):
    write("s.txt", ["The ferry leaves at seven.", "", "Gulls follow it.", "buy it now " * 9])
    documents(*[ENGLISH] * 20)
    for inputs in (["s.txt"], ["s.txt", "d.jsonl"]):
        message = cli.refused("clean", *inputs, "-o", "kept.txt")
        assert (
            "s.txt: 3 of 3" in message and "min_words=off" in message and "min_words=50" in message
        )
    assert not Path("kept.txt").exists()
    cli.ok("clean", "s.txt", "-o", "kept.txt", "--rule", "min_words=off", "--language", "en")
    assert Path("kept.txt").read_text() == "The ferry leaves at seven.\n\nGulls follow it.\n"
    assert cli.json("clean", "s.txt", "--rule", "min_words=50")["dropped"] == 3


def test_a_dropped_row_gives_the_language_of_most_of_its_text(cli):
    german_after_a_menu = f"{ENGLISH * 2} {PROSE['de'] * 9}"
    documents(ENGLISH, PROSE["zh"], PROSE["ja"], german_after_a_menu, PROSE["de"].upper(), "1 2 3")
    cli.ok("clean", "d.jsonl", "--language", "EN,zh", "-o", "k.jsonl", "--dropped", "gone.jsonl")
    expected = [("language", code) for code in ("ja", "de", "de", "und")]
    assert column("gone.jsonl", "dropped", "language") == expected


def test_the_rules_for_english_judge_only_english(cli):
    bare = " ".join(w for w in ENGLISH.split() if w not in ("the", "of", "have"))
    documents(bare, PROSE["zh"])
    assert cli.json("clean", "d.jsonl")["dropped"] == 0
    found = cli.json("clean", "d.jsonl", "--language", "en,zh")
    assert found["dropped_by_reason"] == {"stop_words": 1}


def test_textless_records_and_gates(cli):
    documents(ENGLISH, " ")
    assert cli.json("clean", "d.jsonl")["dropped_by_reason"] == {"empty": 1}
    assert cli.json("clean", "d.jsonl", "--textless", "keep")["dropped"] == 0
    assert cli("clean", "d.jsonl", "-o", "k.jsonl", "--gate", "dropped <= 0").code == 3
    assert not Path("k.jsonl").exists()


def test_a_job_step_takes_a_table_of_rules(cli):
    documents(ENGLISH, "A short note on the ferry.", "No.")
    step = 'run = "clean"\ninputs = "d.jsonl"\noutput = "k.jsonl"\nreport = "account"\n'
    write("job.toml", f'[[step]]\n{step}rule = {{ min_words = 3, hashes = "off" }}\n')
    cli.ok("run", "job.toml", "--dry-run")
    rule = {"min_words": 3, "hashes": "off"}
    assert tallygram.clean("d.jsonl", rule=rule, report="account")["kept"] == 2
    assert cli.sql("account", "select dropped, documents from reasons") == [("min_words", 1)]


def test_a_small_input_loads_no_compiler():
    documents(ENGLISH + " Small.")
    code = "import sys, tallygram; tallygram.clean('d.jsonl'); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_has_every_rule_with_its_limit():
    page = (ROOT / "docs/reference/clean.md").read_text()
    for rule in RULES:
        side = "below" if rule.bound == "low" else "above"
        assert f"| `{rule.name}` | {rule.meaning} | {side} {rule.limit:,} |" in page
