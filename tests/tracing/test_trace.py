"""`trace`, against brute force and as users call it."""

import random
import textwrap
from pathlib import Path

import pytest
from helpers import peer, write

import tallygram
from tallygram.tasks.tracing import trace_batch

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")

SEEN = "the ferry leaves the harbour at seven and returns before dusk"
FRESH = "the harbour leaves at dusk and the ferry before seven returns"
SCRIPTS = [["a", "b", "c", "dé"], ["港", "口", "风", "船"], ["ים", "רוח", "נמל", "אי"]]


@pytest.fixture
def index(cli):
    write("corpus.txt", [SEEN, "who rows the boat"])
    cli.ok("index", "corpus.txt", "-o", "ix")
    return "ix"


def occurrences(documents, span):
    size = len(span)
    return [
        place
        for place, words in documents
        for at in range(len(words))
        if words[at : at + size] == span
    ]


def brute_force(documents, texts, min_words):
    """Each text's figures, the copies and the novelty, straight from their definitions."""
    figures, copies, novelty = [], [], {}
    for id, words in enumerate(texts, 1):
        spans = [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1)]
        found = {(a, b): occurrences(documents, words[a:b]) for a, b in spans}
        for (a, b), places in found.items():
            ngrams, novel = novelty.get(b - a, (0, 0))
            novelty[b - a] = ngrams + 1, novel + (not places)
        known = [span for span in spans if found[span]]
        covered = set()
        for a, b in known:
            if b - a >= min_words and not any(c <= a and b <= d for c, d in {*known} - {(a, b)}):
                places = found[a, b]
                copies.append((str(id), a, b - a, " ".join(words[a:b]), len(places), *places[0]))
                covered |= {*range(a, b)}
        copied = "empty" if not words else "yes" if covered or found[0, len(words)] else "no"
        longest = max((b - a for a, b in known), default=0)
        figures.append((len(words), len(covered), longest, copied))
    return figures, copies, [(n, *counts) for n, counts in sorted(novelty.items())]


@pytest.mark.parametrize("seed", range(3))
def test_views_and_metrics_equal_brute_force(seed, monkeypatch):
    chance, letters = random.Random(seed), SCRIPTS[seed % 3]
    monkeypatch.setattr(trace_batch, "BATCH_BYTES", 100)
    documents = []
    for shard in range(1 + seed % 3):
        name = f"corpus/{shard}.jsonl"
        own = [chance.choices(letters, k=chance.randint(1, 25)) for _ in range(8)]
        write(name, [{"id": f"{shard}-{n}", "text": " ".join(w)} for n, w in enumerate(own)])
        documents += [((name, n + 1, f"{shard}-{n}"), words) for n, words in enumerate(own)]
    texts = [
        chance.choices([*letters, "z"], [9, 9, 9, 9, 1], k=chance.randint(0, 18)) for _ in range(25)
    ]
    texts[3] = [*documents[1][1][-9:], *documents[2][1][:9]]
    rows = [{"text": " ".join(words), "part": str(n % 2)} for n, words in enumerate(texts)]
    min_words = chance.randint(1, 6)
    index = tallygram.index("corpus", tokenizer=["unicode", "whitespace"][seed % 2])
    report = tallygram.trace(index, write("t.jsonl", rows), min_words=min_words, by="part")

    figures, copies, novelty = brute_force(documents, texts, min_words)
    assert report.examples["words", "copied_words", "longest_copy", "copied"].rows() == figures
    assert report.table("copies").drop("run_id", "system").rows() == copies
    assert report.table("novelty")["n", "ngrams", "novel"].rows() == novelty
    values = {
        (s, metric): value for s, metric, value in report.metrics["slice", "metric", "value"].rows()
    }
    for name, own in ((None, figures), ("part=0", figures[::2]), ("part=1", figures[1::2])):
        words, copied, longest, _ = zip(*own, strict=True)
        assert values[name, "copied_rate"] == pytest.approx(sum(copied) / sum(words))
        assert values[name, "longest_copy"] == max(longest)


