"""The values of `clean`'s rules, against a slow oracle and against datatrove's verdicts."""

import json
import random
import re
import string
import unicodedata
from contextlib import nullcontext

import polars as pl
import pytest
from datatrove.data import Document
from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter
from datatrove.utils.word_tokenizers import WordTokenizer

from tallygram.command.compiling import compiling_everything
from tallygram.corpus.rule_values import plain_lines, rule_values, words_of
from tallygram.corpus.settings.rules import RULES, CleanSettings
from tallygram.tasks.corpus.clean.apply_rules import fails

STOP_WORDS = ["the", "be", "to", "of", "and", "that", "have", "with"]
# Some spell each other when they are joined, as "a" "bc" and "ab" "c" do.
PIECES = [
    "a",
    "bc",
    "ab",
    "c",
    "The",
    "harbour,",
    "(mill)",
    "Donaudampfschifffahrt",
    "internationalization",
    "don't",
    "12",
    "3.5",
    "#",
    "#tag",
    "...",
    "…",
    "so....",
    "-",
    "•",
    "|",
    "$$",
    ",",
    "©",
    "😀",
    "שלום",
    "नमस्ते",
    "港口",
    "渡船在早上",
    "フェリーは",
    "เรือข้ามฟาก",
    "the",
    "be",
    "to",
    "of",
    "and",
    "that",
    "have",
    "with",
]


def random_text(chance):
    pieces = chance.sample(PIECES, chance.randint(1, len(PIECES)))
    pieces += [f"word{i}" for i in range(chance.choice([0, 5, 100]))]
    start, end = chance.choice(["", "", "- ", " • "]), chance.choice(["", "", "...", "… "])
    lines = []
    for _ in range(chance.randint(1, 12)):
        line = " ".join(chance.choices(pieces, k=chance.randint(0, 14)))
        line = start * (chance.random() < 0.95) + line + end * (chance.random() < 0.4)
        lines.append(chance.choice(lines) if lines and chance.random() < 0.2 else line)
    return "".join(line + chance.choice(["\n", "\n", "\n\n", "\n\n\n"]) for line in lines).strip()


@pytest.fixture(scope="module")
def texts():
    chance = random.Random(0)
    made = plain_lines(pl.Series([random_text(chance) for _ in range(250)]))
    return [text for text in made if words_of(text)]


def slow_values(text):
    words, lines = words_of(text), text.splitlines()
    counted = [word for word in words if word.strip(string.punctuation)]
    values = {
        "words": len(counted),
        "word_length": len("".join(counted)) / max(len(counted), 1),
        "letter_words": sum(any(map(str.isalpha, word)) for word in words) / len(words),
        "stop_words": sum(word in words for word in STOP_WORDS),
        "hashes": text.count("#") / len(words),
        "ellipses": (text.count("...") + text.count("…")) / len(words),
        "bullet_lines": sum(line.strip().startswith(("•", "-")) for line in lines) / len(lines),
        "ellipsis_lines": sum(line.strip().endswith(("...", "…")) for line in lines) / len(lines),
    }
    for name, breaks in (("line", "\n+"), ("paragraph", "\n\n+")):
        parts = re.split(breaks, text)
        repeats = [part for i, part in enumerate(parts) if part in parts[:i]]
        values[f"repeated_{name}s"] = len(repeats) / len(parts)
        values[f"repeated_{name}_chars"] = len("".join(repeats)) / len(text)
    for n in range(2, 5):
        ngrams = [" ".join(words[i : i + n]) for i in range(len(words) - n + 1)]
        top = max(ngrams, key=ngrams.count, default="")
        values[f"top_{n}gram"] = len(top) * ngrams.count(top) / len(text)
    for n in range(5, 11):
        seen, repeats, rest = [], "", words
        while len(rest) >= n:
            ngram = "".join(rest[:n])
            if ngram in seen:
                repeats, rest = repeats + ngram, rest[n:]
            else:
                seen, rest = [*seen, ngram], rest[1:]
        values[f"repeated_{n}grams"] = len(repeats) / len(text)
    return values


@pytest.mark.parametrize("compiled", [False, True])
def test_values_equal_the_oracles(texts, compiled):
    few = texts if compiled else texts[:60]
    with compiling_everything() if compiled else nullcontext():
        found = rule_values(pl.Series(["", *few, " \n"])).to_dicts()
    assert found[1:-1] == [slow_values(text) for text in few]
    assert {*found[0].values(), *found[-1].values()} == {0}


class Words(WordTokenizer):
    def __init__(self, texts):
        self.known = {text: words_of(text) for text in texts}

    def word_tokenize(self, text):
        return self.known[text]

    sent_tokenize = span_tokenize = None


