"""Evaluation, beside rouge-score-rs, rouge-rust, werx, bleuscore, polars-ds and others.

Each side is timed on the Python call alone, from data in memory, after a warm-up on other data.
Ours includes the join and writing the report's tables.
"""

import json
import random
import re
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import data_folder
from benchmarks.harness import TALLYGRAM, Contender, Race, calling, print_seconds

ROUGE_TYPES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
WARM_UP_LABELS = ["warming up the kernels"] * 2
# A small batch is scored without the compiled loops, and so would not load them.
WARM_UP_TEXTS = [f"warming up kernel {number}, " * 10 for number in range(3000)]


def rouge(work: Path) -> Race:
    path = _distinct_pairs(work / "summaries.parquet", _summaries(), 120_000)
    settings = {"stem": True, "tokenizer": "rouge-score"}
    contenders = _ours(_text, path, settings)
    contenders.insert(1, calling("rouge-score-rs", _rouge_score_rs, path))
    return Race("ROUGE-1, 2, L and Lsum, stemmed, on 120,000 pairs", contenders)


def rouge_plain(work: Path) -> Race:
    path = _distinct_pairs(work / "summaries.parquet", _summaries(), 120_000)
    contenders = _ours(_text, path, {"rouge_types": "1,2,L", "tokenizer": "rouge-score"})
    contenders.insert(1, calling("rouge-rust", _rouge_rust, path))
    return Race("ROUGE-1, 2 and L, unstemmed, on 120,000 pairs", contenders)


def wer(work: Path) -> Race:
    path = _distinct_pairs(work / "transcripts.parquet", _translations(), 50_000)
    contenders = _ours(_text, path, {"metrics": "wer"})
    contenders.insert(1, calling("werx", _werx, path))
    return Race("WER on 50,000 pairs of paragraphs", contenders)


def bleu(work: Path) -> Race:
    path = _distinct_pairs(work / "paragraphs.parquet", _translations(), 50_000)
    contenders = _ours(_text, path, {"metrics": "bleu"})
    contenders.insert(1, calling("bleuscore", _bleuscore, path))
    return Race("BLEU on 50,000 pairs of paragraphs", contenders)


def bleu_chrf(work: Path) -> Race:
    path = _distinct_pairs(work / "translations.parquet", _translations(), 100_000)
    contenders = _ours(_text, path, {"metrics": "bleu,chrf"})
    contenders.insert(1, calling("sacreBLEU", _sacrebleu, path))
    return Race("BLEU and chrF on 100,000 pairs", contenders)


def ter(work: Path) -> Race:
    path = _distinct_pairs(work / "edited.parquet", _translations(), 500)
    contenders = _ours(_text, path, {"metrics": "ter"})
    contenders.insert(1, calling("sacreBLEU", _sacrebleu_ter, path))
    return Race("TER on 500 pairs of paragraphs", contenders)


def labels(work: Path) -> Race:
    gold, pred = _label_files(work, 5_000_000)
    contenders = _ours(_labels, gold, pred, {})
    contenders.insert(1, calling("scikit-learn, already paired", _scikit_learn, gold, pred))
    return Race("5M text labels of 20 classes, with text ids in different orders", contenders)


def auc(work: Path) -> Race:
    chance, path = np.random.default_rng(0), work / "probabilities.parquet"
    gold = chance.integers(2, size=1_000_000)
    prob = 1 / (1 + np.exp(1 - 2 * gold - chance.normal(size=len(gold))))
    rows = pl.DataFrame({"gold": gold, "pred": (prob >= 0.5).astype(int), "prob": prob})
    rows.write_parquet(path)
    contenders = _ours(_binary, path, {"prob_column": "prob", "positive": "1"})
    contenders.insert(1, calling("polars-ds", _polars_ds, path))
    return Race("1M binary labels with AUC", contenders)


def slices(work: Path) -> Race:
    gold, pred = _label_files(work, 100_000)
    topics = np.random.default_rng(1).integers(1000, size=100_000)
    pl.read_parquet(gold).with_columns(topic=topics).write_parquet(gold)
    contenders = _ours(_labels, gold, pred, {"by": "topic"})
    return Race("100,000 labels of 20 classes, in 1,000 slices", contenders[::-1])


