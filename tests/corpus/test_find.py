import json
import random
import re
import textwrap
import unicodedata
from collections import Counter
from fnmatch import fnmatchcase

import pytest
from helpers import write

import tallygram
from tallygram.cli.main import main
from tallygram.tasks.corpus.explore import concordance
from tallygram.text import token_spans as long_spans

WORDS = ["as", "As", "far", "ΟΔΟΣ", "İz", "cafe\u0301", "Café", "so\u00adft", "كِتَاب", "猫", ","]
PHRASES = ["as", "as * as", "* café", "οδος *", "as as", "İz * * soft", "猫 ,", "* كِتَاب *", "no"]
PHRASES += ["a*", "*s *a*", "c*é * as", "οδος*", "*s* f*r"]


def random_lines(seed, count):
    pick = random.Random(seed)
    return [" ".join(pick.choices(WORDS, k=pick.randrange(12))) for _ in range(count)]


def folded(word):
    return unicodedata.normalize("NFC", word.lower().replace("\u00ad", ""))


def slow_matches(text, fold=folded):
    """Each match's phrase, start and end, in a text whose tokens have spaces between them."""
    words = list(re.finditer(r"\S+", text))
    for start in range(len(words)):
        for phrase in PHRASES:
            wanted = fold(phrase).split()
            own = words[start : start + len(wanted)]
            pairs = zip(wanted, own, strict=False)
            if len(own) == len(wanted) and all(fnmatchcase(fold(b[0]), a) for a, b in pairs):
                yield phrase, own[0].start(), own[-1].end()


def slow_rows(numbered, fold=folded):
    return [
        (phrase, line, text[:start][-9:], text[start:end], text[end:][:9])
        for line, text in numbered
        for phrase, start, end in slow_matches(text, fold)
    ]


