"""Reranking n-best lists."""

from functools import partial

import polars as pl

from tallygram.config.model_use import RescoreSettings
from tallygram.flows.outcomes.outcome import Outcome
from tallygram.flows.running.runner import Runner
from tallygram.flows.stages.rows import Batches, RowWork, answer_all
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.usage import Usage
from tallygram.tasks.answer_rows import rescored
from tallygram.text.columns import no_usual_column, numbers
from tallygram.text.formats.plain import PlainText
from tallygram.text.records import Wanted

_SCORE_COLUMNS = ("score", "am_score", "acoustic_score", "decoder_score", "logprob")
# id ||| text ||| features ||| score
_MOSES_LINE = r"^\s*(?<id>\S+) \|\|\| (?<text>.*?) ?\|\|\|(?:.*\|\|\|)? *(?<score>\S+)\s*$"


def rescore(settings: RescoreSettings, runner: Runner) -> Outcome:
    work = RowWork(
        "rescore",
        partial(rescored, Usage(Ensemble.open(settings.model)), settings),
        50_000,
        ("hypothesis", "hyp", "candidate"),
        {"score": Wanted(settings.score_column, "--score-column", _SCORE_COLUMNS)},
        _checked,
        partial(_best, settings.k),
    )
    return answer_all(settings, work, runner)[0]


def _checked(batches: Batches) -> Batches:
    for table, batch in batches:
        if isinstance(table, PlainText):
            batch = batch.with_columns(pl.col("text").str.extract_groups(_MOSES_LINE)).unnest(
                "text"
            )
            for line in batch["line"].filter(batch["id"].is_null()):
                raise table.fault(
                    line, "write id ||| text ||| score, or give a table of those columns"
                )
        if "id" not in batch.columns:
            raise no_usual_column(table, "the id that groups the hypotheses", "--id")
        if "score" not in batch.columns:
            if len(table.columns) > 2:  # one of the others may be the score
                raise no_usual_column(table, "the decoder's score", "--score-column")
            batch = batch.with_columns(score=pl.lit("0"))
        scores = numbers(table, "score", batch["score"])
        for row in (~scores.is_finite().fill_null(False)).arg_true():
            raise table.fault(
                batch["line"][row], f"the score must be a number, not {batch['score'][row]!r}"
            )
        yield table, batch.with_columns(score=scores)


def _best(k: int, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Ids keep their order, and of two equal hypotheses the earlier wins."""
    ranked = rows.with_columns(
        first=pl.col("row").min().over("id"),
        original_rank=pl.col("row").rank("ordinal").over("id"),
    ).sort("first", -pl.col("total"), "row")
    ranked = ranked.with_columns(rank=pl.int_range(1, pl.len() + 1).over("id"))
    return ranked.filter(pl.col("rank") <= k).drop("row", "first")
