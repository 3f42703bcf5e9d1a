import itertools
import json
import random
from pathlib import Path

import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.tasks.corpus.clean import find_near_copies, verify_near_copies

SCRIPTS = {
    "latin": ([f"w{n}" for n in range(3000)], " "),
    "han": ([chr(0x4E00 + n) for n in range(3000)], ""),
    # These words differ only in their vowel marks, which some tools drop.
    "devanagari": (["क" + "क".join(m) for m in itertools.product("ािीुूेैो", repeat=4)], " "),
}


def shingles(words, n=5):
    return {tuple(words[at : at + n]) for at in range(max(len(words) - n + 1, 1))}


def jaccard(first, second):
    return len(first & second) / len(first | second)


def planted(seed, vocabulary, originals=250):
    """Each text, and a copy of it with up to eight words changed, in any order."""
    chance, texts = random.Random(seed), []
    for _ in range(originals):
        words = chance.choices(vocabulary, k=chance.randint(60, 200))
        copy = list(words)
        for place in chance.sample(range(len(copy)), chance.randint(0, 8)):
            copy[place] = chance.choice(vocabulary)
        texts += [words, copy]
    chance.shuffle(texts)
    return texts


def brute_force(texts, threshold):
    """By a dropped document's number: the first kept one like it, and their similarity."""
    sets, kept, found = [shingles(words) for words in texts], [], {}
    for number, own in enumerate(sets):
        like = ((other, jaccard(own, sets[other])) for other in kept if own & sets[other])
        if first := next((pair for pair in like if pair[1] >= threshold), None):
            found[number + 1] = (first[0] + 1, first[1])
        else:
            kept.append(number)
    return found


def found_in(path):
    rows = pl.read_parquet(path).filter(~pl.col("kept")).select("document", "cluster", "jaccard")
    return {document: (cluster, value) for document, cluster, value in rows.rows()}


@pytest.mark.parametrize(
    ("script", "threshold"), [("latin", 0.8), ("latin", 0.6), ("han", 0.8), ("devanagari", 0.9)]
)
def test_near_duplicates_are_those_of_brute_force(script, threshold, monkeypatch):
    monkeypatch.setattr(find_near_copies, "_KEYS_AT_ONCE", 200)
    monkeypatch.setattr(verify_near_copies, "_VERIFIED_AT_ONCE", 50)
    vocabulary, space = SCRIPTS[script]
    texts = planted(1, vocabulary)
    for number in range(3):
        write(f"in/{number}.txt", [space.join(t) for t in texts[number * 200 :][:200]])
    summary = tallygram.dedup("in", near=threshold, clusters="c.parquet")
    true, found = brute_force(texts, threshold), found_in("c.parquet")
    assert 30 < len(true) < 245  # so pairs lie on both sides of the threshold
    assert found.items() <= true.items() and len(found) >= 0.98 * len(true)
    assert (summary["dropped"], summary["clusters"]) == (len(found), len(found))


def test_a_document_goes_only_for_one_that_stays():
    words = [f"w{n}" for n in range(140)]
    drifting = [words[start : start + 100] for start in (0, 8, 16, 8, 0)]
    tallygram.dedup([" ".join(text) for text in drifting], "k.jsonl", dropped="d.csv", near=0.8)
    assert pl.read_ndjson("k.jsonl")["source_line"].to_list() == [1, 3]
    dropped = pl.read_csv("d.csv")["source_line", "dropped", "duplicate_of_line", "jaccard"]
    near = ("near_duplicate", 1, 88 / 104)
    assert dropped.rows() == [(2, *near), (4, *near), (5, "duplicate", 1, 1.0)]


def test_exact_means_the_same_text_and_near_the_same_words(cli):
    texts = ["Good day.", "good day", "Good day.", "good night", "👍", "👎", "👍", "good day "]
    docs = write("d.jsonl", [{"id": n % 5 or None, "text": t} for n, t in enumerate(texts)])
    assert cli.json("dedup", docs, "--clusters", "c.csv")["kept"] == 6
    assert pl.read_csv("c.csv")["cluster", "line", "id", "kept"].rows() == [
        (1, 1, None, True),
        (1, 3, 2, False),
        (5, 5, 4, True),
        (5, 7, 1, False),
    ]
    cli.ok("dedup", docs, "--near", 0.8, "-o", "k.jsonl")
    assert pl.read_ndjson("k.jsonl")["text"].to_list() == ["Good day.", "good night", "👍", "👎"]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("C++", "C#", 2),
        ("if (a < b) return a;", "if (a > b) return a;", 2),
        ("x = a - b", "x = a * b", 2),
        ("if x != y", "if x = y", 2),
        ("It is -5 outside", "It is 5 outside", 2),
        ("It costs $5", "It costs €5", 2),
        ("What is 5!", "What is 5", 2),
        ("Great 👍", "Great 👎", 2),
        ("See you :)", "See you :(", 2),
        ("“Well-known, isn’t it?”", "well known isn't it", 1),
        ("你好，世界。", "你好世界", 1),
    ],
)
def test_symbols_tell_texts_apart_but_the_punctuation_of_prose_does_not(first, second, kept):
    assert tallygram.dedup([first, second], near=0.8)["kept"] == kept


