"""Why one translation system beats another, spBLEU, and the signatures that papers cite."""

import hashlib
import io
import random
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from helpers import peer, write

import tallygram
from tallygram.evaluation.metrics.ngram_gains import differing_ngrams
from tallygram.sql.runs.translation import read_word_view

WORDS = ["the", "The", "old", "mill", "mill,", "is", "shut.", "für", "<b>", "3.5", "it's", "河"]
TEXT = "eval", "text", "--resamples", "0", "--keep-markup", "-o", "r"
TWO = "--gold", "g.txt", "--pred", "a.txt", "--pred", "b.txt"


def random_files(*names):
    chance = random.Random(0)
    return [
        write(name, [" ".join(chance.choices(WORDS, k=chance.randrange(1, 25))) for _ in range(60)])
        for name in names
    ]


def lines(path):
    return Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n")


def ngrams(words):
    return Counter(
        (n, " ".join(words[i : i + n])) for n in range(1, 5) for i in range(len(words) - n + 1)
    )


def plain_matches(predictions, references, cut):
    found = Counter()
    for prediction, *own in zip(predictions, *references, strict=True):
        allowed = Counter()
        for reference in own:
            allowed |= ngrams(cut(reference).split())
        found.update(ngrams(cut(prediction).split()) & allowed)
    return found


def assert_gains(baseline, system, references, cut, folder="r"):
    expected = [plain_matches(side, references, cut) for side in (baseline, system)]
    gains = tallygram.Report(folder).table("ngram_gains")
    rows = gains.select("n", "ngram", "baseline_matches", "matches").rows()
    assert sorted(rows) == sorted(
        (*key, expected[0][key], expected[1][key]) for key in expected[0] | expected[1]
    )


def assert_sums_are_bleus(cli):
    orders = range(1, 5)
    own = ", ".join(f"sum(bleu_matches_{n})" for n in orders)
    gained = ", ".join(f"sum(if(n = {n}, matches, 0)) as m{n}" for n in orders)
    compared = "where system in (select system from comparisons) group by system order by system"
    assert cli.sql("r", f"select {gained} from ngram_gains {compared}") == cli.sql(
        "r", f"select {own} from examples {compared}"
    )


@pytest.mark.parametrize(("pair", "tokenizer"), [("en-de", "13a"), ("en-zh", "zh")])
def test_ngram_gains_on_wmt23_equal_a_plain_count(cli, data, pair, tokenizer):
    g, a, b = (data / f"wmt23/{pair}/{name}.txt" for name in ("refA", "ONLINE-B", "NLLB_Greedy"))
    cli.ok(*TEXT, "--gold", g, "--pred", a, "--pred", b, "--metrics", "bleu")
    cut = peer("sacrebleu").BLEU(tokenize=tokenizer).tokenizer
    assert_gains(lines(a), lines(b), [lines(g)], cut)
    assert_sums_are_bleus(cli)


def test_gains_are_clipped_by_the_reference_that_has_most(cli):
    g, h, a, b = map(lines, random_files("g.txt", "h.txt", "a.txt", "b.txt"))
    cli.ok(*TEXT, *TWO, "--gold", "h.txt", "--metrics", "bleu", "--bleu-tokenizer", "none")
    assert_gains(a, b, [g, h], str)
    assert_sums_are_bleus(cli)


def test_gains_follow_every_rewriting_that_bleu_does(cli):
    write("g.txt", ["Für أَحمد ist die Mühle zu.", "x"])
    write("a.txt", ["", "x"]), write("c.txt", ["für احمد ist die Tür zu", "y"])
    write("b.txt", ["fu\u0308r احمد IST die Mühle zu .", "x"])
    flags = "--lowercase", "--normalize", "--fold", "arabic", "--pred", "c.txt"
    cli.ok(*TEXT, *TWO, "--metrics", "bleu", *flags)
    assert_sums_are_bleus(cli)


def test_gains_are_of_the_examples_that_both_have(cli):
    g, a, b = map(lines, random_files("g.txt", "a.txt", "b.txt"))
    for name, texts, ids in ("g", g, range(60)), ("a", a, range(50)), ("b", b, range(10, 60)):
        write(f"{name}.jsonl", [{"id": id, "text": texts[id]} for id in ids])
    files = (each.replace(".txt", ".jsonl") for each in TWO)
    cli.ok(*TEXT, *files, "--metrics", "bleu", "--missing", "drop", "--bleu-tokenizer", "none")
    assert_gains(a[10:50], b[10:50], [g[10:50]], str)


