"""Reranking n-best lists: score each hypothesis once, settle the weights, and choose."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.answering import RowWork, answer_all
from tallygram.lm.output.score import with_error_rates
from tallygram.lm.predicting.nbest import (
    best_hypotheses,
    check_choices,
    in_numbered_order,
    with_totals,
)
from tallygram.lm.predicting.nbest_tuning import or_defaults
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import RescoreSettings
from tallygram.store.cache import scratch_folder
from tallygram.tasks.lm.score.answer_rows import scored_hypotheses
from tallygram.tasks.lm.score.read_hypotheses import checked_hypotheses, score_columns
from tallygram.tasks.lm.score.references import read_references, tuned


def rescore(settings: RescoreSettings, runner: Runner) -> Outcome:
    warnings: list[str] = []
    figures: dict[str, Any] = {}
    with scratch_folder() as scratch:
        references = read_references(settings, scratch) if settings.references else None

    def choose(rows: pl.LazyFrame) -> pl.LazyFrame:
        warnings.extend(check_choices(rows, settings.numbered_ids or bool(settings.id)))
        rows = in_numbered_order(rows) if settings.numbered_ids else rows
        weight, bonus = or_defaults(settings.model_weight, settings.length_bonus)
        if references is not None:
            figures.update(tuned(settings, rows, references, warnings))
            runner.warn(warnings)
            weight, bonus = figures["model_weight"], figures["length_bonus"]
        return best_hypotheses(settings.k, with_totals(rows, weight, bonus))

    scorer = open_scorer(settings.model, how=settings, memory=runner.shared_memory)
    answer, check = partial(scored_hypotheses, scorer), partial(checked_hypotheses, settings)
    text_names = ("hypothesis", "hyp", "candidate")
    work = RowWork("rescore", answer, 50_000, text_names, score_columns(settings), check, choose)
    # Moses' lines begin with ids, which in a corpus would be the sign of a misread.
    outcome, _ = answer_all(replace(settings, format_in_doubt="text"), work, runner)
    outcome.warnings.extend(warnings)
    return with_error_rates(outcome, settings, figures) if figures else outcome
