"""Predicting the next word."""

from functools import partial

from tallygram.config.model_use import PredictSettings
from tallygram.flows.outcomes.outcome import Outcome
from tallygram.flows.running.runner import Runner
from tallygram.flows.stages.rows import RowWork, ranked_outcome
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.usage import Usage
from tallygram.tasks.answer_rows import predictions


def predict(settings: PredictSettings, runner: Runner) -> Outcome:
    answer = partial(predictions, Usage(Ensemble.open(settings.model)), settings)
    return ranked_outcome(
        settings, RowWork("predict", answer, 10_000, ("context", "prompt")), runner
    )
