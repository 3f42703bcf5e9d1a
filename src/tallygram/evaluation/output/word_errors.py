"""What the page shows of a system's word errors, for templates/word_errors.html."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from tallygram.runs.kinds import Scan
from tallygram.text.tokens import words_in

_OPS = ("substitution", "deletion", "insertion")
_COMMONEST = 10
_EXAMPLES = 10
_MOST_STEPS = 150
_STEPS_BEFORE_ERROR = 10


class Step(NamedTuple):
    letter: str  # C (correct), S, D or I
    gold: str
    pred: str


def word_errors_of(scan: Scan, system: str) -> dict[str, Any] | None:
    """None if the run has no word error rate, or the system no errors."""
    errors = scan("word_errors").filter(system=system).drop("run_id", "system").collect()
    if errors.is_empty():
        return None
    return {
        "commonest": {op: _commonest(errors.filter(op=op)) for op in _OPS},
        "examples": [_aligned(row) for row in _most_wrong(scan("examples").filter(system=system))],
    }


def _commonest(errors: pl.DataFrame) -> dict[str, Any]:
    first = errors.filter(pl.col("count") >= pl.col("count").top_k(_COMMONEST).min())
    rows = first.sort(-pl.col("count"), "gold", "pred").head(_COMMONEST).to_dicts()
    return {"total": errors["count"].sum(), "rows": rows}


def _most_wrong(examples: pl.LazyFrame) -> list[dict[str, Any]]:
    """By their errors, which is what they add to the rate. The highest rates are of short texts."""
    counted = examples.with_columns(errors=pl.sum_horizontal(f"wer_{op}s" for op in _OPS))
    order = -pl.col("errors"), "line"
    ranked = counted.select("id", "line", "errors").filter(pl.col("errors") > 0).sort(*order)
    ids = ranked.head(_EXAMPLES).collect()["id"].implode()
    return counted.filter(pl.col("id").is_in(ids)).sort(*order).collect().to_dicts()


def _aligned(row: dict[str, Any]) -> dict[str, Any]:
    """The example with its steps: of a long one, only some from just before its first error."""
    letters = row["wer_steps"]
    first_error = len(letters) - len(letters.lstrip("C"))
    start = max(0, min(first_error - _STEPS_BEFORE_ERROR, len(letters) - _MOST_STEPS))
    return row | {"steps": [*islice(_steps(row), start, start + _MOST_STEPS)], "start": start}


def _steps(row: dict[str, Any]) -> Iterator[Step]:
    texts = [
        row[side] if row[f"wer_{side}"] is None else row[f"wer_{side}"] for side in ("gold", "pred")
    ]
    scored = pl.Series(texts, dtype=pl.String).fill_null("").str.normalize("NFC")
    gold, pred = map(iter, words_in(scored).to_list())
    for letter in row["wer_steps"]:
        yield Step(letter, "" if letter == "I" else next(gold), "" if letter == "D" else next(pred))
