"""The examples that a page shows, chosen and marked as their kind of run needs."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from tallygram.evaluation.output.marking import marked_labels, marked_tags, marked_texts
from tallygram.runs.cells import shown_columns
from tallygram.runs.run import Run

_SHOWN = 20
_CONFUSIONS = 10


@dataclass(frozen=True)
class Mistakes:
    rows: list[dict[str, Any]]  # examples, each with its two sides `marked`
    score: str | None  # the column that ranks them
    legend: str | None = None


def mistakes_of(run: Run, examples: pl.LazyFrame) -> Mistakes | None:
    return _CHOOSERS[run.kind](run, examples) if run.kind in _CHOOSERS else None


def _labels(run: Run, examples: pl.LazyFrame) -> Mistakes:
    """The commonest confusions take turns, and each gives its most confident rows first."""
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
    found = (
        found.sort(pl.col("id").replace_strict([*chosen], range(len(chosen)))) if chosen else found
    )
    rows = [
        row | {"marked": marked_labels(row["gold"], row["pred"]), "alike": chosen[row["id"]]}
        for row in found.to_dicts()
    ]
    legend = "Examples of the commonest confusions" + (
        ", the most confident first." if scored else "."
    )
    return Mistakes(rows, scored, legend)


def _tags(run: Run, examples: pl.LazyFrame) -> Mistakes:
    rows = [
        row | {"marked": marked_tags(row["gold"], row["pred"], _words(row))}
        for row in _worst(run, examples.filter(pl.col("token_errors") > 0))
    ]
    return Mistakes(rows, "token_errors", "Tags that differ are marked.")


def _words(row: dict[str, Any]) -> list[str] | None:
    """From either side's tokens or a shown column, whichever has a word for each tag."""
    shown = ((row[name] or "").split() for name in shown_columns(row))
    candidates = row.get("gold_tokens"), row.get("pred_tokens"), *shown
    return next((words for words in candidates if words and len(words) == len(row["gold"])), None)


def _texts(run: Run, examples: pl.LazyFrame) -> Mistakes:
    rows = [r | {"marked": marked_texts(r["gold"], r["pred"] or "")} for r in _worst(run, examples)]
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


_CHOOSERS = {"labels": _labels, "tags": _tags, "text": _texts, "scores": _scores}