def test_stored_runs_compare_by_their_ngrams(cli):
    g, a, b = map(lines, random_files("g.txt", "a.txt", "b.txt"))
    for name in ("a.txt", "b.txt"):
        cli.ok(*TEXT, "--gold", "g.txt", "--pred", name, "--metrics", "bleu")
    cli.ok("compare", "r", "r", "-o", "both")
    assert_gains(a, b, [g], peer("sacrebleu").BLEU().tokenizer, "both")
    page = Path("both/report.html").read_text(encoding="utf-8")
    assert "N-grams that made the difference" in page and "<bdi><b>" not in page


def test_word_f1_by_frequency(cli):
    write("g.txt", ["a a b c", "a a a d d"])
    write("a.txt", ["a a b c", "a a a d d"]), write("b.txt", ["a c c z", "b a d"])
    cli.ok(*TEXT, *TWO, "--metrics", "bleu")
    query = "select frequency, reference_words, words, matches, f1 from word_f1 where system = 'b'"
    assert cli.sql("r", query) == [
        ("0", 0, 1, 0, 0),
        ("1", 2, 3, 1, pytest.approx(2 / 5)),
        ("2", 2, 1, 1, pytest.approx(2 / 3)),
        ("5-9", 5, 2, 2, pytest.approx(4 / 7)),
    ]
    for view in ("word_f1", "ngram_gains"):
        rows = tallygram.Report("r").table(view).rows()
        assert Counter(rows) == Counter(cli.sql("r", f"from {view}"))
    query = "select value from metrics where metric = 'bleu_length_ratio' order by system"
    assert [row[0] for row in cli.sql("r", query)] == pytest.approx([1, 7 / 9])


def test_bands_of_length_come_in_order(cli):
    texts = ["w " * 120, "w " * 9, "河" * 25, "w " * 10, "w " * 60]
    write("g.txt", texts), write("p.txt", ["w 河"] * 5), write("inputs.txt", texts)
    files = "--gold", "g.txt", "--pred", "p.txt", "--slices", "inputs.txt", "--show", "text"
    printed = cli.ok(*TEXT, *files, "--metrics", "chrf", "--by", "length").out
    bands = [("length=00-09", 1), ("length=10-19", 1), ("length=20-29", 1), ("length=60+", 2)]
    assert cli.sql("r", "select slice, n from metrics where slice > ''") == bands
    for shown in (printed, Path("r/report.html").read_text(encoding="utf-8")):
        places = [shown.index(name) for name, _ in bands]
        assert places == sorted(places)


@pytest.mark.parametrize("holder", ["g", "p", "s"])
def test_a_column_called_length_outranks_the_bands(cli, holder):
    for name in "gps":
        own = {"length": "long"} if name == holder else {}
        write(f"{name}.jsonl", [{"id": 1, "text": "the mill", **own}])
    files = "--gold", "g.jsonl", "--pred", "p.jsonl", *(["--slices", "s.jsonl"] * (holder == "s"))
    cli.ok(*TEXT, *files, "--metrics", "chrf", "--by", "length")
    assert cli.sql("r", "select slice from metrics where slice > ''")[0][0] == "length=long"


def test_a_long_examples_change_outweighs_a_short_ones(cli):
    long = " ".join(f"w{number}" for number in range(40))
    write("g.txt", ["yes", long]), write("a.txt", ["yes", long])
    write("b.txt", ["no", long.replace("w1", "x")])
    changes = cli.json(*TEXT, *TWO, "--metrics", "bleu")["changes"]
    assert [row["id"] for row in changes] == ["2", "1"]
    assert abs(changes[0]["difference"]) < abs(changes[1]["difference"])


def test_spbleu_equals_sacrebleus(cli, monkeypatch):
    g, a, b = map(lines, random_files("g.txt", "a.txt", "b.txt"))
    model = io.BytesIO()
    peer("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(text.replace("河", "") for text in g),  # so that one is unknown
        model_writer=model,
        vocab_size=32,
        minloglevel=2,
    )
    # sacreBLEU downloads nothing if it finds a model in its folder.
    file = write("models/flores200sacrebleuspm", model.getvalue())
    monkeypatch.setattr(peer("sacrebleu.tokenizers.tokenizer_spm"), "SACREBLEU_DIR", ".")
    bleu = peer("sacrebleu").BLEU(tokenize="flores200")
    found = cli.json(*TEXT, *TWO, "--metrics", "bleu", "--tokenizer-file", file)
    for name, texts in ("a", a), ("b", b):
        expected = bleu.corpus_score(texts, [g]).score
        assert found["systems"][name]["metrics"]["bleu"] == pytest.approx(expected)
    name = "spm-" + hashlib.sha256(model.getvalue()).hexdigest()[:16]
    assert f"bleu:{name}," in found["signature"]
    assert f"tok:{name}|smooth:exp|version:tallygram" in found["citations"]["bleu"]
    assert_gains(a, b, [g], bleu.tokenizer)
    file.unlink()
    compared = cli.json("compare", "r", "r", "--baseline-system", "a", "--report-system", "b")
    assert compared["comparisons"][0]["value"] == pytest.approx(expected)


