import json
import random
import textwrap
from collections import Counter

import polars as pl
import pytest
from helpers import write, zst_lines

import tallygram
from tallygram.corpus import edited_copies


def words(name, count):
    return " ".join(f"{name}x{number}" for number in range(count))


def edited(text, every=10):
    return " ".join("thing" if n % every == 5 else word for n, word in enumerate(text.split()))


def gsm8k_questions(data):
    lines = (data / "gsm8k/solutions.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["question"] for line in lines]


def found(documents, items, **how):
    """The kind of each match, by document and item. Checks that overlap finds the same items."""
    corpus = write("d.jsonl", [{"text": text} for text in documents])
    tallygram.decontaminate(corpus, items=items, matches="m.parquet", **how)
    rows = pl.read_parquet("m.parquet")["line", "item", "match_kind"].rows()
    contaminated = tallygram.overlap(corpus, items=items, **how).filter(status="contaminated")
    assert {*contaminated["row"]} == {int(item) for _, item, _ in rows}
    return {(line, int(item)): kind for line, item, kind in rows}


def runs(text, n):
    return [tuple(text[at : at + n]) for at in range(len(text) - n + 1)]


def slow_own(item, sharers):
    """For under 500 texts of under 50 words."""
    counts = [1] * len(item)
    for at, run in enumerate(runs(item, 5)):
        counts[at : at + 5] = [max(count, sharers[run]) for count in counts[at : at + 5]]
    return {at for at, count in enumerate(counts) if count < 10 * min(counts)}


def slow_kind(document, item, own):
    size = min(len(item), 13)
    counts = [len(own & {*range(at, at + size)}) for at in range(len(item) - size + 1)]
    for run, count in zip(runs(item, size), counts, strict=True):
        if count >= min(7, max(counts)) and run in runs(document, size):
            return "exact"
    needed = max(0.7 * len(own) - 1e-9, min(10, len(own)) if size == 13 else 10, 5)
    if not {*runs(item, 5)} & {*runs(document, 5)}:
        return None
    for first in range(len(document)):
        known = {*runs(document[first : first + 2 * len(item)], 5)}
        starts = [at for at, run in enumerate(runs(item, 5)) if run in known]
        if len(own & {at + step for at in starts for step in range(5)}) >= needed:
            return "edited"
    shared = [at for at, run in enumerate(runs(item, 5)) if run in runs(document, 5)]
    shared = [at for at in shared if own & {*range(at, at + 5)}]
    if 2 * len(own & {at + step for at in shared for step in range(5)}) < needed:
        return None
    first = runs(document, 5).index(runs(item, 5)[shared[0]]) - shared[0]
    slack = len(item) // 10
    stretch = document[max(first - slack, 0) : first + len(item) + slack]
    common = [0] * (len(stretch) + 1)
    for at in sorted(own):
        before = [*common]
        for end, word in enumerate(stretch, 1):
            common[end] = max(common[end - 1], before[end], before[end - 1] + (word == item[at]))
    return "edited" if common[-1] >= max(needed, 0.8 * len(own) - 1e-9) else None


@pytest.mark.parametrize("first", [0, 2, 4])
def test_edits_near_the_ends_hide_no_question(data, first):
    questions = gsm8k_questions(data)
    documents = [
        " ".join("thing" if n % 10 == first else word for n, word in enumerate(question.split()))
        for question in questions
    ]
    items = [f"{words('do', 20)} {question}\nAnswer:" for question in questions]
    assert tallygram.decontaminate(documents, items=items)["kept"] <= 0.01 * len(questions)


@pytest.mark.parametrize("seed", range(2))
def test_the_matches_are_those_of_a_slow_search(seed, monkeypatch):
    monkeypatch.setattr(edited_copies, "_PAIRS_AT_ONCE", 300)
    chance = random.Random(seed)

    def some(least, most):
        return [f"w{chance.randrange(12)}" for _ in range(chance.randint(least, most))]

    templates = [[], some(6, 9), some(14, 18)]
    items = [chance.choice(templates) + some(5, 16) + some(0, 5) * 3 for _ in range(40)]
    items += [templates[2] + some(1, 4), items[0]]
    documents = []
    for item in items * 2:
        gap, rate = chance.choice([1, 1, 25]), chance.choice([0.03, 0.1, 0.2])
        pieces = [some(0, gap) if chance.random() < rate else [word] for word in item]
        own = [word for piece in pieces[chance.choice([0, 0, 7]) :] for word in piece]
        documents.append(some(1, 9) + own + some(0, 40) + item[-6:])
    sharers = Counter(run for item in {*map(tuple, items)} for run in {*runs(item, 5)})
    expected = {
        (line, row): kind
        for row, item in enumerate(items, 1)
        for line, document in enumerate(documents, 1)
        if (kind := slow_kind(document, item, slow_own(item, sharers)))
    }
    assert found([*map(" ".join, documents)], [*map(" ".join, items)]) == expected
    assert min(Counter(expected.values())[kind] for kind in ("exact", "edited")) > 3


@pytest.mark.parametrize(("count", "size"), [(5, 20), (30, 300)])
def test_an_instruction_or_a_few_shot_prefix_proves_nothing(count, size):
    prefix = words("prefix", size)
    questions = [words(f"q{n}", 7 if n == 1 else 30) for n in range(count)]
    items = [f"{prefix} {question} Answer:" for question in questions]
    documents = [f"{prefix} q0x0 q0x1 and so on", items[1], questions[2], edited(questions[3])]
    assert found(documents, items) == {(2, 2): "exact", (3, 3): "exact", (4, 4): "edited"}
    rows = tallygram.overlap(documents, items=items)
    assert rows["coverage", "template_words"].row(1) == (1, size)
    before = found(documents, items, with_template=True, no_edits=True)
    assert {line for line, _ in before} == {1, 2, 3}


def test_an_instruction_in_a_column_of_its_own_proves_nothing():
    rows = [{"prompt": words("do", 20), "problem": words(f"q{n}", 9)} for n in range(6)]
    assert found([words("do", 20), words("q2", 9)], write("i.jsonl", rows)) == {(2, 3): "exact"}


def test_items_that_are_repeated_or_all_template_are_found():
    instruction, question = words("do", 20), words("q", 30)
    assert {*found([edited(question)], [question] * 30)} == {(1, n) for n in range(1, 31)}
    items = [instruction, *(f"{instruction} {words(f'q{n}', 9)}" for n in range(30))]
    assert found([instruction], items) == {(1, 1): "exact"}
    prompts = [f"{words(f'do{n}', 15)} {words(f'q{m}', 15)}" for n in range(12) for m in range(12)]
    assert len(found([words("q3", 15)], prompts)) == 12


@pytest.mark.parametrize("size", [2, 6, 20])
def test_a_shared_passage_with_one_of_its_questions_is_found(size):
    passage, questions = words("p", 80), [words(f"q{n}", size) for n in range(15)]
    items = [f"{passage} {question}" for question in questions]
    matches = found([items[0], f"{passage}\nQuestion: {questions[1]}"], items)
    assert {(1, 1), (2, 2)} <= {*matches}
    assert size == 2 or len(matches) == 2


def test_scattered_phrases_and_a_short_questions_opening_are_no_copy():
    item = words("q", 40)
    phrases = [" ".join(item.split()[at : at + 5]) for at in range(0, 40, 5)]
    documents = [f" {words('other', gap)} ".join(phrases) for gap in (1, 200)]
    documents += [*phrases, "who is the president of Peru", f"{documents[1]} {edited(item)}"]
    items = [item, "who is the president of Chile"]
    assert found(documents, items) == {(1, 1): "edited", (12, 1): "edited"}


def test_an_edited_copy_is_found_in_wrapped_prose_and_in_other_columns(cli, data):
    lines = gsm8k_questions(data)[:50]
    paragraphs = [textwrap.fill(edited(line), 60) for line in lines]
    write("prose.txt", "\n\n".join(paragraphs))
    write("chat.jsonl", [{"text": "No idea.", "asked": edited(words("q", 30))}])
    write("i.txt", [words("q", 30)])
    write("items.jsonl", [{"text": line} for line in lines])
    rows = tallygram.overlap("prose.txt", items="items.jsonl")
    summary = tallygram.decontaminate("prose.txt", items="items.jsonl")
    assert summary["contaminated"] == rows["file"].count() > 0.9 * len(lines)
    cli.ok("decontaminate", "chat.jsonl", "--items", "i.txt", "-o", "k/", "--dropped", "r.csv")
    assert pl.read_csv("r.csv")["match", "match_kind"].rows() == [(words("q", 5), "edited")]


def test_edited_gsm8k_questions_are_found_and_none_in_the_novels(data):
    questions = gsm8k_questions(data)
    novels = " ".join(zst_lines(data / "novels/test.txt.zst"))
    matches = found([*map(edited, questions[:200]), novels], questions)
    assert {(n, n) for n in range(1, 201)} <= {*matches}
    assert max(line for line, _ in matches) == 200