def test_gates_on_the_rate_and_on_the_longest_copy(cli, index):
    write("old.txt", [FRESH] * 30)
    write("one.txt", [FRESH] * 29 + [SEEN])
    write("many.txt", [FRESH, SEEN] * 15)

    def code(texts, gate):
        return cli("trace", index, "old.txt", texts, "--gate", gate).code

    assert code("one.txt", "copied_rate not worse than old") == 0
    assert code("many.txt", "copied_rate not worse than old") == 3
    assert code("one.txt", "longest_copy not worse than old") == 3
    assert code("one.txt", "longest_copy not worse than old by 9") == 0
    # Unrelated texts are tested on all that each has, and the copies lie beyond the first 30.
    write("more.txt", [FRESH] * 30 + [SEEN] * 40)
    result = cli("trace", index, "old.txt", "more.txt", "--gate", "copied_rate not worse than old")
    assert result.code == 3 and "unpaired" in result.out


def test_a_failed_gates_tables_have_whole_counts_short_texts_and_no_gold(cli, index):
    write("old.txt", [FRESH] * 30)
    write("new.txt", [FRESH] * 29 + [" ".join([SEEN, *[FRESH] * 30])])
    gate = ("--gate", "longest_copy not worse than old")
    assert cli("trace", index, "old.txt", "new.txt", "-o", "report", *gate).code == 3
    page = Path("report/report.html").read_text()
    figures, broken = (
        page.partition(f'<table class="{name}">')[2].partition("</table>")[0]
        for name in ("gate", "broken")
    )
    assert ">+9<" in figures
    assert "…</td>" in broken and "gold" not in broken


def test_runs_have_a_history_a_ranking_and_a_comparison(cli, index):
    night = (
        "trace",
        index,
        "model=t.txt",
        "-o",
        "reports/copies",
        "--gate",
        "copied_rate not worse",
    )
    write("t.txt", [FRESH] * 30)
    first = cli.json(*night, "--date", "2026-01-01")
    assert [*first["intervals"]] == ["copied_rate"]
    write("t.txt", [FRESH, SEEN] * 15)
    assert cli(*night, "--date", "2026-01-02").code == 3
    assert "copied_rate" in cli.ok("history", "reports").out
    assert "0.5" in cli.ok("leaderboard", "reports").out
    compared = cli.json("compare", "reports/copies", "reports/copies")["comparisons"]
    assert {row["metric"]: row["difference"] for row in compared}["longest_copy"] == 9
    write("corpus.txt", [FRESH])
    cli.ok("index", "corpus.txt", "-o", index)
    assert "another signature" in cli(*night, "--date", "2026-01-03").err


def chat(*turns):
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


@pytest.mark.parametrize(
    "record, flags",
    [
        ({"question": SEEN, "answer": "b"}, []),
        ({"prompt": FRESH, "response": f"{SEEN}<pad><pad>"}, []),
        ({"a": SEEN[:16], "b": SEEN[17:]}, ["--text-column", "a", "--text-column", "b"]),
        (chat(("system", FRESH), ("user", FRESH), ("assistant", SEEN)), []),
        (chat(("system", FRESH), ("user", SEEN)), []),
        (chat(("user", SEEN), ("assistant", FRESH)), ["--turns", "user"]),
    ],
)
def test_the_text_of_a_record(cli, index, record, flags):
    metrics = cli.json("trace", index, write("t.jsonl", [record] * 2), *flags)["metrics"]
    assert (metrics["copied_rate"], metrics["words"]) == (1, 22)


def test_doubtful_texts_are_refused(cli, index):
    write("both.jsonl", [{"text": SEEN, "prediction": FRESH}])
    assert "--text-column prediction" in cli.refused("trace", index, "both.jsonl")
    write("wrapped.txt", textwrap.wrap(f"{SEEN.capitalize()}. " * 40, 70))
    assert "wrapped" in cli.refused("trace", index, "wrapped.txt")
    assert "no words" in cli.refused("trace", index, write("blank.jsonl", [{"text": " "}]))


