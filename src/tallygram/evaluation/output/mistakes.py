"""The examples that a page shows, chosen and marked as their kind of run needs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

from tallygram.evaluation.output.answers import marked_response
from tallygram.evaluation.settings.text import FOLDED_METRICS
from tallygram.evaluation.sides.answers import RESPONSE
from tallygram.runs.cells import shown_columns
from tallygram.runs.run import Run
from tallygram.text.scripts import UNSPACED_CHARACTER, WORD_PART

_SHOWN = 20
_CONFUSIONS = 10


@dataclass(frozen=True)
class Mistakes:
    rows: list[dict[str, Any]]  # examples, each with its two sides `marked`
    score: str | None  # the column that ranks them
    legend: str | None = None


def mistakes_of(run: Run, examples: pl.LazyFrame) -> Mistakes | None:
    choosers = {"labels": _labels, "tags": _tags, "text": _texts, "scores": _scores}
    return choosers[run.kind](run, examples) if run.kind in choosers else None


def _labels(run: Run, examples: pl.LazyFrame) -> Mistakes:
    """Choose rows from the commonest confusions in turn, the most confident first."""
    scored = next((c for c in ("prob", "confidence") if c in examples.collect_schema()), None)
    doubt = -(pl.col("prob") - 0.5).abs() if scored == "prob" else -pl.col("confidence")
    ids = pl.col("id").sort_by(doubt, "line") if scored else pl.col("id")
    confusions = (
        examples.filter(~pl.col("correct"))
        .group_by("gold", "pred")
        .agg(ids.head(_SHOWN), alike=pl.len(), first=pl.min("line"))
        .select("id", "alike", "first")
        .sort("alike", "first", pl.col("id").list.first(), descending=[True, False, False])
        .head(_SHOWN)
        .collect()
    )
    # Further confusions are shown only where the commonest have too few rows.
    turns = sorted(
        (rank >= _CONFUSIONS, turn, rank, id, alike)
        for rank, (ids_alike, alike, _) in enumerate(confusions.rows())
        for turn, id in enumerate(ids_alike)
    )
    chosen = {id: alike for *_, id, alike in sorted(turns[:_SHOWN], key=lambda each: each[2])}
    found = examples.filter(pl.col("id").is_in([*chosen])).collect()
    if chosen:
        found = found.sort(pl.col("id").replace_strict([*chosen], range(len(chosen))))
    rows = [
        row | {"marked": marked_labels(row["gold"], row["pred"]), "alike": chosen[row["id"]]}
        for row in found.to_dicts()
    ]
    order = ", the most confident first" if scored else ""
    return Mistakes(rows, scored, f"Examples of the commonest confusions{order}.")


def _tags(run: Run, examples: pl.LazyFrame) -> Mistakes:
    rows = [
        row | {"marked": marked_tags(row["gold"], row["pred"], _words(row))}
        for row in _worst(run, examples.filter(pl.col("token_errors") > 0))
    ]
    return Mistakes(rows, "token_errors", "Tags that differ are marked.")


def _words(row: dict[str, Any]) -> list[str] | None:
    """Find a word for each tag, in either side's tokens or in a shown column."""
    shown = ((row[name] or "").split() for name in shown_columns(row))
    candidates = row.get("gold_tokens"), row.get("pred_tokens"), *shown
    return next((words for words in candidates if words and len(words) == len(row["gold"])), None)


def _texts(run: Run, examples: pl.LazyFrame) -> Mistakes | None:
    if run.example_score == "wer":
        return None  # word_errors.py aligns its examples
    rows = _worst(run, examples)
    counts_case = run.example_score in FOLDED_METRICS and "mixed-case" in run.signature
    pairs = [(row["gold"], row["pred"] or "") for row in rows]
    for row, marked in zip(rows, marked_texts(pairs, counts_case), strict=True):
        row["marked"] = marked
        if RESPONSE in row:
            row["response"] = marked_response(run, row[RESPONSE] or "")
    return Mistakes(rows, run.example_score, "Words that both sides have are marked.")


def _scores(run: Run, examples: pl.LazyFrame) -> Mistakes:
    return Mistakes([row | {"marked": []} for row in _worst(run, examples)], run.example_score)


def _worst(run: Run, examples: pl.LazyFrame) -> list[dict[str, Any]]:
    name = str(run.example_score)
    score = pl.col(name)
    badness = score if run.metrics[name].direction == "lower" else -score
    # An error rate is undefined for an empty reference, which is nothing to show.
    ranked = examples.select("id", "line", score).drop_nulls().sort(-badness, "line")
    ids = ranked.head(_SHOWN).collect()["id"].implode()
    return examples.filter(pl.col("id").is_in(ids)).sort(-badness, "line").collect().to_dicts()


# Pieces of text, each with whether to mark it.
Marked = list[tuple[str, bool]]

_LONGEST_TEXT = 1500


def marked_texts(
    pairs: Sequence[tuple[str, str]], counts_case: bool = False
) -> list[tuple[Marked, Marked]]:
    """Mark the words that both texts of a pair have: whole, which keeps joined scripts joined."""
    texts = [t if len(t) <= _LONGEST_TEXT else t[:_LONGEST_TEXT] + "…" for t in chain(*pairs)]
    # Compiling the pattern takes longer than cutting the texts, so all are cut at once.
    pattern = rf"(?s){UNSPACED_CHARACTER}|{WORD_PART}+|."
    pieces = pl.Series(texts, dtype=pl.String).str.extract_all(pattern).to_list()
    return [
        (_marked(gold, pred, counts_case), _marked(pred, gold, counts_case))
        for gold, pred in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def marked_labels(gold: str | list[str], pred: Any) -> tuple[Marked, Marked]:
    if isinstance(gold, str):
        return [(gold, False)], [(pred or "", False)]
    pred = pred or []
    return _spaced([(g, g in pred) for g in gold]), _spaced([(p, p in gold) for p in pred])


def marked_tags(
    gold: Sequence[str], pred: Sequence[str | None], tokens: Sequence[str] | None
) -> tuple[Marked, Marked]:
    """Mark the tags that differ, since most agree."""

    def side(tags: Sequence[str | None]) -> Marked:
        words = tokens if tokens and len(tokens) == len(tags) else [None] * len(tags)
        shown = [
            (f"{word}/{tag}" if word and (g != p or tag != "O") else word or str(tag), g != p)
            for word, tag, g, p in zip(words, tags, gold, pred, strict=True)
        ]
        return _spaced(shown[:300])

    return side(gold), side(pred)


def _marked(pieces: list[str], others: list[str], counts_case: bool) -> Marked:
    def compared(word: str) -> str:
        return unicodedata.normalize("NFC", word if counts_case else word.lower())

    unused = Counter(map(compared, others))
    marked = []
    for piece in pieces:
        shared = bool(re.match(r"[^\W_]", piece)) and unused[compared(piece)] > 0
        unused[compared(piece)] -= 1
        marked.append((piece, shared))
    return marked


def _spaced(pieces: Marked) -> Marked:
    return [part for piece in pieces for part in (piece, (" ", False))]
