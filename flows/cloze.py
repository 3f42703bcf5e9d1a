"""Filling blanks."""

from functools import partial

import polars as pl

from tallygram.display.outcome import Outcome
from tallygram.flows.stages.answering import RowWork, ranked_outcome
from tallygram.inputs.records import Wanted
from tallygram.lm.predictor import Predictor
from tallygram.lm.scorer import open_scorer
from tallygram.running.runner import Runner
from tallygram.settings.model_use import ClozeSettings
from tallygram.tasks.score.answer_rows import fillings
from tallygram.tasks.score.read_rows import checked_questions


def cloze(settings: ClozeSettings, runner: Runner) -> Outcome:
    answer = partial(
        fillings,
        Predictor(open_scorer(settings.model, how=settings, memory=runner.shared_memory)),
        settings,
    )
    extras = {"options": Wanted(None, "a column name", ("options", "choices", "candidates"))}

    def rows_a_task(columns: pl.Schema) -> int:
        """Options are scored together. Without them, each row tries every word."""
        return 5_000 if settings.options or "options" in columns else 200

    work = RowWork("cloze", answer, rows_a_task, ("question",), extras, checked_questions)
    return ranked_outcome(settings, work, runner)