def summary(capsys, *arguments):
    assert main(["find", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(("tokenizer", "fold"), [("unicode", folded), ("whitespace", str)])
def test_lines_are_those_of_a_slow_search(tokenizer, fold, small_parts):
    lines = random_lines(1, 80)
    corpus = write("c.txt", "\ufeff" + "\r\n".join(lines))
    rows = tallygram.find(corpus, phrase=PHRASES, context=9, tokenizer=tokenizer)
    assert rows.drop("source", "file", "id").rows() == slow_rows(enumerate(lines, 1), fold)


def test_records_of_several_lines_are_counted_by_a_column(small_parts, capsys):
    kinds = [["a", 7, None][seed % 3] for seed in range(18)]
    texts = [random_lines(seed, 4) for seed in range(18)]
    records = [{"text": "\r\n".join(t), "kind": k} for t, k in zip(texts, kinds, strict=True)]
    corpus = write("c.jsonl", [*records, {"text": "nothing here", "kind": "z"}])
    expected = slow_rows((line, text) for line, own in enumerate(texts, 1) for text in own)
    rows = tallygram.find(corpus, phrase=PHRASES, context=9, by="kind")
    assert rows.drop("source", "file", "id").rows() == expected

    write("p.txt", PHRASES)
    found = summary(capsys, "c.jsonl", "--phrases", "p.txt", "--by", "kind")
    names = [str(kind or "(missing)") for kind in kinds]
    counts, words = Counter((row[0], names[row[1] - 1]) for row in expected), Counter(z=2)
    for name, own in zip(names, texts, strict=True):
        words[name] += len(" ".join(own).split())
    assert found["count"] == len(expected)
    assert [tuple(row.values()) for row in found["sources"]] == [
        (phrase, name, counts[phrase, name], size, pytest.approx(counts[phrase, name] * 1e6 / size))
        for phrase in PHRASES
        for name, size in sorted(words.items(), key=lambda row: (row[0] != "7", row))
    ]


def test_a_match_in_wrapped_prose_has_its_own_line(small_parts):
    sentences = [f"Go {line} x ." for line in random_lines(2, 60)]
    paragraphs = (" ".join(sentences[start : start + 6]) for start in range(0, 60, 6))
    text = "\n\n".join(textwrap.fill(paragraph, 30) for paragraph in paragraphs)
    expected = [
        (phrase, text.count("\n", 0, each.start() + start) + 1, each[0][start:end].split())
        for each in re.finditer(r"Go[^.]*\.", text)
        for phrase, start, end in slow_matches(each[0])
    ]
    rows = tallygram.find(write("c.txt", text), phrase=PHRASES, split="sentences")
    assert [(row[0], row[3], row[5].split()) for row in rows.rows()] == expected


@pytest.mark.parametrize(
    ("tokenizer", "phrase", "matches"),
    [
        ("unicode", r"\* *", ["* Well"]),
        ("unicode", "我*你", ["我爱你"]),
        ("unicode", "well *", ["Well-", "well,"]),
        ("words", "well * well", ["Well-known, well"]),
        ("scikit-learn", "known well", ["known, well"]),
        ("unicode", "WEL*-*n", ["Well-known"]),
        ("scikit-learn", "k* *", ["known, well"]),
        ("whitespace", "*-*", ["Well-known,"]),
        ("whitespace", r"\**", ["*"]),
        ("char", ", *e", [", we"]),
    ],
)
def test_a_phrase_is_cut_as_the_text_is(tokenizer, phrase, matches):
    corpus = write("c.txt", ["<s> * Well-known, well, 我爱你 </s>"])
    assert tallygram.find(corpus, phrase=phrase, tokenizer=tokenizer)["match"].to_list() == matches


def test_files_without_a_match_are_listed(capsys):
    write("c/a.txt", ["a a a a"]), write("c/b.txt", ["b"]), write("c/c.txt", "")
    found = summary(capsys, "c", "--phrase", "a a")
    assert [(row["count"], row["per_million"]) for row in found["sources"]] == [
        (3, 750_000),
        (0, 0),
        (0, None),
    ]
    assert tallygram.find("c", phrase="z").shape == (0, 8)


@pytest.mark.parametrize(
    ("phrase", "problem"),
    [("", "no word"), ("* *", "no word"), ("**", "no word"), ("<s> a", "marker")],
)
def test_a_phrase_that_would_mislead_is_refused(phrase, problem):
    with pytest.raises(tallygram.InputError, match=problem):
        tallygram.find(["a b"], phrase=phrase)


@pytest.mark.parametrize("tokenizer", ["unicode", "whitespace", "char"])
@pytest.mark.parametrize("phrase", ["don't", "don’t"])
def test_either_apostrophe_finds_both(tokenizer, phrase):
    texts, how = ["I don’t know", "They don't care"], {"phrase": phrase, "tokenizer": tokenizer}
    assert tallygram.find(texts, **how)["match"].to_list() == ["don’t", "don't"]
    assert tallygram.find(texts, **how, fold="none")["match"].to_list() == [phrase]


def test_a_line_of_several_marked_sentences():
    rows = tallygram.find(write("c.txt", ["<s> x a </s> <s> b a </s>"]), phrase=["* a", "a b"])
    assert rows["match"].to_list() == ["x a", "b a"]


@pytest.mark.parametrize("tokenizer", ["unicode", "whitespace", "char"])
def test_a_long_line_is_quoted_a_piece_at_a_time(tokenizer, monkeypatch):
    corpus = write("c.txt", [" ".join(random_lines(3, 60)).replace(" 猫 ", "猫"), "as as"])
    whole = tallygram.find(corpus, phrase=PHRASES, tokenizer=tokenizer)
    held, real = [], long_spans.token_spans

    def measured(texts, tokenizer):
        held.append(len(texts[0]))
        return real(texts, tokenizer)

    monkeypatch.setattr(concordance, "_CHARACTERS_AT_ONCE", 100)
    monkeypatch.setattr(long_spans, "_PIECE_CHARACTERS", 30)
    monkeypatch.setattr(long_spans, "_PIECES_AT_ONCE", 7)
    monkeypatch.setattr(long_spans, "token_spans", measured)
    assert tallygram.find(corpus, phrase=PHRASES, tokenizer=tokenizer).equals(whole)
    assert whole.height > 10 and max(held) < 100


def test_a_sigma_before_a_wildcard_need_not_end_the_word():
    assert tallygram.find(["ΚΟΣΜΟΣ κος"], phrase="ΚΟΣ*")["match"].to_list() == ["ΚΟΣΜΟΣ", "κος"]


def test_a_match_has_its_records_id(cli, small_parts):
    records = [{"doc_id": f"d{n}", "url": f"u{n}", "text": f"x\nw{n % 7} y"} for n in range(40)]
    records[3]["doc_id"], records[10]["doc_id"] = None, [["nested"]]
    corpus = write("c.jsonl", records)
    assert tallygram.find(corpus, phrase="w3")["id"].to_list() == [
        *(None, None, "d17", "d24", "d31", "d38")
    ]
    assert tallygram.find(corpus, phrase="w6", id="url")["id"][0] == "u6"
    assert "d17" in cli.ok("find", corpus, "--phrase", "w3").out
    assert "no column 'uri'" in cli.refused("find", corpus, "--phrase", "absent", "--id", "uri")
    table = write("c.csv", ["id,text", "007,a b", "008,b"])
    assert tallygram.find(table, phrase="b")["id"].to_list() == ["007", "008"]
    assert " id " not in cli.ok("find", write("c.txt", ["a b"]), "--phrase", "b").out