REPETITION = {
    "repeated_paragraphs": "dup_para_frac",
    "repeated_paragraph_chars": "dup_para_char_frac",
    "repeated_lines": "dup_line_frac",
    "repeated_line_chars": "dup_line_char_frac",
}
QUALITY = {
    "min_words": "min_doc_words",
    "max_words": "max_doc_words",
    "min_word_length": "min_avg_word_length",
    "max_word_length": "max_avg_word_length",
    "hashes": "max_symbol_word_ratio",
    "ellipses": "max_symbol_word_ratio",
    "bullet_lines": "max_bullet_lines_ratio",
    "ellipsis_lines": "max_ellipsis_lines_ratio",
    "letter_words": "max_non_alpha_words_ratio",
    "stop_words": "min_stop_words",
}


def datatrove_fails(name, limit, texts, words):
    """With all its other rules off."""
    if name in QUALITY:
        limits = dict.fromkeys(QUALITY.values()) | {QUALITY[name]: limit}
        peer = GopherQualityFilter(**limits, language=words)
    else:
        limits = dict.fromkeys(REPETITION.values()) | {"top_n_grams": (), "dup_n_grams": ()}
        if name in REPETITION:
            limits[REPETITION[name]] = limit
        else:
            n = int(re.search(r"\d+", name)[0])
            limits["top_n_grams" if n < 5 else "dup_n_grams"] = [(n, limit)]
        peer = GopherRepetitionFilter(**limits, language=words)
    # Hashes and ellipses share one limit there, so each is judged with the other's signs hidden.
    hidden = {"hashes": "[.…]", "ellipses": "#"}.get(name)
    for text in texts:
        shown = re.sub(hidden, "x", text) if hidden else text
        words.known[shown] = words.known[text]
        yield peer.filter(Document(shown, "1")) is not True


def assert_verdicts_equal_datatroves(texts):
    values = rule_values(pl.Series(texts)).with_columns(blank=False, language=pl.lit("en"))
    words, dropping = Words(texts), set()
    for default in RULES:
        column = values[default.column]
        # A value that a text has is also the test of "above" against "at least".
        for limit in {default.limit, column.filter(column > 0).quantile(0.5)} - {None}:
            settings = CleanSettings(inputs=(), language=("en",), rule=((default.name, limit),))
            (rule,) = (each for each in settings.rules_in_force if each.name == default.name)
            ours = values.select(fails(rule)).to_series().to_list()
            assert ours == [*datatrove_fails(rule.name, limit, texts, words)], (rule.name, limit)
            if len({*ours}) == 2:
                dropping.add(rule.name)

    peers = [GopherRepetitionFilter(language=words), GopherQualityFilter(language=words)]
    rules = CleanSettings(inputs=(), language=("en",)).rules_in_force
    kept = values.select(~pl.any_horizontal(map(fails, rules))).to_series().to_list()
    assert kept == [all(p.filter(Document(text, "1")) is True for p in peers) for text in texts]
    return dropping


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # datatrove's mean of no words
def test_verdicts_equal_datatroves_on_random_texts(texts):
    assert assert_verdicts_equal_datatroves(texts) == {rule.name for rule in RULES}


def test_verdicts_equal_datatroves_on_real_documents(data):
    names = ["mlqe-pe/en-de.src", *(f"wmt23/en-{code}/refA.txt" for code in ("de", "he", "zh"))]
    files = [(data / name).read_text().splitlines() for name in names]
    for name in ("hin_Deva", "tha_Thai"):
        lines = (data / f"flores/{name}.jsonl").read_text().splitlines()
        files.append([json.loads(line)["reference"] for line in lines])
    texts = ["\n".join(lines[i : i + 6]).strip() for lines in files for i in range(0, 120, 6)]
    assert len(assert_verdicts_equal_datatroves(texts)) > 10


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Don't,” she said — twice… (3.5 km)", "Don't she said twice 3.5 km"),
        ("« Oui ! » a | b ### • #tag", "Oui a | b ### • #tag"),
        ("渡船在早上出发，2024年。", "渡船 在早 上出 发 2024 年"),
        ("フェリーは港を出ました。", "フェリー は 港 を 出 ました"),
        ("เรือข้ามฟาก", "เรือข้ ามฟา ก"),
        ("नाव सुबह चलती है ।", "नाव सुबह चलती है"),
        (unicodedata.normalize("NFD", "Fähre, früh."), unicodedata.normalize("NFD", "Fähre früh")),
    ],
)
def test_words(text, words):
    assert words_of(text) == words.split()


def test_how_lines_were_saved_changes_no_value():
    text = "The ferry leaves...\n\n- at noon\n\nor later\n\nif it rains\n\nor later"
    forms = [text, text.replace("\n", "\r\n"), text.replace("\n\n", "\n \t\n"), f"\n{text}\n"]
    assert rule_values(pl.Series(forms)).n_unique() == 1
