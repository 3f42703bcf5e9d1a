import random
import textwrap

import polars as pl
import pytest
from helpers import random_corpus, write, zst_lines

import tallygram
from tallygram.corpus import ngram_index


def ngrams(words, order):
    return [tuple(words[start : start + order]) for start in range(len(words) - order + 1)]


def slow_coverage(item, streams, order):
    if not (order := min(order, len(item.split()))):
        return None
    known = {ngram for stream in streams for ngram in ngrams(stream.split(), order)}
    starts = [n for n, ngram in enumerate(ngrams(item.split(), order)) if ngram in known]
    covered = {start + step for start in starts for step in range(order)}
    return len(covered) / len(item.split())


@pytest.mark.parametrize("order", [1, 2, 3, 5, 7])
@pytest.mark.parametrize("records", [False, True])
def test_coverage_is_that_of_a_set_of_ngrams(order, records, small_parts):
    lines = random_corpus(order, lines=300, words=6)
    items = random_corpus(99, lines=80, words=8, longest=14)
    corpus = write("c.jsonl", [{"text": t} for t in lines]) if records else write("c.txt", lines)
    rows = tallygram.overlap(corpus, items=items, order=order, min_words=1)
    streams = lines if records else [" ".join(lines)]
    assert rows["coverage"].to_list() == [slow_coverage(item, streams, order) for item in items]


def test_equal_hashes_make_no_match(monkeypatch):
    real = ngram_index._hashes
    monkeypatch.setattr(ngram_index, "_hashes", lambda *given: real(*given) * 0)
    rows = tallygram.overlap(["b a b b"], items=["a a"], order=2)
    assert rows["status"].to_list() == ["clean"]


def test_a_wrapped_item_is_found_and_a_blank_one_is_not_called_clean(cli):
    words = [f"word{number}" for number in range(20)]
    wrapped = [" ".join(words[start : start + 6]).upper() + "," for start in range(0, 20, 6)]
    write("corpus.txt", ["Yes.", "", *wrapped])
    texts = {"a": " ".join(words), "b": "Yes.", "c": " ".join(words[::-1]), "d": ""}
    write("items.jsonl", [{"id": key, "question": text} for key, text in texts.items()])
    said = cli.ok("overlap", "corpus.txt", "--items", "items.jsonl", "-o", "found.parquet").err
    assert "1 of 4 items have no words" in said
    assert cli.sql("found.parquet", "select id, status, coverage, file, line from found") == [
        ("a", "contaminated", 1, "corpus.txt", 3),
        ("b", "contaminated", 1, "corpus.txt", 1),
        ("c", "clean", 0, None, None),
        ("d", "too_short", None, None, None),
    ]


def test_no_match_runs_from_one_file_into_the_next(cli):
    write("corpus/1.txt", "a b"), write("corpus/2.txt", "c d")
    shown = cli.ok("overlap", "corpus", "--items", write("items.txt", "a b c d"), "-n", 3).out
    assert "No 3-gram of any item" in shown


def test_text_without_spaces_is_matched_by_character():
    passage = "吾輩は猫である名前はまだ無いどこで生れたか"
    rows = tallygram.overlap([passage[:9], passage[9:]], items=[passage[2:18]])
    assert rows["status"].to_list() == ["clean"]  # rows of a list are separate documents
    write("corpus.txt", [passage[:9], passage[9:]])
    assert tallygram.overlap("corpus.txt", items=[passage[2:18]])["coverage"].to_list() == [1]


@pytest.mark.parametrize("with_ids", [True, False])
def test_the_result_slices_an_evaluation(cli, with_ids):
    write("corpus.txt", "a b c")
    texts, preds = ["a b c", "x y z", "?", "z y x"], ["a b c", "x y z", "", "no"]
    if with_ids:
        gold = write("gold.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
        pred = write("pred.jsonl", [{"id": n, "text": t} for n, t in enumerate(preds)][::-1])
    else:
        gold, pred = write("gold.txt", texts), write("pred.txt", preds)
    cli.ok("overlap", "corpus.txt", "--items", gold, "-n", 2, "-o", "found.parquet")
    command = ["eval", "text", "--gold", gold, "--pred", pred, "--metrics", "exact_match"]
    cli.ok(*command, "--slices", "found.parquet", "--by", "status", "-o", "report")
    assert cli.sql("report", "select slice, value, n from metrics order by slice") == [
        ("status=clean", 0.5, 2),
        ("status=contaminated", 1, 1),
        ("status=too_short", 0, 1),
        (None, 0.5, 4),
    ]
    pl.read_parquet("found.parquet").head(3).write_parquet("fewer.parquet")
    assert "same items" in cli.refused(*command, "--slices", "fewer.parquet", "--by", "status")


def test_refusals(cli):
    corpus, items = write("corpus.txt", "a b"), write("items.jsonl", [{"a": "x", "b": "y"}])
    assert "--item-column" in cli.refused("overlap", corpus, "--items", items)
    assert "empty" in cli.refused("overlap", corpus, "--items", write("none.txt", ""))
    assert "empty" in cli.refused("overlap", "none.txt", "--items", corpus, "-n", 2)


def test_planted_passages_are_all_found_and_no_others(data):
    chance, lines = random.Random(0), zst_lines(data / "novels/test.txt.zst")
    items = chance.sample(sorted({line for line in lines if len(line.split()) > 30}), 400)
    corpus = zst_lines(sorted((data / "novels/train").iterdir())[0])
    for item in items[:200]:
        wrapped = textwrap.fill(item.title(), chance.randint(20, 70), break_long_words=False)
        corpus.insert(chance.randrange(len(corpus)), wrapped)
    rows = tallygram.overlap(write("corpus.txt", corpus), items=items)
    assert rows["coverage"].to_list() == [1] * 200 + [0] * 200


def test_slices_with_ids_never_pair_by_position_unasked(cli):
    rows = ["qid,reference,prediction", "q1,a b,a b", "q2,x y,no"]
    shown = cli.ok(
        "overlap", write("c.txt", "a b"), "--items", write("g.csv", rows), "-n", 2, "-o", "o.csv"
    )
    assert "column 'reference'" in shown.out
    swapped = write("swapped.csv", [rows[0], rows[2], rows[1]])
    command = ["eval", "text", "--gold", swapped, "--slices", "o.csv", "--by", "status"]
    assert "--id" in cli.refused(*command)
    cli.ok(*command, "--id", "qid", "--metrics", "exact_match", "-o", "r")
    assert cli.sql("r", "select value from metrics where slice = 'status=clean'") == [(0,)]


def test_a_match_across_lines_or_blocks_counts_once(small_parts):
    lines = random_corpus(5, lines=300, words=3, longest=4)
    words = [(word, line) for line, text in enumerate(lines, 1) for word in text.split()]
    found = {}
    for run in ngrams(words, 4):
        found.setdefault(" ".join(word for word, _ in run), []).append(run[0][1])
    rows = tallygram.overlap(write("c.txt", lines), items=[*found], order=4)
    assert rows["line", "occurrences"].rows() == [(at[0], len(at)) for at in found.values()]
