import random

import polars as pl
import pytest
from helpers import random_corpus, write

import tallygram


def ngrams(words, n):
    return {tuple(words[at : at + n]) for at in range(len(words) - n + 1)}


@pytest.mark.parametrize("seed", range(3))
def test_every_document_and_item_that_share_an_ngram_are_listed(seed, small_parts):
    texts, items = random_corpus(seed, 150, longest=14), random_corpus(seed + 9, 25, longest=12)
    write("d.jsonl", [{"text": text.replace(" ", "\n", 1)} for text in texts])
    summary = tallygram.decontaminate(
        "d.jsonl", "k.jsonl", items=items, order=4, matches="m.parquet", dropped="r.jsonl"
    )
    shared = {
        (line, str(item)): len(ngrams(text.split(), 4) & ngrams(other.split(), 4)) or text == other
        for line, text in enumerate(texts, 1)
        for item, other in enumerate(items, 1)
    }
    shared = {pair: count for pair, count in shared.items() if count}
    listed = pl.read_parquet("m.parquet")["line", "item", "matched_ngrams"].rows()
    assert {(line, item): count for line, item, count in listed} == shared
    assert {*pl.read_ndjson("r.jsonl")["source_line"]} == {line for line, _ in shared}
    assert summary["contaminated"] == len({item for _, item in shared}) > 0
    assert tallygram.overlap("k.jsonl", items=items, order=4)["file"].count() == 0


@pytest.mark.parametrize("seed", range(3))
def test_in_plain_text_a_match_takes_every_line_that_it_touches(seed, small_parts):
    chance = random.Random(seed)
    lines = [line * (chance.random() > 0.1) for line in random_corpus(seed, 300, 40, longest=5)]
    words = [(word, at) for at, line in enumerate(lines, 1) for word in line.split()]
    spans = [words[start : start + 7] for start in chance.sample(range(len(words) - 7), 40)]
    items = [" ".join(word for word, _ in span) for span in spans]
    tallygram.decontaminate(write("d.txt", lines), "k.txt", items=items, order=7, dropped="r.csv")
    assert {*pl.read_csv("r.csv")["source_line"]} == {at for span in spans for _, at in span}


def test_a_dropped_row_names_its_item_and_gates_count_items(cli):
    write("tests/a.jsonl", [{"id": "q1", "question": "Where does the ferry go?"}])
    write("tests/b.txt", ["too short", "The tide is high today"])
    docs = write("d.jsonl", [{"text": t} for t in ("So the TIDE is high.", "where does the", "x")])
    flags = [docs, "--items", "tests", "-n", 3]
    result = cli("decontaminate", *flags, "-o", "k/", "--dropped", "r.csv", "--gate", "dropped < 2")
    assert result.code == 3 and "1 of 3 items have fewer than 3 words" in result.err
    cli.ok("decontaminate", *flags, "-o", "k/", "--dropped", "r.csv")
    assert pl.read_csv("r.csv")["item", "item_file", "item_line", "match"].rows() == [
        ("3", "b.txt", 2, "the tide is"),
        ("q1", "a.jsonl", 1, "where does the"),
    ]
    flags = ["--items", "tests/b.txt", "-n", 3, "--gate", "contaminated <= 0"]
    assert (cli("overlap", docs, *flags).code, cli("overlap", "k", *flags).code) == (3, 0)


@pytest.mark.parametrize("records", [False, True])
def test_short_items_are_found_as_a_slow_search_finds_them(records, small_parts):
    texts = [text for text in random_corpus(3, 200, words=5, longest=9) if text]
    items = random_corpus(4, 60, words=5, longest=9)
    corpus = write("d.jsonl", [{"text": t} for t in texts]) if records else write("d.txt", texts)
    words = [(word, line) for line, text in enumerate(texts, 1) for word in text.split()]
    expected = set()
    for number, item in enumerate(items, 1):
        size = min(len(item.split()), 7)
        if size < 4:
            expected |= {(line, number) for line, text in enumerate(texts, 1) if text == item}
            continue
        for at in range(len(words)):
            run, lines = zip(*words[at : at + size], strict=True)
            if run in ngrams(item.split(), size) and (not records or lines[0] == lines[-1]):
                expected |= {(line, number) for line in lines}
    how = {"items": items, "order": 7, "min_words": 4}
    tallygram.decontaminate(corpus, matches="m.csv", **how)
    assert {*pl.read_csv("m.csv")["line", "item"].rows()} == expected
    found = tallygram.overlap(corpus, **how).filter(status="contaminated")
    assert {*found["row"]} == {number for _, number in expected}
    assert {*found["words"]} >= {1, 2, 4, 5}


