"""Filling blanks."""

from functools import partial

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
    answer = partial(fillings, Predictor(open_scorer(settings.model, how=settings)), settings)
    extras = {"options": Wanted(None, "a column name", ("options", "choices", "candidates"))}
    work = RowWork("cloze", answer, 200, ("question",), extras, checked_questions)
    return ranked_outcome(settings, work, runner)