def large(work: Path) -> Race:
    pairs = _distinct_pairs(work / "million.parquet", _summaries(), 1_000_000)
    gold, pred = _label_files(work, 50_000_000)
    commands = {
        "1M pairs, ROUGE": ["text", "--gold", pairs],
        "50M labels": ["labels", "--gold", gold, "--pred", pred],
    }
    contenders = [
        Contender(f"{name}{note}", [*TALLYGRAM, "eval", *arguments, *flags])
        for name, arguments in commands.items()
        for note, flags in (("", []), (", no intervals", ["--resamples", "0"]))
    ]
    return Race("Large evaluations, whole processes", contenders)


def scores(work: Path) -> Race:
    chance, files = np.random.default_rng(0), []
    for name in ("old", "new"):
        order = chance.permutation(5_000_000)
        rows = pl.DataFrame({"id": order, "doc": order // 10, "score": chance.random(len(order))})
        rows.with_columns(id=pl.format("row-{}", "id")).write_parquet(work / f"{name}.parquet")
        files.append(["--pred", work / f"{name}.parquet"])
    commands = {
        "one system": files[0],
        "two systems, clustered": [*files[0], *files[1], "--cluster", "doc"],
    }
    contenders = [
        Contender(name, [*TALLYGRAM, "eval", "scores", *flags]) for name, flags in commands.items()
    ]
    return Race("5M scores, whole processes", contenders)


def extraction(work: Path) -> Race:
    path = work / "responses.parquet"
    solutions = pl.read_ndjson(data_folder() / "gsm8k/solutions.jsonl")["ground_truth"]
    workings = [solution.rpartition("\nA:")[0] for solution in solutions]
    chance = random.Random(0)
    bodies = ["\n".join(chance.choices(workings, k=20))[:1960] for _ in range(100_000)]
    endings = {
        "number": ["The answer is {n}.", r"So $\boxed{{{n}}}$ in 3 days.", "She keeps {n}."],
        "choice": ["So the answer is ({c}).", "Answer: **{c}**", "That leaves ({c})."],
    }
    columns = {
        kind: [
            f"{body}.\n" + chance.choice(forms).format(n=row, c="ABCD"[row % 4])
            for row, body in enumerate(bodies)
        ]
        for kind, forms in endings.items()
    }
    pl.DataFrame(columns).write_parquet(path)
    contenders = [calling(kind, _extract, path, kind) for kind in endings]
    return Race("Answers of 100,000 responses of 2 kB (the limit is 10 s)", contenders)


def _extract(path: str, kind: str) -> None:
    from tallygram.evaluation.extraction.extractor import Extractor

    responses = pl.read_parquet(path, columns=[kind]).to_series()
    print_seconds(lambda: Extractor(kind, "--extract").answers(responses))


def _ours(function, *arguments) -> list[Contender]:
    *paths, settings = arguments
    return [
        calling(name, function, *paths, json.dumps(settings | {"resamples": resamples}))
        for name, resamples in (("tallygram", 0), ("tallygram, with intervals", 1000))
    ]


def _summaries() -> list[tuple[str, str]]:
    rows = pl.read_ndjson(data_folder() / "realsumm/pairs.jsonl").select("reference", "prediction")
    return [
        tuple("\n".join(re.findall("<t> (.*?) </t>", text)) for text in row) for row in rows.rows()
    ]


def _translations() -> list[tuple[str, str]]:
    def lines(name: str) -> list[str]:
        return (data_folder() / "wmt23/en-de" / name).read_text(encoding="utf-8").splitlines()

    return list(zip(lines("refA.txt"), lines("ONLINE-B.txt"), strict=True))


def _distinct_pairs(path: Path, pairs: list[tuple[str, str]], count: int) -> Path:
    """Copies with a random word put into every sentence, so that no text or sentence repeats."""
    chance = random.Random(0)
    words = sorted({word for pair in pairs for text in pair for word in text.split()})

    def varied(sentence: str) -> str:
        tokens = sentence.split(" ")
        tokens.insert(chance.randint(0, len(tokens)), chance.choice(words))
        return " ".join(tokens)

    columns = {
        name: [
            "\n".join(map(varied, pairs[n % len(pairs)][side].split("\n"))) for n in range(count)
        ]
        for side, name in enumerate(["gold", "pred"])
    }
    pl.DataFrame(columns).write_parquet(path)
    return path


def _label_files(work: Path, count: int) -> tuple[Path, Path]:
    chance = np.random.default_rng(0)
    gold = chance.integers(20, size=count, dtype=np.int8)
    pred = np.where(
        chance.random(count) < 0.8, gold, chance.integers(20, size=count, dtype=np.int8)
    )
    paths = work / "gold.parquet", work / "pred.parquet"
    for path, classes in zip(paths, (gold, pred), strict=True):
        order = chance.permutation(count)
        rows = pl.LazyFrame({"id": order, "label": classes[order]})
        rows.select(
            id=pl.format("row-{}", "id"), label=pl.format("class-{}", "label")
        ).sink_parquet(path)
    return paths


def _text(path: str, settings: str) -> None:
    import tallygram

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    tallygram.evaluate_text(gold=WARM_UP_TEXTS, pred=WARM_UP_TEXTS, **json.loads(settings))
    print_seconds(lambda: tallygram.evaluate_text(gold=gold, pred=pred, **json.loads(settings)))


def _labels(gold_path: str, pred_path: str, settings: str) -> None:
    import tallygram

    gold, pred = pl.read_parquet(gold_path), pl.read_parquet(pred_path)
    tallygram.evaluate_labels(gold=WARM_UP_LABELS, pred=WARM_UP_LABELS)
    print_seconds(lambda: tallygram.evaluate_labels(gold=gold, pred=pred, **json.loads(settings)))


def _binary(path: str, settings: str) -> None:
    import tallygram

    def evaluate(rows: pl.DataFrame) -> float | None:
        sides = {"gold": rows.select("gold"), "pred": rows.select("pred", "prob")}
        return tallygram.evaluate_labels(**sides, **json.loads(settings))["roc_auc"]

    rows = pl.read_parquet(path)
    evaluate(rows.head(1000))
    print_seconds(lambda: evaluate(rows))


def _polars_ds(path: str) -> None:
    from polars_ds import query_binary_metrics

    rows, figures = pl.read_parquet(path), query_binary_metrics("gold", "prob", threshold=0.5)
    rows.head(1000).select(figures)
    print_seconds(lambda: rows.select(figures))


def _rouge_score_rs(path: str) -> None:
    from rouge_score_rs import RougeScorer

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    scorer = RougeScorer(ROUGE_TYPES, use_stemmer=True)
    scorer.score_batch(WARM_UP_TEXTS, WARM_UP_TEXTS)
    print_seconds(lambda: scorer.score_batch(gold, pred))


def _rouge_rust(path: str) -> None:
    from fast_rouge import score_batch_flat

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    score_batch_flat(WARM_UP_TEXTS, WARM_UP_TEXTS)
    print_seconds(lambda: score_batch_flat(gold, pred))


def _werx(path: str) -> None:
    import werx

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    werx.wer(WARM_UP_TEXTS, WARM_UP_TEXTS)
    print_seconds(lambda: werx.wer(gold, pred))


def _bleuscore(path: str) -> None:
    from bleuscore import compute

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    references = [[text] for text in gold]
    compute(references=[[text] for text in WARM_UP_TEXTS], predictions=WARM_UP_TEXTS)
    print_seconds(lambda: compute(references=references, predictions=pred))


def _sacrebleu(path: str) -> None:
    from sacrebleu import BLEU, CHRF

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    print_seconds(lambda: [metric.corpus_score(pred, [gold]) for metric in (BLEU(), CHRF())])


def _sacrebleu_ter(path: str) -> None:
    from sacrebleu import TER

    gold, pred = (column.to_list() for column in pl.read_parquet(path))
    print_seconds(lambda: TER().corpus_score(pred, [gold]))


def _scikit_learn(gold_path: str, pred_path: str) -> None:
    from sklearn.metrics import classification_report

    gold, pred = (
        pl.read_parquet(path).sort("id")["label"].to_list() for path in (gold_path, pred_path)
    )
    print_seconds(lambda: classification_report(gold, pred))