def test_every_leaked_question_of_natural_questions_goes(data):
    items = data / "nq-open/DPR.jsonl"
    leaks = [f"Trivia. {question}? Guess!" for question in pl.read_ndjson(items)["question"]]
    summary = tallygram.decontaminate([*leaks, "It was 14 December 1972 UTC."], items=items)
    assert (summary["dropped"], summary["contaminated"], summary["kept"]) == (3610, 3610, 1)


def test_items_that_are_mostly_tiny_are_asked_about(cli):
    flags = [write("d.txt", ["Yes!", "so yes it is"]), "--items", write("i.txt", ["yes"])]
    assert "--min-words 1" in cli.refused("decontaminate", *flags, "-o", "k.txt")
    assert "--min-words 5" in cli.refused("overlap", *flags)
    for least, dropped in ((1, 2), (5, 1)):
        assert cli.json("decontaminate", *flags, "--min-words", least)["dropped"] == dropped
    assert "no item has a word" in cli.refused("overlap", "d.txt", "--items", write("n.txt", "?"))


def test_blank_items_do_not_lower_the_rate(cli):
    write("corpus.txt", "the ferry leaves at noon")
    write("items.txt", ["the ferry leaves", "", "one two three", ""])
    found = cli.json("overlap", "corpus.txt", "--items", "items.txt", "-n", 3)
    assert (found["contaminated_rate"], found["too_short"]) == (0.5, 2)


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_an_items_other_texts_are_searched_too(cli, format):
    answer, choice, guess = (" ".join(f"{letter}{n}" for n in range(9)) for letter in "acg")
    item = {"question": "How many rolls are left?", "answer": answer, "prediction": guess}
    item |= {"options": [{"body": choice}], "topic": "the baking of bread rolls"}
    items = write("i.jsonl", [item])
    if format == "parquet":
        pl.DataFrame([item]).write_parquet(items := "i.parquet")
    docs = write("d.jsonl", [{"text": f"So {t}."} for t in (answer, choice, guess, item["topic"])])

    def dropped(*flags):
        cli.ok("decontaminate", docs, "--items", items, "--matches", "m.csv", *flags)
        return pl.read_csv("m.csv")["line"].to_list()

    assert dropped() == [1, 2]
    assert dropped("--item-column", "question") == []
    assert dropped("--item-column", "answer", "--item-column", "topic") == [1, 4]
    rows = tallygram.overlap(docs, items=items)
    assert rows["status", "coverage", "match"].rows() == [("contaminated", 1, answer)]


@pytest.mark.parametrize("format", ["jsonl", "json", "parquet", "csv"])
def test_a_records_other_columns_are_searched_unless_one_is_named(cli, format):
    items = ["When does the ferry leave?", "How deep is the harbour here?", "Why so?", "seven"]
    clean = {"text": "It is 4.", "prompt": "Add them.", "label": "seven", "note": "the ferry leave"}
    changes = [{"prompt": f"Q: {items[0]}"}, {"prompt": "When does"}, {"prompt": items[2]}, {}]
    rows = pl.DataFrame([clean | change for change in changes])
    hints = pl.Series(["none", "none", "none", items[1]])
    rows = rows.with_columns(hints=hints)
    if format != "csv":
        rows = rows.with_columns(hints=pl.concat_list(pl.struct(body="hints")))
    getattr(rows, f"write_{format.replace('jsonl', 'ndjson')}")(f"d.{format}")
    flags = [f"d.{format}", "--items", write("i.txt", items)]

    cli.ok("decontaminate", *flags, "-o", "k.jsonl", "--matches", "m.csv")
    assert pl.read_ndjson("k.jsonl")["prompt"].to_list() == ["When does"]
    assert pl.read_csv("m.csv")["item"].to_list() == [1, 3, 2]
    for command in ("overlap", "decontaminate"):
        assert cli.json(command, *flags)["contaminated"] == 3
        assert cli.json(command, *flags, "--text-column", "text")["contaminated"] == 0


def test_a_column_that_first_appears_late_is_searched(small_parts):
    item = "when does the ferry leave"
    write("d.jsonl", [*[{"text": "a b"}] * 200, {"text": "a b", "prompt": item}])
    assert tallygram.overlap("d.jsonl", items=[item])["line"].to_list() == [201]
