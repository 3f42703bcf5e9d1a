"""What a report of answers shows: a run with --extract, or with several samples a question."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from tallygram.evaluation.metrics.additions import NO_MATCH
from tallygram.evaluation.metrics.samples import ANSWERS, RESPONSES, SAMPLES
from tallygram.evaluation.sides.answers import RESPONSE, extractor_of
from tallygram.runs.kinds import Scan
from tallygram.runs.run import Run

_MOST_CLASSES = 26  # the letters
_SHOWN = {"wrong": 20, "no answer": 10}
_CLASS_SETTINGS = ("labels", "positive", "beta", "prob_column", "top_k")


def is_of_answers(run: Run) -> bool:
    """Whether the run's figures, or those that it compares, are of extracted or sampled labels."""
    return "accuracy" in run.metrics and not run.metrics.keys().isdisjoint(
        {"no_match_rate", "majority_accuracy"}
    )


def shows_classes(run: Run, scan: Scan) -> bool:
    """Whether the labels are classes, as letters are, and not free answers."""
    if not is_of_answers(run) or any(map(run.settings.get, _CLASS_SETTINGS)):
        return True
    if run.settings.get("extract") in ("number", "math"):
        return False
    classes: int = scan("classes").select(pl.n_unique("label")).collect().item()
    return 0 < classes <= _MOST_CLASSES


def shown_metrics(run: Run, scan: Scan, present: Iterable[str]) -> list[str]:
    """The metrics to print, in order. Those of answers lead, and free answers have no others."""
    names = list(dict.fromkeys(present))
    if not is_of_answers(run):
        return names
    leading = [name for name, metric in run.metrics.items() if metric.headline]
    others = names if shows_classes(run, scan) else run.gated_metrics
    return [name for name in dict.fromkeys([*leading, *others]) if name in names]


def tally(examples: pl.LazyFrame) -> str:
    """Say how many responses are right, wrong and without an answer."""
    schema = examples.collect_schema()
    size = pl.col(SAMPLES).fill_null(0) if SAMPLES in schema else (~pl.col("missing")).cast(int)
    unanswered = pl.col(NO_MATCH) if NO_MATCH in schema else pl.lit(0)
    # A missing prediction is no response, even where it gets the majority label.
    counts = examples.filter(~pl.col("missing")).select(
        total=size.sum(),
        right=(size * pl.col("correct")).sum(),
        unanswered=(size * unanswered).sum(),
        fewest=size.min(),
        most=size.max(),
    )
    total, right, lost, fewest, most = (round(n or 0) for n in counts.collect().row(0))
    text = f"{right:,} right, {total - right - lost:,} wrong, {lost:,} without an answer"
    if SAMPLES not in schema:
        return text
    each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{text}, of {total:,} samples ({each} a question)"


def marked_response(run: Run, response: str) -> list[tuple[str, bool]]:
    """The whole response in pieces, of which the answer is marked."""
    span = extractor_of(run.settings["extract"], "--extract").span(response)
    if span is None:
        return [(response, False)]
    start, end = span
    return [(response[:start], False), (response[start:end], True), (response[end:], False)]


def failed_responses(run: Run, examples: pl.LazyFrame) -> dict[str, list[dict[str, Any]]]:
    """The first questions with a wrong answer, and with none, each with one such response."""
    schema = examples.collect_schema()
    rows = examples.filter(~pl.col("missing"), pl.col("correct").cast(pl.Float64) < 1)
    wrong = pl.lit(True)
    if ANSWERS in schema:
        rows = rows.rename({RESPONSES: RESPONSE}, strict=False).with_columns(pred=ANSWERS)
        lists = ["pred", RESPONSE] if RESPONSES in schema else ["pred"]
        rows = rows.explode(lists, empty_as_null=True)
        wrong = pl.col("pred") != pl.col("gold").cast(pl.String)
    answered = pl.col("pred").is_not_null()
    found = {}
    for outcome, chosen in (("wrong", answered & wrong), ("no answer", ~answered)):
        of_outcome = rows.filter(chosen)
        ids = of_outcome.select(pl.col("id").unique(maintain_order=True).head(_SHOWN[outcome]))
        first = of_outcome.filter(pl.col("id").is_in(ids.collect()["id"].implode())).collect()
        found[outcome] = first.unique("id", keep="first", maintain_order=True).to_dicts()
        for row in found[outcome]:
            response = row.get(RESPONSE) or ""
            # An earlier release may have found no answer where today's rules find one.
            is_marked = response and outcome == "wrong"
            row["response"] = marked_response(run, response) if is_marked else [(response, False)]
    return found