def test_corpora_with_nothing_to_compare(cli):
    assert cli.json("dedup", write("a.txt", ["one"]), "--near", 0.8)["kept"] == 1
    assert cli.json("dedup", write("b.txt", ["!", "?"]), "--near", 1)["kept"] == 2
    assert "every document is empty" in cli.refused("dedup", write("d.jsonl", [{"text": " "}]))
    assert "needs --near" in cli.refused("dedup", "a.txt", "--order", 3)
    assert "400 MB" in cli.refused("dedup", "a.txt", "--near", 0.8, "--memory", "300MB")
    assert "from 0.1 to 1" in cli.refused("dedup", "a.txt", "--near", 80)


def test_copies_are_found_among_pages_of_one_template():
    """Any two pages have a similarity of 0.77, and a page and its copy of 0.82."""
    chance, vocabulary = random.Random(0), SCRIPTS["latin"][0]
    template = chance.choices(vocabulary, k=200)
    pages = [template + [f"p{page}x{n}" for n in range(30)] for page in range(1500)]
    copies = [page[:208] + chance.choices(vocabulary, k=22) for page in pages[-300:]]
    summary = tallygram.dedup([" ".join(page) for page in pages + copies], near=0.8, strict=True)
    assert 297 <= summary["dropped"] <= 300


@pytest.mark.parametrize("threshold", [0.5, 0.75, 0.9])
def test_crowded_pages_of_any_length_are_judged_as_by_brute_force(threshold, monkeypatch):
    # With these, every document is crowded, so prefix filtering alone must find every pair.
    monkeypatch.setattr(find_near_copies, "_MOST_IN_A_BUCKET", 0)
    monkeypatch.setattr(find_near_copies, "band_keys", in_one_bucket(find_near_copies.band_keys))
    monkeypatch.setattr(verify_near_copies, "_VERIFIED_AT_ONCE", 50)
    chance, vocabulary = random.Random(threshold), SCRIPTS["latin"][0]
    parts = [chance.choices(vocabulary, k=chance.randint(3, 40)) for _ in range(7)]
    pages = [
        [word for part in parts if chance.random() < 0.7 for word in part]
        + [*chance.choices(vocabulary, k=chance.randint(0, 25)), f"page{number}"]
        for number in range(450)
    ]
    for number in range(3):
        write(f"in/{number}.txt", [" ".join(page) for page in pages[number * 150 :][:150]])
    tallygram.dedup("in", near=threshold, clusters="c.parquet", input_format="text")
    true = brute_force(pages, threshold)
    assert 10 < len(true) < 440
    assert found_in("c.parquet") == true


def in_one_bucket(band_keys):
    return lambda *arguments: band_keys(*arguments) * 0 + (1 << 60)


def test_gates_judge_the_summary(cli):
    docs = write("d.txt", ["a", "a", "b", "c"])
    result = cli("dedup", docs, "-o", "k.txt", "--gate", "dropped_rate <= 0.2", "--json")
    [verdict] = json.loads(result.out)["gates"]
    assert (result.code, verdict["value"], Path("k.txt").exists()) == (3, 0.25, False)
    cli.ok("dedup", docs, "--gate", "kept >= 3")
    assert "did you mean dropped?" in cli.refused("dedup", docs, "--gate", "droped <= 1")
    assert "write 5% as 0.05" in cli.refused("dedup", docs, "--gate", "dropped_rate <= 5")
    assert "plain limit" in cli.refused("dedup", docs, "--gate", "kept not worse")


def test_answers_to_different_prompts_are_not_dropped_unasked(cli):
    file = write("d.jsonl", [{"prompt": "a?", "text": "yes"}, {"prompt": "b?", "text": "yes"}])
    assert "--text-column" in cli.refused("dedup", file)
    assert cli.json("dedup", file, "--text-column", "prompt")["kept"] == 2
