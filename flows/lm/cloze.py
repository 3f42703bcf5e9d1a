"""Filling blanks."""

from functools import partial

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.answering import RowWork, ranked_outcome
from tallygram.inputs.records import Wanted
from tallygram.lm.predicting.predictor import Predictor
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import ClozeSettings
from tallygram.tasks.lm.score.answer_rows import checked_questions, fillings


def cloze(settings: ClozeSettings, runner: Runner) -> Outcome:
    scorer = open_scorer(settings.model, how=settings, memory=runner.shared_memory)
    answer = partial(fillings, Predictor(scorer), settings)
    extras = {"options": Wanted(None, "a column name", ("options", "choices", "candidates"))}

    def rows_a_task(columns: pl.Schema) -> int:
        """Options are scored together. Without them, each row tries every word."""
        return 5_000 if settings.options or "options" in columns else 200

    work = RowWork("cloze", answer, rows_a_task, ("question",), extras, checked_questions)
    return ranked_outcome(settings, work, runner)
