"""Reranking n-best lists."""

from functools import partial

import polars as pl

from tallygram.display.outcome import Outcome
from tallygram.flows.stages.answering import RowWork, answer_all
from tallygram.lm.nbest import best_hypotheses, check_choices
from tallygram.lm.scorer import open_scorer
from tallygram.running.runner import Runner
from tallygram.settings.rescoring import RescoreSettings
from tallygram.tasks.score.answer_rows import rescored
from tallygram.tasks.score.read_rows import SCORE_COLUMNS, ScoreColumn, checked_hypotheses


def rescore(settings: RescoreSettings, runner: Runner) -> Outcome:
    warnings: list[str] = []

    def choose(rows: pl.LazyFrame) -> pl.LazyFrame:
        warnings.extend(check_choices(rows, settings.numbered_ids))
        return best_hypotheses(settings.k, rows)

    work = RowWork(
        "rescore",
        partial(rescored, open_scorer(settings.model), settings),
        50_000,
        ("hypothesis", "hyp", "candidate"),
        {"score": ScoreColumn(settings.score_column, "--score-column", SCORE_COLUMNS)},
        partial(checked_hypotheses, settings),
        choose,
    )
    outcome, _ = answer_all(settings, work, runner)
    outcome.warnings.extend(warnings)
    return outcome