def test_texts_that_are_spelled_otherwise_than_the_corpus_are_refused(cli):
    raw = write("raw.txt", [f"{SEEN.capitalize()}, as a rule."] * 30)
    cut = write("cut.txt", [f"{SEEN} , as a rule ."] * 30)
    for corpus, texts in ((cut, raw), (raw, cut)):
        cli.ok("index", corpus, "--tokenizer", "whitespace", "-o", "ix")
        assert "--tokenizer words" in cli.refused("trace", "ix", texts)
        cli.ok("trace", "ix", texts, "--allow-mismatch")
        cli.ok("index", corpus, "--tokenizer", "words", "-o", "ix")
        assert cli.json("trace", "ix", texts)["metrics"]["copied_rate"] == 1


ITEMS = [SEEN, FRESH, "rows the boat", "the boat rows"]
BY_COPIED = ("--slices", "items", "--by", "copied", "-o", "scored")


def labelled(ids):
    rows = [{"question": text, "gold": "ab"[n % 2], "pred": "a"} for n, text in enumerate(ITEMS)]
    return [row | ({"id": id} if ids else {}) for row, id in zip(rows, ids or rows, strict=True)]


@pytest.mark.parametrize("ids", [None, [4, 3, 2, 1]])
@pytest.mark.parametrize("traced", ["lines", "records"])
def test_a_trace_slices_an_evaluation(cli, index, ids, traced):
    rows = labelled(ids)
    texts = (
        write("t.txt", ITEMS) if traced == "lines" else write("t.jsonl", rows[:: -1 if ids else 1])
    )
    cli.ok(
        "trace",
        index,
        texts,
        "--text-column",
        "text" if traced == "lines" else "question",
        "-o",
        "items",
    )
    cli.ok("eval", "labels", "--gold", write("gold.jsonl", rows), *BY_COPIED)
    query = "select slice, value from metrics where metric = 'accuracy' and n = 2 order by all"
    assert cli.sql("scored", query) == [("copied=no", 0), ("copied=yes", 1)]


def test_a_trace_that_does_not_fit_the_evaluation_is_refused(cli, index):
    rows = [row | {"qid": 5 - row["id"]} for row in labelled([1, 2, 3, 4])]
    evaluate = ("eval", "labels", "--gold", write("gold.jsonl", rows), *BY_COPIED)
    cli.ok("trace", index, "gold.jsonl", "-o", "items")
    assert "--text-column question" in cli.refused(*evaluate)
    cli.ok("trace", index, "gold.jsonl", "--text-column", "question", "-o", "items")
    assert "the same --id" in cli.refused(*evaluate, "--id", "qid")
    write("gold.jsonl", [row | {"question": FRESH} for row in rows])
    assert "trace it again" in cli.refused(*evaluate)


def test_the_page_marks_copies_beside_their_sources(cli):
    write(
        "corpus.jsonl", [{"id": "d<1>", "text": "Oh, the <i>Ferry</i> leaves. It returns at dusk."}]
    )
    cli.ok("index", "corpus.jsonl", "-o", "ix")
    cli.ok("trace", "ix", write("t.txt", ["So THE <i>ferry</i> leaves. It sinks."]), "-o", "r")
    page = Path("r/report.html").read_text(encoding="utf-8")
    assert "So <mark>THE &lt;i&gt;ferry&lt;/i&gt; leaves. It</mark><sup>1</sup> sinks." in page
    assert "Oh, <mark>the &lt;i&gt;Ferry&lt;/i&gt; leaves." in page and "d&lt;1&gt;" in page


def test_subwords_are_decoded_and_a_short_item_is_found_after_a_space():
    made = peer("tokenizers").ByteLevelBPETokenizer()
    made.train_from_iterator([SEEN, FRESH] * 5, vocab_size=400, show_progress=False)
    made.save("tokenizer.json")
    index = tallygram.index(write("corpus.txt", [SEEN]), tokenizer_file="tokenizer.json")
    report = tallygram.trace(index, [f"{SEEN} the", "harbour at seven", FRESH])
    assert report.table("copies")["text"].to_list() == [SEEN]
    assert report.examples["copied"].to_list() == ["yes", "yes", "no"]