def test_what_bleu_cannot_take_is_refused(cli):
    random_files("g.txt", "a.txt", "b.txt")
    command = *TEXT, *TWO, "--tokenizer-file", "g.txt"
    assert "is no tokenizer" in cli.refused(*command, "--metrics", "bleu")
    assert "is for bleu" in cli.refused(*command, "--metrics", "chrf")
    assert "exclude" in cli.refused(*command, "--metrics", "bleu", "--bleu-tokenizer", "zh")
    for name in ("comet", "BERTScore"):
        assert "eval scores" in cli.refused(*TEXT, *TWO, "--metrics", name)


@pytest.mark.parametrize(("tokenizer", "lowercase"), [("13a", False), ("zh", True)])
def test_signatures_equal_sacrebleus(cli, tokenizer, lowercase):
    golds = random_files("a.txt", "g.txt", "h.txt")[1 : 2 + lowercase]
    sacrebleu = peer("sacrebleu")
    metrics = {
        "bleu": sacrebleu.BLEU(tokenize=tokenizer, lowercase=lowercase),
        "chrf": sacrebleu.CHRF(lowercase=lowercase),
        "chrf++": sacrebleu.CHRF(lowercase=lowercase, word_order=2),
        "ter": sacrebleu.TER(),
    }
    flags = "--bleu-tokenizer", tokenizer, "--unspaced", "whole", *["--lowercase"] * lowercase
    files = *(f"--gold={gold}" for gold in golds), "--pred", "a.txt"
    printed = cli.ok(*TEXT, *files, "--metrics", ",".join(metrics), *flags).out
    page = Path("r/report.html").read_text(encoding="utf-8")
    for name, metric in metrics.items():
        metric.corpus_score(["a"], [["a"]] * len(golds))
        assert f"Cite {name} as: {metric.get_signature()}\n" in printed
        assert f"<code>{metric.get_signature()}</code>" in page


@pytest.mark.parametrize(
    ("gold", "pred", "metric", "step"),
    [
        ("the mill is shut", "the mill is shut</s>", "bleu", "marks:removed"),
        ("die Mühle ist zu", "die Mu\u0308hle ist zu", "chrf", "normalize:nfc"),
        ("老磨坊已经关门了", "老磨坊关门了", "ter", "unspaced:split"),
    ],
)
def test_a_signature_owns_up_to_what_sacrebleu_does_not_do(cli, gold, pred, metric, step):
    files = "--gold", write("g.txt", [gold]), "--pred", write("p.txt", [pred])
    cited = cli.json("eval", "text", *files, "--metrics", metric)["citations"][metric]
    assert f"|{step}|version:tallygram-" in cited


def test_the_page_counts_ngrams_as_the_view_does(cli):
    *_, last = random_files("g.txt", "h.txt", "a.txt", "b.txt", "c.txt")
    write(last, ["", *lines(last)[1:]])
    cli.ok(*TEXT, *TWO, "--gold", "h.txt", "--pred", "c.txt", "--metrics", "bleu")
    report = tallygram.Report("r")
    # One system lacks some examples.
    words = report.scan("bleu_words").with_columns(pl.col("id").rank("dense").cast(pl.Int32))
    words = words.filter(pl.col("system").ne_missing("b") | (pl.col("id") > 9))
    comparisons = report.scan("comparisons")
    pairs = comparisons.select("baseline", "system").unique().collect().rows()
    counted = differing_ngrams(words.collect(), pairs)
    view = read_word_view("ngram_gains", words, comparisons)
    expected = view.filter(pl.col("matches") != pl.col("baseline_matches")).select(counted.columns)
    assert set(counted["system"]) == {"b", "c"}
    assert sorted(counted.rows()) == sorted(expected.rows())
