"""Predicting the next word."""

from functools import partial

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.answering import RowWork, ranked_outcome
from tallygram.lm.predicting.predictor import Predictor
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import PredictSettings
from tallygram.tasks.lm.score.answer_rows import predictions


def predict(settings: PredictSettings, runner: Runner) -> Outcome:
    answer = partial(predictions, Predictor(open_scorer(settings.model)), settings)
    work = RowWork("predict", answer, 10_000, ("context", "prompt"))
    return ranked_outcome(settings, work, runner)
